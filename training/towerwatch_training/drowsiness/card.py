"""The model's card."""

from towerwatch.drowsiness.model import SIGNS, WINDOW_BLINKS, DrowsinessModel
from towerwatch_training.drowsiness.fitting import Scores


def figures(scores: Scores) -> str:
    low, high = scores.auc_interval
    rows = {
        "People; blinks": f"{scores.people}; {scores.blinks:,}",
        "AUC, alert against drowsy": f"{scores.auc:.3f} (95%: {low:.2f} to {high:.2f})",
        "The same in each fold": ", ".join(map(_auc, scores.auc_by_fold.values())),
        "AUC, low vigilance against drowsy": _auc(scores.auc_low_vigilance_against_drowsy),
        "Accuracy over the three states": f"{scores.three_class_accuracy:.1%}",
        "Time over the default threshold": ", ".join(
            f"{state} {share:.1%}" for state, share in scores.share_over_threshold.items()
        ),
    }
    return "\n".join(
        ("| Measure | Value |", "|---|---|", *(f"| {name} | {row} |" for name, row in rows.items()))
    )


def card(model: DrowsinessModel, scores: Scores, source: str) -> str:
    terms = "".join(f" {weight:+.2f} × {sign}" for weight, sign in zip(model.weights, SIGNS, strict=True))
    return f"""# Drowsiness model

A logistic regression on a person's last {WINDOW_BLINKS} blinks.
It is advisory, and declares nobody fit or unfit for duty.

    log-odds = {model.bias:.2f}{terms}

Each sign is the mean arcsinh of a z-score against that person's baseline: of the blinks' amplitude,
duration and opening speed. A change in the rested direction counts as 0. Blink rate is not used.

Data: {source}

Each fold was scored by a model fitted to the other folds.
A person has one score for each state, the mean of their values.

{figures(scores)}

Where the baseline and the alert blinks come from one sitting, any change of light or pose also helps to tell
the states apart. Low vigilance against drowsy has no such help. The box measures blinks in its own way, so
these figures are not the box's accuracy: a field trial gives that.
"""


def _auc(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
