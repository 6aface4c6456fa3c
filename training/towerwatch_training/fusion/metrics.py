"""The paper's six metrics, with intervals that respect who the windows came from."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from towerwatch.samples import Floats
from towerwatch.signals.windows import HOP_S
from towerwatch_training.fusion.dataset import ALERT, FATIGUED, Dataset
from towerwatch_training.fusion.detector import Scores

METRIC_TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
    "mean_auc": "Mean AUC per person",
    "auc_alone": "AUC, unsmoothed",
    "mean_auc_alone": "Mean AUC per person, unsmoothed",
    "brier": "Brier score",
}

_RESAMPLES = 2000
_Z_95 = 1.96
# Scores closer than this share their smoothing and are not separate evidence.
_INDEPENDENT_S = 20.0


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "none"
        return f"{self.value:.3f}" + ("" if math.isnan(self.low) else f" ({self.low:.2f}–{self.high:.2f})")


def measure(data: Dataset, scores: Scores, seed: int) -> dict[str, Estimate]:
    """Each metric with its 95% interval, found by drawing whole people with replacement."""
    count = len(data.names)
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    # Row 0 is the data as it is.
    copies = np.vstack((np.ones(count), drawn), dtype=np.float64)
    whose = data.people == np.array(data.names)[:, None]
    fatigued, flagged = data.labels == FATIGUED, scores.over_threshold

    def total(per_window: np.ndarray) -> Floats:
        return np.asarray(copies @ (whose @ per_window.astype(float)))

    positives, negatives = total(fatigued), total(~fatigued)
    caught, passed = total(fatigued & flagged), total(~fatigued & ~flagged)
    error = (scores.probability - data.labels) ** 2
    with np.errstate(invalid="ignore", divide="ignore"):
        auc, mean_auc = _aucs(data, scores.probability, copies)
        auc_alone, mean_auc_alone = _aucs(data, scores.alone, copies)
        values = {
            "auc": auc,
            "accuracy": (caught + passed) / (positives + negatives),
            "balanced_accuracy": (caught / positives + passed / negatives) / 2,
            "recall": caught / positives,
            "specificity": passed / negatives,
            "f1": 2 * caught / (positives + caught + negatives - passed),
            "mean_auc": mean_auc,
            "auc_alone": auc_alone,
            "mean_auc_alone": mean_auc_alone,
            "brier": (total(error * fatigued) / positives + total(error * ~fatigued) / negatives) / 2,
        }
    return {name: _estimate(each[0], each[1:] if count > 1 else each[:0]) for name, each in values.items()}


def auc_by_person(data: Dataset, probability: Floats) -> dict[str, float]:
    """NaN for a person who has one state only."""
    wins, pairs = _wins_and_pairs(data, probability)
    return dict(
        zip(
            data.names,
            (np.diag(wins) / np.where(np.diag(pairs), np.diag(pairs), np.nan)).tolist(),
            strict=True,
        )
    )


def lowest_plausible_auc(data: Dataset, auc: float) -> float:
    """The lower end of Newcombe's score interval, which stays honest at an AUC of 1 on little data."""

    def stretches(state: int) -> float:
        _, windows = np.unique(data.records[data.labels == state], return_counts=True)
        return float(np.maximum(windows * HOP_S / _INDEPENDENT_S, 1).sum())

    alert, fatigued = stretches(ALERT), stretches(FATIGUED)

    def excess(low: float) -> float:
        shape = (1 - low) / (2 - low) + low / (1 + low)
        variance = low * (1 - low) * (1 + ((alert + fatigued) / 2 - 1) * shape) / (alert * fatigued)
        return auc - low - _Z_95 * math.sqrt(variance)

    return float(brentq(excess, 0, auc * (1 - 1e-9))) if auc else 0.0


def _wins_and_pairs(data: Dataset, probability: Floats) -> tuple[Floats, Floats]:
    """For person i's fatigued and person j's alert windows: the pairs in the right order, and all pairs."""
    alert, fatigued = (
        [np.sort(probability[(data.people == name) & (data.labels == state)]) for name in data.names]
        for state in (ALERT, FATIGUED)
    )
    wins = [
        [(low.searchsorted(high).sum() + low.searchsorted(high, "right").sum()) / 2 for low in alert]
        for high in fatigued
    ]
    return np.array(wins), np.outer([len(each) for each in fatigued], [len(each) for each in alert])


def _aucs(data: Dataset, probability: Floats, copies: Floats) -> tuple[Floats, Floats]:
    wins, pairs = _wins_and_pairs(data, probability)
    pooled = (copies @ wins * copies).sum(axis=1) / (copies @ pairs * copies).sum(axis=1)
    paired = np.diag(pairs) > 0
    own = np.diag(wins)[paired] / np.diag(pairs)[paired]
    return pooled, copies[:, paired] @ own / copies[:, paired].sum(axis=1)


def _estimate(value: float, resampled: Floats) -> Estimate:
    defined = resampled[np.isfinite(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]).tolist() if defined.size else (math.nan, math.nan)
    return Estimate(float(value), low, high)
