"""Measures that need no model: the last half minute as a ratio to the controller's first minutes."""

from collections import deque
from statistics import median

from towerwatch.fusion.baseline import Baseline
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
_COLUMN_OF = {index: FEATURE_NAMES.index(feature) for index, feature in _FEATURE_OF.items()}
_BASELINE_S = 120.0
_RECENT_WINDOWS = 15


class Indices:
    def __init__(self) -> None:
        self._baseline = Baseline(_BASELINE_S)
        self._recent = {index: deque[float](maxlen=_RECENT_WINDOWS) for index in _COLUMN_OF}

    def update(self, features: Floats) -> dict[str, float] | None:
        """None while the baseline is being taken, or when nothing is usable."""
        settled = self._baseline.learn(features)
        ratios = {}
        for index, column in _COLUMN_OF.items():
            self._recent[index].append(settled.item(column))
            known = [value for value in self._recent[index] if value == value]
            if known and (normal := self._baseline.values.item(column)) > 0:
                ratios[index] = median(known) / normal
        return ratios or None
