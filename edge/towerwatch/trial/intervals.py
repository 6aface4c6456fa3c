"""Exact 95% intervals. The box has no SciPy."""

import math
from collections.abc import Callable

import numpy as np

from towerwatch.samples import Floats

_TAIL = 0.025


def poisson_interval(count: int) -> tuple[float, float]:
    """Of the expected count (Garwood)."""
    counts = np.arange(count + 1)
    log_factorials = _log_factorials(count)
    return _interval(
        lambda mean: counts * math.log(mean) - mean - log_factorials, 2 * count + 10, count, math.inf
    )


def binomial_interval(count: int, trials: int) -> tuple[float, float]:
    """Of the share (Clopper and Pearson)."""
    counts, log_factorials = np.arange(count + 1), _log_factorials(trials)
    log_ways = log_factorials[trials] - log_factorials[counts] - log_factorials[trials - counts]
    return _interval(
        lambda share: log_ways + counts * math.log(share) + (trials - counts) * math.log1p(-share),
        1.0,
        count,
        trials,
    )


def _log_factorials(highest: int) -> Floats:
    return np.array([math.lgamma(number + 1) for number in range(highest + 1)])


def _interval(
    log_chances: Callable[[float], Floats], ceiling: float, count: int, most: float
) -> tuple[float, float]:
    """`log_chances` gives those of 0 to `count` events, for a parameter between 0 and `ceiling`."""

    def where_chance_falls_to(chance: float, of_fewer_than: int) -> float:
        low, high = 0.0, ceiling
        for _ in range(40):
            middle = (low + high) / 2
            above = np.exp(log_chances(middle)[:of_fewer_than]).sum() > chance
            low, high = (middle, high) if above else (low, middle)
        return high

    return (
        where_chance_falls_to(1 - _TAIL, count) if count else 0.0,
        where_chance_falls_to(_TAIL, count + 1) if count < most else ceiling,
    )
