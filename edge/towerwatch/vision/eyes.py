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
# Mean grey levels beyond which a crop shows nothing, and the installer is told to mend the light.
_DARK_LEVEL, _GLARE_LEVEL = 6, 245
_MIDDLE = np.s_[6:18, 4:20]
_PLAIN_LOG_ODDS = 2.0
_UNCHANGED_SPREADS = 0.25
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
    """Eyes whose crops are still as they were `before` are not asked about again."""
    centres = {"left": face.left_eye, "right": face.right_eye}
    if abs(yaw_deg := face.yaw_deg) > _ONE_EYE_YAW_DEG:
        del centres["right" if yaw_deg > 0 else "left"]
    scale = CROP_SCALE * face.eye_spacing
    squares = [face.square.part(centre, scale) for centre in centres.values()]
    crops = [cut(image, square, CROP_PX) for square in squares]
    if len(before) == len(crops) and all(map(_is_as_it_was, before, crops)):
        return [eye._replace(square=square) for eye, square in zip(before, squares, strict=True)]
    answers = classifier.log_odds(np.array(crops))
    eyes = [
        Eye(side, square, crop, *answer, _problem(image, square, crop))
        for side, square, crop, answer in zip(centres, squares, crops, answers, strict=True)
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
    return eye._replace(closed_log_odds=closed, not_an_eye_log_odds=not_an_eye)


def _problem(image: Image, square: Square, crop: Image) -> str | None:
    (x, y), (height, width) = (square.centre_px.real, square.centre_px.imag), image.shape[:2]
    if min(x, y, width - x, height - y) < square.side_px / 4:
        return "hidden"
    level = cv2.mean(crop)[0]
    return "dark" if level < _DARK_LEVEL else "glare" if level > _GLARE_LEVEL else None
