"""Everything that can happen to the core. It has no other way in, and a recording keeps each of these."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from towerwatch.measures import Measures
from towerwatch.messages import Channel, Command, Event
from towerwatch.samples import EegBlock, GazeBlock, SensorFault

if TYPE_CHECKING:
    from towerwatch.fusion.model import FusionModel

BoxFault = Literal[
    "duplicate_console_id",
    "wake_failed",
    "recording_nearly_full",
    "recording_stopped",
    "certificate_expiring",
    "login_unusable",
    "broker_away",
    "events_unconfirmed",
    "outbox_filling",
    "disk_low",
    "disk_failing",
    "clock_unsynchronised",
]


@dataclass(frozen=True, slots=True)
class Step:
    """The moment at which the core judges and speaks. Give one at least four times a second."""

    time_s: float
    wall_time_s: float
    last: bool = False
    """The service is stopping."""


@dataclass(frozen=True, slots=True)
class TimedCommand:
    time_s: float
    command: Command
    channel: Channel = "local"


@dataclass(frozen=True, slots=True)
class Restart:
    """What the run before this one left behind."""

    time_s: float
    open_alarms: tuple[Event, ...] = ()
    """The last event of each."""
    position_closed: bool = False


@dataclass(frozen=True, slots=True)
class BoxTrouble:
    """The faults of the box itself that stand from now on."""

    time_s: float
    faults: tuple[BoxFault, ...]


@dataclass(frozen=True, slots=True)
class Calibration:
    """The outcome of looking for a controller's own GEEF-Net."""

    time_s: float
    controller: str
    sha256: str | None = None
    """Of the file; None if there is none."""
    unusable: bool = False
    model: FusionModel | None = field(default=None, compare=False, metadata={"recorded": False})


Sensed = Measures | EegBlock | GazeBlock | SensorFault
Input = Sensed | Step | TimedCommand | Restart | BoxTrouble | Calibration
