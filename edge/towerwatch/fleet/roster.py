"""What a subscriber that follows the contract believes about each console. No I/O and no clock."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from pydantic import ValidationError

from towerwatch.bus.connection import Received
from towerwatch.fleet.heard import HeardEvent, HeardState
from towerwatch.messages import STATE_VALID_FOR_S

Status = Literal["asleep", "fatigued", "offline", "stale", "unknown", "stopped", "vacant", "normal"]
WORST_FIRST: tuple[Status, ...] = get_args(Status)

_MAX_CONSOLES = 10_000
_MAX_ALARMS = 16
MAX_PAYLOAD_BYTES = 65_536
_RECENT_EVENTS = 10_000


@dataclass(frozen=True)
class KnownAlarm:
    """One that is open, as far as is known."""

    id: str
    subject: str
    severity: Literal["asleep", "fatigued", "fault"]
    reasons: tuple[str, ...]
    acknowledged: bool = False


@dataclass(frozen=True)
class ConsoleRow:
    site: str
    console: str
    status: Status
    state: HeardState | None
    """The state in force, or else the last one heard."""
    silent_s: float | None
    """Since the last live state; None if there was none."""
    shared_id: bool
    alarms: tuple[KnownAlarm, ...] = ()
    """The fatigue alarm first."""

    @property
    def live_state(self) -> HeardState | None:
        """The state, only while it is in force."""
        return self.state if self.state and self.state.state == self.status else None

    @property
    def worst(self) -> Status:
        """An open alarm keeps its place, whatever has become of its box or its sensors."""
        severity = self.alarms[0].severity if self.alarms else "fault"
        return self.status if severity == "fault" else min(self.status, severity, key=WORST_FIRST.index)

    @property
    def rank(self) -> tuple[int, bool, bool, str, str]:
        unacknowledged = any(not alarm.acknowledged for alarm in self.alarms)
        troubled = self.shared_id or bool(self.alarms) or bool(self.state and self.state.sensor_faults)
        return WORST_FIRST.index(self.worst), not unacknowledged, not troubled, self.site, self.console


@dataclass
class _Console:
    gone: Literal["offline", "stopped"] | None = None
    last_state: HeardState | None = None
    heard_s: float | None = None
    heard: dict[tuple[str, str], tuple[HeardState, float]] = field(default_factory=dict)
    """A state and its expiry, by broker and boot id."""
    alarms: dict[str, KnownAlarm] = field(default_factory=dict)
    """By subject."""
    newest_event: tuple[str, float] = ("", 0.0)

    def valid(self, now_s: float) -> list[HeardState]:
        """Each box's newest state, worst first. There are two when two boxes share the console's id."""
        states = [state for state, expiry_s in self.heard.values() if now_s <= expiry_s]
        newest = {state.boot_id: state for state in sorted(states, key=lambda state: state.uptime_s)}
        return sorted(newest.values(), key=lambda state: WORST_FIRST.index(state.state))

    def row(self, site: str, name: str, now_s: float) -> ConsoleRow:
        valid = self.valid(now_s)
        status: Status = valid[0].state if valid else self.gone or "stale"
        state = valid[0] if valid else self.last_state
        silent_s = None if self.heard_s is None else now_s - self.heard_s
        alarms = sorted(self.alarms.values(), key=lambda alarm: (alarm.severity == "fault", alarm.subject))
        return ConsoleRow(site, name, status, state, silent_s, len(valid) > 1, tuple(alarms))

    def hear_availability(self, received: Received) -> None:
        if received.payload == b"online":
            self.gone = None
        else:
            self.gone = "stopped" if received.payload == b"stopped" else "offline"
            # The other broker may still be hearing it.
            self.heard = {key: held for key, held in self.heard.items() if key[0] != received.broker}

    def hear_state(self, state: HeardState, received: Received, now_s: float) -> None:
        if not received.retained:
            self.gone, self.heard_s = None, now_s
            self.heard = {key: held for key, held in self.heard.items() if now_s <= held[1]}
            expiry_s = now_s + min(state.valid_for_s, STATE_VALID_FOR_S)
            self.heard[received.broker, state.boot_id] = (state, expiry_s)
        # Of two boxes with one id, the worse speaks for it.
        self.last_state = next(iter(self.valid(now_s)), state)
        self._follow_state(self.last_state, received.retained)

    def _follow_state(self, state: HeardState, retained: bool) -> None:
        """A state lists the open alarms. A retained one may be older than the events, so it closes none."""
        if state.boot_id == self.newest_event[0] and state.uptime_s < self.newest_event[1]:
            return
        listed = {
            heard.subject: KnownAlarm(heard.id, heard.subject, "fault", heard.reasons, heard.acknowledged)
            for heard in state.equipment_alarms or ()
        }
        if state.state in ("asleep", "fatigued") and state.episode_id:
            listed["controller"] = KnownAlarm(
                state.episode_id, "controller", state.state, state.reasons, state.acknowledged
            )
        elif state.episode_id:
            known = self.alarms.get("controller") or KnownAlarm("", "controller", "fatigued", ())
            listed["controller"] = replace(known, id=state.episode_id, acknowledged=state.acknowledged)
        if not retained:
            self.alarms.pop("controller", None)
            if state.equipment_alarms is not None:
                self.alarms.clear()
        self.alarms |= listed

    def follow_event(self, event: HeardEvent, now_s: float) -> None:
        for state in self.valid(now_s):
            lists_it = event.subject == "controller" or state.equipment_alarms is not None
            if lists_it and (state.boot_id != event.boot_id or state.uptime_s >= event.uptime_s):
                return
        self.newest_event = (event.boot_id, event.uptime_s)
        if event.phase != "cleared":
            fatigue: Literal["asleep", "fatigued"] = "asleep" if event.state == "asleep" else "fatigued"
            severity = fatigue if event.subject == "controller" else "fault"
            if event.subject in self.alarms or len(self.alarms) < _MAX_ALARMS:
                self.alarms[event.subject] = KnownAlarm(event.id, event.subject, severity, event.reasons)
        elif (alarm := self.alarms.get(event.subject)) and alarm.id == event.id:
            del self.alarms[event.subject]


class Roster:
    def __init__(self, expected: Iterable[tuple[str, str]] = ()) -> None:
        """Consoles that are `expected`, by site and id, show as stale until they are heard."""
        self._consoles = {key: _Console() for key in expected}
        self.events: dict[HeardEvent, None] = {}
        """The recent ones, oldest first."""

    def hear(self, received: Received, now_s: float) -> HeardEvent | None:
        """Return the event, if it is a new one. What breaks the contract is ignored, and so goes stale."""
        if len(received.payload) > MAX_PAYLOAD_BYTES:
            return None
        with suppress(ValidationError):
            match received.topic.split("/"):
                case [_, _, site, name, "availability"] if not received.payload:
                    # Its retained messages are being deleted: it is retired.
                    if not self._console(site, name).valid(now_s):
                        self._consoles.pop((site, name), None)
                case [_, _, site, name, "state"]:
                    state = HeardState.model_validate_json(received.payload)
                    self._console(site, name).hear_state(state, received, now_s)
                case [_, _, site, name, "availability"]:
                    self._console(site, name).hear_availability(received)
                case [_, _, site, name, "event"] if not received.retained:
                    event = HeardEvent.model_validate_json(received.payload)
                    # The ACL vouches for the topic, not for the payload.
                    if event.console == name and event not in self.events:
                        self.events[event] = None
                        if len(self.events) > _RECENT_EVENTS:
                            del self.events[next(iter(self.events))]
                        self._console(site, name).follow_event(event, now_s)
                        return event
        return None

    def recall(self, site: str, name: str, alarm: KnownAlarm) -> None:
        """An alarm that was open when this subscriber last listened."""
        self._console(site, name).alarms[alarm.subject] = alarm

    def rows(self, now_s: float) -> list[ConsoleRow]:
        """Worst first."""
        rows = [console.row(*key, now_s) for key, console in self._consoles.items()]
        return sorted(rows, key=lambda row: row.rank)

    def _console(self, site: str, name: str) -> _Console:
        if len(self._consoles) >= _MAX_CONSOLES:
            return self._consoles.get((site, name), _Console())
        return self._consoles.setdefault((site, name), _Console())
