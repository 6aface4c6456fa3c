"""The life of an alarm: raised once, perhaps escalated, cleared once."""

import math
from dataclasses import dataclass, field

from towerwatch.messages import Phase, Subject

_FIRST_QUIET_S = 5.0
_LONGEST_QUIET_S = 300.0
_QUIET_GROWTH = 4.0
_RELAPSE_WITHIN_S = 600.0


@dataclass(frozen=True, slots=True)
class AlarmChange:
    subject: Subject
    phase: Phase
    reasons: tuple[str, ...]


@dataclass(slots=True)
class Episode:
    """One bout of fatigue, however many closures it holds."""

    reasons: tuple[str, ...] = ()
    recovered_s: float = 0.0
    raised: bool = field(default=False, init=False)
    _sleep_told: bool = field(default=False, init=False)

    def relapse(self, signs: tuple[str, ...]) -> None:
        self.reasons += tuple(sign for sign in signs if sign not in self.reasons)
        self.recovered_s = 0.0

    def announce(self, asleep: bool, shelved: bool) -> list[AlarmChange]:
        news = not self._sleep_told if asleep else not (self.raised or shelved)
        if not news:
            return []
        phase: Phase = "escalated" if self.raised else "raised"
        self.raised, self._sleep_told = True, asleep
        return [AlarmChange("controller", phase, self.reasons)]

    def clear(self, reason: str) -> list[AlarmChange]:
        return [AlarmChange("controller", "cleared", (reason,))] if self.raised else []


class EquipmentAlarm:
    """Raised when a fault lasts. Clearing takes longer after each relapse, so a loose cable is one alarm."""

    def __init__(self, subject: Subject, raise_after_s: float) -> None:
        self._subject = subject
        self._raise_after_s = raise_after_s
        self._quiet_s = _FIRST_QUIET_S
        self._raised = False
        self._differs_since_s = math.inf
        self._cleared_s = -math.inf

    def step(self, now_s: float, reasons: tuple[str, ...]) -> list[AlarmChange]:
        """`reasons` is empty while all is well."""
        if bool(reasons) == self._raised:
            self._differs_since_s = math.inf
            return []
        self._differs_since_s = min(self._differs_since_s, now_s)
        if now_s - self._differs_since_s < (self._quiet_s if self._raised else self._raise_after_s):
            return []

        self._raised, self._differs_since_s = not self._raised, math.inf
        if not self._raised:
            self._cleared_s = now_s
            return [AlarmChange(self._subject, "cleared", ("restored",))]
        relapsed = now_s - self._cleared_s < _RELAPSE_WITHIN_S
        self._quiet_s = min(self._quiet_s * _QUIET_GROWTH, _LONGEST_QUIET_S) if relapsed else _FIRST_QUIET_S
        return [AlarmChange(self._subject, "raised", reasons)]
