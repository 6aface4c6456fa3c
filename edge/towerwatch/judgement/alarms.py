"""The life of an alarm: raised once, escalated when there is news, cleared once."""

import math
from dataclasses import dataclass

from towerwatch.messages import Phase, Subject

_FIRST_QUIET_S, _LONGEST_QUIET_S = 5.0, 300.0
_RELAPSE_WITHIN_S = 600.0


@dataclass(frozen=True, slots=True)
class AlarmChange:
    subject: Subject
    phase: Phase
    reasons: tuple[str, ...]


class Episode:
    """One bout of fatigue, however many closures it holds."""

    def __init__(self, reminder_s: float) -> None:
        self._reminder_s = reminder_s
        self._was_asleep = False
        self._told_s = -math.inf
        self.reasons: tuple[str, ...] = ()
        self.recovered_s = 0.0
        self.raised = self.acknowledged = False

    def relapse(self, signs: tuple[str, ...]) -> None:
        self.reasons += tuple(sign for sign in signs if sign not in self.reasons)
        self.recovered_s = 0.0

    def announce(self, now_s: float, asleep: bool, sleeps_anew: bool, shelved: bool) -> list[AlarmChange]:
        if asleep and (sleeps_anew or not self._was_asleep):
            self.acknowledged, self._told_s = False, -math.inf
        self._was_asleep = asleep
        reminder_is_due = not self.acknowledged and now_s - self._told_s >= self._reminder_s
        if not (reminder_is_due if asleep else not (self.raised or shelved)):
            return []
        phase: Phase = "escalated" if self.raised else "raised"
        self.raised, self._told_s = True, now_s
        return [AlarmChange("controller", phase, self.reasons)]

    def clear(self, reason: str) -> list[AlarmChange]:
        return [AlarmChange("controller", "cleared", (reason,))] if self.raised else []


class EquipmentAlarm:
    """Raised when a fault lasts. Clearing takes longer after each relapse, so a loose cable is one alarm."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._quiet_s = _FIRST_QUIET_S
        self.told: dict[str, tuple[str, ...]] = {}
        self._faulty_s: dict[str, float] = {}
        self._mended_s = -math.inf
        self.acknowledged = False

    @property
    def reasons(self) -> tuple[str, ...]:
        """Those of the open alarm; empty while there is none."""
        return tuple(reason for reasons in self.told.values() for reason in reasons)

    def step(self, now_s: float, faults: dict[str, tuple[str, ...]]) -> list[AlarmChange]:
        """`faults` has the reasons for each kind of fault that stands. A new kind escalates the alarm."""
        self._faulty_s |= dict.fromkeys(faults, now_s)
        standing = {
            kind: why for kind, why in self.told.items() if now_s - self._faulty_s[kind] < self._quiet_s
        }
        if not (faults or standing):
            return self.clear(now_s, "restored")
        # Each kind ends on its own, or one that stands for weeks would hide the return of another.
        if len(standing) < len(self.told):
            self._mended_s = now_s
        phase: Phase = "escalated" if self.told else "raised"
        if faults.keys() <= standing.keys():
            self.told = standing
            return []
        relapsed = now_s - self._mended_s < _RELAPSE_WITHIN_S
        self._quiet_s = min(4 * self._quiet_s, _LONGEST_QUIET_S) if relapsed else _FIRST_QUIET_S
        self.told, self.acknowledged = standing | faults, False
        return [AlarmChange(self._subject, phase, self.reasons)]

    def clear(self, now_s: float, reason: str) -> list[AlarmChange]:
        if not self.reasons:
            return []
        self.told, self._mended_s = {}, now_s
        return [AlarmChange(self._subject, "cleared", (reason,))]
