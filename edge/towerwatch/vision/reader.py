"""The camera path: one frame in, its measures out. See docs/camera.md."""

import math
from pathlib import Path
from typing import Any

from towerwatch.measures import Measures
from towerwatch.samples import Frame
from towerwatch.vision.changes import Movement
from towerwatch.vision.classifier import EyeClassifier
from towerwatch.vision.expression import Expression
from towerwatch.vision.eyes import Eye, eye_squares, look_at_eyes
from towerwatch.vision.face import Face
from towerwatch.vision.health import Lamp, Repeats
from towerwatch.vision.patches import Square
from towerwatch.vision.seat import Region
from towerwatch.vision.tracker import FaceTracker

# A blink is over sooner.
_NOT_OPEN_AFTER_S = 0.24
_CHANGES_EVERY_S = 0.24
# Beside a bright glint, a lid can shut and hardly change the pixels.
_EYES_AFRESH_EVERY_S = 0.48


class FrameReader:
    def __init__(self, model: Path | None = None, seat: Region | None = None) -> None:
        self._classifier, self._tracker = EyeClassifier(model), FaceTracker(seat)
        self._repeats, self._lamp, self._movement = Repeats(), Lamp(), Movement()
        self._expression = Expression(self._tracker)
        self.eyes: list[Eye] = []
        """Of the newest frame."""
        self._eyes_open_s = self._afresh_s = self._changes_s = -math.inf
        self._changes: dict[str, Any] = {}
        self.model_path = self._classifier.path

    def read(self, frame: Frame) -> Measures:
        before, self.eyes = self.eyes, []
        if self._lamp.is_off(frame):
            return Measures(frame.time_s, "unlit")
        tracker, unchanged_s = self._tracker, self._repeats.unchanged_for_s(frame)
        eyes_open = frame.time_s - self._eyes_open_s <= _NOT_OPEN_AFTER_S
        face = tracker.update(frame, eyes_open)
        if tracker.picture != "ok":
            return Measures(frame.time_s, tracker.picture, unchanged_s, tracker.track)
        seen = self._read_face(frame, face, eyes_open, before) if face else self._read_figure(frame)
        return Measures(frame.time_s, "ok", unchanged_s, tracker.track, **seen, **self._changes)

    def look_back(self, frame: Frame, before: list[Eye], share: float) -> list[Eye]:
        """Only the eyes, of a frame that lies that share of the way from that of `before` to the newest."""
        squares = {eye.side: eye.square for eye in before}
        for eye in self.eyes:
            if square := squares.get(eye.side):
                squares[eye.side] = square.part(share * square.offset_of(eye.square.centre_px))
        return look_at_eyes(frame.image, squares, self._classifier, before)

    def _read_face(self, frame: Frame, face: Face, eyes_open: bool, before: list[Eye]) -> dict[str, Any]:
        face = self._expression.follow(frame, face, eyes_open)
        if afresh := frame.time_s - self._afresh_s >= _EYES_AFRESH_EVERY_S:
            self._afresh_s = frame.time_s
        self.eyes = look_at_eyes(frame.image, eye_squares(face), self._classifier, before, afresh)
        eyes = tuple([eye.measures for eye in self.eyes])
        if any(not eye.problem and max(eye.closed_log_odds, eye.not_an_eye_log_odds) < 0 for eye in eyes):
            self._eyes_open_s = frame.time_s
        self._read_changes(frame, face.square, faceless=False)
        centre = face.square.centre_px
        return {
            "face_box_px": face.box_px,
            "face_log_odds": face.logit,
            "eyes": eyes,
            "head_px": (centre.real, centre.imag),
            **self._expression.measures,
        }

    def _read_figure(self, frame: Frame) -> dict[str, Any]:
        figure, last = self._tracker.figure, self._tracker.last
        self._expression.lose_face()
        if figure.crown_px is None or figure.head is None:
            self._read_changes(frame, None, faceless=True)
            return {"person_share": 0.0}
        height_px = (last.square if last else figure.head).side_px
        # A face's middle lies this far under its crown.
        head = Square(figure.crown_px + 0.7j * height_px, height_px)
        self._read_changes(frame, head, faceless=True)
        return {
            "person_share": figure.share,
            "head_log_odds": figure.head_log_odds,
            "head_px": (head.centre_px.real, head.centre_px.imag),
        }

    def _read_changes(self, frame: Frame, head: Square | None, faceless: bool) -> None:
        is_recent = frame.time_s - self._changes_s < _CHANGES_EVERY_S
        if is_recent and faceless == ("outline_likeness" in self._changes):
            return
        self._changes_s = frame.time_s
        self._changes = {"movement": self._movement.measure(frame.image, head)}
        if faceless:
            outline = self._expression.outline
            self._changes["outline_likeness"] = outline and outline.likeness(frame.image)
