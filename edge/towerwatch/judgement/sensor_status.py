"""Whether a sensor is delivering, how fast and how well."""

import math

from towerwatch.judgement.sliding import SlidingSum
from towerwatch.messages import SensorState, SensorStatus

_LOST_AFTER_S = 2.0
_STARTING_S = 5.0
_RATE_WINDOW_S = 5.0
_RATE_BINS = 5


class SensorWatch:
    def __init__(self, start_s: float) -> None:
        self._start_s = start_s
        self._sample_s = -math.inf
        self._fault: str | None = None
        self._samples, self._usable, self._covered = (
            SlidingSum(_RATE_WINDOW_S, _RATE_BINS) for _ in range(3)
        )
        self.problem: str | None = None
        """Why samples that arrive cannot be used."""

    def add(self, time_s: float, samples: int, usable: int = 0) -> None:
        # A device that repeats its last block, times and all, is as good as silent.
        if time_s <= self._sample_s:
            return
        if time_s - self._sample_s <= _LOST_AFTER_S:
            self._samples.add(time_s, samples)
            self._usable.add(time_s, usable)
            self._covered.add(time_s, time_s - self._sample_s)
        self._sample_s, self._fault = time_s, None

    def fail(self, detail: str) -> None:
        self._fault = detail

    def status(self, now_s: float) -> SensorStatus:
        if self._fault is None and now_s - self._sample_s <= _LOST_AFTER_S:
            return "poor" if self.problem else "ok"
        if self._fault is None and self._sample_s == -math.inf and now_s - self._start_s < _STARTING_S:
            return "starting"
        return "lost"

    def usable_fraction(self, now_s: float) -> float | None:
        samples = self._samples.total(now_s)
        return self._usable.total(now_s) / samples if samples else None

    def rate_hz(self, now_s: float) -> float | None:
        covered_s = self._covered.total(now_s)
        return round(self._samples.total(now_s) / covered_s, 1) if covered_s else None

    def describe(self, now_s: float, quality: float | None) -> SensorState:
        status = self.status(now_s)
        if status == "lost":
            return SensorState(status=status, detail=self._fault or "no samples are arriving")
        return SensorState(
            status=status,
            rate_hz=self.rate_hz(now_s),
            quality=None if quality is None else round(quality, 2),
            detail=self.problem,
        )
