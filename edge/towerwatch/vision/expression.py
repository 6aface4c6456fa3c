"""The head's pose and the mouth, from the mesh.

The mesh costs as much as five frames. So it is asked only about a face that has changed, and often only while
its answer may explain something.
"""

import math
from typing import Any

from towerwatch.samples import Frame
from towerwatch.vision.cascade import LIKELY_LOGIT, SURE_LOGIT
from towerwatch.vision.changes import MouthChanges, Snapshot
from towerwatch.vision.face import Face
from towerwatch.vision.mesh import Mesh
from towerwatch.vision.patches import Square
from towerwatch.vision.tracker import FaceTracker

# The least time between two meshes of a moving head.
_OFTEN_S, _SELDOM_S = 0.08, 0.6
_SYLLABLE_S = 0.15
_PARTED_LIPS = 0.1
_LIPS_SCALE, _UNCHANGED_LIPS_LIKENESS = 0.36, 0.985


class Expression:
    def __init__(self, tracker: FaceTracker) -> None:
        self._tracker, self._mouth = tracker, MouthChanges()
        self._lips: Snapshot | None = None
        self._meshed_s = self._lips_s = -math.inf
        self.measures: dict[str, Any] = {}
        self.outline: Snapshot | None = None
        """How the head's place looked when its face was last plain."""

    def follow(self, frame: Frame, face: Face, eyes_open: bool) -> Face:
        """Returns the face, with its eyes placed anew if there was a mesh."""
        time_s, tracker = frame.time_s, self._tracker
        if tracker.meshed or self._is_due(frame, face, eyes_open):
            mesh = tracker.meshed or tracker.mesh.look(frame.image, face.square)
            face = tracker.refine(mesh.face)
            self._take(frame, face, mesh)
        if self._lips_s == time_s and "mouth_opening" in self.measures:
            self.measures["mouth_movement"] = self._mouth.movement(time_s, self.measures["mouth_opening"])
        return face

    def lose_face(self) -> None:
        self._meshed_s = -math.inf

    def _is_due(self, frame: Frame, face: Face, eyes_open: bool) -> bool:
        often = not eyes_open or self.measures.get("mouth_opening", 0) > _PARTED_LIPS
        if self._tracker.confirmed_s > self._meshed_s:
            return frame.time_s - self._meshed_s >= (_OFTEN_S if often else _SELDOM_S)
        if not (often and self._lips and frame.time_s - self._lips_s >= _SYLLABLE_S):
            return False
        self._lips_s = frame.time_s
        return self._lips.likeness(frame.image, _lips_of(face)) < _UNCHANGED_LIPS_LIKENESS

    def _take(self, frame: Frame, face: Face, mesh: Mesh) -> None:
        self._lips = Snapshot(frame.image, _lips_of(face))
        self._meshed_s = self._lips_s = frame.time_s
        if face.logit > SURE_LOGIT:
            self.outline = Snapshot(frame.image, face.square.part(0, 1.2))
        self.measures = {"mouth_likeness": self._mouth.likeness(frame, face)}
        if mesh.face.logit > LIKELY_LOGIT:
            self.measures.update(
                pitch_deg=mesh.pitch_deg, yaw_deg=mesh.yaw_deg, mouth_opening=mesh.mouth_opening
            )


def _lips_of(face: Face) -> Square:
    return face.square.part(face.mouth, _LIPS_SCALE)
