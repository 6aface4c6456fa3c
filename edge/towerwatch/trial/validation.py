"""Warnings against the controllers' own ratings, in the manner of Regulation (EU) 2021/1341."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median, pstdev
from typing import Any, NamedTuple

import numpy as np

from towerwatch.ratings import RATED_S, SCALES, corrected, is_drowsy
from towerwatch.trial.intervals import binomial_interval
from towerwatch.trial.tally import UNNAMED, Rate, hours, is_monitored
from towerwatch.trial.turns import Turn

# Two like ratings this close together also describe all the time between them.
_BRIDGED_S = 3900.0
# The regulation's bound is that of a two-sided 90% interval.
_LOWER_BOUND_Z = 1.645


SIGNALS = {
    "alarms": ("alarming", "alarms"),
    "nudges": ("nudging", "nudges"),
    "drowsiness": ("drowsy", "warnings"),
}
"""The columns that say when each holds, and when it begins."""


class Span(NamedTuple):
    start_s: float
    end_s: float
    drowsy: bool
    must_warn: bool = False

    def covers(self, times_s: Any) -> Any:
        return (self.start_s <= times_s) & (times_s <= self.end_s)


@dataclass(frozen=True)
class Sensitivity:
    warned: int
    spells: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Validation:
    warned: int
    spells: int
    sensitivity: float | None
    """The mean of each person's."""
    sensitivity_lower_bound: float | None
    by_controller: dict[str, Sensitivity]
    false_per_rested_hour: Rate


@dataclass(frozen=True)
class Level:
    """The minutes before all the ratings of one value."""

    ratings: int
    median_drowsiness: float | None
    with_an_alarm: int


def spans_of(turn: Turn) -> list[Span]:
    """The rested stretches, and the drowsy spells, which also reach on after their last rating."""
    ratings, spans, before = corrected(turn.ratings), [], None
    times_s = [-math.inf, *(rating.time_s for rating in ratings), math.inf]
    for (time_s, scale, value), before_s, after_s in zip(ratings, times_s, times_s[2:], strict=False):
        if (drowsy := is_drowsy(scale, value)) is not None:
            span = Span(
                max(time_s - RATED_S, before_s),
                min(time_s + RATED_S, after_s) if drowsy else time_s,
                drowsy,
                value >= SCALES[scale].must_warn_from,
            )
            if drowsy == before and time_s - before_s <= _BRIDGED_S:
                earlier = spans.pop()
                span = span._replace(start_s=earlier.start_s, must_warn=span.must_warn or earlier.must_warn)
            spans.append(span)
        before = drowsy
    return spans


def rated_as(spans: Sequence[Span], times_s: Any) -> tuple[Any, Any]:
    """Which of the times were rested, and which drowsy."""
    rested, drowsy = np.zeros((2, len(times_s)), bool)
    for span in spans:
        (drowsy if span.drowsy else rested)[span.covers(times_s)] = True
    return rested & ~drowsy, drowsy


def validate(turns: Sequence[Turn], signal: str, variant: int = 0) -> Validation:
    holds, beginnings = SIGNALS[signal]
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    false, rested_hours = 0, 0.0
    for turn in turns:
        moments, spans = turn.logs[variant].moments, spans_of(turn)
        rested, _ = rated_as(spans, moments.time_s)
        false += int(moments[beginnings][rested].sum())
        judged = np.isfinite(moments.drowsiness) if signal == "drowsiness" else is_monitored(moments)
        rested_hours += hours(moments, rested & judged)
        for spell in (span for span in spans if span.drowsy):
            # Blindness excuses no miss. At the first drowsy level a warning is right, but not yet owed.
            if (warned := bool(moments[holds][spell.covers(moments.time_s)].any())) or spell.must_warn:
                outcomes[turn.controller or UNNAMED].append(warned)
    people = {name: _sensitivity(outcomes[name]) for name in sorted(outcomes)}
    shares = [person.share for person in people.values()]
    margin = _LOWER_BOUND_Z * pstdev(shares) / math.sqrt(len(shares)) if len(shares) > 1 else None
    return Validation(
        warned=sum(person.warned for person in people.values()),
        spells=sum(person.spells for person in people.values()),
        sensitivity=round(fmean(shares), 4) if shares else None,
        sensitivity_lower_bound=None if margin is None else round(max(fmean(shares) - margin, 0), 4),
        by_controller=people,
        false_per_rested_hour=Rate.of(false, round(rested_hours, 6)),
    )


def _sensitivity(outcomes: list[bool]) -> Sensitivity:
    warned, spells = sum(outcomes), len(outcomes)
    shares = (warned / spells, *binomial_interval(warned, spells))
    return Sensitivity(warned, spells, *(round(share, 4) for share in shares))


def levels(turns: Sequence[Turn]) -> dict[str, Level]:
    grouped: defaultdict[str, list[tuple[float, bool]]] = defaultdict(list)
    for scale, value, mean, alarmed in _before_ratings(turns):
        grouped[f"{SCALES[scale].name} {value}"].append((mean, alarmed))
    result = {}
    for name, seen in sorted(grouped.items()):
        values = [mean for mean, _ in seen if not math.isnan(mean)]
        middle = round(median(values), 3) if values else None
        result[name] = Level(len(seen), middle, sum(alarmed for _, alarmed in seen))
    return result


def drowsiness_auc(turns: Sequence[Turn]) -> float | None:
    """The chance that it was higher before a drowsy rating than before a rested one."""
    seen = [(is_drowsy(scale, value), mean) for scale, value, mean, _ in _before_ratings(turns)]
    rested, drowsy = (
        np.sort([mean for state, mean in seen if state is wanted and not math.isnan(mean)])
        for wanted in (False, True)
    )
    if not (len(rested) and len(drowsy)):
        return None
    lower = sum(np.searchsorted(rested, drowsy, side).sum() for side in ("left", "right"))
    return round(float(lower / (2 * len(rested) * len(drowsy))), 4)


def _before_ratings(turns: Sequence[Turn]) -> Iterator[tuple[str, int, float, bool]]:
    """Each rating, with the mean drowsiness before it and whether an alarm stood."""
    for turn in turns:
        moments = turn.logs[0].moments
        for time_s, scale, value in corrected(turn.ratings):
            rated: Any = moments[slice(*np.searchsorted(moments.time_s, (time_s - RATED_S, time_s)))]
            values = rated.drowsiness[np.isfinite(rated.drowsiness)]
            yield scale, value, float(values.mean()) if len(values) else math.nan, bool(rated.alarming.any())
