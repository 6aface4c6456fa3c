"""The report's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from towerwatch_training.fusion.descent import balanced_weights
from towerwatch_training.fusion.feature_statistics import Difference
from towerwatch_training.fusion.metrics import auc_by_person
from towerwatch_training.fusion.protocols import Result

SIGNIFICANT_Q = 0.05

_CHANCE = {"color": "grey", "linestyle": ":", "linewidth": 1}
_RELIABILITY_BINS = 8
_LEAST_WINDOWS_IN_BIN = 10


def roc_and_reliability(results: Sequence[Result]) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    roc, reliability = figure.subplots(1, 2)
    for result in results:
        labels, probability = result.data.labels, result.scores.probability
        if not result.data.has_both_states:
            continue
        false_rate, true_rate, _ = roc_curve(labels, probability)
        roc.plot(false_rate, true_rate, label=f"{result.trial.title}: {result.metrics['auc'].value:.3f}")
        weights = balanced_weights(labels, np.ones(len(labels), dtype=bool))
        bins = np.minimum(probability * _RELIABILITY_BINS, _RELIABILITY_BINS - 1).astype(int)
        filled = np.bincount(bins) >= _LEAST_WINDOWS_IN_BIN
        said, seen, total = (np.bincount(bins, weights * each)[filled] for each in (probability, labels, 1))
        reliability.plot(said / total, seen / total, marker="o")
    roc.set(xlabel="Alert windows flagged", ylabel="Fatigued windows flagged", title="ROC")
    reliability.set(xlabel="Probability given", ylabel="Share that were fatigued", title="Reliability")
    for axes in (roc, reliability):
        axes.plot([0, 1], [0, 1], **_CHANCE)
    roc.legend(loc="lower right", title="AUC")
    return figure


def people(results: Sequence[Result]) -> Figure:
    figure, axes = _single(height=3.8)
    by_person = [auc_by_person(result.data, result.scores.probability) for result in results]
    names = list(dict.fromkeys(name for aucs in by_person for name in aucs))
    for result, aucs, marker in zip(results, by_person, "osx^", strict=False):
        axes.plot([aucs.get(name, np.nan) for name in names], marker, label=result.trial.title, alpha=0.8)
    # A pair of dollar signs in a name would be typeset as a formula.
    axes.set_xticks(range(len(names)), names, rotation=60, ha="right", parse_math=False)
    axes.axhline(0.5, **_CHANCE)  # type: ignore[arg-type]
    axes.set(ylabel="AUC", ylim=(-0.03, 1.03))
    figure.legend(loc="outside upper center", ncols=len(results))
    return figure


def calibration_gain(results: Sequence[Result]) -> Figure:
    """From the results for new people, with and without calibration."""
    figure, axes = _single(height=3.6)
    for architecture in dict.fromkeys(result.trial.architecture for result in results):
        own = [result for result in results if result.trial.architecture is architecture]
        percent = [100 * result.trial.calibration_fraction for result in own]
        estimates = [result.metrics["mean_auc"] for result in own]
        (line,) = axes.plot(percent, [each.value for each in estimates], marker="o", label=architecture)
        lows, highs = [each.low for each in estimates], [each.high for each in estimates]
        axes.fill_between(percent, lows, highs, color=line.get_color(), alpha=0.12)
        axes.set_xticks(percent)
    axes.axhline(0.5, **_CHANCE)  # type: ignore[arg-type]
    axes.set(xlabel="The new person's windows used to calibrate, %", ylabel="Mean AUC per person")
    figure.legend(loc="outside right upper")
    return figure


def effects(differences: Sequence[Difference]) -> Figure:
    figure, axes = _single(height=1 + 0.22 * len(differences))
    axes.barh(
        [each.feature for each in differences],
        [each.cliffs_delta for each in differences],
        color=["tab:blue" if each.q < SIGNIFICANT_Q else "lightgrey" for each in differences],
    )
    axes.invert_yaxis()
    axes.set(xlabel="Cliff's delta (positive: higher in fatigue)", xlim=(-1, 1))
    return figure


def _single(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(9, height), layout="constrained")
    return figure, figure.subplots()
