"""Selects and cuts a face's eyes, sets aside crops that show nothing, and asks the DFNN about the rest."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np

from towerwatch.measures import EyeMeasures
from towerwatch.samples import Image
from towerwatch.vision.classifier import CROP_PX, EyeClassifier
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, cut

CROP_SCALE = 0.62
"""A crop's side over the distance between the eyes."""

_ONE_EYE_YAW_DEG = 30.0
_SMALLEST_CROP_PX = 10
_DARK_LEVEL = 6.0
_SHADOW_RATIO = 0.45
_SATURATED_LEVEL = 250
_GLARE_FRACTION, _BURNT_OUT_FRACTION = 0.4, 0.85
# Even a shut eye in soft infrared light varies by twice this much.
_MIDDLE, _BLANK_CONTRAST = np.s_[6:18, 4:20], 0.05
_NOISY_GRAIN = 0.25
_PLAIN_LOG_ODDS = 2.0
_UNCHANGED_SPREADS = 0.3
# In crop sides. Rims and shadows pull the landmarks down more often than up.
_SECOND_LOOK_SHIFT = -0.08j


class Eye(NamedTuple):
    side: str
    """`left` or `right`, as seen in the picture."""
    square: Square
    crop: Image
    closed_log_odds: float
    not_an_eye_log_odds: float
    problem: str | None

    @property
    def is_plainly_open(self) -> bool:
        return not self.problem and max(self.closed_log_odds, self.not_an_eye_log_odds) < -_PLAIN_LOG_ODDS

    @property
    def measures(self) -> EyeMeasures:
        centre, across = self.square
        return EyeMeasures(*self[3:], centre.real, centre.imag, abs(across))


def look_at_eyes(
    image: Image, face: Face, classifier: EyeClassifier, before: Sequence[Eye] = ()
) -> list[Eye]:
    """Open eyes whose crops are still as they were `before` are not asked about again."""
    centres = {"left": face.left_eye, "right": face.right_eye}
    if abs(yaw_deg := face.yaw_deg) > _ONE_EYE_YAW_DEG:
        del centres["right" if yaw_deg > 0 else "left"]
    scale = CROP_SCALE * face.eye_spacing
    squares = [face.square.part(centre, scale) for centre in centres.values()]
    crops = [cut(image, square, CROP_PX) for square in squares]
    if (
        len(before) == len(crops)
        and any(eye.is_plainly_open for eye in before)
        and all(map(_is_as_it_was, before, crops))
    ):
        return [eye._replace(square=square) for eye, square in zip(before, squares, strict=True)]
    levels = [cv2.mean(crop)[0] for crop in crops]
    dark_level = max(_DARK_LEVEL, _SHADOW_RATIO * max(levels))
    answers = classifier.log_odds(np.array(crops))
    eyes = [
        Eye(side, square, crop, *answer, "dark" if level < dark_level else _problem(image, square, crop))
        for side, square, crop, level, answer in zip(centres, squares, crops, levels, answers, strict=True)
    ]
    if any(eye.is_plainly_open for eye in eyes):
        return eyes
    return [eye if eye.problem else _looked_at_again(image, eye, classifier) for eye in eyes]


def _is_as_it_was(eye: Eye, crop: Image) -> bool:
    middle = crop[_MIDDLE]
    spread = cv2.meanStdDev(middle)[1].item()
    return bool(cv2.norm(middle, eye.crop[_MIDDLE]) < _UNCHANGED_SPREADS * spread * middle.size**0.5)


def _looked_at_again(image: Image, eye: Eye, classifier: EyeClassifier) -> Eye:
    """The mean of four looks, which evens out the error in O-Net's landmarks."""
    higher = cut(image, eye.square.part(_SECOND_LOOK_SHIFT), CROP_PX)
    answers = classifier.log_odds(np.array([eye.crop[:, ::-1], higher, higher[:, ::-1]]))
    answers.append((eye.closed_log_odds, eye.not_an_eye_log_odds))
    closed, not_an_eye = map(fmean, zip(*answers, strict=True))
    problem = None
    # A poor crop pulls every answer toward the middle, so there a middling one says nothing about the lid.
    if abs(closed) < _PLAIN_LOG_ODDS:
        if _saturated_fraction(eye.crop) > _GLARE_FRACTION:
            problem = "glare"
        elif _is_noisy(eye.crop):
            problem = "noisy"
    return Eye(eye.side, eye.square, eye.crop, closed, not_an_eye, problem)


def _saturated_fraction(crop: Image) -> float:
    return int(np.count_nonzero(crop >= _SATURATED_LEVEL)) / crop.size


def _is_noisy(crop: Image) -> bool:
    """Ranks, because glints and rims would own a mean."""
    middle = crop[_MIDDLE].astype(np.int16)
    grain = np.sort(np.abs(np.diff(np.diff(middle), axis=0)), axis=None)
    levels = np.sort(middle, axis=None)
    contrast = levels[3 * levels.size // 4] - levels[levels.size // 10]
    return bool(grain[grain.size // 2] > _NOISY_GRAIN * contrast)


def _problem(image: Image, square: Square, crop: Image) -> str | None:
    (x, y), (height, width) = (square.centre_px.real, square.centre_px.imag), image.shape[:2]
    if min(x, y, width - x, height - y) < square.side_px / 4:
        return "hidden"
    if square.side_px < _SMALLEST_CROP_PX:
        return "small"
    if _saturated_fraction(crop) > _BURNT_OUT_FRACTION:
        return "glare"
    level, spread = cv2.meanStdDev(crop[_MIDDLE])
    if spread.item() < _BLANK_CONTRAST * level.item():
        return "hidden"
    return None
