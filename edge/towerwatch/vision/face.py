"""A face as O-Net describes it, and the geometry that follows from its five landmarks."""

import math
from typing import NamedTuple

from towerwatch.vision.patches import Square

# Typical proportions, in units of the distance from the eye line to the mouth.
_NOSE_DEPTH = 0.45
_EYE_SPACING = 0.9


class Face(NamedTuple):
    """Left and right are as seen in the picture. Landmarks are offsets within `square`."""

    square: Square
    logit: float
    """O-Net's log-odds that this is a face; low when it is half hidden or turned far."""
    width: float
    """Of the face's box, as a fraction of the square's side."""
    left_eye: complex
    right_eye: complex
    nose: complex
    mouth: complex

    @property
    def between_eyes(self) -> complex:
        return (self.left_eye + self.right_eye) / 2

    @property
    def eye_spacing(self) -> float:
        """The distance between the eyes as it would be if the head were not turned."""
        return max(abs(self.right_eye - self.left_eye), _EYE_SPACING * abs(self.mouth - self.between_eyes))

    @property
    def yaw_deg(self) -> float:
        """Positive when facing the picture's right. Rough: five landmarks show 0.6 of a turn."""
        return math.degrees(math.atan2(self._nose_offset.real, _NOSE_DEPTH)) / 0.6

    @property
    def box_px(self) -> tuple[float, float, float, float]:
        centre, half_height = self.square.centre_px, self.square.side_px / 2
        half_width = half_height * self.width
        return (
            centre.real - half_width,
            centre.imag - half_height,
            centre.real + half_width,
            centre.imag + half_height,
        )

    @property
    def _nose_offset(self) -> complex:
        """The nose's tip, with the point between the eyes at 0 and the mouth at 1j."""
        return 1j * (self.nose - self.between_eyes) / (self.mouth - self.between_eyes)
