"""Which faults of the sensors and the box are worth an alarm."""

from towerwatch.inputs import BoxFault
from towerwatch.judgement.alarms import AlarmChange, EquipmentAlarm
from towerwatch.judgement.observer import Observer
from towerwatch.judgement.settings import PolicySettings
from towerwatch.messages import Subject

# With the time that a fault takes to show, this keeps its event within 10 s.
_FAULT_ALARM_AFTER_S = 3.0


class Equipment:
    def __init__(self, settings: PolicySettings, observer: Observer) -> None:
        self._settings, self._observer = settings, observer
        subjects: list[Subject] = [*observer.watches, "monitoring", "console_id"]
        self.alarms = {subject: EquipmentAlarm(subject) for subject in subjects}
        self.box_faults: tuple[BoxFault, ...] = ()
        self._since_s: dict[str, float] = {}

    def step(self, now_s: float, blind: bool) -> list[AlarmChange]:
        observer = self._observer
        faults: dict[Subject, dict[str, tuple[str, ...]]] = {subject: {} for subject in self.alarms}
        for kind in observer.watches:
            fault = None if observer.is_excused(kind, now_s) else observer.fault(kind, now_s)
            if self._has_lasted(kind, now_s, bool(fault), _FAULT_ALARM_AFTER_S) and fault:
                faults[kind]["lasting"] = (fault,)
        if observer.eyes.glasses_stuck:
            faults["gaze"]["stuck"] = ("gaze_stuck",)
        if self._has_lasted("monitoring", now_s, blind, self._settings.unknown_alarm_s):
            faults["monitoring"]["lasting"] = observer.why_blind(now_s)
        for box_fault in self.box_faults:
            faults["console_id" if box_fault == "duplicate_console_id" else "monitoring"][box_fault] = (
                box_fault,
            )
        return [
            change for subject, alarm in self.alarms.items() for change in alarm.step(now_s, faults[subject])
        ]

    def stand_down(self, now_s: float) -> list[AlarmChange]:
        """The position is closed, so nothing needs a repair until it opens."""
        self._since_s.clear()
        return [change for alarm in self.alarms.values() for change in alarm.clear(now_s, "closed")]

    def _has_lasted(self, subject: Subject, now_s: float, faulty: bool, least_s: float) -> bool:
        """A fault that returns while its alarm is open keeps that open at once."""
        if not faulty:
            self._since_s.pop(subject, None)
            return False
        lasted_s = now_s - self._since_s.setdefault(subject, now_s)
        return lasted_s >= least_s or "lasting" in self.alarms[subject].told
