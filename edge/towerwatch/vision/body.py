"""Tells a person whose face is out of sight from an empty seat, by their head's outline and shoulders."""

import math

from towerwatch.samples import Frame, Image
from towerwatch.vision.cascade import SURE_LOGIT
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square
from towerwatch.vision.template import Snapshot

# In face heights, from the middle of the face.
_SHOULDERS_OFFSET, _SHOULDERS_SCALE = 1.1j, 1.8
_HEAD_SCALE, _OUTLINE_SCALE = 1.5, 1.2
_SAME_SHOULDERS_LIKENESS = 0.7
# A head behind hands keeps about 0.8 of its likeness, and the room behind it about 0.4.
_SAME_OUTLINE_LIKENESS = 0.65
_STILL_HEAD_LIKENESS = 0.85
_LIFE_LASTS_S = 10.0


class Body:
    def __init__(self, image: Image, face: Face, before: "Body | None") -> None:
        upright = Square(face.square.centre_px, face.square.side_px)
        self._shoulders = Snapshot(image, upright.part(_SHOULDERS_OFFSET, _SHOULDERS_SCALE))
        # Only from a sure face: a headrest that was taken for one would keep its outline for ever.
        self._outline: Snapshot | None = before._outline if before else None
        if face.logit > SURE_LOGIT:
            self._outline = Snapshot(image, upright.part(0, _OUTLINE_SCALE))
        self._head_in_place = False
        self._head_square = upright.part(0, _HEAD_SCALE)
        self._head: Snapshot | None = None
        self.moved_s = -math.inf
        """When the head last moved while the face was lost."""

    def remains(self, frame: Frame) -> bool:
        """Call this for each frame without the face."""
        image = frame.image
        if self._head and self._head.likeness(image) < _STILL_HEAD_LIKENESS:
            self._head, self.moved_s = None, frame.time_s
        self._head = self._head or Snapshot(image, self._head_square)
        self._head_in_place = bool(self._outline and self._outline.likeness(image) > _SAME_OUTLINE_LIKENESS)
        return self._head_in_place or self._shoulders.likeness(image) > _SAME_SHOULDERS_LIKENESS

    def is_a_person(self, time_s: float) -> bool:
        """A coat on the chair has shoulders too, but it has no head and does not move."""
        return self._head_in_place or time_s - self.moved_s < _LIFE_LASTS_S
