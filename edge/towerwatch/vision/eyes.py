"""Selects and cuts a face's eyes, sets aside crops that show nothing, and asks the DFNN about the rest."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from towerwatch.samples import Image
from towerwatch.vision.classifier import CROP_PX, EyeClassifier
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, cut

CROP_SCALE = 0.62
"""A crop's side over the distance between the eyes."""

_ONE_EYE_YAW_DEG = 18.0
_SMALLEST_CROP_PX = 10
_DARK_LEVEL = 6.0
_SHADOW_RATIO = 0.45
_SATURATED_LEVEL, _GLARE_FRACTION = 250, 0.4
_NOISE_SHARE = 0.6
_PLAINLY_OPEN = -3.0
_SURE_PROBABILITY = 1 - 1e-4
# Further looks, mirrored and shifted by this many crop sides, even out the error in O-Net's landmarks.
_SECOND_LOOKS = ((0, -1), (-0.08j, 1), (-0.08j, -1))


class Eye(NamedTuple):
    side: str
    """`left` or `right`, as seen in the picture."""
    square: Square
    crop: Image
    closed_log_odds: float
    not_an_eye_log_odds: float
    problem: str | None
    """Why the pixels can say nothing about the lid."""


def look_at_eyes(image: Image, face: Face, classifier: EyeClassifier) -> list[Eye]:
    centres = {"left": face.left_eye, "right": face.right_eye}
    if abs(face.yaw_deg) > _ONE_EYE_YAW_DEG:
        del centres["right" if face.yaw_deg > 0 else "left"]
    squares = [face.square.part(centre, CROP_SCALE * face.eye_spacing) for centre in centres.values()]
    crops = [cut(image, square, CROP_PX) for square in squares]
    levels = [cv2.mean(crop)[0] for crop in crops]
    eyes = []
    for side, square, crop, level, answer in zip(
        centres, squares, crops, levels, _ask(classifier, crops), strict=True
    ):
        problem = "dark" if level < max(_DARK_LEVEL, _SHADOW_RATIO * max(levels)) else None
        problem = problem or _problem(image, square, crop)
        if not problem and answer[0] > _PLAINLY_OPEN:
            others = [cut(image, square.part(shift), CROP_PX)[:, ::way] for shift, way in _SECOND_LOOKS]
            answer = tuple(np.mean([answer, *_ask(classifier, others)], axis=0).tolist())
        eyes.append(Eye(side, square, crop, answer[0], answer[1], problem))
    return eyes


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _ask(classifier: EyeClassifier, crops: list[Image]) -> list[tuple[float, ...]]:
    closed, not_an_eye = classifier.classify(np.array(crops))
    return list(zip(map(_log_odds, closed.tolist()), map(_log_odds, not_an_eye.tolist()), strict=True))


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1 - _SURE_PROBABILITY), _SURE_PROBABILITY)
    return math.log(chance / (1 - chance))


def _problem(image: Image, square: Square, crop: Image) -> str | None:
    (x, y), (height, width) = (square.centre_px.real, square.centre_px.imag), image.shape[:2]
    if min(x, y, width - x, height - y) < square.side_px / 4:
        return "hidden"
    if square.side_px < _SMALLEST_CROP_PX:
        return "small"
    if np.count_nonzero(crop >= _SATURATED_LEVEL) > _GLARE_FRACTION * crop.size:
        return "glare"
    return None
