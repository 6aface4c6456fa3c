"""The camera path: one frame in, one EyeReading out."""

from pathlib import Path

from towerwatch.evidence import EyeReading
from towerwatch.samples import Frame
from towerwatch.vision.classifier import EyeClassifier
from towerwatch.vision.eyes import look_at_eyes
from towerwatch.vision.health import Repeats
from towerwatch.vision.tracker import FaceTracker

_FROZEN_AFTER_S = 4.0


class EyeReader:
    def __init__(self, model: Path | None = None, closed_fraction: float = 0.8) -> None:
        self._classifier = EyeClassifier(model)
        self.model_path = self._classifier.path
        self._repeats = Repeats()
        self.reset()

    def reset(self) -> None:
        """Forget the person in the seat."""
        self._tracker = FaceTracker()

    def read(self, frame: Frame) -> EyeReading:
        if self._repeats.unchanged_for_s(frame) >= _FROZEN_AFTER_S:
            return EyeReading(frame.time_s, "frozen")
        face = self._tracker.update(frame)
        if face is None:
            return EyeReading(frame.time_s, self._tracker.picture)
        eyes = [eye for eye in look_at_eyes(frame.image, face, self._classifier) if not eye.problem]
        if not eyes:
            return EyeReading(frame.time_s, face=True, unobserved="hidden", face_box_px=face.box_px)
        probability = min(eye.closed_probability for eye in eyes)
        return EyeReading(frame.time_s, "ok", True, probability > 0.5, probability, face_box_px=face.box_px)
