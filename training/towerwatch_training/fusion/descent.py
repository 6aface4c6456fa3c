"""The training loop: AdamW with early stopping, all members at once."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from towerwatch.samples import Floats
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch_training.fusion.dataset import Dataset, Mask
from towerwatch_training.fusion.detector import Detector, tensors
from towerwatch_training.fusion.splits import Split

_LEARNING_RATE = 3e-4
_WEIGHT_DECAY = 1e-4
BATCH = 64
_PATIENCE = 25
_LEAST_IMPROVEMENT = 1e-3
# Over a few people, one outlier can make a net that has learnt nothing yet look best.
_LEAST_EPOCHS = 10
_NOISE_SD = 0.5

# What a window can lack in the field, and how often training takes it away.
_LOSSES = {
    r"^eeg_": 0.1,
    r"^eye_": 0.1,
    r"_asym_": 0.05,
    r"_frontal_|_f4_f3_": 0.05,
    r"_central_|_c4_c3_": 0.05,
    r"_parietal_|_p4_p3_": 0.05,
    r"_occipital_|_o2_o1_": 0.05,
    r"^eye_pupil_": 0.05,
    r"^eye_(gaze|velocity|fixation|transition|saccade)_": 0.05,
}
_LOSS_COLUMNS = torch.tensor(
    [[float(bool(re.search(loss, name))) for name in FEATURE_NAMES] for loss in _LOSSES]
)
_LOSS_CHANCES = torch.tensor(list(_LOSSES.values()))


def balanced_weights(labels: np.ndarray, rows: Mask) -> Floats:
    """Weights that sum to 1 over `rows`, with an equal share for each state among them."""
    weights = rows / np.maximum(np.bincount(labels[rows], minlength=2), 1)[labels]
    return np.asarray(weights / max(weights.sum(), 1))


def descend(
    detector: Detector,
    data: Dataset,
    folds: Sequence[Split],
    epochs: int,
    on_epoch: Callable[[int], None] = lambda _: None,
) -> None:
    """Train each member on its fold, and leave it as it was when best on the fold's scored rows, if any."""
    learning, checking = zip(*folds, strict=True)
    net, inputs = detector.net, detector.inputs
    values, seen = inputs(*tensors(data))
    labels = torch.from_numpy(data.labels).float()
    usable = seen.any(dim=1).numpy()
    chances = torch.tensor(np.array([balanced_weights(data.labels, rows & usable) for rows in learning]))
    steps = math.ceil(max(np.count_nonzero(rows) for rows in learning) / BATCH)
    optimiser = torch.optim.AdamW(net.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    referee = _Referee(detector, values, inputs.present(seen), data, checking) if np.any(checking) else None
    imputed = inputs.scaled(inputs.median)

    for epoch in range(epochs):
        net.train()
        drawn = torch.multinomial(chances, steps * BATCH, replacement=True)
        kept = _with_losses(seen[drawn])
        present = inputs.present(kept)
        for rows, there, modalities in zip(
            *(each.split(BATCH, dim=1) for each in (drawn, kept, present)), strict=True
        ):
            batch, targets = _blurred(values[rows], labels[rows])
            log_odds, _ = net(torch.where(there[..., None], batch, imputed).flatten(2), modalities)
            loss = binary_cross_entropy_with_logits(log_odds, targets) * net.members
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        net.eval()
        on_epoch(epoch + 1)
        if referee and epoch + 1 >= min(_LEAST_EPOCHS, epochs) and referee.says_stop():
            break
    if referee:
        referee.restore_best()


def _blurred(values: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Noise, and a blend with another window, keep a net from recognising the few people that it has met."""
    noisy = values + _NOISE_SD * torch.randn(values.shape[1:])
    blend = torch.rand(BATCH) / 2
    return noisy.lerp(noisy.flip(1), blend[:, None, None]), labels.lerp(labels.flip(1), blend)


def _with_losses(seen: Tensor) -> Tensor:
    lost = (torch.rand(*seen.shape[:-1], len(_LOSSES)) < _LOSS_CHANCES).float() @ _LOSS_COLUMNS > 0
    kept = seen & ~lost
    return torch.where(kept.any(dim=-1, keepdim=True), kept, seen)


class _Referee:
    """Keeps each member's best weights, going by its loss on rows that it does not learn from."""

    def __init__(
        self, detector: Detector, values: Tensor, present: Tensor, data: Dataset, checking: Sequence[Mask]
    ) -> None:
        self._net = detector.net
        # Each member's rows come first; the padding after them has no weight.
        longest = max(np.count_nonzero(rows) for rows in checking)
        order = np.array([np.argsort(~rows, kind="stable")[:longest] for rows in checking])
        weights = np.take_along_axis(
            np.array([balanced_weights(data.labels, rows) for rows in checking]), order, 1
        )
        self._batch = (values[order].flatten(2), present[order])
        self._labels, self._weights = torch.tensor(data.labels[order]).float(), torch.tensor(weights).float()
        self._best = [parameter.detach().clone() for parameter in self._net.parameters()]
        self._best_loss = torch.full((len(checking),), math.inf)
        self._stale_epochs = torch.zeros(len(checking))

    @torch.no_grad()
    def says_stop(self) -> bool:
        log_odds, _ = self._net(*self._batch)
        loss = binary_cross_entropy_with_logits(log_odds, self._labels, self._weights, reduction="none").sum(
            dim=1
        )
        better = (loss < self._best_loss - _LEAST_IMPROVEMENT) & (self._stale_epochs < _PATIENCE)
        self._best_loss[better] = loss[better]
        self._stale_epochs = torch.where(better, 0, self._stale_epochs + 1)
        for best, parameter in zip(self._best, self._net.parameters(), strict=True):
            best[better] = parameter[better]
        return bool((self._stale_epochs >= _PATIENCE).all())

    @torch.no_grad()
    def restore_best(self) -> None:
        for best, parameter in zip(self._best, self._net.parameters(), strict=True):
            parameter.copy_(best)
