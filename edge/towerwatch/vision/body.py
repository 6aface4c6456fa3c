"""Tells a person whose face is out of sight from an empty seat, by their neck and shoulders."""

import math

from towerwatch.samples import Frame, Image
from towerwatch.vision.patches import Square
from towerwatch.vision.template import Snapshot

# In face heights, from the middle of the face.
_SHOULDERS_OFFSET, _SHOULDERS_SCALE = 1.1j, 1.8
_HEAD_SCALE = 1.5
_SAME_SHOULDERS_LIKENESS = 0.7
_STILL_HEAD_LIKENESS = 0.85
_LIFE_LASTS_S = 10.0


class Body:
    def __init__(self, image: Image, face: Square) -> None:
        upright = Square(face.centre_px, face.side_px)
        self._shoulders = Snapshot(image, upright.part(_SHOULDERS_OFFSET, _SHOULDERS_SCALE))
        self._head_square = upright.part(0, _HEAD_SCALE)
        self._head: Snapshot | None = None
        self.moved_s = -math.inf
        """When the head last moved while the face was lost."""

    def remains(self, frame: Frame) -> bool:
        """Call this for each frame without the face."""
        if self._head and self._head.likeness(frame.image) < _STILL_HEAD_LIKENESS:
            self._head, self.moved_s = None, frame.time_s
        self._head = self._head or Snapshot(frame.image, self._head_square)
        return self._shoulders.likeness(frame.image) > _SAME_SHOULDERS_LIKENESS

    def shows_life(self, time_s: float) -> bool:
        """A coat on the chair has shoulders too, but it does not move."""
        return time_s - self.moved_s < _LIFE_LASTS_S
