"""Measures that need no model: the last half minute as a ratio to the controller's first minutes."""

from collections import deque

import numpy as np

from towerwatch.fusion.baseline import Baseline, column_medians
from towerwatch.samples import Floats
from towerwatch.signals.names import FEATURE_NAMES

_FEATURE_OF = {
    "theta": "eeg_rel_theta",
    "alpha": "eeg_rel_alpha",
    "slow_over_beta": "eeg_ratio_slow_beta",
    "pupil": "eye_pupil_mean_mm",
    "fixation_duration": "eye_fixation_mean_s",
    "saccade_speed": "eye_saccade_peak_deg_s",
    "blink_duration": "eye_blink_duration_s",
}
_COLUMNS = [FEATURE_NAMES.index(feature) for feature in _FEATURE_OF.values()]
_BASELINE_S = 120.0
_RECENT_WINDOWS = 15


class Indices:
    def __init__(self) -> None:
        self._baseline = Baseline(_BASELINE_S)
        self._recent = deque[Floats](maxlen=_RECENT_WINDOWS)

    def update(self, features: Floats) -> dict[str, float] | None:
        """None while the baseline is being taken, or when nothing is usable."""
        self._recent.append(self._baseline.learn(features)[_COLUMNS])
        recent, normal = column_medians(np.array(self._recent)), self._baseline.values[_COLUMNS]
        measures = zip(_FEATURE_OF, recent.tolist(), normal.tolist(), strict=True)
        return {index: now / usual for index, now, usual in measures if usual > 0 and now == now} or None
