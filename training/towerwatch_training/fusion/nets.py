"""Every model of the GEEF-Net paper from one definition.

Each layer holds several members side by side: tensors are (members, windows, width). Training five small
nets that way costs little more than training one.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS, FEATURE_NAMES
from towerwatch_training.fusion.recipe import Architecture

_HIDDEN, _LATENT = 96, 48
_DROPOUT = 0.2
_EVERY_COLUMN = slice(0, len(FEATURE_NAMES))
# Far enough below any score that softmax gives exactly 0.
_ABSENT = -1e4


@dataclass(frozen=True)
class Design:
    branches: tuple[slice, ...] = (EEG_COLUMNS, EYE_COLUMNS)
    """The features that each encoder takes."""
    gated: bool = False
    residual: bool = False
    interaction: bool = False


DESIGNS = {
    Architecture.logistic: Design((_EVERY_COLUMN,)),
    Architecture.eeg_only: Design((EEG_COLUMNS,)),
    Architecture.eye_only: Design((EYE_COLUMNS,)),
    Architecture.early_fusion: Design((_EVERY_COLUMN,)),
    Architecture.late_concat: Design(),
    Architecture.geef_net: Design(gated=True),
    Architecture.gated_interaction: Design(gated=True, interaction=True),
    Architecture.residual_gated: Design(gated=True, residual=True),
    Architecture.full_residual_gated: Design(gated=True, residual=True, interaction=True),
}


class Linear(nn.Module):
    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        if self.training:
            return torch.baddbmm(self.bias, values, self.weight)
        # This form lets all members share one input, and exports to fewer operations.
        return values @ self.weight + self.bias


class Layer(nn.Module):
    """Linear, layer norm, ReLU, dropout."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.width = outputs
        self.linear = Linear(members, inputs, outputs)
        self.gain = nn.Parameter(torch.ones(members, 1, outputs))
        self.shift = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        normal = nn.functional.layer_norm(self.linear(values), (self.width,))
        values = (normal * self.gain + self.shift).relu()
        if not self.training:
            return values
        # One mask serves all members: drawing random numbers is the dearest part of so small a step.
        return values * ((torch.rand(values.shape[1:]) >= _DROPOUT) / (1 - _DROPOUT))


def _two_layers(members: int, inputs: int) -> nn.Sequential:
    return nn.Sequential(Layer(members, inputs, _HIDDEN), Layer(members, _HIDDEN, _LATENT))


class Net(nn.Module):
    def __init__(self, architecture: Architecture, members: int, views: int) -> None:
        super().__init__()
        self.members, self._views = members, views
        self.design = design = DESIGNS[architecture]
        widths = [(columns.stop - columns.start) * views for columns in design.branches]
        if architecture is Architecture.logistic:
            self.encoders = nn.ModuleList([nn.Identity()])
            self.classifier: nn.Module = Linear(members, widths[0], 1)
            return
        self.encoders = nn.ModuleList(_two_layers(members, width) for width in widths)
        if design.gated:
            self.gate = nn.Sequential(
                Linear(members, 2 * _LATENT, _LATENT), nn.ReLU(), Linear(members, _LATENT, 2)
            )
        fused = _LATENT * (len(widths) + 2 * design.residual + 2 * design.interaction)
        self.classifier = nn.Sequential(_two_layers(members, fused), Linear(members, _LATENT, 1))

    def usable_features(self) -> Tensor:
        usable = torch.zeros(len(FEATURE_NAMES), dtype=torch.bool)
        for columns in self.design.branches:
            usable[columns] = True
        return usable

    def forward(self, values: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """Log-odds and the weights of EEG and gaze, from scaled values and the modalities present."""
        weights = (present / present.sum(dim=-1, keepdim=True).clamp(min=1)).expand(self.members, -1, -1)
        if len(self.encoders) == 1:
            fused = self.encoders[0](self._branch(0, values))
            return self.classifier(fused)[..., 0], weights

        eeg, eye = (self._encode(modality, values, present) for modality in range(2))
        parts = [eeg, eye]
        if self.design.gated:
            scores = self.gate(torch.cat(parts, dim=-1)) + _ABSENT * (1 - present)
            weights = scores.softmax(dim=-1) * present
            parts = [weights[..., :1] * eeg, weights[..., 1:] * eye]
        if self.design.residual:
            parts += [eeg, eye]
        if self.design.interaction:
            parts += [eeg * eye, (eeg - eye).abs()]
        return self.classifier(torch.cat(parts, dim=-1))[..., 0], weights

    def _branch(self, branch: int, values: Tensor) -> Tensor:
        columns = self.design.branches[branch]
        return values[..., columns.start * self._views : columns.stop * self._views]

    def _encode(self, modality: int, values: Tensor, present: Tensor) -> Tensor:
        there = present[..., modality : modality + 1]
        if self.training and not there.any():
            return there.expand(-1, -1, _LATENT)
        latent: Tensor = self.encoders[modality](self._branch(modality, values))
        return latent * there
