"""Stays on the seated person's face: a template between frames, O-Net when that doubts, a search last."""

import math

from towerwatch.evidence import Picture
from towerwatch.samples import Frame
from towerwatch.vision.cascade import Cascade
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, square_view
from towerwatch.vision.search import Search
from towerwatch.vision.template import Snapshot, Template

_TEMPLATE_SCALE = 0.7
_UNCHANGED_LIKENESS = 0.95
_SAME_THING_LIKENESS = 0.75
_EXAMINE_EVERY_S = 0.5
_KEEP_LOGIT = -1.0
_UNCONFIRMED_FOR_S = 2.0

_NEARBY_SCALE, _NEARBY_VIEW_SIDE, _NEARBY_SMALLEST = 2.2, 40, 0.75
_NEARBY_EVERY_S = 0.09
_SEAT_RADIUS = 1.0
_BODY_OFFSET, _BODY_SCALE = 1.1j, 1.8
_BODY_LIKENESS = 0.7
_HOLD_SEAT_S = 5.0

_RIVAL_EVERY_S = 2.0
_RIVAL_SCALE = 1.8


class FaceTracker:
    def __init__(self) -> None:
        self._cascade = Cascade()
        self._search = Search(self._cascade)
        self._lock: _Lock | None = None
        self._tracking = False
        self._nearby_s = self._rival_s = -math.inf
        self.seat_taken = False
        """While the face is lost: the body below it is still where it was."""
        self.strangers = 0
        """Counts the times that the face was picked up away from the last one, perhaps on someone else."""

    @property
    def picture(self) -> Picture:
        return "ok" if self._tracking else self._search.picture

    def update(self, frame: Frame) -> Face | None:
        face = self._follow(frame, self._lock) if self._lock and self._tracking else None
        if face is None:
            if self._tracking:
                self._search = Search(self._cascade)
            face = self._find(frame)
        elif frame.time_s - self._rival_s >= _RIVAL_EVERY_S:
            # The first face found may have been a passer-by's, or a poster's behind the empty seat.
            self._rival_s = frame.time_s
            if rivals := self._search.taller_than(frame, _RIVAL_SCALE * face.square.side_px):
                face = self._take(frame, rivals[0])
        self._tracking = face is not None
        return face

    def _follow(self, frame: Frame, lock: "_Lock") -> Face | None:
        likeness, inner = lock.template.follow(frame.image, lock.face.square.part(0, _TEMPLATE_SCALE))
        age_s = frame.time_s - lock.time_s
        if likeness > _SAME_THING_LIKENESS:
            lock.face = lock.face._replace(square=inner.part(0, 1 / _TEMPLATE_SCALE))
        if likeness > _UNCHANGED_LIKENESS and age_s < _EXAMINE_EVERY_S:
            return lock.face
        face = self._cascade.examine(frame.image, lock.face.square)
        if face.logit > _KEEP_LOGIT:
            self._lock = _Lock(frame, face)
            return face
        return lock.face if likeness > _SAME_THING_LIKENESS and age_s < _UNCONFIRMED_FOR_S else None

    def _find(self, frame: Frame) -> Face | None:
        lock = self._lock
        if lock is None:
            faces = self._search.faces(frame)
        else:
            seat = lock.face.square
            self.seat_taken = self.seat_taken and lock.body.likeness(frame.image) > _BODY_LIKENESS
            holding = self.seat_taken and frame.time_s - lock.time_s < _HOLD_SEAT_S
            faces = self._nearby(frame, seat) if holding or self._tracking else []
            faces = faces or self._search.faces(frame)
            at_seat = [face for face in faces if seat.misfit(face.square) < _SEAT_RADIUS]
            if at_seat or holding:
                faces = sorted(at_seat, key=lambda face: seat.misfit(face.square))[:1]
        return self._take(frame, max(faces, key=lambda face: face.square.side_px)) if faces else None

    def _nearby(self, frame: Frame, seat: Square) -> list[Face]:
        if frame.time_s - self._nearby_s < _NEARBY_EVERY_S:
            return []
        self._nearby_s = frame.time_s
        view = square_view(frame.image, seat.part(0, _NEARBY_SCALE), _NEARBY_VIEW_SIDE)
        return self._cascade.search(frame.image, view, _NEARBY_SMALLEST * seat.side_px)

    def _take(self, frame: Frame, face: Face) -> Face:
        if self._lock and self._lock.face.square.misfit(face.square) >= _SEAT_RADIUS:
            self.strangers += 1
        # Looked at level and centred, as it will be from now on, so that its landmarks do not jump later.
        level = self._cascade.examine(frame.image, face.square)
        face = level if level.logit > _KEEP_LOGIT else face
        self._lock, self._rival_s, self.seat_taken = _Lock(frame, face), frame.time_s, True
        return face


class _Lock:
    """How the face and the body below it looked when O-Net last confirmed the face."""

    def __init__(self, frame: Frame, face: Face) -> None:
        self.time_s = frame.time_s
        self.face = face
        self.template = Template(frame.image, face.square.part(0, _TEMPLATE_SCALE))
        upright = Square(face.square.centre_px, face.square.side_px)
        self.body = Snapshot(frame.image, upright.part(_BODY_OFFSET, _BODY_SCALE))
