"""Measures that need no model: the last half minute as a ratio to the controller's first minutes."""

import numpy as np

from towerwatch.fusion.baseline import Baseline, column_medians
from towerwatch.samples import Floats
from towerwatch.signals.names import FEATURE_NAMES

INDEX_FEATURES = (
    "eeg_rel_theta",
    "eeg_rel_alpha",
    "eeg_ratio_slow_beta",
    "eye_pupil_mean_mm",
    "eye_fixation_mean_s",
    "eye_saccade_peak_deg_s",
    "eye_blink_duration_s",
)
_NAMES = ("theta", "alpha", "slow_over_beta", "pupil", "fixation_duration", "saccade_speed", "blink_duration")
_COLUMNS = np.array([FEATURE_NAMES.index(name) for name in INDEX_FEATURES])
_BASELINE_S = 120.0
_RECENT_WINDOWS = 15
_DECIMALS = 3


class Indices:
    def __init__(self) -> None:
        self._baseline = Baseline(_BASELINE_S)
        self._recent = np.full((_RECENT_WINDOWS, len(_COLUMNS)), np.nan)
        self._count = 0

    def update(self, features: Floats) -> dict[str, float] | None:
        """None while the baseline is being taken, or when nothing is usable."""
        self._recent[self._count % _RECENT_WINDOWS] = self._baseline.learn(features)[_COLUMNS]
        self._count += 1
        recent, normal = column_medians(self._recent).tolist(), self._baseline.values[_COLUMNS].tolist()
        pairs = zip(_NAMES, recent, normal, strict=True)
        return {
            name: round(now / then, _DECIMALS) for name, now, then in pairs if now >= 0 and then > 0
        } or None
