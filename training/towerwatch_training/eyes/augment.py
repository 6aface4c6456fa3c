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
    crops = _reframe(canvas, sources / 255, harsh)
    for fault in (_darken_iris_and_lashes, _relight, _defocus, _add_glasses, _digitise):
        crops = fault(canvas, crops, harsh)
    return to_levels(crops)


def _reframe(canvas: Canvas, sources: Tensor, harsh: Tensor) -> Tensor:
    """Landmark jitter, roll, and eyes squashed by yaw and pitch."""
    amount = 0.5 + 0.5 * harsh
    x, y = canvas.turned(amount * canvas.normal(0.17))
    span = (amount * canvas.uniform(-0.55, 0.25)).exp()
    squash = (amount * canvas.normal(0.11)).exp()
    x = canvas.sign() * (x + y * amount * canvas.normal(0.08)) * span / squash
    # Bending the lid line stands for a camera above or below the eye.
    y = (y + amount * canvas.normal(0.1) * (x.square() - 0.3)) * span * squash
    return sample(
        sources, x + amount * canvas.normal(0.14), y + amount * canvas.normal(0.12), padding="border"
    )


def _darken_iris_and_lashes(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """Infrared shows pale irises and faint lashes; deeper, wider darks imitate visible light."""
    unglinted = torch.minimum(crops, 1.5 * crops.mean((1, 2), keepdim=True))
    darkness = (
        _blur(crops, canvas.uniform(0.4, 0.8)) / (_blur(unglinted, canvas.uniform(2, 4)) + 0.002)
    ).clamp(0.05, 1)
    crops = crops * darkness ** (harsh * canvas.chance(0.35) * canvas.uniform(0, 3) * bell(canvas.y, 0.7))

    padded = functional.pad(crops, (1, 1, 1, 1), mode="replicate")
    darkest = torch.minimum(torch.minimum(padded[:, :-2], padded[:, 2:]), padded[:, 1:-1])
    darkest = torch.minimum(torch.minimum(darkest[..., :-2], darkest[..., 2:]), darkest[..., 1:-1])
    return torch.lerp(crops, darkest, harsh * canvas.chance(0.3) * canvas.uniform(0.2, 0.9))


def _relight(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    level = crops.mean((1, 2), keepdim=True).clamp(min=0.01)
    relative = (crops / level + 0.001) ** canvas.normal(0.3).exp()
    relative = relative * (harsh * canvas.uniform(0, 0.25) * canvas.clouds(3, 3)).exp()
    across, _ = canvas.turned(canvas.uniform(0, math.tau))
    shadow = step(across - canvas.uniform(0.1, 1), canvas.uniform(0.1, 0.8))
    relative = relative * (1 - harsh * canvas.chance(0.15) * canvas.uniform(0.2, 0.8) * shadow)
    socket = bell(canvas.x - canvas.normal(0.3), canvas.uniform(0.7, 1.6)) * bell(
        canvas.y + canvas.uniform(-0.1, 0.6), canvas.uniform(0.3, 0.8)
    )
    relative = relative * (1 - harsh * canvas.chance(0.3) * canvas.uniform(0, 0.65) * socket)
    exposure = canvas.uniform(0.3, 0.9).square()
    return relative * torch.lerp(level * canvas.normal(0.2).exp(), exposure, harsh * canvas.chance(0.6))


def _defocus(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """A soft lens, motion, or a face so small that its crop was scaled up."""
    soft = harsh * canvas.chance(0.4)
    return _blur(crops, torch.lerp(canvas.uniform(0.2, 0.55), canvas.uniform(0.6, 1.4), soft))


def _add_glasses(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """A rim, a tinted lens, and in the lens the lamps as spots and a screen as a veil."""
    worn = harsh * canvas.chance(0.3)
    x, y = canvas.turned(canvas.normal(0.15))
    x = (x - canvas.normal(0.25)) / canvas.uniform(0.9, 1.6)
    y = (y - canvas.normal(0.2) - 0.1) / canvas.uniform(0.55, 1.1)
    outline = (x.square().square() + y.square().square()).sqrt().sqrt() - 1
    rim = canvas.uniform(-1.1, 0.5).clamp(min=-0.9) * bell(outline, canvas.uniform(0.05, 0.18))
    tint = canvas.uniform(0, 0.75).square() * step(-outline, 0.15)
    crops = crops * (1 + worn * rim) * (1 - worn * tint)

    reflections = canvas.chance(0.25) * canvas.uniform(0, 0.2) * step(canvas.clouds(4, 4) - 0.3, 0.6)
    for largest in (0.45, 0.3, 0.27, 0.27):
        radius = canvas.uniform(0.19, largest).square()
        across = bell(canvas.x - canvas.normal(0.5), radius * canvas.uniform(0.8, 1.6))
        down = bell(canvas.y - canvas.normal(0.45), radius * canvas.uniform(0.8, 1.6))
        reflections = reflections + canvas.chance(0.45) * canvas.uniform(0.1, 1.3) * across * down
    return crops + worn * reflections


def _digitise(canvas: Canvas, crops: Tensor, harsh: Tensor) -> Tensor:
    """Sensor noise, and then the camera's own sharpening or smoothing."""
    crops = crops.clamp(max=1)
    contrast = crops.std((1, 2), keepdim=True).clamp(max=0.12)
    crops = crops + contrast * canvas.uniform(0, 0.43).square() * (0.3 + 0.7 * harsh) * torch.randn_like(
        crops
    )
    return torch.lerp(crops, _blur(crops, canvas.uniform(0.6, 0.9)), harsh * canvas.uniform(-1.3, 0.8))


def _blur(crops: Tensor, sigma_px: Tensor) -> Tensor:
    """A Gaussian of its own width for each crop, as two matrix products."""
    positions = torch.arange(float(CROP_PX))
    weights = bell(positions - positions[:, None], sigma_px * math.sqrt(2))
    weights = weights / weights.sum(2, keepdim=True)
    return weights @ crops @ weights.mT
