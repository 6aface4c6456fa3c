"""A whole model: raw features in, calibrated probability out. This is what is exported."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from towerwatch.fusion.smoothing import Smoother
from towerwatch.samples import Floats
from towerwatch_training.fusion.dataset import Dataset, Mask
from towerwatch_training.fusion.inputs import Inputs
from towerwatch_training.fusion.nets import Net
from towerwatch_training.fusion.recipe import Recipe


@dataclass(frozen=True)
class Scores:
    """A row per window."""

    probability: Floats
    """Smoothed, as the box publishes it."""
    alone: Floats
    """From that window alone."""
    over_threshold: Mask
    gate: Floats


class Detector(nn.Module):
    slope: Tensor
    intercept: Tensor
    threshold: Tensor

    def __init__(self, recipe: Recipe, members: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.inputs = Inputs(relative=recipe.baseline_s > 0)
        self.net = Net(recipe.architecture, members, self.inputs.views)
        for name, value in (("slope", 1.0), ("intercept", 0.0), ("threshold", 0.5)):
            self.register_buffer(name, torch.tensor(value))
        self.eval()

    def forward(self, features: Tensor, baselines: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Probability, log-odds, and gate weights that are both 0 where nothing was usable."""
        log_odds, gate = self.by_member(features, baselines)
        log_odds = self.slope * log_odds.mean(dim=0) + self.intercept
        return log_odds.sigmoid(), log_odds, gate.mean(dim=0)

    def by_member(self, features: Tensor, baselines: Tensor) -> tuple[Tensor, Tensor]:
        values, seen = self.inputs(features, baselines)
        result: tuple[Tensor, Tensor] = self.net(values.flatten(1), self.inputs.present(seen))
        return result

    @torch.no_grad()
    def score(self, data: Dataset) -> Scores:
        _, log_odds, gate = self(*tensors(data))
        alone = log_odds.double().numpy()
        probability = expit(smoothed(data, alone, self.recipe.smoothing_s))
        return Scores(probability, expit(alone), probability > self.threshold.item(), gate.double().numpy())


def tensors(data: Dataset) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(data.features), torch.from_numpy(data.baselines)


def smoothed(data: Dataset, values: Floats, time_constant_s: float) -> Floats:
    """What the box's smoother gives, started afresh for each record."""
    smoothers = {record: Smoother(time_constant_s) for record in set(data.records.tolist())}
    rows = zip(data.records.tolist(), data.start_s.tolist(), values.tolist(), strict=True)
    return np.array([smoothers[record].update(start_s, value) for record, start_s, value in rows])
