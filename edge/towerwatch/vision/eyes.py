"""Cuts a face's two eyes and asks the DFNN about them."""

from typing import NamedTuple

import numpy as np

from towerwatch.samples import Image
from towerwatch.vision.classifier import CROP_PX, EyeClassifier
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, cut

CROP_SCALE = 0.62
"""A crop's side over the distance between the eyes."""

_FAR_EYE_YAW_DEG = 20.0
_NOT_AN_EYE = 0.5


class Eye(NamedTuple):
    side: str
    """`left` or `right`, as seen in the picture."""
    square: Square
    crop: Image
    closed_probability: float
    problem: str | None
    """Why the crop says nothing about the lid."""


def look_at_eyes(image: Image, face: Face, classifier: EyeClassifier) -> list[Eye]:
    centres = {"left": face.left_eye, "right": face.right_eye}
    if abs(face.yaw_deg) > _FAR_EYE_YAW_DEG:
        del centres["right" if face.yaw_deg > 0 else "left"]
    squares = [face.square.part(centre, CROP_SCALE * face.eye_spacing) for centre in centres.values()]
    crops = np.array([cut(image, square, CROP_PX) for square in squares])
    closed, not_an_eye = classifier.classify(crops)
    problems = ["hidden" if doubt > _NOT_AN_EYE else None for doubt in not_an_eye.tolist()]
    return list(map(Eye, centres, squares, crops, closed.tolist(), problems))
