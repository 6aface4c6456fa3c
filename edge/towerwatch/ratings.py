"""What a controller's rating of their own fatigue stands for, in a trial and in training."""

from collections.abc import Iterable
from typing import NamedTuple

RATED_S = 600.0
"""A rating describes this much of the time before it."""
# Nobody's sleepiness changes this quickly, so a second rating corrects a slip.
_CORRECTED_WITHIN_S = 30.0


class Scale(NamedTuple):
    name: str
    rested_to: int
    drowsy_from: int
    must_warn_from: int
    highest: int


SCALES = {"kss": Scale("KSS", 5, 7, 8, 9), "samn_perelli": Scale("Samn-Perelli", 3, 5, 6, 7)}


class TimedRating(NamedTuple):
    time_s: float
    scale: str
    value: int


def is_drowsy(scale: str, value: int) -> bool | None:
    """The middle of a scale is neither rested nor drowsy."""
    return False if value <= SCALES[scale].rested_to else True if value >= SCALES[scale].drowsy_from else None


def corrected(ratings: Iterable[TimedRating]) -> list[TimedRating]:
    """One person's ratings in order of time, without the slips."""
    kept: list[TimedRating] = []
    for rating in sorted(ratings, key=lambda each: each.time_s):
        if kept and kept[-1].scale == rating.scale and rating.time_s - kept[-1].time_s <= _CORRECTED_WITHIN_S:
            kept.pop()
        kept.append(rating)
    return kept
