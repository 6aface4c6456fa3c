"""Stays on the seated person's face: a template between frames, O-Net when that doubts, a search last."""

import math

from towerwatch.evidence import Picture
from towerwatch.samples import Frame
from towerwatch.vision.body import Body
from towerwatch.vision.cascade import LIKELY_LOGIT, SURE_LOGIT, Cascade
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, square_view
from towerwatch.vision.search import Search
from towerwatch.vision.template import Template
from towerwatch.vision.usual import Usual

# The template leaves out the face's outline, and with it the background.
_TEMPLATE_SCALE = 0.7
_UNCHANGED_LIKENESS, _SAME_THING_LIKENESS = 0.95, 0.75
_EXAMINE_EVERY_S = 0.8
_KEEP_LOGIT = -1.0
_UNCONFIRMED_FOR_S = 2.0
# Something that neither moves nor convinces O-Net for this long is furniture.
_LIFELESS_FOR_S, _MOVED_LIKENESS = 5.0, 0.9

_NEARBY_SCALE, _NEARBY_VIEW_SIDE, _NEARBY_SMALLEST = 2.2, 40, 0.75
_NEARBY_EVERY_S, _NEARBY_FOR_S = 0.09, 2.0
_SEAT_RADIUS = 1.0
_HOLD_SEAT_S = 5.0

_RIVAL_EVERY_S = 2.0
_RIVAL_SCALE = 1.8


class FaceTracker:
    def __init__(self) -> None:
        self._cascade = Cascade()
        self._search = Search(self._cascade)
        self._last: Face | None = None
        self._template: Template | None = None
        self._height_px = Usual()
        self._confirmed_s = self._alive_s = self._nearby_s = self._rival_s = -math.inf
        self.body: Body | None = None
        """What was around the face, for as long as it is still there."""
        self.newcomer = False
        """This frame's face was picked up away from the last one, so it may be someone else's."""

    @property
    def picture(self) -> Picture:
        return "ok" if self._template else self._search.picture

    def update(self, frame: Frame) -> Face | None:
        self.newcomer = False
        if self._template and self._last:
            if face := self._follow(frame, self._template, self._last):
                self._last = face
                self._height_px.add(frame.time_s, face.square.side_px)
                return self._rival(frame, face) or face
            self._template, self._search = None, Search(self._cascade)
        return self._find(frame)

    def _follow(self, frame: Frame, template: Template, last: Face) -> Face | None:
        likeness, inner = template.follow(frame.image, last.square.part(0, _TEMPLATE_SCALE))
        age_s = frame.time_s - self._confirmed_s
        if likeness > _SAME_THING_LIKENESS:
            last = last._replace(square=inner.part(0, 1 / _TEMPLATE_SCALE))
        if likeness > _UNCHANGED_LIKENESS and age_s < _EXAMINE_EVERY_S:
            return last
        face = self._cascade.examine(frame.image, last.square)
        if face.logit > SURE_LOGIT or likeness < _MOVED_LIKENESS:
            self._alive_s = frame.time_s
        if frame.time_s - self._alive_s > _LIFELESS_FOR_S:
            return None
        if face.logit > _KEEP_LOGIT:
            return self._confirm(frame, face)
        if likeness > _SAME_THING_LIKENESS and age_s < _UNCONFIRMED_FOR_S:
            return last._replace(logit=face.logit)
        return None

    def _rival(self, frame: Frame, face: Face) -> Face | None:
        """The first face found may have been a passer-by's, or a poster's behind the empty seat."""
        if frame.time_s - self._rival_s < _RIVAL_EVERY_S:
            return None
        self._rival_s = frame.time_s
        rivals = self._search.taller_than(frame, _RIVAL_SCALE * face.square.side_px)
        return self._take(frame, rivals[0]) if rivals else None

    def _find(self, frame: Frame) -> Face | None:
        if self.body and not self.body.remains(frame):
            self.body = None
        if self._last is None:
            faces = self._search.faces(frame)
        else:
            seat = self._last.square
            faces = self._nearby(frame, seat) or self._search.faces(frame)
            # Someone who works behind the empty seat must not make it `normal`.
            least_px = min(self._height_px.value or 0, seat.side_px) / _RIVAL_SCALE
            faces = [face for face in faces if face.square.side_px > least_px]
            at_seat = [face for face in faces if seat.misfit(face.square) < _SEAT_RADIUS]
            if at_seat or self._seat_is_kept(frame.time_s):
                faces = sorted(at_seat, key=lambda face: seat.misfit(face.square))[:1]
        return self._take(frame, max(faces, key=lambda face: face.square.side_px)) if faces else None

    def _seat_is_kept(self, time_s: float) -> bool:
        """A colleague's face is no substitute while the person whose face was lost still sits there."""
        if self.body is None:
            return False
        return self.body.is_a_person(time_s) or time_s - self._confirmed_s < _HOLD_SEAT_S

    def _nearby(self, frame: Frame, seat: Square) -> list[Face]:
        time_s = frame.time_s
        if time_s - self._nearby_s < _NEARBY_EVERY_S or time_s - self._alive_s > _NEARBY_FOR_S:
            return []
        self._nearby_s = time_s
        view = square_view(frame.image, seat.part(0, _NEARBY_SCALE), _NEARBY_VIEW_SIDE)
        return self._cascade.search(frame.image, view, _NEARBY_SMALLEST * seat.side_px, LIKELY_LOGIT)

    def _take(self, frame: Frame, face: Face) -> Face:
        self.newcomer = self._last is not None and self._last.square.misfit(face.square) >= _SEAT_RADIUS
        self._rival_s = self._alive_s = frame.time_s
        self._last = face
        return self._confirm(frame, face)

    def _confirm(self, frame: Frame, face: Face) -> Face:
        self._confirmed_s = frame.time_s
        self._template = Template(frame.image, face.square.part(0, _TEMPLATE_SCALE))
        self.body = Body(frame.image, face, self.body)
        return face
