"""Random numbers and soft shapes for drawing a whole batch of pictures at once.

A batch is (n, side, side); a value per picture is (n, 1, 1). Coordinates run from -1 to 1, y downwards.
"""

import torch
from torch import Tensor
from torch.nn import functional


class Canvas:
    def __init__(self, count: int, side_px: int) -> None:
        self.count = count
        self.side_px = side_px
        self.pixel = 2 / side_px
        axis = (torch.arange(side_px) + 0.5) * self.pixel - 1
        self.x = axis.view(1, 1, -1)
        self.y = axis.view(1, -1, 1)

    def uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1).uniform_(low, high)

    def normal(self, deviation: float) -> Tensor:
        return torch.randn(self.count, 1, 1) * deviation

    def chance(self, probability: float) -> Tensor:
        """1 for that share of the pictures, else 0."""
        return (self.uniform(0, 1) < probability).float()

    def sign(self) -> Tensor:
        return 2 * self.chance(0.5) - 1

    def clouds(self, rows: int, columns: int) -> Tensor:
        """Smooth noise of about unit size, with that many features down and across."""
        coarse = torch.randn(self.count, 1, rows, columns)
        return functional.interpolate(coarse, self.side_px, mode="bilinear", align_corners=True)[:, 0]

    def turned(self, angle_rad: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = angle_rad.cos(), angle_rad.sin()
        return cos * self.x - sin * self.y, sin * self.x + cos * self.y


def step(distance: Tensor, softness: Tensor | float) -> Tensor:
    """0 where `distance` is negative and 1 where positive, over an edge `softness` wide."""
    return (distance / softness + 0.5).clamp(0, 1)


def bell(distance: Tensor, width: Tensor | float) -> Tensor:
    # The limit keeps exp out of the subnormal numbers, which are many times slower.
    return (distance / width).square().clamp(max=20).neg().exp()


def sample(pictures: Tensor, x: Tensor, y: Tensor, padding: str = "reflection") -> Tensor:
    """Look each picture up at the given coordinates."""
    grid = torch.stack(torch.broadcast_tensors(x, y), dim=-1)
    return functional.grid_sample(pictures[:, None], grid, padding_mode=padding, align_corners=False)[:, 0]


def to_levels(pictures: Tensor) -> Tensor:
    return (pictures * 255).round().clamp(0, 255).to(torch.uint8)
