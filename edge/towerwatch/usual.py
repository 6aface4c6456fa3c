"""What is usual for the person in the seat."""

import math
from collections import deque

_SAMPLE_EVERY_S = 0.19
_SORT_EVERY_FRACTION = 0.05


class Usual:
    """A quantile of the latest `memory_s` worth of values, sampled evenly whatever the frame rate."""

    def __init__(self, quantile: float = 0.5, memory_s: float = 300.0, known_after_s: float = 0.5) -> None:
        self._quantile = quantile
        self._least_samples = known_after_s / _SAMPLE_EVERY_S
        self._samples: deque[float] = deque(maxlen=round(memory_s / _SAMPLE_EVERY_S))
        self._sampled_s = -math.inf
        self._unsorted = 0
        self.value: float | None = None

    def add(self, time_s: float, value: float) -> None:
        if time_s - self._sampled_s < _SAMPLE_EVERY_S:
            return
        self._sampled_s = time_s
        self._samples.append(value)
        self._unsorted += 1
        count = len(self._samples)
        if count >= self._least_samples and self._unsorted >= _SORT_EVERY_FRACTION * count:
            self.value, self._unsorted = sorted(self._samples)[int(self._quantile * count)], 0
