"""Crops that show no eye, made from drawn things and from the skin around real eyes."""

import math

import torch
from torch import Tensor

from towerwatch.vision.classifier import CROP_PX
from towerwatch_training.eyes.canvas import Canvas, bell, sample, step, to_levels
from towerwatch_training.eyes.render import draw_beside_eyes, draw_eyes, random_gaps


def draw_clutter(eyes: Tensor) -> Tensor:
    """As many crops without a visible eye as there are `eyes`, all in grey levels."""
    side_px = eyes.shape[-1]
    faces = (_beside, _margins, _brow_over_hand)
    kinds = (
        *faces,
        *faces,
        _drawn_brow_over_hand,
        _fingers,
        _phone,
        _hair,
        _glare,
        _blank,
        _drowned,
        _background,
    )
    parts = zip(kinds, (eyes / 255).tensor_split(len(kinds)), strict=True)
    return torch.cat([to_levels(kind(Canvas(len(part), side_px), part)) for kind, part in parts])


def _beside(canvas: Canvas, eyes: Tensor) -> Tensor:
    return draw_beside_eyes(canvas.count, canvas.side_px) / 255


def _margins(canvas: Canvas, eyes: Tensor) -> Tensor:
    """Real brow and cheek. Without these, "looks drawn" would be an easy and useless cue."""
    x, y = canvas.turned(canvas.normal(0.2))
    x, y = x * canvas.uniform(0.6, 1), y * canvas.uniform(0.5, 1) + canvas.normal(0.2)
    # Folds the picture so that only its top or bottom quarter is seen.
    depth = 0.25 * (1 + torch.sin(y * math.pi))
    brow, cheek = sample(eyes, x, depth - 1), sample(eyes, x, 1 - depth)
    return torch.lerp(brow, cheek, step(y - canvas.normal(1.0), 0.6))


def _brow_over_hand(canvas: Canvas, eyes: Tensor) -> Tensor:
    """When a hand hides the eyes the landmarks slide up, and a brow looks much like a shut eye."""
    x = canvas.x * canvas.uniform(0.7, 1) + canvas.normal(0.1)
    y = canvas.y * canvas.uniform(0.7, 1.1) - canvas.uniform(0.15, 0.85)
    skin = eyes[:, -canvas.side_px // 4 :].mean((1, 2), keepdim=True) * (1 + 0.03 * canvas.clouds(5, 5))
    face = torch.lerp(sample(eyes, x, y), skin, step(-1.1 - y, 0.4))
    below_edge = y + canvas.uniform(0.25, 0.6) + x * canvas.normal(0.08) + 0.03 * canvas.clouds(2, 5)
    hand = skin * canvas.normal(0.25).exp() * (1 + canvas.uniform(0, 0.05) * canvas.clouds(3, 3))
    return torch.lerp(face, hand, step(below_edge, canvas.uniform(0.03, 0.2)))


def _drawn_brow_over_hand(canvas: Canvas, eyes: Tensor) -> Tensor:
    return _brow_over_hand(canvas, draw_eyes(random_gaps(canvas.count), canvas.side_px) / 255)


def _cover(canvas: Canvas, eyes: Tensor, thing: Tensor) -> Tensor:
    """Lay `thing` over the eye, often leaving a strip of the face at one side."""
    x, y = canvas.turned(canvas.uniform(0, math.tau))
    hidden = step(canvas.uniform(0.55, 1.5) - x + canvas.normal(0.15) * y.square(), canvas.uniform(0.05, 0.3))
    return torch.lerp(eyes, thing * eyes.mean((1, 2), keepdim=True), hidden)


def _fingers(canvas: Canvas, eyes: Tensor) -> Tensor:
    x, _ = canvas.turned(canvas.uniform(0, math.pi))
    roundness = torch.sin(
        x * canvas.uniform(1.8, 4.5) + canvas.uniform(0, math.pi) + 0.12 * canvas.clouds(3, 3)
    ).abs()
    shade = 1 - canvas.uniform(0.2, 0.8) * (1 - roundness ** canvas.uniform(0.3, 0.8))
    return _cover(canvas, eyes, canvas.uniform(0.9, 2) * shade * (1 + 0.06 * canvas.clouds(6, 6)))


def _phone(canvas: Canvas, eyes: Tensor) -> Tensor:
    x, _ = canvas.turned(canvas.uniform(0, math.tau))
    rim = canvas.uniform(0, 1) * bell(x - canvas.normal(0.7), canvas.uniform(0.04, 0.2))
    return _cover(canvas, eyes, canvas.uniform(0.3, 1.2).square() * (1 + 0.05 * canvas.clouds(3, 3)) + rim)


def _hair(canvas: Canvas, eyes: Tensor) -> Tensor:
    x, y = canvas.turned(canvas.normal(0.7))
    strands = sample(canvas.clouds(3, 20), x + canvas.normal(0.2) * y.square(), y)
    return _cover(
        canvas,
        eyes,
        canvas.uniform(0.3, 1) * (1 + canvas.uniform(0.1, 0.4) * strands + 0.15 * canvas.clouds(4, 4)),
    )


def _glare(canvas: Canvas, eyes: Tensor) -> Tensor:
    distance = torch.hypot(
        (canvas.x - canvas.normal(0.1)) * canvas.uniform(0.6, 1), canvas.y - canvas.normal(0.1)
    )
    return eyes + step(
        canvas.uniform(0.7, 1.4) - distance + 0.08 * canvas.clouds(4, 4), canvas.uniform(0.1, 0.5)
    )


def _blank(canvas: Canvas, eyes: Tensor) -> Tensor:
    noise = canvas.uniform(0, 0.6) ** 3 * torch.randn_like(eyes)
    return canvas.uniform(0, 1.05).square() * (1 + canvas.uniform(0, 0.1) * canvas.clouds(2, 2)) + noise


def _drowned(canvas: Canvas, eyes: Tensor) -> Tensor:
    grain = canvas.clouds(CROP_PX, CROP_PX)
    return (
        eyes * canvas.uniform(0.1, 0.4) + 0.1 + eyes.std((1, 2), keepdim=True) * canvas.uniform(1, 2) * grain
    )


def _background(canvas: Canvas, eyes: Tensor) -> Tensor:
    picture = canvas.uniform(0.1, 0.6) * (
        1 + canvas.uniform(0, 0.25) * canvas.clouds(4, 4) + canvas.uniform(0, 0.15) * canvas.clouds(9, 9)
    )
    for _ in range(3):
        x, _ = canvas.turned(canvas.uniform(0, math.tau))
        picture = picture * (
            1 + canvas.uniform(-0.6, 0.6) * step(x - canvas.normal(0.6), canvas.uniform(0.05, 0.5))
        )
    return picture
