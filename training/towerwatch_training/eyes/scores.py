"""How well a classifier tells closed eyes from open ones."""

from collections.abc import Iterable, Mapping

import torch
from sklearn.metrics import roc_auc_score

from towerwatch.samples import Image
from towerwatch.strict import StrictModel
from towerwatch.vision.classifier import Singles, normalise
from towerwatch_training.eyes.dataset import EyeSet, Flags, Texts
from towerwatch_training.eyes.network import DCNN_WEIGHT, DNN_WEIGHT, Dfnn

THRESHOLD = 0.5
COLUMNS = ("Closed", "Open", "Closed found %", "Open found %", "Balanced accuracy %", "AUC %")
_CROPS_AT_ONCE = 256


class Score(StrictModel):
    closed: int
    open: int
    closed_right: int
    open_right: int
    auc: float | None

    @property
    def balanced_accuracy(self) -> float | None:
        if not (self.closed and self.open):
            return None
        return (self.closed_right / self.closed + self.open_right / self.open) / 2

    def cells(self) -> list[str]:
        """One for each of COLUMNS."""
        found = [
            right / count if count else None
            for right, count in ((self.closed_right, self.closed), (self.open_right, self.open))
        ]
        shares = (*found, self.balanced_accuracy, self.auc)
        return [
            str(self.closed),
            str(self.open),
            *("-" if share is None else f"{100 * share:.2f}" for share in shares),
        ]


def score(closed: Flags, closed_probability: Singles) -> Score:
    said_closed = closed_probability >= THRESHOLD
    return Score(
        closed=int(closed.sum()),
        open=int((~closed).sum()),
        closed_right=int((closed & said_closed).sum()),
        open_right=int((~closed & ~said_closed).sum()),
        auc=float(roc_auc_score(closed, closed_probability)) if closed.any() and not closed.all() else None,
    )


def score_groups(eyes: EyeSet, closed_probability: Singles, columns: Iterable[Texts]) -> dict[str, Score]:
    """A score for each named group in each of `columns`, such as `eyes.sensors`."""
    return {
        name: score(eyes.closed[column == name], closed_probability[column == name])
        for column in columns
        for name in sorted(set(column.tolist()) - {""})
    }


@torch.no_grad()
def predict(network: Dfnn, crops: Image) -> dict[str, Singles]:
    """The float probabilities (n, 2) of each branch and of their fusion."""
    parts = torch.from_numpy(normalise(crops)).split(_CROPS_AT_ONCE)
    dnn, dcnn = (torch.cat([branch(part) for part in parts]) for branch in (network.dnn, network.dcnn))
    log_odds = {"DNN": dnn, "DCNN": dcnn, "DFNN": DCNN_WEIGHT * dcnn + DNN_WEIGHT * dnn}
    return {name: values.sigmoid().numpy() for name, values in log_odds.items()}


def score_table(scores: Mapping[str, Score]) -> str:
    """Markdown that also reads well on a terminal."""
    rows = [["", *COLUMNS], *([name, *value.cells()] for name, value in scores.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)
