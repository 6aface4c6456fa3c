"""Selects and cuts a face's eyes, sets aside crops that show nothing, and asks the DFNN about the rest."""

from collections.abc import Sequence
from typing import NamedTuple, cast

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
# A patch is a crop with a margin, so that a second look can be higher: rims and shadows pull landmarks down.
_PATCH_PX = CROP_PX + 4
_CROP, _HIGHER_CROP, _MIDDLE = np.s_[2:-2, 2:-2], np.s_[:-4, 2:-2], np.s_[8:-8, 6:-6]
_PLAIN_LOG_ODDS = 2.0
# A second look moves an answer by about 0.3, and no line that the core draws is over 2.5.
_SHUT_LOG_ODDS = 3.5
_UNCHANGED_SPREADS = 0.2
# A 3×3 blur leaves a third of pure noise, and most of a movement.
_BLURRED_NOISE_SHARE = 0.5
_NEWEST_WEIGHT = 0.4


class Eye(NamedTuple):
    side: str
    """`left` or `right`, as seen in the picture."""
    square: Square
    patch: Image
    closed_log_odds: float
    not_an_eye_log_odds: float
    problem: str | None

    @property
    def crop(self) -> Image:
        return self.patch[_CROP]

    @property
    def is_plainly_open(self) -> bool:
        return not self.problem and max(self.closed_log_odds, self.not_an_eye_log_odds) < -_PLAIN_LOG_ODDS

    @property
    def is_plainly_shut(self) -> bool:
        return self.closed_log_odds > _SHUT_LOG_ODDS and self.not_an_eye_log_odds < -_PLAIN_LOG_ODDS

    @property
    def measures(self) -> EyeMeasures:
        centre, across = self.square
        return EyeMeasures(*self[3:], centre.real, centre.imag, abs(across))


def eye_squares(face: Face) -> dict[str, Square]:
    """By side. Of a turned face, only the nearer eye."""
    centres = {"left": face.left_eye, "right": face.right_eye}
    if abs(yaw_deg := face.yaw_deg) > _ONE_EYE_YAW_DEG:
        del centres["right" if yaw_deg > 0 else "left"]
    scale = CROP_SCALE * face.eye_spacing
    return {side: face.square.part(centre, scale) for side, centre in centres.items()}


def look_at_eyes(
    image: Image,
    squares: dict[str, Square],
    classifier: EyeClassifier,
    before: Sequence[Eye] = (),
    afresh: bool = False,
) -> list[Eye]:
    """Eyes that are still as they were `before` are not asked about again, unless `afresh`."""
    patches = [cut(image, square.part(0, _PATCH_PX / CROP_PX), _PATCH_PX) for square in squares.values()]
    if [eye.side for eye in before] == list(squares):
        if not afresh and all(map(_is_as_it_was, before, patches, strict=True)):
            return [Eye(eye.side, squares[eye.side], *eye[2:]) for eye in before]
        # Noise makes a shut eye look open. An open eye is left alone, or the start of a blink would be lost.
        if not any(eye.is_plainly_open for eye in before):
            patches = list(map(_with_less_noise, before, patches, strict=True))
    answers = classifier.log_odds(np.array([patch[_CROP] for patch in patches]))
    eyes = [
        Eye(side, square, patch, *answer, _problem(image, square, patch))
        for (side, square), patch, answer in zip(squares.items(), patches, answers, strict=True)
    ]
    if any(eye.is_plainly_open for eye in eyes):
        return eyes
    return [eye if eye.problem or eye.is_plainly_shut else _looked_at_again(eye, classifier) for eye in eyes]


def _is_as_it_was(eye: Eye, patch: Image) -> bool:
    middle = patch[_MIDDLE]
    spread = cv2.meanStdDev(middle)[1].item()
    return bool(cv2.norm(middle, eye.patch[_MIDDLE]) < _UNCHANGED_SPREADS * spread * middle.size**0.5)


def _with_less_noise(before: Eye, patch: Image) -> Image:
    """A running mean, for as long as nothing but noise has changed."""
    change = cv2.subtract(patch, before.patch, dtype=cv2.CV_32F)
    if cv2.norm(cv2.blur(change, (3, 3))) >= _BLURRED_NOISE_SHARE * cv2.norm(change):
        return patch
    return cast(Image, cv2.addWeighted(patch, _NEWEST_WEIGHT, before.patch, 1 - _NEWEST_WEIGHT, 0))


def _looked_at_again(eye: Eye, classifier: EyeClassifier) -> Eye:
    """The mean with a look that is higher and mirrored, which evens out the error in O-Net's landmarks."""
    (again,) = classifier.log_odds(eye.patch[_HIGHER_CROP][None, :, ::-1])
    closed, not_an_eye = (eye.closed_log_odds + again[0]) / 2, (eye.not_an_eye_log_odds + again[1]) / 2
    return eye._replace(closed_log_odds=closed, not_an_eye_log_odds=not_an_eye)


def _problem(image: Image, square: Square, patch: Image) -> str | None:
    (x, y), (height, width) = (square.centre_px.real, square.centre_px.imag), image.shape[:2]
    if min(x, y, width - x, height - y) < square.side_px / 4:
        return "hidden"
    level = cv2.mean(patch[_CROP])[0]
    return "dark" if level < _DARK_LEVEL else "glare" if level > _GLARE_LEVEL else None
