"""Hours and rates, overall and by group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

import numpy as np

from towerwatch.trial.intervals import poisson_interval
from towerwatch.trial.log import UNKNOWN, VACANT, Moments
from towerwatch.trial.turns import Turn

UNNAMED, UNDATED = "(unnamed)", "(undated)"
_QUARTER_HOUR_S = 900
_HOURS_IN_A_BAND = 3
_IN_POSITION = ("0–30 min", "30–60 min", "60–90 min", "90–120 min", "over 120 min")


@dataclass(frozen=True)
class Rate:
    count: int
    hours: float
    per_hour: float | None
    low: float | None
    high: float | None
    """The ends of a 95% interval that takes the events to be independent."""

    @classmethod
    def of(cls, count: int, hours: float) -> Rate:
        if not hours:
            return cls(count, 0.0, None, None, None)
        return cls(count, hours, *(round(each / hours, 4) for each in (count, *poisson_interval(count))))


@dataclass(frozen=True)
class Tally:
    monitored_hours: float
    """`normal`, `fatigued` or `asleep`."""
    blind_hours: float
    """`unknown`: someone may have been in the seat, and nothing could judge them."""
    vacant_hours: float
    shelved_hours: float
    fatigue_alarms: int
    sleeps: int
    nudges: int
    alarms_per_hour: Rate
    nudges_per_hour: Rate
    mean_drowsiness: float | None
    drowsiness_hours: float
    """In which it had a value."""


def is_monitored(moments: Moments) -> Any:
    return ~np.isin(moments.state, (UNKNOWN, VACANT))


def hours(moments: Moments, where: Any) -> float:
    return round(float(moments.duration_s[where].sum()) / 3600, 6)


def moments_of(turns: Sequence[Turn], variant: int = 0) -> Moments:
    return np.concatenate([turn.logs[variant].moments for turn in turns]).view(np.recarray)


def tally(moments: Moments) -> Tally:
    monitored_hours, gauged = hours(moments, is_monitored(moments)), np.isfinite(moments.drowsiness)
    alarms, nudges = int(moments.alarms.sum()), int(moments.nudges.sum())
    return Tally(
        monitored_hours=monitored_hours,
        blind_hours=hours(moments, moments.state == UNKNOWN),
        vacant_hours=hours(moments, moments.state == VACANT),
        shelved_hours=hours(moments, moments.shelved),
        fatigue_alarms=alarms,
        sleeps=int(moments.sleeps.sum()),
        nudges=nudges,
        alarms_per_hour=Rate.of(alarms, monitored_hours),
        nudges_per_hour=Rate.of(nudges, monitored_hours),
        mean_drowsiness=round(float(moments.drowsiness[gauged].mean()), 3) if gauged.any() else None,
        drowsiness_hours=hours(moments, gauged),
    )


def by_group(turns: Sequence[Turn], zone: tzinfo) -> dict[str, dict[str, Tally]]:
    def by_clock(name: Callable[[datetime], str]) -> Callable[[Turn], Any]:
        def names(turn: Turn) -> Any:
            quarters, which = np.unique(turn.logs[0].moments.time_s // _QUARTER_HOUR_S, return_inverse=True)
            moments = (datetime.fromtimestamp(quarter * _QUARTER_HOUR_S, zone) for quarter in quarters)
            return np.array([name(moment) if turn.dated else UNDATED for moment in moments], object)[which]

        return names

    groups: dict[str, Callable[[Turn], Any]] = {
        "controller": lambda turn: turn.controller or UNNAMED,
        "console": lambda turn: turn.console,
        "time_of_day": by_clock(_band),
        "time_in_position": _in_position,
        "day": by_clock(lambda moment: str(moment.date())),
    }
    return {title: _grouped(turns, names) for title, names in groups.items()}


def _band(moment: datetime) -> str:
    start = moment.hour - moment.hour % _HOURS_IN_A_BAND
    return f"{start:02}–{start + _HOURS_IN_A_BAND:02} h"


def _in_position(turn: Turn) -> Any:
    half_hours = (turn.logs[0].moments.time_s - turn.seated_s).clip(0) // 1800
    return np.array(_IN_POSITION, object)[half_hours.clip(max=len(_IN_POSITION) - 1).astype(int)]


def _grouped(turns: Sequence[Turn], names_of: Callable[[Turn], Any]) -> dict[str, Tally]:
    parts: dict[str, list[Any]] = {}
    for turn in turns:
        moments = turn.logs[0].moments
        names = np.broadcast_to(names_of(turn), len(moments))
        for name in set(names.tolist()):
            parts.setdefault(name, []).append(moments[names == name])
    tallies = {name: tally(np.concatenate(parts[name]).view(np.recarray)) for name in sorted(parts)}
    return {name: each for name, each in tallies.items() if each.monitored_hours or each.blind_hours}
