"""The eye crops that the live loop would classify, for training on a site's own video."""

from collections.abc import Iterable, Iterator

from towerwatch.evidence import logistic
from towerwatch.samples import Frame, Image
from towerwatch.vision.classifier import EyeClassifier
from towerwatch.vision.eyes import eye_squares, look_at_eyes
from towerwatch.vision.tracker import FaceTracker


def eye_crops(frames: Iterable[Frame]) -> Iterator[tuple[int, str, Image, float]]:
    """The frame's index, the side as seen in the picture, the 24×24 crop and its closed probability."""
    tracker, classifier = FaceTracker(), EyeClassifier()
    for index, frame in enumerate(frames):
        if face := tracker.update(frame):
            for eye in look_at_eyes(frame.image, eye_squares(face), classifier):
                yield index, eye.side, eye.crop, float(logistic(eye.closed_log_odds))
