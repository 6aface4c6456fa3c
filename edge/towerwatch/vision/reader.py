"""The camera path: one frame in, its measures out. See docs/camera.md."""

import math
from pathlib import Path
from typing import Any

from towerwatch.measures import Measures
from towerwatch.samples import Frame
from towerwatch.vision.cascade import LIKELY_LOGIT, SURE_LOGIT
from towerwatch.vision.changes import MouthChanges, Movement, Snapshot
from towerwatch.vision.classifier import EyeClassifier
from towerwatch.vision.eyes import Eye, eye_squares, look_at_eyes
from towerwatch.vision.face import Face
from towerwatch.vision.health import Lamp, Repeats
from towerwatch.vision.mesh import Mesh
from towerwatch.vision.patches import Square
from towerwatch.vision.seat import Region
from towerwatch.vision.tracker import FaceTracker

# The mesh costs as much as five frames, so it is asked only about a face that has changed,
# and often only while its answer may explain something.
_OFTEN_S, _SELDOM_S = 0.24, 0.6
_PARTED_LIPS = 0.1
_SYLLABLE_S = 0.15
_LIPS_SCALE, _UNCHANGED_LIPS_LIKENESS = 0.36, 0.985


class FrameReader:
    def __init__(self, model: Path | None = None, seat: Region | None = None) -> None:
        self._classifier, self._tracker = EyeClassifier(model), FaceTracker(seat)
        self._repeats, self._lamp, self._movement, self._mouth = Repeats(), Lamp(), Movement(), MouthChanges()
        self.eyes: list[Eye] = []
        """Of the newest frame."""
        self._outline: Snapshot | None = None
        self._lips: Snapshot | None = None
        self._eyes_open_s = self._mesh_s = self._lips_s = self._changes_s = -math.inf
        self._mesh: dict[str, Any] = {}
        self._changes: dict[str, Any] = {}
        self.model_path = self._classifier.path

    def read(self, frame: Frame) -> Measures:
        before, self.eyes = self.eyes, []
        if self._lamp.is_off(frame):
            return Measures(frame.time_s, "unlit")
        tracker, unchanged_s = self._tracker, self._repeats.unchanged_for_s(frame)
        eyes_open = frame.time_s - self._eyes_open_s <= _OFTEN_S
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
        time_s, tracker = frame.time_s, self._tracker
        if tracker.meshed or self._mesh_is_due(frame, face, eyes_open):
            mesh = tracker.meshed or tracker.mesh.look(frame.image, face.square)
            face = tracker.refine(mesh.face)
            self._mesh = self._read_mesh(frame, face, mesh)
            self._lips = Snapshot(frame.image, face.square.part(face.mouth, _LIPS_SCALE))
            self._mesh_s = self._lips_s = time_s
        if self._lips_s == time_s and "mouth_opening" in self._mesh:
            self._mesh["mouth_movement"] = self._mouth.movement(time_s, self._mesh["mouth_opening"])
        self.eyes = look_at_eyes(frame.image, eye_squares(face), self._classifier, before)
        eyes = tuple([eye.measures for eye in self.eyes])
        if any(not eye.problem and max(eye.closed_log_odds, eye.not_an_eye_log_odds) < 0 for eye in eyes):
            self._eyes_open_s = time_s
        self._read_changes(frame, face.square, faceless=False)
        centre = face.square.centre_px
        return {
            "face_box_px": face.box_px,
            "face_log_odds": face.logit,
            "eyes": eyes,
            "head_px": (centre.real, centre.imag),
            **self._mesh,
        }

    def _mesh_is_due(self, frame: Frame, face: Face, eyes_open: bool) -> bool:
        often = not eyes_open or self._mesh.get("mouth_opening", 0) > _PARTED_LIPS
        if self._tracker.confirmed_s > self._mesh_s:
            return frame.time_s - self._mesh_s >= (_OFTEN_S / 3 if often else _SELDOM_S)
        if not (often and self._lips and frame.time_s - self._lips_s >= _SYLLABLE_S):
            return False
        self._lips_s, lips = frame.time_s, face.square.part(face.mouth, _LIPS_SCALE)
        return self._lips.likeness(frame.image, lips) < _UNCHANGED_LIPS_LIKENESS

    def _read_mesh(self, frame: Frame, face: Face, mesh: Mesh) -> dict[str, Any]:
        covered = {"mouth_likeness": self._mouth.likeness(frame, face)}
        if face.logit > SURE_LOGIT:
            self._outline = Snapshot(frame.image, face.square.part(0, 1.2))
        if mesh.face.logit <= LIKELY_LOGIT:
            return covered
        return covered | {
            "pitch_deg": mesh.pitch_deg,
            "yaw_deg": mesh.yaw_deg,
            "mouth_opening": mesh.mouth_opening,
        }

    def _read_figure(self, frame: Frame) -> dict[str, Any]:
        figure, last = self._tracker.figure, self._tracker.last
        self._mesh_s = -math.inf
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
        if frame.time_s - self._changes_s < _OFTEN_S and faceless == ("outline_likeness" in self._changes):
            return
        self._changes_s = frame.time_s
        self._changes = {"movement": self._movement.measure(frame.image, head)}
        if faceless:
            self._changes["outline_likeness"] = self._outline and self._outline.likeness(frame.image)
