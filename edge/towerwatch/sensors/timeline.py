"""Putting a device's samples on our clock.

A device's own time is smooth but drifts, restarts and has an unknown origin. The time of arrival is on our
clock but comes in bursts. No sample arrives before it was taken, so the smallest recent lag between the two
is the best estimate of their offset.
"""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from towerwatch.samples import EegBlock, Floats, GazeBlock
from towerwatch.sensors.blocks import part, slices_between

# A lag that differs from the offset by more than this is a gap or a step of the clock, not jitter.
_STEP_S = 0.25
# How long late samples wait to see whether the link was only catching up.
_HOLD_S = 1.0
_MAX_HELD_RUNS = 1000
_SAME_TIME_S = 1e-6
_MEMORY_S = 10.0
# Seconds of correction per second: more than any crystal drifts, too little to look like a lost sample.
_MAX_SLEW = 0.02


def believed(stamps_s: Floats, earliest_s: float, now_s: float) -> Floats:
    """Stamps that claim to be on our clock; where one cannot be, the time of arrival."""
    return np.where((stamps_s >= earliest_s) & (stamps_s <= now_s), stamps_s, now_s)


class Timeline[Block: (EegBlock, GazeBlock)]:
    """The times that come out always rise, and keep the device's spacing and gaps."""

    def __init__(self) -> None:
        self._offset_s: float | None = None
        self._lags: deque[tuple[float, float]] = deque()
        self._held: list[tuple[Block, float]] = []
        self._held_since_s = 0.0
        self._placed_device_s = -math.inf
        self._placed_s = -math.inf

    def place(self, block: Block, arrived_s: Floats | float) -> list[Block]:
        """`block` is in device time. Late samples may come out of a later call; repeated ones never do."""
        if not len(block.times_s):
            return []
        arrivals_s = np.broadcast_to(arrived_s, block.times_s.shape)
        steps_s = np.diff(block.times_s)
        placed: list[Block] = []
        for run in slices_between(
            (steps_s < _SAME_TIME_S) | (steps_s > _STEP_S) | (np.diff(arrivals_s) > _STEP_S)
        ):
            lag_s = float((arrivals_s[run] - block.times_s[run]).min())
            placed += self._place_run(part(block, run), lag_s, float(arrivals_s[run.stop - 1]))
        return placed

    def flush(self) -> list[Block]:
        """Accept that the held samples follow a gap."""
        if self._held:
            self._anchor(min(lag_s for _, lag_s in self._held))
        return self._release()

    def _place_run(self, run: Block, lag_s: float, arrived_s: float) -> list[Block]:
        if self._held and run.times_s[0] <= self._held[-1][0].time_s:
            self._held.clear()
        # A link that is catching up gets less late. One that is later still has had a second gap.
        placed = self.flush() if self._held and lag_s > self._held[-1][1] + _STEP_S else []
        if self._offset_s is not None and lag_s > self._offset_s + _STEP_S:
            if not self._held:
                self._held_since_s = arrived_s
            self._held.append((run, lag_s))
            waited = arrived_s - self._held_since_s >= _HOLD_S and len(self._held) > 1
            return placed + self.flush() if waited or len(self._held) >= _MAX_HELD_RUNS else placed

        placed += self._release()
        if self._offset_s is None or lag_s < self._offset_s - _STEP_S:
            self._anchor(lag_s)
        # Only a lag that is smaller than every later one can ever be the smallest.
        while self._lags and self._lags[-1][1] >= lag_s:
            self._lags.pop()
        self._lags.append((arrived_s, lag_s))
        while self._lags[0][0] < arrived_s - _MEMORY_S:
            self._lags.popleft()
        return placed + self._retime(run)

    def _anchor(self, lag_s: float) -> None:
        self._offset_s = lag_s
        self._lags.clear()
        self._placed_device_s = -math.inf

    def _release(self) -> list[Block]:
        held, self._held = self._held, []
        return [block for run, _ in held for block in self._retime(run)]

    def _retime(self, run: Block) -> list[Block]:
        assert self._offset_s is not None
        if run.time_s <= self._placed_device_s:
            return []
        since_s = self._placed_device_s if math.isfinite(self._placed_device_s) else run.times_s[0]
        error_s = self._lags[0][1] - self._offset_s if self._lags else 0.0
        correction_s = np.minimum(_MAX_SLEW * (run.times_s - since_s), abs(error_s))
        offsets_s = self._offset_s + math.copysign(1, error_s) * correction_s
        times_s = run.times_s + offsets_s
        fresh = (run.times_s > self._placed_device_s) & (times_s > self._placed_s)
        self._offset_s, self._placed_device_s = float(offsets_s[-1]), run.time_s
        if not fresh.any():
            return []
        self._placed_s = float(times_s[-1])
        placed = replace(run, times_s=times_s)
        return [placed if fresh.all() else part(placed, fresh)]
