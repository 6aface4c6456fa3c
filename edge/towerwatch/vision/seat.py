"""Which part of the picture is the seat, and so which of several faces is the one to watch."""

import math

import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Floats, Image
from towerwatch.usual import Usual
from towerwatch.vision.face import Face

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the picture."""

BACKGROUND_SCALE = 1.8
"""Of two faces, one this many times smaller is in the background."""
# In face heights from the middle of a face: as far as the shoulders reach.
_BODY_REACH = 1.3
# Of the region's width, either side of its middle. A face this central is never taken for a neighbour's.
_MIDDLE = 0.2
# A place is the seat for good once someone has moved about there this often; a passer-by's is forgotten.
_SETTLED_MOVES, _FORGET_AFTER_S = 50, 120.0
_NEIGHBOUR_STAYS_S = 30.0


class SeatPlace:
    def __init__(self, region: Region | None) -> None:
        self._region = region
        self._neighbours: list[Face] = []
        self._neighbours_s = self._seen_s = -math.inf
        self._x, self._height, self._moves = Usual(), Usual(), 0

    def bounds_px(self, image: Image) -> tuple[int, int, int, int]:
        height, width = image.shape[:2]
        left, top, right, bottom = self._region or (0, 0, 1, 1)
        return int(left * width), int(top * height), math.ceil(right * width), math.ceil(bottom * height)

    def contains(self, image: Image, face: Face) -> bool:
        left, top, right, bottom = self.bounds_px(image)
        centre = face.square.centre_px
        return not self._region or (left <= centre.real <= right and top <= centre.imag <= bottom)

    def learn(self, image: Image, face: Face, time_s: float, moved: bool) -> None:
        self._x.add(time_s, face.square.centre_px.real / image.shape[1])
        self._height.add(time_s, face.square.side_px / image.shape[1])
        self._moves, self._seen_s = self._moves + moved, time_s

    def is_in_doubt(self, image: Image, face: Face) -> bool:
        """Whether someone nearer the middle would have the better claim."""
        return self._moves < _SETTLED_MOVES and self._off_middle(image, face) > _MIDDLE

    def choose(
        self, image: Image, faces: list[Face], time_s: float, seated: Face | None = None
    ) -> Face | None:
        """The face in the seat, if any of them is. A `seated` one gives way only to a far larger one."""
        if self._moves < _SETTLED_MOVES and time_s - self._seen_s > _FORGET_AFTER_S:
            self._x, self._height, self._moves = Usual(), Usual(), 0
        if time_s - self._neighbours_s > _NEIGHBOUR_STAYS_S:
            self._neighbours = []
        eligible = [
            face
            for face in faces
            if face is seated or (self.contains(image, face) and self._may_be_seated(image, face))
        ]
        tallest_px = max((face.square.side_px for face in eligible), default=0)
        near = [face for face in eligible if face.square.side_px * BACKGROUND_SCALE > tallest_px]
        chosen = (
            seated
            if seated in near
            else min(near, key=lambda face: self._off_middle(image, face), default=None)
        )
        if others := [face for face in faces if face is not chosen and self._heights_away(image, face) > 1]:
            self.note_neighbours(others, time_s)
        return chosen

    def note_neighbours(self, faces: list[Face], time_s: float) -> None:
        self._neighbours, self._neighbours_s = faces, time_s

    def is_aside(self, image: Image, face: Face) -> bool:
        """Neither in the middle nor at the usual place."""
        return self._heights_away(image, face) >= 1 and self._off_middle(image, face) >= _MIDDLE

    def owns(self, image: Image, xs_px: Floats, ignoring: Face | None = None) -> NDArray[np.bool_]:
        """Which of these columns can show the person in the seat, and no neighbour."""
        left, _, right, _ = self.bounds_px(image)
        own = (xs_px >= left) & (xs_px <= right)
        if self._x.value is not None and self._height.value is not None:
            near = np.abs(xs_px / image.shape[1] - self._x.value) < _BODY_REACH * self._height.value
            own &= near | (np.abs(xs_px - (left + right) / 2) < _MIDDLE * (right - left))
        for face in filter(None, (*self._neighbours, ignoring)):
            own &= np.abs(xs_px - face.square.centre_px.real) > _BODY_REACH * face.square.side_px
        return own

    def _off_middle(self, image: Image, face: Face) -> float:
        left, _, right, _ = self.bounds_px(image)
        return abs((face.square.centre_px.real - left) / (right - left) - 0.5)

    def _heights_away(self, image: Image, face: Face) -> float:
        """From the usual place, in face heights."""
        if self._x.value is None or self._height.value is None:
            return math.inf
        return float(abs(face.square.centre_px.real / image.shape[1] - self._x.value) / self._height.value)

    def _may_be_seated(self, image: Image, face: Face) -> bool:
        if self._height.value is None:
            return True
        scale, away = (
            face.square.side_px / image.shape[1] / self._height.value,
            self._heights_away(image, face),
        )
        if not 1 / BACKGROUND_SCALE < scale < BACKGROUND_SCALE:
            return bool(scale > 1)
        if not self.is_aside(image, face):
            return True
        # Someone in the seat may lean this far, but not to where another face was seen beside theirs.
        return away < 2 * _BODY_REACH and all(
            other.square.misfit(face.square) > 1 for other in self._neighbours
        )
