"""From raw features to a net's inputs: logarithms, the baseline, imputation and scaling."""

import re

import numpy as np
import torch
from torch import Tensor, nn

from towerwatch.fusion.baseline import column_medians
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS, FEATURE_NAMES

# Powers, speeds and durations vary by factors. The rest are signed, bounded or often 0.
_AS_THEY_ARE = re.compile(r"asym|entropy|peak_alpha|slope|(azimuth|elevation)_mean|correl|count|_hz|fraction")
_LEAST_POSITIVE = 1e-3
_LEAST_SPREAD = 1e-6
# One artefact must not outvote every other feature.
_LIMIT_SD = 4.0


class Inputs(nn.Module):
    logarithmic: Tensor
    modality_of: Tensor
    known: Tensor
    median: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(self, relative: bool) -> None:
        super().__init__()
        self.relative = relative
        self.views = 2 if relative else 1
        count = len(FEATURE_NAMES)
        modality_of = torch.zeros(count, 2)
        modality_of[EEG_COLUMNS, 0] = modality_of[EYE_COLUMNS, 1] = 1
        self.register_buffer("modality_of", modality_of)
        self.register_buffer("logarithmic", torch.tensor([not _AS_THEY_ARE.search(n) for n in FEATURE_NAMES]))
        self.register_buffer("known", torch.ones(count, dtype=torch.bool))
        for name in ("median", "mean", "spread"):
            self.register_buffer(name, torch.ones(count, self.views))

    def fit(self, features: Tensor, baselines: Tensor, usable: Tensor) -> None:
        """Learn the medians and scales from training rows. Features not `usable` are always ignored."""
        views = self._views(features, baselines)
        self.known = usable & views.isfinite().all(dim=2).any(dim=0)
        medians = column_medians(views.flatten(1).numpy())
        self.median = torch.from_numpy(np.nan_to_num(medians)).view_as(self.median)
        filled = torch.where(views.isnan(), self.median, views)
        self.mean = filled.mean(dim=0)
        spread = filled.std(dim=0, correction=0)
        self.spread = torch.where(spread > _LEAST_SPREAD, spread, 1)

    def forward(self, features: Tensor, baselines: Tensor) -> tuple[Tensor, Tensor]:
        """Scaled values (windows, 100, views), and which features are there (windows, 100)."""
        views = self._views(features, baselines)
        seen = ~views[..., 0].isnan() & self.known
        return self.scaled(torch.where(seen[..., None], views, self.median)), seen

    def scaled(self, views: Tensor) -> Tensor:
        return ((views - self.mean) / self.spread).clamp(-_LIMIT_SD, _LIMIT_SD)

    def present(self, seen: Tensor) -> Tensor:
        """1 for each of EEG and gaze that has any feature, else 0."""
        return (seen.float() @ self.modality_of).clamp(max=1)

    def _views(self, features: Tensor, baselines: Tensor) -> Tensor:
        level = self._transformed(features)
        if not self.relative:
            return level[..., None]
        change = level - self._transformed(baselines)
        # People differ in which way a feature moves, so its distance from the baseline is given too.
        return torch.stack((change, change.abs()), dim=-1)

    def _transformed(self, raw: Tensor) -> Tensor:
        return torch.where(self.logarithmic, (raw.abs() + _LEAST_POSITIVE).log(), raw)
