"""What is normal for the controller in the seat: the median of their first usable windows."""

import math

import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Floats
from towerwatch.signals.analyser import HOP_S, WINDOW_S
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS, FEATURE_NAMES

_MODALITIES = (EEG_COLUMNS, EYE_COLUMNS)


class Baseline:
    """Only ever looks back. Each modality has its own, so glasses put on late still get one."""

    def __init__(self, duration_s: float) -> None:
        self._needed = max(math.floor((duration_s - WINDOW_S) / HOP_S) + 1, 0)
        self._windows = np.full((self._needed, len(FEATURE_NAMES)), np.nan)
        self._counts = [0] * len(_MODALITIES)
        self.values = np.full(len(FEATURE_NAMES), np.nan)
        """The median so far of each feature."""

    def learn(self, features: Floats) -> Floats:
        """Take in a window. Return it without the modalities whose baseline it went into."""
        remaining = features
        for modality, columns in enumerate(_MODALITIES):
            count = self._counts[modality]
            if count < self._needed and np.isfinite(features[columns]).any():
                self._windows[count, columns] = features[columns]
                self._counts[modality] += 1
                self.values[columns] = column_medians(self._windows[: count + 1, columns])
                remaining = remaining.copy()
                remaining[columns] = np.nan
        return remaining


def column_medians(rows: NDArray[np.floating]) -> Floats:
    """As `nanmedian`, but many times faster, and silent about a column with no value."""
    ordered = np.sort(rows, axis=0)
    counts = np.count_nonzero(rows == rows, axis=0)
    columns = np.arange(rows.shape[1])
    return np.asarray((ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2)
