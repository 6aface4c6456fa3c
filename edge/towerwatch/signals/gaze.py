"""Gaze samples to windows: one even rate for every tracker, quality, features."""

import numpy as np

from towerwatch.evidence import SignalQuality
from towerwatch.samples import Floats, GazeBlock
from towerwatch.signals.analyser import Analyser
from towerwatch.signals.eye_features import eye_features
from towerwatch.signals.fixations import RATE_HZ
from towerwatch.signals.names import EYE_FEATURES
from towerwatch.signals.ring import RingBuffer

_HIGHEST_RATE_HZ = 1200
_LONGEST_STEP_S = 0.3
# Some trackers send nothing while they have no eye. Over two samples at 30 Hz is such a loss, not jitter.
_LONGEST_INTERPOLATION_S = 0.075
# Timestamps carry rounding: a sample this near a moment counts as being at it.
_ROUNDING_S = 1e-3
# No angle or diameter is this large; it is treated like NaN.
_GARBAGE = 1000.0
_LEAST_USABLE_FRACTION = 0.2
_LEAST_FRACTION_FOR_FEATURES = 0.5

_TIME, _DIRECTION, _PUPIL, _LID, _WORN = 0, slice(1, 3), slice(3, 5), slice(5, 7), 7


class GazeAnalyser(Analyser[GazeBlock]):
    def __init__(self, start_s: float, window_s: int) -> None:
        ring = RingBuffer(_WORN + 1, window_s * _HIGHEST_RATE_HZ)
        super().__init__(
            start_s, window_s, ring, lead_s=1 / RATE_HZ + _ROUNDING_S, longest_step_s=_LONGEST_STEP_S
        )
        self._offsets_s = np.arange(-window_s * RATE_HZ, 0) / RATE_HZ
        self._unbroken_since_s = start_s

    def _store(self, block: GazeBlock, part: slice, columns: Floats) -> None:
        columns[_TIME] = block.times_s[part]
        columns[_DIRECTION] = np.nan if block.direction_deg is None else block.direction_deg[part].T
        columns[_PUPIL] = np.nan if block.pupil_mm is None else block.pupil_mm[part].T
        columns[_LID] = np.nan if block.lid_opening is None else block.lid_opening[part].T
        columns[_WORN] = True if block.worn is None else block.worn[part]

    def _restart(self, time_s: float) -> None:
        self._unbroken_since_s = time_s

    def _analyse(self, fresh: Floats, end_s: float, ends_window: bool) -> Floats | None:
        whole = self._unbroken_since_s <= end_s - self._window_s + _LONGEST_INTERPOLATION_S
        if whole and not ends_window:
            return None
        held = self._ring.newest(self._ring.keep)
        since_s = max(self._unbroken_since_s, end_s - self._window_s)
        samples = held[:, max(int(held[_TIME].searchsorted(since_s, side="right")) - 1, 0) :]
        if samples[_TIME, -1] - samples[_TIME, 0] < _LONGEST_STEP_S:
            return None

        worn = samples[_WORN] > 0
        measures = np.where((np.abs(samples[1:_WORN]) < _GARBAGE) & worn, samples[1:_WORN], np.nan)
        seen = measures == measures
        usable_fraction = int(np.count_nonzero(seen.any(axis=0))) / worn.size
        problem = None
        if usable_fraction < _LEAST_USABLE_FRACTION:
            problem = "no_tracking" if np.count_nonzero(worn) > worn.size / 2 else "not_worn"
        self.quality = SignalQuality(usable_fraction, problem, worn=problem is None)
        if not whole:
            return None
        # Whether the eyes were shut or the glasses were off cannot be told, so nothing is said.
        if usable_fraction < _LEAST_FRACTION_FOR_FEATURES:
            return np.full(len(EYE_FEATURES), np.nan)
        even = resample(samples[_TIME], measures, end_s + self._offsets_s)
        return eye_features(*even.reshape(3, 2, -1))


def resample(times_s: Floats, rows: Floats, at_s: Floats) -> Floats:
    """The rows at other moments, by straight lines. Nothing is drawn across a loss of tracking."""
    position = np.interp(at_s, times_s, np.arange(times_s.size))
    before = (position + _ROUNDING_S).astype(np.intp)
    after = np.ceil(position - _ROUNDING_S).astype(np.intp)
    weight = position - before
    weight[times_s[after] - times_s[before] > _LONGEST_INTERPOLATION_S] = np.nan
    earlier = rows.take(before, axis=1)
    return np.asarray(earlier + weight * (rows.take(after, axis=1) - earlier))
