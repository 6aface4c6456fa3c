"""A sum over the recent past, in fixed memory."""

import math


class SlidingSum:
    """Amounts expire a bin at a time, so the window is exact to one part in `bins`."""

    def __init__(self, window_s: float, bins: int = 120) -> None:
        self._bin_s = window_s / bins
        self._amounts = [0.0] * bins
        self._newest = 0
        self._newest_ends_s = -math.inf
        self._total = 0.0

    def add(self, time_s: float, amount: float) -> None:
        if time_s >= self._newest_ends_s:
            self._expire(time_s)
        self._amounts[self._newest % len(self._amounts)] += amount
        self._total += amount

    def total(self, now_s: float) -> float:
        if now_s >= self._newest_ends_s:
            self._expire(now_s)
        return self._total

    def _expire(self, now_s: float) -> None:
        newest, bins = math.floor(now_s / self._bin_s), len(self._amounts)
        for index in range(max(self._newest, newest - bins) + 1, newest + 1):
            self._amounts[index % bins] = 0.0
        self._newest, self._newest_ends_s = newest, (newest + 1) * self._bin_s
        # Summed afresh, so that rounding cannot build up over weeks.
        self._total = sum(self._amounts)
