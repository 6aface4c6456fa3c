"""What the network is shown: real eyes, drawn eyes and crops with no eye, all augmented alike."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from towerwatch.vision.classifier import normalise
from towerwatch_training.eyes.augment import augment
from towerwatch_training.eyes.clutter import draw_clutter
from towerwatch_training.eyes.dataset import SOURCE_PX, EyeSet
from towerwatch_training.eyes.render import closedness, draw_eyes, random_gaps

REAL, DRAWN, CLUTTER = 82, 32, 14
"""Crops of each kind in a batch."""
EYES = REAL + DRAWN

# Drawing costs more than augmenting, so a stock of pictures serves for several uses each.
_STOCK_BATCHES = 16
_USES = 4


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    """The eyes first, then the clutter."""
    closed: Tensor
    """From 0 to 1, for each eye."""


def balancing_weights(eyes: EyeSet) -> Tensor:
    """How often to show each crop, so that neither a person nor a sensor gives the class away.

    Crops of one person, sensor, eyewear and class weigh together as the square root of their number.
    Open and closed then weigh the same.
    """
    columns = [
        np.unique(column, return_inverse=True)[1]
        for column in (eyes.people, eyes.sensors, eyes.glasses, eyes.closed)
    ]
    _, group, sizes = np.unique(columns, axis=1, return_inverse=True, return_counts=True)
    weights = sizes[group.ravel()] ** -0.5
    return torch.from_numpy(weights / np.bincount(eyes.closed, weights)[eyes.closed.astype(int)])


class Batches:
    """Endless, and drawn from torch's global generator."""

    def __init__(self, eyes: EyeSet) -> None:
        self._sources = torch.from_numpy(eyes.sources)
        self._closed = torch.from_numpy(eyes.closed).float()
        self._weights = balancing_weights(eyes)
        self._ready: list[Batch] = []

    def __next__(self) -> Batch:
        if not self._ready:
            self._restock()
        return self._ready.pop()

    def _restock(self) -> None:
        gaps = random_gaps(_STOCK_BATCHES * DRAWN)
        drawn = draw_eyes(gaps, SOURCE_PX).unflatten(0, (_STOCK_BATCHES, DRAWN))
        drawn_closed = closedness(gaps).view(_STOCK_BATCHES, DRAWN)
        clutter = draw_clutter(self._sources[self._pick(CLUTTER).flatten()])
        for _ in range(_USES):
            real = self._pick(REAL)
            shuffled = clutter[torch.randperm(len(clutter))].unflatten(0, (_STOCK_BATCHES, CLUTTER))
            sources = torch.cat([self._sources[real], drawn, shuffled], dim=1)
            closed = torch.cat([self._closed[real], drawn_closed], dim=1)
            for pictures, labels in zip(sources, closed, strict=True):
                self._ready.append(Batch(torch.from_numpy(normalise(augment(pictures).numpy())), labels))

    def _pick(self, per_batch: int) -> Tensor:
        picks = torch.multinomial(self._weights, _STOCK_BATCHES * per_batch, replacement=True)
        return picks.view(_STOCK_BATCHES, per_batch)
