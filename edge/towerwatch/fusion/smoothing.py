"""Fatigue changes over minutes and a window's score every 2 s, so recent scores are averaged."""

import math


class Smoother:
    def __init__(self, time_constant_s: float) -> None:
        """An exponentially weighted mean; a time constant of 0 passes values through."""
        self._time_constant_s = time_constant_s
        self._time_s = -math.inf
        self._sum = self._weight = 0.0

    def update(self, time_s: float, value: float) -> float:
        if not self._time_constant_s:
            return value
        kept = math.exp((self._time_s - time_s) / self._time_constant_s)
        self._time_s, self._sum, self._weight = time_s, kept * self._sum + value, kept * self._weight + 1
        return self._sum / self._weight
