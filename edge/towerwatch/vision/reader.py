"""The camera path: one frame in, one EyeReading out. See docs/camera.md."""

from dataclasses import replace
from pathlib import Path

from towerwatch.evidence import REPEATED, EyeReading
from towerwatch.samples import Frame
from towerwatch.vision.classifier import EyeClassifier
from towerwatch.vision.doubt import Doubt
from towerwatch.vision.eyes import Eye, look_at_eyes, probability
from towerwatch.vision.face import Face
from towerwatch.vision.head import HEAD_DOWN, MOVING_FOR_S, Head
from towerwatch.vision.health import Repeats
from towerwatch.vision.lids import Lids
from towerwatch.vision.tracker import FaceTracker

# A picture that froze during a blink must not ripen into a microsleep while it is not yet called frozen.
_STALE_AFTER_S, _FROZEN_AFTER_S = 0.5, 4.0
# Log-odds. A shut eye has few features, so during a closure it takes more to call it no eye at all.
_NOT_AN_EYE, _SETTLED_NOT_AN_EYE = 0.0, 1.5
_OTHER_EYE_PULL = 1.5


class EyeReader:
    def __init__(self, model: Path | None = None, closed_fraction: float = 0.8) -> None:
        self._classifier = EyeClassifier(model)
        self._closed_fraction = closed_fraction
        self._repeats = Repeats()
        self.model_path = self._classifier.path
        self.reset()

    def reset(self) -> None:
        """Forget the person in the seat."""
        self._tracker = FaceTracker()
        self._forget_habits()

    def _forget_habits(self) -> None:
        self._head, self._lids = Head(), Lids(self._closed_fraction)

    def read(self, frame: Frame) -> EyeReading:
        unchanged_s = self._repeats.unchanged_for_s(frame)
        face = self._tracker.update(frame)
        picture = self._tracker.picture
        if picture == "ok" and unchanged_s >= _FROZEN_AFTER_S:
            picture = "frozen"
        if self._tracker.newcomer:
            self._forget_habits()
        if picture != "ok":
            return EyeReading(frame.time_s, picture, adapted=self._lids.adapted)
        if face is None:
            return self._read_seat(frame.time_s)
        reading = self._read_face(frame, face)
        if unchanged_s < _STALE_AFTER_S or reading.closed is None:
            return reading
        return replace(reading, closed=None, closed_probability=None, unobserved=REPEATED, eyes_px=())

    def _read_seat(self, time_s: float) -> EyeReading:
        """A head that sinks far enough shows no face, and must not pass for an empty seat."""
        body = self._tracker.body
        if body is None or not (self._head.bowed or body.is_a_person(time_s)):
            return EyeReading(time_s, adapted=self._lids.adapted)
        return EyeReading(
            time_s,
            body=True,
            unobserved=HEAD_DOWN.reason if self._head.bowed else "hidden",
            head_down=self._head.bowed,
            head_moving=time_s - body.moved_s < MOVING_FOR_S,
            adapted=self._lids.adapted,
        )

    def _read_face(self, frame: Frame, face: Face) -> EyeReading:
        time_s = frame.time_s
        doubts = self._head.update(time_s, face)
        eyes = look_at_eyes(frame.image, face, self._classifier)
        limit = _SETTLED_NOT_AN_EYE if self._lids.is_settled(time_s) else _NOT_AN_EYE
        seen = [eye for eye in eyes if not eye.problem and eye.not_an_eye_log_odds < limit]
        closed = closed_probability = unobserved = None
        if not seen:
            unobserved = HEAD_DOWN.reason if self._head.bowed else eyes[0].problem or "hidden"
        elif isinstance(verdict := self._lids.verdict(time_s, log_odds := _combined(seen), doubts), Doubt):
            unobserved, seen = verdict.reason, []
        else:
            closed, closed_probability = verdict, probability(log_odds)
        if closed is False:
            self._head.learn(time_s, face)
        return EyeReading(
            time_s,
            face=True,
            closed=closed,
            closed_probability=closed_probability,
            unobserved=unobserved,
            head_down=closed is not False and (self._head.bowed or unobserved == HEAD_DOWN.reason),
            head_moving=self._head.is_moving(time_s),
            adapted=self._lids.adapted,
            face_box_px=face.box_px,
            eyes_px=tuple((e.square.centre_px.real, e.square.centre_px.imag, e.square.side_px) for e in seen),
        )


def _combined(eyes: list[Eye]) -> float:
    """The more open eye decides; the other only tips it when it is undecided."""
    each = [eye.closed_log_odds for eye in eyes]
    return min(sum(each) / len(each), min(each) + _OTHER_EYE_PULL)
