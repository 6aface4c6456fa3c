"""Drawn eyes, for what MRL has too few of: narrow eyes, downward looks, dark irises, heavy lashes.

Lengths on the face are in half-widths of the eye (about 14 mm), and brightness is relative to the skin.
The numbers are the ranges that each part of the face is drawn from.
"""

import numpy as np
import torch
from torch import Tensor

from towerwatch_training.eyes.canvas import Canvas, bell, step, to_levels

# Gaps between the lids. A usual open eye has 0.7, and P80 calls a fifth of that closed.
SHUT_GAP, NARROW_GAP, HALF_GAP, WIDE_GAP = 0.12, 0.27, 0.5, 0.9


def random_gaps(count: int) -> Tensor:
    """Nearly half are shut, and narrow eyes outnumber wide ones."""
    gaps = np.interp(
        torch.rand(count), (0, 0.44, 0.52, 0.82, 1), (0, SHUT_GAP, NARROW_GAP, HALF_GAP, WIDE_GAP)
    )
    return torch.from_numpy(gaps).float()


def closedness(gaps: Tensor) -> Tensor:
    """The label of each gap. It is graded, so that a half blink shows against a person's open level."""
    return torch.from_numpy(np.interp(gaps, (SHUT_GAP, NARROW_GAP, HALF_GAP), (1, 0.1, 0))).float()


def draw_eyes(gaps: Tensor, side_px: int) -> Tensor:
    """One eye, in grey levels, for each gap."""
    canvas = Canvas(len(gaps), side_px)
    return _draw(canvas, gaps.view(-1, 1, 1), canvas.normal(0.05), canvas.normal(0.06) + 0.05)


def draw_beside_eyes(count: int, side_px: int) -> Tensor:
    """Crops that miss the eye: brow, forehead, cheek, temple and nose."""
    canvas = Canvas(count, side_px)
    beside = canvas.chance(0.25)
    below = torch.where(canvas.chance(0.7) > 0, 1.0, -1.0)
    eye_x = torch.lerp(canvas.normal(0.3), canvas.sign() * canvas.uniform(1.4, 2.0), beside)
    eye_y = torch.lerp(below * canvas.uniform(0.95, 1.7), canvas.normal(0.5), beside)
    return _draw(canvas, random_gaps(count).view(-1, 1, 1), eye_x, eye_y)


def _draw(canvas: Canvas, gap: Tensor, eye_x: Tensor, eye_y: Tensor) -> Tensor:
    half_width = canvas.uniform(0.48, 0.8)
    x = (canvas.x - eye_x) / half_width + 0.04 * canvas.clouds(4, 4)
    y = (canvas.y - eye_y) / half_width + 0.025 * canvas.clouds(4, 5) + x * canvas.normal(0.07)
    edge = canvas.pixel / half_width
    visible_light = canvas.chance(0.6)

    closed = gap <= SHUT_GAP
    squint = canvas.chance(0.55) * (gap > NARROW_GAP) * (gap < HALF_GAP)
    arch = (1 - x.square()).clamp(min=0)
    # The lower lid sags on a lowered head, and is pushed up by a smile or a camera that looks from below.
    sag = torch.where(closed, canvas.uniform(-0.1, 0.42), gap * 0.35 + canvas.uniform(-0.2, 0.17))
    sag = torch.lerp(sag, canvas.uniform(-0.15, 0.12), squint)
    lower_lid = (sag + gap * 0.1) * arch - canvas.uniform(0, 0.08)
    upper_lid = lower_lid - gap * arch * (1 + x * canvas.normal(0.2))

    face = _skin(canvas, x, y, arch, upper_lid, lower_lid, gap)
    face = face * (1 + squint * _squint_shading(canvas, x, y, arch, upper_lid, lower_lid))
    opening = step(y - upper_lid, edge) - step(y - lower_lid, edge)
    eyeball = _eyeball(canvas, x, y, y - upper_lid, sag - gap * 0.5, edge, visible_light)
    face = torch.lerp(face, torch.where(closed, canvas.uniform(0.2, 0.7), eyeball), opening.clamp(min=0))
    face = face * _lashes(canvas, x, y - upper_lid, closed, gap, edge, visible_light)
    face = face * _surroundings(canvas, x, y)
    return to_levels(face * canvas.uniform(0.25, 0.7))


def _skin(
    canvas: Canvas, x: Tensor, y: Tensor, arch: Tensor, upper_lid: Tensor, lower_lid: Tensor, gap: Tensor
) -> Tensor:
    across = bell(x, 1.25)
    socket = bell(x - canvas.normal(0.4), canvas.uniform(0.9, 1.8)) * bell(
        y + canvas.uniform(-0.1, 0.5), canvas.uniform(0.4, 0.9)
    )
    # A shut lid bulges into the light; a raised one folds back into the socket's shadow.
    raised = gap > SHUT_GAP
    skin = 1 - canvas.uniform(0, 0.55) * (1 + 0.35 * raised) * socket

    lid_height = canvas.uniform(0.12, 0.35) + (0.7 - gap).clamp(min=0) * canvas.uniform(0, 0.8)
    crease = upper_lid - lid_height * (0.4 + 0.6 * arch)
    skin = skin * (
        1
        - canvas.chance(0.7)
        * canvas.uniform(0.05, 0.45)
        * across
        * bell(y - crease, canvas.uniform(0.05, 0.18))
    )
    lid_shine = bell(y - (crease + upper_lid) / 2, lid_height * 0.45) * bell(x - canvas.normal(0.2), 0.6)
    skin = skin * (1 + (canvas.uniform(-0.05, 0.5) - 0.25 * raised) * lid_shine)

    bag = lower_lid + canvas.uniform(0.15, 0.45) * (0.4 + 0.6 * arch)
    skin = skin * (1 - canvas.uniform(0, 0.55).square() * across * bell(y - bag, canvas.uniform(0.06, 0.2)))
    skin = skin * (1 + canvas.uniform(-0.3, 0.2) * arch * bell(y - lower_lid - 0.06, 0.08))
    return skin * (
        1 + canvas.uniform(0.02, 0.1) * canvas.clouds(5, 5) + canvas.uniform(0, 0.05) * canvas.clouds(16, 10)
    )


def _squint_shading(
    canvas: Canvas, x: Tensor, y: Tensor, arch: Tensor, upper_lid: Tensor, lower_lid: Tensor
) -> Tensor:
    """A smile or a glare: the brow hoods the eye, and the cheek pushes up a roll with a fold beneath."""
    hood = canvas.uniform(0, 0.55) * bell(y - upper_lid + 0.1, canvas.uniform(0.15, 0.45))
    depth = canvas.uniform(0.25, 0.55)
    roll = canvas.uniform(0, 0.35) * arch * bell(y - lower_lid - depth * 0.4, depth * 0.3)
    fold = canvas.uniform(0.05, 0.45) * bell(
        y - lower_lid - depth * (0.4 + 0.6 * arch), canvas.uniform(0.08, 0.18)
    )
    return (roll - hood - fold) * bell(x - canvas.normal(0.2), 1.4)


def _eyeball(
    canvas: Canvas,
    x: Tensor,
    y: Tensor,
    below_lid: Tensor,
    middle: Tensor,
    edge: Tensor,
    visible_light: Tensor,
) -> Tensor:
    iris_x, iris_y = canvas.normal(0.25).clamp(-0.55, 0.55), middle + canvas.uniform(-0.2, 0.1)
    radius = torch.hypot(x - iris_x, y - iris_y)
    white = torch.lerp(canvas.uniform(0.4, 1.1), canvas.uniform(0.45, 1.3), visible_light)
    white = white * (1 - canvas.uniform(0.1, 0.6) * x.square().clamp(max=1) + x * canvas.normal(0.15))
    iris = torch.lerp(canvas.uniform(0.3, 0.7), canvas.uniform(0.3, 0.75).square(), visible_light)
    # A lamp beside the lens lights the retina, and the pupil then glows.
    pupil = torch.where(
        canvas.chance(0.15) > visible_light, canvas.uniform(0.8, 1.6), canvas.uniform(0.05, 0.25)
    )
    ball = torch.lerp(
        white, iris * (1.1 - 0.5 * radius), step(canvas.uniform(0.36, 0.5) - radius, 1.5 * edge)
    )
    ball = torch.lerp(ball, pupil, step(canvas.uniform(0.11, 0.27) - radius, edge))
    ball = ball * (1 - canvas.uniform(0.1, 0.6) * bell(below_lid, canvas.uniform(0.08, 0.25)))
    # Behind a dark lens or heavy compression an open eye is only a dark almond, with at best a glint in it.
    ball = torch.lerp(ball, canvas.uniform(0.2, 0.55), canvas.chance(0.3) * canvas.uniform(0.5, 1))
    glint = torch.hypot(x - iris_x - canvas.normal(0.12), y - iris_y - canvas.normal(0.08))
    return ball + canvas.chance(0.6) * canvas.uniform(0.2, 2) * bell(glint, canvas.uniform(0.04, 0.1))


def _lashes(
    canvas: Canvas,
    x: Tensor,
    below_lid: Tensor,
    closed: Tensor,
    gap: Tensor,
    edge: Tensor,
    visible_light: Tensor,
) -> Tensor:
    along = step(canvas.uniform(0.8, 1.25) - x.abs(), canvas.uniform(0.2, 0.8))
    along = along * (1 + x * canvas.normal(0.25) + 0.15 * canvas.clouds(2, 6)).clamp(0.2, 1.3)
    darkness = torch.lerp(canvas.uniform(0.25, 0.75), canvas.uniform(0.3, 0.92), visible_light)
    thickness = canvas.uniform(0.1, 0.42).square() * along * (1 + 0.35 * canvas.clouds(2, 7)).clamp(min=0.2)
    line = bell(below_lid + 0.02, edge * 0.4 + thickness.clamp(min=0))
    # Lashes hang over a shut eye and a downward look, and turn up as the lid rises.
    length = torch.where(closed, canvas.uniform(0.2, 0.62).square(), (0.45 - gap) * canvas.uniform(0.05, 0.6))
    length = length * (1.1 - 0.6 * x.square()).clamp(min=0.1)
    fringe = bell(below_lid - length / 2, length.abs() * 0.6 + 0.01) * (
        canvas.uniform(0.4, 1) + 0.25 * canvas.clouds(3, 24)
    )
    return 1 - (darkness * along * torch.maximum(line, fringe)).clamp(0, 0.95)


def _surroundings(canvas: Canvas, x: Tensor, y: Tensor) -> Tensor:
    """The brow, the shadow of the nose, and the hair or background past the temple."""
    brow_line = -canvas.uniform(0.85, 1.7) + canvas.uniform(0.03, 0.25) * (x - canvas.normal(0.4)).square()
    hairs = canvas.uniform(0.1, 0.8) * (1 + 0.2 * canvas.clouds(14, 12))
    brow = (
        hairs * bell(y - brow_line, canvas.uniform(0.14, 0.4)) * step(canvas.uniform(1.2, 2.0) - x.abs(), 0.8)
    )
    nose = canvas.uniform(-0.2, 0.5) * bell(
        x + canvas.uniform(1.1, 1.7) + y * canvas.normal(0.2), canvas.uniform(0.25, 0.6)
    )
    temple = step(x - canvas.uniform(1.15, 2.6) + y * canvas.normal(0.25), canvas.uniform(0.1, 0.7))
    return (1 - brow.clamp(max=0.9)) * (1 - nose) * (1 - canvas.uniform(-0.3, 0.9) * temple)
