"""The things that a recording holds, beside the published messages."""

from dataclasses import dataclass

from towerwatch.judgement.closures import Closure
from towerwatch.judgement.observer import Input
from towerwatch.messages import Command
from towerwatch.signals.windows import Window


@dataclass(frozen=True, slots=True)
class TimedCommand:
    time_s: float
    command: Command


@dataclass(frozen=True, slots=True)
class Step:
    """A moment at which the core was asked for its messages."""

    time_s: float
    wall_time_s: float


@dataclass(frozen=True, slots=True)
class FacePicture:
    time_s: float
    jpeg: bytes


Entry = Input | TimedCommand | Step | Window | Closure | FacePicture
