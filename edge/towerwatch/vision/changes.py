"""How the head's part of the picture changes, which needs no face to be found."""

import math
from collections import deque

import numpy as np

from towerwatch.measures import MOVED
from towerwatch.samples import Frame, Image
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, cut
from towerwatch.vision.template import normalised

# Coarse, so that a sensor's noise and a blink hardly show.
_SIDE = 12
# A hand that rests at the chin for longer is part of how the face looks.
_MOUTH_MEMORY_S = 30.0
# Keeps a blank patch, such as a mask, alike to itself.
_BLANK_SPREAD = 0.02


class Snapshot:
    """How one part of the frame looked."""

    def __init__(self, image: Image, square: Square) -> None:
        self._square = square
        self._pixels = normalised(image, square, _SIDE)

    def likeness(self, image: Image, moved_to: Square | None = None) -> float:
        return float(self._pixels @ normalised(image, moved_to or self._square, _SIDE))


class Movement:
    def __init__(self) -> None:
        self._rest: Snapshot | None = None

    def measure(self, image: Image, head: Square | None) -> float:
        movement = max(1 - self._rest.likeness(image), 0) if self._rest and head else 0.0
        if head is None:
            self._rest = None
        elif self._rest is None or movement >= MOVED:
            self._rest = Snapshot(image, head.part(0, 1.4))
        return movement


class MouthChanges:
    def __init__(self) -> None:
        self._usual = np.zeros(_SIDE * _SIDE)
        self._seen_s = -math.inf
        self._openings: deque[tuple[float, float]] = deque()

    def likeness(self, frame: Frame, face: Face) -> float | None:
        """Lin's concordance, which unlike a correlation also falls for a darker or a blanker patch."""
        # Placed by the eyes, since the other landmarks wander when the mouth is covered.
        brow, mouth = (
            cut(frame.image, face.square.part(face.between_eyes + at, 0.45), _SIDE) for at in (0, 0.38j)
        )
        pixels, usual = mouth.ravel() / (brow.mean() + 1), self._usual
        likeness = None
        if usual.any():
            spread = pixels.var() + usual.var() + (pixels.mean() - usual.mean()) ** 2 + _BLANK_SPREAD
            likeness = float(1 - np.mean((pixels - usual) ** 2) / spread)
        usual += (pixels - usual) * -math.expm1((self._seen_s - frame.time_s) / _MOUTH_MEMORY_S)
        self._seen_s = frame.time_s
        return likeness

    def movement(self, time_s: float, opening: float) -> float:
        self._openings.append((time_s, opening))
        while time_s - self._openings[0][0] > 1:
            self._openings.popleft()
        seen = [opening for _, opening in self._openings]
        # The largest turn and not the sum of all, which the mesh's jitter would swell at a high rate.
        return max(_turn(seen[: index + 1], seen[index:]) for index in range(len(seen)))


def _turn(before: list[float], after: list[float]) -> float:
    """The height of the peak, or the depth of the valley, at the value that the two share."""
    return max(after[0] - max(min(before), min(after)), min(max(before), max(after)) - after[0])
