"""One evaluation as a self-contained HTML page."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from towerwatch.vision.classifier import CLOSED, NOT_AN_EYE
from towerwatch_training.eyes.evaluation import Evaluation
from towerwatch_training.eyes.scores import COLUMNS, THRESHOLD, Score, score, score_groups
from towerwatch_training.html_report import HtmlReport

_MOST_PEOPLE_LISTED = 50
_MISTAKE_COLUMNS, _MISTAKES = 12, 36


def write_report(evaluation: Evaluation, path: Path) -> None:
    eyes, closed_probability = evaluation.eyes, evaluation.deployed[:, CLOSED]
    report = HtmlReport("Eye classifier")
    report.paragraph(f"{evaluation.title}. A crop is called closed from a probability of {THRESHOLD}.")
    report.warning("This page holds pictures of people's eyes. Share it only as the data's terms allow.")
    _table(report, evaluation.summary())
    refused = np.mean(evaluation.deployed[:, NOT_AN_EYE] >= THRESHOLD)
    report.paragraph(f"{refused:.2%} of these eyes were taken for not an eye. They are scored all the same.")

    report.heading("ROC and confusion")
    if eyes.closed.any() and not eyes.closed.all():
        report.figure(_roc(evaluation), "ROC curves; the horizontal axis is logarithmic.")
    report.figure(_confusion(score(eyes.closed, closed_probability)), "Confusion matrix, in crops.")

    if len(eyes.everyone) <= _MOST_PEOPLE_LISTED:
        report.heading("By person")
        _table(report, score_groups(eyes, closed_probability, [eyes.people]))

    for closed, heading in ((True, "Closed eyes called open"), (False, "Open eyes called closed")):
        report.heading(f"Worst mistakes: {heading.lower()}")
        wrong = np.flatnonzero((eyes.closed == closed) & ((closed_probability >= THRESHOLD) != closed))
        surest = sorted(wrong.tolist(), key=lambda index: -abs(closed_probability[index] - THRESHOLD))[
            :_MISTAKES
        ]
        if not surest:
            report.paragraph("None.")
            continue
        report.figure(_mistakes(evaluation, surest), f"{heading}, surest first, with the closed probability.")
        report.table(("", "File"), enumerate(eyes.names[surest], start=1))
    path.parent.mkdir(parents=True, exist_ok=True)
    report.write(path)


def _table(report: HtmlReport, scores: Mapping[str, Score]) -> None:
    report.table(("", *COLUMNS), ((name, *value.cells()) for name, value in scores.items()))


def _roc(evaluation: Evaluation) -> Figure:
    figure = Figure(figsize=(6, 4))
    axes = figure.add_subplot(xscale="log", xlim=(1e-3, 1), ylim=(0.5, 1.005))
    for name, probabilities in evaluation.answers.items():
        false_rate, true_rate, _ = roc_curve(evaluation.eyes.closed, probabilities[:, CLOSED])
        axes.plot(false_rate, true_rate, label=name)
    axes.set(xlabel="Open eyes called closed", ylabel="Closed eyes found")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def _confusion(result: Score) -> Figure:
    counts = np.array(
        [
            [result.closed_right, result.closed - result.closed_right],
            [result.open - result.open_right, result.open_right],
        ]
    )
    figure = Figure(figsize=(3.2, 3.2))
    axes = figure.add_subplot(xlabel="Called", ylabel="Labelled")
    axes.imshow(counts / counts.sum(1, keepdims=True).clip(min=1), cmap="Blues", vmin=0, vmax=2)
    axes.set_xticks([0, 1], ["closed", "open"])
    axes.set_yticks([0, 1], ["closed", "open"])
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, str(count), ha="center", va="center")
    return figure


def _mistakes(evaluation: Evaluation, indices: list[int]) -> Figure:
    rows = -(-len(indices) // _MISTAKE_COLUMNS)
    figure = Figure(figsize=(_MISTAKE_COLUMNS, 1.1 * rows))
    for place, index in enumerate(indices, start=1):
        axes = figure.add_subplot(rows, _MISTAKE_COLUMNS, place)
        axes.imshow(evaluation.eyes.crops[index], cmap="gray")
        axes.set_title(f"{place}: {evaluation.deployed[index, CLOSED]:.2f}", fontsize=8, pad=2)
        axes.set_axis_off()
    return figure
