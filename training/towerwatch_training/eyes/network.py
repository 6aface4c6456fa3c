"""ES-DFNN: a convolutional and a dense branch whose outputs are averaged."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from towerwatch.vision.classifier import CROP_PX
from towerwatch_training.eyes.settings import Size

DCNN_WEIGHT, DNN_WEIGHT = 0.6, 0.4
# Closed and not-an-eye. The paper's softmax over two classes is a sigmoid of one such log-odds.
OUTPUTS = 2
KERNEL_PX = 3


@dataclass(frozen=True)
class Shape:
    stages: tuple[tuple[int, ...], ...]
    """The filters of each convolution; a 2×2 pool ends each stage."""
    dcnn_units: int
    dnn_units: tuple[int, int, int]
    dcnn_dropout: float
    dnn_dropout: float


SHAPES = {
    Size.paper: Shape(((32, 128), (128, 128), (128, 128)), 512, (256, 512, 256), 0.25, 0.5),
    Size.medium: Shape(((32, 32), (64, 64), (128, 128, 128)), 128, (256, 256, 128), 0.1, 0.1),
    Size.slim: Shape(((16, 16), (32, 32), (48, 48)), 96, (48, 64, 32), 0.1, 0.1),
}


class Convolution(nn.Module):
    """3×3 convolution, batch norm, an optional 2×2 pool, ReLU."""

    def __init__(self, channels: int, filters: int, pool: bool) -> None:
        super().__init__()
        # Kept as a matrix, which is what the Muon optimiser takes.
        inputs = KERNEL_PX * KERNEL_PX * channels
        self.weight = nn.Parameter(torch.randn(filters, inputs) / inputs**0.5)
        self.norm = nn.BatchNorm2d(filters)
        self.norm.weight.requires_grad_(False)
        self.pool = nn.MaxPool2d(2) if pool else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        kernels = self.weight.view(len(self.weight), KERNEL_PX, KERNEL_PX, -1).permute(0, 3, 1, 2)
        maps = functional.conv2d(maps, kernels, padding=1)
        # With the norm's scale fixed at 1 the two orders are one function. Pooling first trains faster;
        # norming first lets the converter fold the norm into the convolution.
        return functional.relu(self.norm(self.pool(maps)) if self.training else self.pool(self.norm(maps)))


class Dcnn(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.features = nn.Sequential()
        channels = 1
        for stage in shape.stages:
            for position, filters in enumerate(stage, start=1):
                self.features.append(Convolution(channels, filters, pool=position == len(stage)))
                channels = filters
        side_px = CROP_PX // 2 ** len(shape.stages)
        self.head = nn.Sequential(
            nn.Dropout(shape.dcnn_dropout),
            nn.Linear(side_px * side_px * channels, shape.dcnn_units),
            nn.ReLU(),
            nn.Linear(shape.dcnn_units, OUTPUTS),
        )

    def forward(self, crops: Tensor) -> Tensor:
        maps = self.features(crops.permute(0, 3, 1, 2))
        log_odds: Tensor = self.head(maps.permute(0, 2, 3, 1).flatten(1))
        return log_odds


class Dnn(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        first, second, third = shape.dnn_units
        self.features = nn.Sequential(
            nn.Linear(CROP_PX * CROP_PX, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU()
        )
        self.head = nn.Sequential(
            nn.Dropout(shape.dnn_dropout), nn.Linear(second, third), nn.ReLU(), nn.Linear(third, OUTPUTS)
        )

    def forward(self, crops: Tensor) -> Tensor:
        log_odds: Tensor = self.head(self.features(crops.flatten(1)))
        return log_odds


class Dfnn(nn.Module):
    """Normalised crops (n, 24, 24, 1) to log-odds (n, 2). Each branch is a classifier by itself too."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = size
        self.dcnn = Dcnn(SHAPES[size])
        self.dnn = Dnn(SHAPES[size])

    def forward(self, crops: Tensor) -> Tensor:
        log_odds: Tensor = DCNN_WEIGHT * self.dcnn(crops) + DNN_WEIGHT * self.dnn(crops)
        return log_odds
