"""Turn tidy pictures of eyes into crops as a tracker and a cheap camera deliver them.

The numbers are the ranges that each fault is drawn from. Brightness runs from 0 to 1.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from towerwatch.vision.classifier import CROP_PX
from towerwatch_training.eyes.canvas import Canvas, bell, sample, step, to_levels

MILD_SHARE = 0.25
"""These crops get half the jitter and no added fault, so that good pictures stay familiar."""


def augment(sources: Tensor) -> Tensor:
    """Square pictures of any one size to 24×24 crops, both in grey levels."""
    canvas = Canvas(len(sources), CROP_PX)
    harsh = 1 - canvas.chance(MILD_SHARE)
    crops = _reframe(canvas, _blur(sources / 255, canvas.uniform(0, 0.6)), harsh)
    crops = _darken_iris_and_lashes(canvas, crops, harsh)
    crops = _add_glasses(canvas, crops, harsh)
    crops = _relight(canvas, crops, harsh)
    crops = _add_glints(canvas, crops, harsh)
    return to_levels(_degrade(canvas, crops, harsh))


def _reframe(canvas: Canvas, sources: Tensor, harsh: Tensor) -> Tensor:
    """Landmark jitter, roll, and eyes squashed by yaw and pitch."""
    amount = 0.5 + 0.5 * harsh
    x, y = canvas.turned(amount * canvas.normal(0.17))
    span = (amount * canvas.uniform(-0.45, 0.2)).exp()
    squash = (amount * canvas.normal(0.11)).exp()
    x = canvas.sign() * (x + y * amount * canvas.normal(0.08)) * span / squash
    # Bending the lid line stands for a camera above or below the eye.
    y = (y + amount * canvas.normal(0.1) * (x.square() - 0.3)) * span * squash
    return sample(
        sources, x + amount * canvas.normal(0.11), y + amount * canvas.normal(0.12), padding="border"
    )


def _darken_iris_and_lashes(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """Infrared shows pale irises and faint lashes; spreading the dark parts imitates visible light."""
    padded = _pad(crops)
    darkest = torch.minimum(torch.minimum(padded[:, :-2], padded[:, 2:]), padded[:, 1:-1])
    darkest = torch.minimum(torch.minimum(darkest[..., :-2], darkest[..., 2:]), darkest[..., 1:-1])
    return torch.lerp(crops, darkest, harsh * canvas.chance(0.25) * canvas.uniform(0.2, 0.9))


def _add_glasses(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    x, y = canvas.turned(canvas.normal(0.15))
    x = (x - canvas.normal(0.25)) / canvas.uniform(0.9, 1.6)
    y = (y - canvas.normal(0.2) - 0.1) / canvas.uniform(0.55, 1.0)
    outline = (x.square().square() + y.square().square()).sqrt().sqrt() - 1
    rim = harsh * canvas.chance(0.2) * bell(outline, canvas.uniform(0.05, 0.18))
    return crops * (1 + rim * canvas.uniform(-0.85, 0.5))


def _relight(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    level = crops.mean((1, 2), keepdim=True).clamp(min=0.01)
    relative = (crops / level + 0.001) ** canvas.normal(0.3).exp()
    relative = relative * (harsh * canvas.uniform(0, 0.25) * canvas.clouds(3, 3)).exp()
    across, _ = canvas.turned(canvas.uniform(0, math.tau))
    shadow = step(across - canvas.uniform(0.1, 1), canvas.uniform(0.1, 0.8))
    relative = relative * (1 - harsh * canvas.chance(0.15) * canvas.uniform(0.2, 0.8) * shadow)
    exposure = canvas.uniform(0.3, 0.9).square()
    return relative * torch.lerp(level * canvas.normal(0.2).exp(), exposure, harsh * canvas.chance(0.6))


def _add_glints(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """The lamp in a pair of glasses, as one or two spots, and a screen in them, as a veil."""
    glinting = harsh * canvas.chance(0.2)
    x, y = canvas.x - canvas.normal(0.45), canvas.y - canvas.normal(0.4)
    radius = canvas.uniform(0.2, 0.45).square()
    spots = bell(x, radius * canvas.uniform(1, 1.6)) + canvas.chance(0.4) * bell(
        x - canvas.normal(0.3), radius
    )
    veil = canvas.chance(0.3) * canvas.uniform(0, 0.25) * step(canvas.clouds(4, 4) - 0.3, 0.6)
    return crops + glinting * (canvas.uniform(0.2, 1.5) * spots * bell(y, radius) + veil)


def _degrade(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """Defocus or sharpening, sensor noise, and a face so small that the crop was scaled up."""
    small = harsh * canvas.chance(0.3)
    crops = _blur(crops, small * canvas.uniform(0.3, 1))
    contrast = crops.clamp(max=1).std((1, 2), keepdim=True).clamp(max=0.12)
    crops = crops + contrast * canvas.uniform(0, 0.55).square() * (0.3 + 0.7 * harsh) * torch.randn_like(
        crops
    )
    return _blur(
        crops.clamp(0, 1), torch.lerp(harsh * canvas.uniform(-0.8, 0.4), canvas.uniform(0.3, 1), small)
    )


def _pad(pictures: Tensor) -> Tensor:
    return functional.pad(pictures, (1, 1, 1, 1), mode="replicate")


def _blur(pictures: Tensor, amount: Tensor) -> Tensor:
    """Mix with a 3×3 binomial blur. A negative amount sharpens."""
    padded = _pad(pictures)
    rows = padded[:, :-2] + padded[:, 2:] + 2 * padded[:, 1:-1]
    return torch.lerp(pictures, (rows[..., :-2] + rows[..., 2:] + 2 * rows[..., 1:-1]) / 16, amount)
