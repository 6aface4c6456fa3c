"""Which features differ between the states: Mann-Whitney U, Cliff's delta and the false discovery rate."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control, mannwhitneyu

from towerwatch.fusion.baseline import column_medians
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch_training.fusion.dataset import ALERT, FATIGUED, Dataset


@dataclass(frozen=True)
class Difference:
    feature: str
    alert_median: float
    fatigued_median: float
    u: float
    cliffs_delta: float
    """From -1 to 1; positive where the feature is higher in fatigue."""
    p: float
    q: float
    """`p` corrected by Benjamini and Hochberg's method."""


def compare_states(data: Dataset) -> list[Difference]:
    """Largest effect first. Each person gives one median per state, since windows are not independent."""
    by_state = []
    for state in (ALERT, FATIGUED):
        part = data[data.labels == state]
        by_state.append(np.array([column_medians(part.features[part.people == name]) for name in part.names]))
    rows = []
    for column, feature in enumerate(FEATURE_NAMES):
        alert, fatigued = (medians[np.isfinite(medians[:, column]), column] for medians in by_state)
        if alert.size and fatigued.size:
            u, p = mannwhitneyu(fatigued, alert)
            delta = 2 * u / (alert.size * fatigued.size) - 1
            rows.append(
                (feature, *map(float, (np.median(alert), np.median(fatigued), u, delta, np.fmin(p, 1))))
            )
    q_values = false_discovery_control([row[-1] for row in rows]).tolist()
    differences = [Difference(*row, q) for row, q in zip(rows, q_values, strict=True)]  # type: ignore[call-arg, arg-type]
    return sorted(differences, key=lambda difference: -abs(difference.cliffs_delta))
