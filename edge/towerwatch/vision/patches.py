"""Small grey patches cut from a frame, at a cost that does not grow with the frame.

Points are complex numbers, x + yj with y downward, so that turning and scaling are one multiplication.
"""

from typing import NamedTuple, cast

import cv2
import numpy as np

from towerwatch.samples import Image

_WHITE = 255
_MAX_GAIN = 6.0
_ALIASING_STEP = 1.4


class Square(NamedTuple):
    centre_px: complex
    across_px: complex
    """The top edge, from left to right: its length is the side and its angle the roll."""

    @property
    def side_px(self) -> float:
        return abs(self.across_px)

    def at(self, offset: complex) -> complex:
        """The point that lies `offset` from the centre, in sides and along the square's own axes."""
        return self.centre_px + offset * self.across_px

    def offset_of(self, point_px: complex) -> complex:
        return (point_px - self.centre_px) / self.across_px

    def part(self, offset: complex, scale: complex = 1) -> Square:
        return Square(self.at(offset), self.across_px * scale)

    def misfit(self, other: Square) -> float:
        """How far `other` is from this square in place, size and roll together; 1 is about a side."""
        return abs(self.offset_of(other.centre_px)) + abs(other.across_px / self.across_px - 1) / 2


class View(NamedTuple):
    """A small grey copy of part of a frame, and where it lies in that frame."""

    pixels: Image
    corner_px: complex
    step_px: complex
    """From one of its pixels to the next on the right."""

    def cropped(self, left: int, top: int, right: int, bottom: int) -> View:
        left, top = max(left, 0), max(top, 0)
        corner_px = self.corner_px + complex(left, top) * self.step_px
        return View(self.pixels[top:bottom, left:right], corner_px, self.step_px)


def whole_view(image: Image, shorter_side: int) -> View:
    height, width = image.shape[:2]
    step_px = min(height, width) / shorter_side
    pixels = cv2.resize(image, (round(width / step_px), round(height / step_px)))
    return View(grey(cast(Image, pixels)), 0, step_px)


def grey(image: Image) -> Image:
    return image if image.ndim == 2 else cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def cut(image: Image, square: Square, side: int, smooth: bool = True) -> Image:
    """The square, upright, as `side` × `side` grey pixels. Beyond the frame, its edge repeats."""
    # Sampling twice as finely and averaging keeps noise and aliasing out of a large square.
    samples = 2 * side if smooth and square.side_px > _ALIASING_STEP * side else side
    step = square.across_px / samples
    corner = square.centre_px - step * (1 + 1j) * (samples - 1) / 2
    transform = np.array(((step.real, -step.imag, corner.real), (step.imag, step.real, corner.imag)))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(image, transform, (samples, samples), None, flags, cv2.BORDER_REPLICATE)
    patch = grey(cast(Image, warped))
    return (
        patch if samples == side else cast(Image, cv2.resize(patch, (side, side), None, 0, 0, cv2.INTER_AREA))
    )


def stretched(patch: Image) -> Image:
    """The patch spread over the grey range, since MTCNN misses dim and backlit faces."""
    darkest, brightest, _, _ = cv2.minMaxLoc(patch)
    gain = _WHITE / max(brightest - darkest, _WHITE / _MAX_GAIN)
    return cast(Image, cv2.convertScaleAbs(patch, None, gain, -darkest * gain))
