"""All of a trial's figures. The JSON is these, and the page shows nothing else but the traces."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from towerwatch import __version__
from towerwatch.trial.answer import Answer, answer
from towerwatch.trial.study import Study
from towerwatch.trial.tally import Tally, by_group, hours, moments_of, tally
from towerwatch.trial.validation import SIGNALS, Level, Validation, drowsiness_auc, levels, validate
from towerwatch.trial.verdicts import Case, still_raised

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Swept:
    """What one value of a swept setting would have given."""

    key: str
    value: Any
    total: Tally
    against_ratings: Validation
    true_alarms_kept: int
    false_alarms_kept: int


@dataclass(frozen=True)
class Results:
    simulated: bool
    answer: Answer
    total: Tally
    unrecorded_hours: float | None
    """On the roster, with no recording."""
    by: dict[str, dict[str, Tally]]
    against_ratings: dict[str, Validation]
    by_rating: dict[str, Level]
    drowsiness_auc: float | None
    verdicts: dict[str, int]
    equipment_alarms: dict[str, int]
    sweep: list[Swept]


def work_out(study: Study, swept: Sequence[tuple[str, Any]]) -> Results:
    turns, total = study.turns, tally(moments_of(study.turns))
    against_ratings = {signal: validate(turns, signal) for signal in SIGNALS}
    verdicts = Counter(case.verdict for case in study.cases)
    faults = (alarm for turn in turns for alarm in turn.logs[0].alarms if alarm.category == "equipment")
    simulated = study.digests[0].simulated
    return Results(
        simulated=simulated,
        answer=answer(total, against_ratings["alarms"], verdicts[True], verdicts[False], simulated),
        total=total,
        unrecorded_hours=_unrecorded_hours(study) if study.roster else None,
        by=by_group(turns, study.zone),
        against_ratings=against_ratings,
        by_rating=levels(turns),
        drowsiness_auc=drowsiness_auc(turns),
        verdicts={"true": verdicts[True], "false": verdicts[False], "none": verdicts[None]},
        equipment_alarms=dict(
            Counter(f"{alarm.subject}: {', '.join(alarm.reasons)}" for alarm in faults).most_common()
        ),
        sweep=[
            Swept(
                key,
                value,
                tally(moments_of(turns, variant)),
                validate(turns, "alarms", variant),
                *(still_raised(study.cases, variant, verdict) for verdict in (True, False)),
            )
            for variant, (key, value) in enumerate(swept, start=1)
        ],
    )


def _unrecorded_hours(study: Study) -> float:
    """Between the first recording and the last: a roster often reaches further."""
    first_s, last_s = study.span_s
    missing_hours = 0.0
    for console in {duty.console for duty in study.roster}:
        turns = [turn for turn in study.turns if turn.console.casefold() == console]
        moments, done_s = moments_of(turns) if turns else None, first_s
        for duty in (duty for duty in study.roster if duty.console == console):
            start_s, done_s = max(duty.start_s, done_s), max(min(duty.end_s, last_s), done_s)
            missing_hours += max(done_s - start_s, 0) / 3600
            if moments is not None:
                missing_hours -= hours(
                    moments, np.logical_and(start_s <= moments.time_s, moments.time_s < done_s)
                )
    return round(max(missing_hours, 0), 3)


def as_json(study: Study, results: Results) -> dict[str, Any]:
    figures = asdict(results)
    first_s, last_s = study.span_s
    return {
        "format_version": FORMAT_VERSION,
        "towerwatch_version": __version__,
        "recordings": len(study.digests),
        "from": study.clock(first_s),
        "to": study.clock(last_s),
        **figures.pop("total"),
        **{f"by_{name}": groups for name, groups in figures.pop("by").items()},
        **figures,
        "warnings": study.warnings,
        "alarms": [_alarm(study, case) for case in study.cases],
    }


def _alarm(study: Study, case: Case) -> dict[str, Any]:
    return {
        "id": case.alarm.id,
        "time": study.clock(case.alarm.start_s),
        "console": case.turn.console,
        "controller": case.turn.controller,
        "duration_s": round(case.end_s - case.alarm.start_s, 1),
        "worst_state": "asleep" if case.alarm.asleep else "fatigued",
        "reasons": case.alarm.reasons,
        "ended_by": case.alarm.ended_by or None,
        "rated": case.rated,
        "verdict": case.verdict,
        "note": case.note,
    }
