"""Each fatigue alarm, with whose it was and what the ratings and the supervisors say of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from towerwatch.errors import InputError
from towerwatch.report.alarms import LoggedAlarm
from towerwatch.trial.sheets import GivenVerdict
from towerwatch.trial.turns import Turn
from towerwatch.trial.validation import rated_as, spans_of

# A time in a logbook is read off another clock, and rounded.
_NOTED_WITHIN_S = 300.0


@dataclass
class Case:
    alarm: LoggedAlarm
    turn: Turn
    rated: str | None
    """`rested` or `drowsy`, if a rating describes that moment."""
    verdict: bool | None = None
    note: str = ""

    @property
    def end_s(self) -> float:
        return self.alarm.end_s or max(self.turn.left_s, self.alarm.start_s)

    def away_s(self, time_s: float) -> float:
        return max(self.alarm.start_s - time_s, time_s - self.end_s, 0)


def cases_of(turns: Iterable[Turn]) -> list[Case]:
    cases = []
    for turn in turns:
        alarms = [alarm for alarm in turn.logs[0].alarms if alarm.category == "fatigue"]
        rated = rated_as(spans_of(turn), np.array([alarm.start_s for alarm in alarms]))
        for alarm, rested, drowsy in zip(alarms, *rated, strict=True):
            cases.append(Case(alarm, turn, "rested" if rested else "drowsy" if drowsy else None))
    return sorted(cases, key=lambda case: case.alarm.start_s)


def apply_verdicts(cases: Sequence[Case], verdicts: Iterable[GivenVerdict]) -> list[GivenVerdict]:
    """Returns those that fit no alarm."""
    by_id, unplaced = {case.alarm.id: case for case in cases}, []
    for verdict in dict.fromkeys(verdicts):
        case = by_id.get(verdict.alarm_id) if verdict.time_s is None else _noted(cases, verdict)
        if case is None:
            unplaced.append(verdict)
        elif case.verdict not in (None, verdict.true):
            raise InputError(f"alarm {case.alarm.id} is judged both true and false; keep one verdict")
        else:
            case.verdict, case.note = verdict.true, verdict.note or case.note
    return unplaced


def _noted(cases: Sequence[Case], verdict: GivenVerdict) -> Case | None:
    time_s, console = verdict.time_s or 0, verdict.console.casefold()
    near = [
        case
        for case in cases
        if case.away_s(time_s) <= _NOTED_WITHIN_S and console in ("", case.turn.console.casefold())
    ]
    if len(consoles := sorted({case.turn.console for case in near})) > 1:
        raise InputError(f"a verdict's time fits alarms at {' and '.join(consoles)}; add a column `console`")
    return min(near, key=lambda case: case.away_s(time_s), default=None)


def still_raised(cases: Sequence[Case], variant: int, verdict: bool) -> int:
    """How many of the alarms with that verdict overlap an alarm of a replay."""
    judged = ((case, case.turn.logs[variant].moments) for case in cases if case.verdict is verdict)
    return sum(
        bool(moments.alarming[(case.alarm.start_s <= moments.time_s) & (moments.time_s <= case.end_s)].any())
        for case, moments in judged
    )
