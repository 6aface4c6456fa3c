"""What a subscriber that follows the contract believes about each console. No I/O and no clock."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from towerwatch.bus.connection import Received
from towerwatch.messages import STATE_VALID_FOR_S, StateName

Status = Literal[StateName, "offline", "stale", "stopped"]
WORST_FIRST: tuple[Status, ...] = (
    "asleep",
    "fatigued",
    "offline",
    "stale",
    "unknown",
    "stopped",
    "vacant",
    "normal",
)

_ALARMS = ("asleep", "fatigued")
_MAX_CONSOLES = 10_000
_MAX_PAYLOAD_BYTES = 65_536
_RECENT_EVENTS = 10_000


class _Tolerant(BaseModel):
    """Only the fields that are shown, so that a later release's messages still read."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class HeardSensor(_Tolerant):
    status: str


class HeardState(_Tolerant):
    boot_id: str
    state: StateName
    valid_for_s: float
    reasons: tuple[str, ...] = ()
    episode_id: str | None = None
    nudge: bool = False
    acknowledged: bool = False
    shelved_for_s: float | None = None
    perclos: float | None = None
    sensors: dict[str, HeardSensor] = {}
    simulated: bool = False

    @property
    def sensor_faults(self) -> list[str]:
        faults = ("poor", "lost")
        return [f"{kind}_{sensor.status}" for kind, sensor in self.sensors.items() if sensor.status in faults]


class HeardEvent(_Tolerant):
    console: str
    boot_id: str
    seq: int
    time: datetime
    category: str
    phase: str
    subject: str
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    site: str
    console: str
    status: Status
    state: HeardState | None
    """The state in force, or else the last one heard."""
    silent_s: float | None
    """Since the last live state; None if there was none."""
    shared_id: bool

    @property
    def rank(self) -> tuple[int, bool, bool, str, str]:
        # A box that dies during an alarm must not sink below the alarms that are still heard.
        died_in_alarm = self.status in ("offline", "stale") and self.state and self.state.state in _ALARMS
        status = self.state.state if self.state and died_in_alarm else self.status
        open_episode = bool(self.state and self.state.episode_id)
        troubled = self.shared_id or bool(self.state and self.state.sensor_faults)
        return WORST_FIRST.index(status), not open_episode, not troubled, self.site, self.console


@dataclass
class _Console:
    gone: Literal["offline", "stopped"] | None = None
    last_state: HeardState | None = None
    heard_s: float | None = None
    valid: dict[str, tuple[HeardState, float]] = field(default_factory=dict)
    """State and expiry by boot id. There are two when two boxes share the console's id."""


class Roster:
    def __init__(self, expected: Iterable[tuple[str, str]] = ()) -> None:
        """Consoles that are `expected`, by site and id, show as stale until they are heard."""
        self._consoles = {key: _Console() for key in expected}
        self.events: dict[HeardEvent, None] = {}
        """The recent ones, oldest first."""

    def hear(self, received: Received, now_s: float) -> HeardEvent | None:
        """Return the event, if it is a new one. What breaks the contract is ignored, and so goes stale."""
        levels = received.topic.split("/")
        if not received.payload or len(received.payload) > _MAX_PAYLOAD_BYTES:
            return None
        with suppress(ValidationError):
            match levels:
                case [_, _, site, name, "state"]:
                    state = HeardState.model_validate_json(received.payload)
                    self._hear_state(self._console(site, name), state, received.retained, now_s)
                case [_, _, site, name, "availability"]:
                    self._hear_availability(self._console(site, name), received.payload)
                case [_, _, _, name, "event"] if not received.retained:
                    event = HeardEvent.model_validate_json(received.payload)
                    # The ACL vouches for the topic, not for the payload.
                    if event.console == name and event not in self.events:
                        self.events[event] = None
                        if len(self.events) > _RECENT_EVENTS:
                            del self.events[next(iter(self.events))]
                        return event
        return None

    def rows(self, now_s: float) -> list[Row]:
        """Worst first."""
        rows = []
        for (site, name), console in self._consoles.items():
            valid = [state for state, expiry_s in console.valid.values() if now_s <= expiry_s]
            worst = min(valid, key=lambda state: WORST_FIRST.index(state.state), default=None)
            status: Status = worst.state if worst else console.gone or "stale"
            silent_s = None if console.heard_s is None else now_s - console.heard_s
            rows.append(Row(site, name, status, worst or console.last_state, silent_s, len(valid) > 1))
        return sorted(rows, key=lambda row: row.rank)

    def _console(self, site: str, name: str) -> _Console:
        if len(self._consoles) >= _MAX_CONSOLES:
            return self._consoles.get((site, name), _Console())
        return self._consoles.setdefault((site, name), _Console())

    def _hear_state(self, console: _Console, state: HeardState, retained: bool, now_s: float) -> None:
        console.last_state = state
        if not retained:
            console.gone, console.heard_s = None, now_s
            console.valid = {boot: held for boot, held in console.valid.items() if now_s <= held[1]}
            console.valid[state.boot_id] = (state, now_s + min(state.valid_for_s, STATE_VALID_FOR_S))

    def _hear_availability(self, console: _Console, word: bytes) -> None:
        if word == b"online":
            console.gone = None
        else:
            console.gone = "stopped" if word == b"stopped" else "offline"
            console.valid.clear()
