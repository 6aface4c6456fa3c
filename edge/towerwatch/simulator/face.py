"""Draws a person of soft-shaded ellipses, lifelike enough for MTCNN and the DFNN to read."""

import cmath
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import cv2
import numpy as np

from towerwatch.samples import Image

# The head is drawn on a square of this side, in units of the distance between the eyes.
_SPRITE_PX, _SPRITE_UNITS = 192, 4.4
_UNIT_PX = _SPRITE_PX / _SPRITE_UNITS
_SUBPIXEL_BITS = 4
_EYE_HALF_WIDTH = 0.235

Point = tuple[float, float, float]
"""Right, down and toward the camera, from the middle of the head."""


@dataclass(frozen=True)
class Look:
    """What stays the same about one person."""

    skin: int = 175
    hair: int = 45
    iris: int = 70
    eye_height: float = 0.2
    """Between the open lids, over the distance between the eyes. Narrow eyes are about 0.1."""
    glasses: bool = False


@dataclass(frozen=True)
class Pose:
    left_lid: float = 1.0
    """1 when open and 0 when shut; left as seen in the picture."""
    right_lid: float = 1.0
    yaw_deg: float = 0.0
    """Positive toward the picture's right."""
    pitch_deg: float = 0.0
    """Positive when looking down."""
    mouth: float = 0.0
    """0 when shut and 1 in a yawn."""


@dataclass(frozen=True)
class Place:
    """Where the head is, in fractions of the picture's width and height."""

    x: float = 0.5
    y: float = 0.45
    eye_spacing: float = 0.18
    """Over the picture's shorter side."""
    roll_deg: float = 0.0


def draw_person(picture: Image, look: Look, pose: Pose, place: Place) -> None:
    """Paint shoulders and a head onto a grey picture."""
    height, width = picture.shape
    centre = complex(place.x * width, place.y * height)
    unit_px = place.eye_spacing * min(height, width)
    _ellipse(picture, centre + 4.2j * unit_px, 3.2 * unit_px, 2.2 * unit_px, look.skin * 0.65)
    _ellipse(picture, centre + 1.7j * unit_px, 0.72 * unit_px, 0.9 * unit_px, look.skin * 0.7)

    reach_px = unit_px * _SPRITE_UNITS / 2
    left, top = max(round(centre.real - reach_px), 0), max(round(centre.imag - reach_px), 0)
    region = picture[
        top : max(round(centre.imag + reach_px), 0), left : max(round(centre.real + reach_px), 0)
    ]
    if region.size == 0:
        return
    step = cmath.rect(unit_px / _UNIT_PX, math.radians(place.roll_deg))
    corner = centre - complex(left, top) - step * (1 + 1j) * _SPRITE_PX / 2
    transform = np.array(((step.real, -step.imag, corner.real), (step.imag, step.real, corner.imag)))
    head, cover = (cv2.warpAffine(layer, transform, region.shape[::-1]) for layer in _head(look, pose))
    cv2.add(cv2.multiply(region, cv2.bitwise_not(cover), scale=1 / 255), head, region)


@lru_cache(maxsize=16)
def _head(look: Look, pose: Pose) -> tuple[Image, Image]:
    """The head on black, and how much of each pixel it covers."""
    pen = _Pen(pose)
    pen.blob((0, -0.45, -0.3), 1.3, 1.35, look.hair, turns=False)
    for side in (-1, 1):
        pen.blob((side * 1.15, 0.1, -0.2), 0.16, 0.36, look.skin * 0.75, turns=False)
    pen.blob((0, 0.15, 0.15), 1.12, 1.45, look.skin * 0.8, turns=False)
    cover = _soft(cast(Image, cv2.threshold(pen.canvas, 0, 255, cv2.THRESH_BINARY)[1]), 0.02)
    _shade_face(pen, look)
    pen.canvas = _soft(pen.canvas, 0.09)
    pen.blob((0, -1.35, 0.35), 0.95, 0.42, look.hair, turns=False)
    _nose_and_mouth(pen, look, pose.mouth)
    for side in (-1, 1):
        pen.blob((side * 0.53, -0.5, 0.88), 0.32, 0.055, look.hair * 1.3, tilt_deg=side * 5)
    pen.canvas = _soft(pen.canvas, 0.03)
    for side, lid in ((-1, pose.left_lid), (1, pose.right_lid)):
        _eye(pen, look, side * 0.5, lid)
        if look.glasses:
            _lens(pen, side)
    return cast(Image, cv2.multiply(_soft(pen.canvas, 0.016), cover, scale=1 / 255)), cover


def _shade_face(pen: _Pen, look: Look) -> None:
    pen.blob((0, 0.1, 0.4), 0.92, 1.28, look.skin, turns=False)
    for side in (-1, 1):
        pen.blob((side * 0.48, -0.17, 0.8), 0.36, 0.2, look.skin * 0.8)
        pen.blob((side * 0.55, 0.35, 0.8), 0.28, 0.22, look.skin * 1.07)
        pen.blob((side * 0.2, 0.33, 0.92), 0.08, 0.25, look.skin * 0.8)
    pen.blob((0, 1.22, 0.85), 0.3, 0.07, look.skin * 0.7)


def _nose_and_mouth(pen: _Pen, look: Look, mouth: float) -> None:
    pen.blob((0, 0.15, 1.08), 0.08, 0.32, look.skin * 1.1)
    pen.blob((0, 0.54, 1.1), 0.27, 0.1, look.skin * 0.7)
    for side in (-1, 1):
        pen.blob((side * 0.14, 0.55, 1.1), 0.075, 0.045, look.skin * 0.3)
    pen.blob((0, 0.42, 1.3), 0.15, 0.12, look.skin * 1.12)
    drop = 0.26 * mouth
    pen.blob((0, 0.97 + drop / 2, 0.92), 0.4, 0.12 + drop, look.skin * 0.68)
    pen.blob((0, 0.95 + drop / 2, 0.9), 0.42 - drop / 2, 0.025 + drop, look.skin * 0.25)


def _eye(pen: _Pen, look: Look, x: float, lid: float) -> None:
    corner_y, depth = -0.14, 0.82
    along = np.linspace(-1, 1, 13)
    lower_bulge = 0.3 * look.eye_height + 0.02 * (1 - lid)

    def edge(bulge: float) -> list[Point]:
        return [(x + _EYE_HALF_WIDTH * t, corner_y + bulge * (1 - t * t), depth) for t in along]

    upper, lower = edge(lower_bulge - lid * look.eye_height), edge(lower_bulge)
    pen.blob((x, corner_y - 0.04, depth), 0.2, 0.09, look.skin * 0.88)
    if lid > 0:
        skin, opening = pen.canvas, np.zeros_like(pen.canvas)
        cv2.fillPoly(opening, [pen.path(upper + lower[::-1])], 255, cv2.LINE_8, _SUBPIXEL_BITS)
        pen.canvas = np.full_like(skin, round(look.skin * 1.05))
        pen.blob((x, corner_y - 0.03, depth + 0.03), 0.105, 0.105, look.iris)
        pen.blob((x, corner_y - 0.03, depth + 0.03), 0.05, 0.05, 15)
        pen.blob((x + 0.025, corner_y - 0.02, depth + 0.03), 0.013, 0.013, 250)
        pen.canvas = cast(Image, cv2.copyTo(pen.canvas, opening, skin))
        pen.line(lower, look.skin * 0.65, 1)
    pen.line(upper, look.hair, 2)


def _lens(pen: _Pen, side: int) -> None:
    angles = np.linspace(0, 2 * math.pi, 25)
    pen.line([(side * 0.52 + 0.41 * math.cos(a), -0.12 + 0.29 * math.sin(a), 1.0) for a in angles], 50, 2)
    pen.line([(0, -0.2, 1.05), (side * 0.12, -0.18, 1.0)], 50, 2)
    pen.blob((side * 0.52 + 0.2, -0.26, 1.0), 0.04, 0.035, 255)


class _Pen:
    """Draws on a head that is turned and tilted."""

    def __init__(self, pose: Pose) -> None:
        self.canvas: Image = np.zeros((_SPRITE_PX, _SPRITE_PX), np.uint8)
        self._yaw = cmath.rect(1, math.radians(pose.yaw_deg))
        self._pitch = cmath.rect(1, math.radians(pose.pitch_deg))

    def blob(
        self,
        centre: Point,
        half_width: float,
        half_height: float,
        grey: float,
        tilt_deg: float = 0,
        turns: bool = True,
    ) -> None:
        """`turns` is for marks on the skin, which foreshorten; solid parts keep their outline."""
        if turns:
            half_width, half_height = half_width * self._yaw.real, half_height * self._pitch.real
        _ellipse(
            self.canvas, self._seen(centre), half_width * _UNIT_PX, half_height * _UNIT_PX, grey, tilt_deg
        )

    def line(self, points: list[Point], grey: float, width_px: int) -> None:
        cv2.polylines(self.canvas, [self.path(points)], False, grey, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)

    def path(self, points: list[Point]) -> np.ndarray:
        return np.array([_fixed_point(self._seen(point)) for point in points], np.int32)

    def _seen(self, point: Point) -> complex:
        x, y, z = point
        tilted = complex(z, y) * self._pitch
        turned = complex(tilted.real, x) * self._yaw
        return complex(turned.imag, tilted.imag) * _UNIT_PX + (1 + 1j) * _SPRITE_PX / 2


def _ellipse(
    canvas: Image, centre: complex, half_width: float, half_height: float, grey: float, tilt_deg: float = 0
) -> None:
    axes = _fixed_point(complex(half_width, half_height))
    cv2.ellipse(canvas, _fixed_point(centre), axes, tilt_deg, 0, 360, grey, -1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _fixed_point(point: complex) -> tuple[int, int]:
    return round(point.real * 2**_SUBPIXEL_BITS), round(point.imag * 2**_SUBPIXEL_BITS)


def _soft(canvas: Image, sigma: float) -> Image:
    return cast(Image, cv2.GaussianBlur(canvas, (0, 0), sigma * _UNIT_PX))
