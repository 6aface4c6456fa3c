"""What a console said under one set of thresholds, small enough to keep weeks of it in memory."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from pydantic import AwareDatetime, TypeAdapter

from towerwatch.judgement.settings import PolicySettings
from towerwatch.messages import STATE_VALID_FOR_S, Event, Message, State, StateName
from towerwatch.report.alarms import LoggedAlarm, follow_alarm
from towerwatch.samples import Floats

STATES: tuple[str, ...] = get_args(StateName)
ASLEEP, FATIGUED, VACANT, UNKNOWN = map(STATES.index, ("asleep", "fatigued", "vacant", "unknown"))

Moments = np.recarray[Any, Any]
"""A row for each state message. The last four columns count what began at that moment."""
COLUMNS = "time_s,duration_s,state,drowsiness,alarming,nudging,drowsy,shelved,alarms,sleeps,nudges,warnings"

_TIME: TypeAdapter[AwareDatetime] = TypeAdapter(AwareDatetime)


@dataclass
class Log:
    """Times are seconds since 1970, by the box's clock."""

    moments: Moments
    alarms: list[LoggedAlarm]

    @classmethod
    def joined(cls, logs: Iterable[Log]) -> Log:
        logs = list(logs)
        moments = np.concatenate([log.moments for log in logs]).view(np.recarray)
        return cls(moments, [alarm for log in logs for alarm in log.alarms])


class LogKeeper:
    """Takes recorded messages as they were parsed, or a replay's as they are published."""

    def __init__(self, policy: PolicySettings) -> None:
        self._policy = policy
        self._rows = array("d")
        self._raised = 0
        self.alarms: dict[str, LoggedAlarm] = {}

    def publish(self, message: Message) -> None:
        if isinstance(message, State | Event):
            self.add(message.topic_name, vars(message))

    def add(self, name: str, said: dict[str, Any]) -> None:
        if name not in ("state", "event"):
            return
        time_s = _TIME.validate_python(said["time"]).timestamp()
        if name == "event":
            follow_alarm(self.alarms, time_s, said)
            self._raised += (said["category"], said["phase"]) == ("fatigue", "raised")
            return
        drowsiness = math.nan if said.get("drowsiness") is None else said["drowsiness"]
        flags = said.get("nudge", False), bool(said["shelved_for_s"]), self._raised
        self._rows.extend((time_s, said["uptime_s"], STATES.index(said["state"]), drowsiness, *flags))
        self._raised = 0

    def wall_times_s(self, uptimes_s: Iterable[float]) -> list[float]:
        """Through the nearest earlier state, because the wall clock may have been set on the way."""
        times_s, known_s = self._columns[:2]
        wanted_s = np.fromiter(uptimes_s, float)
        before = (np.searchsorted(known_s, wanted_s, "right") - 1).clip(0)
        return list((times_s[before] + wanted_s - known_s[before]).tolist())

    def log(self, last_uptime_s: float) -> Log:
        times_s, uptimes_s, states, drowsiness, nudging, shelved, raised = self._columns
        drowsy = drowsiness > self._policy.drowsiness_threshold
        # A value that hovers at its threshold is one warning, as a state that does is one alarm.
        warnings = np.zeros(len(drowsy), bool)
        warnings[drowsy] = np.diff(uptimes_s[drowsy], prepend=-np.inf) > self._policy.recovery_s
        columns = (
            np.maximum.accumulate(times_s),
            np.diff(uptimes_s, append=last_uptime_s).clip(0, STATE_VALID_FOR_S),
            states.astype(np.uint8),
            drowsiness.astype(np.float32),
            np.isin(states, (FATIGUED, ASLEEP)),
            nudging > 0,
            drowsy,
            shelved > 0,
            raised.astype(np.uint8),
            _beginnings(states == ASLEEP),
            _beginnings(nudging > 0),
            warnings,
        )
        return Log(np.rec.fromarrays(columns, names=COLUMNS), list(self.alarms.values()))

    @property
    def _columns(self) -> Floats:
        return np.array(self._rows).reshape(-1, 7).T

    @property
    def is_empty(self) -> bool:
        return not self._rows


def _beginnings(holds: Any) -> Any:
    return np.diff(holds.astype(np.int8), prepend=0) > 0
