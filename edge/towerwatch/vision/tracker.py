"""Stays on the seated person's face: a template between frames, O-Net when that doubts, a search last.

What MTCNN cannot find or keep, such as a turned or masked face, MediaPipe's models are asked about.
"""

import math

from towerwatch.measures import HEAD_LOG_ODDS, Picture
from towerwatch.samples import Frame, Image
from towerwatch.vision.cascade import LIKELY_LOGIT, SURE_LOGIT, Cascade
from towerwatch.vision.face import Face
from towerwatch.vision.figure import PLAIN_SHARE, Figure, FigureFinder
from towerwatch.vision.mesh import Mesh, MeshNet
from towerwatch.vision.patches import Square
from towerwatch.vision.search import Search
from towerwatch.vision.seat import BACKGROUND_SCALE, Region, SeatPlace
from towerwatch.vision.template import Template

# The template leaves out the face's outline, and with it the background.
_TEMPLATE_SCALE = 0.7
_UNCHANGED_LIKENESS, _SAME_THING_LIKENESS = 0.95, 0.75
_EXAMINE_EVERY_S = 1.0
# For open eyes in a face that has not changed since two looks. The first after a movement often fits poorly.
_EXAMINE_SETTLED_EVERY_S = 3.0
_RIVAL_EVERY_S = 2.0


class FaceTracker:
    def __init__(self, seat: Region | None = None) -> None:
        self._cascade, self._figures, self.mesh = Cascade(), FigureFinder(), MeshNet()
        self._search, self._seat = Search(self._cascade), SeatPlace(seat)
        self._template: Template | None = None
        self.confirmed_s = self._rival_s = -math.inf
        self._settled = False
        self.last: Face | None = None
        self.meshed: Mesh | None = None
        """The mesh of the newest frame's face, if it took one to confirm that face."""
        self.figure = Figure()
        """What was last seen in the seat while no face was."""
        self.track = self._rival_searches = 0

    @property
    def picture(self) -> Picture:
        return "ok" if self._template else self._search.picture

    def update(self, frame: Frame, eyes_open: bool = False) -> Face | None:
        self.meshed = None
        if self._template and self.last:
            trusted_s = _EXAMINE_SETTLED_EVERY_S if eyes_open and self._settled else _EXAMINE_EVERY_S
            face = self._follow(frame, self._template, self.last, trusted_s)
            if face and self._seat.contains(frame.image, face):
                self.last = face
                return self._rival(frame, face) or face
            self._template, self._search = None, Search(self._cascade)
        return self._find(frame)

    def refine(self, meshed: Face) -> Face:
        """A mesh that is sure places the eyes better than O-Net does, above all in a poor picture."""
        assert self.last is not None
        square = self.last.square
        if meshed.logit > SURE_LOGIT:
            left, right = (
                square.offset_of(meshed.square.at(eye)) for eye in (meshed.left_eye, meshed.right_eye)
            )
            self.last = self.last._replace(left_eye=left, right_eye=right)
        self.last = self.last._replace(logit=max(self.last.logit, meshed.logit))
        return self.last

    def _follow(self, frame: Frame, template: Template, last: Face, trusted_s: float) -> Face | None:
        likeness, inner = template.follow(frame.image, last.square.part(0, _TEMPLATE_SCALE))
        if likeness > _SAME_THING_LIKENESS:
            last = last._replace(square=inner.part(0, 1 / _TEMPLATE_SCALE))
        changed = likeness < _UNCHANGED_LIKENESS
        face: Face | None = last
        if changed or frame.time_s - self.confirmed_s >= trusted_s:
            face = self._examine(frame.image, last.square)
            if face:
                self._confirm(frame, face, settled=not changed)
        if face:
            self._seat.learn(frame.image, face, frame.time_s, moved=changed)
        return face

    def _examine(self, image: Image, square: Square) -> Face | None:
        face = self._cascade.examine(image, square)
        if face.logit > SURE_LOGIT:
            return face
        mesh = self.mesh.look(image, face.square if face.logit > LIKELY_LOGIT else square)
        if mesh.face.logit <= LIKELY_LOGIT:
            return None
        self.meshed = mesh
        return face if face.logit > LIKELY_LOGIT else mesh.face

    def _rival(self, frame: Frame, face: Face) -> Face | None:
        """The first face found may have been a neighbour's, or a poster's behind the empty seat."""
        if frame.time_s - self._rival_s < _RIVAL_EVERY_S:
            return None
        self._rival_s, height_px = frame.time_s, face.square.side_px
        in_doubt, self._rival_searches = self._seat.is_in_doubt(frame.image, face), self._rival_searches + 1
        # Now and then faces of the same size are noted too, so that none of them later stands in.
        scale = 1 / BACKGROUND_SCALE if in_doubt or self._rival_searches % 5 == 0 else BACKGROUND_SCALE
        rivals = [
            rival for rival in self._search.taller_than(frame, scale * height_px) if _is_apart(face, rival)
        ]
        chosen = self._seat.choose(frame.image, [face, *rivals], frame.time_s, None if in_doubt else face)
        if chosen is None or chosen is face:
            return None
        self.meshed = None
        return self._take(frame, chosen)

    def _find(self, frame: Frame) -> Face | None:
        image, time_s = frame.image, frame.time_s
        if (faces := self._search.faces(frame)) is None:
            return None
        face = self._seat.choose(image, faces, time_s)
        if face and self._seat.is_aside(image, face) and (self.last is None or _is_apart(self.last, face)):
            # It is no substitute for someone in the seat whose face is hidden.
            beside = self._figures.look(image, self._seat, ignoring=face)
            if beside.share > PLAIN_SHARE and (self.last or (beside.head_log_odds or 0) > HEAD_LOG_ODDS):
                self._seat.note_neighbours([face], time_s)
                face = None
        face = face or self._missed_by_mtcnn(frame)
        return face and self._take(frame, face)

    def _missed_by_mtcnn(self, frame: Frame) -> Face | None:
        image = frame.image
        self.figure = self._figures.look(image, self._seat) if self.picture == "ok" else Figure()
        if (head := self.figure.head) is None or (self.figure.head_log_odds or 0) <= 0:
            return None
        if not self._seat.choose(image, [Face(head, 0, 1, 0, 0, 0, 0)], frame.time_s):
            # That was a neighbour, whose shape is now left out.
            self.figure = self._figures.look(image, self._seat)
            return None
        # BlazeFace's roll is wild when it sees one eye.
        squares = (head, Square(head.centre_px, head.side_px))
        best = max((self.mesh.look(image, square).face for square in squares), key=lambda face: face.logit)
        return self._examine(image, best.square) if best.logit > 0 else None

    def _take(self, frame: Frame, face: Face) -> Face:
        self.track += self.last is not None and _is_apart(self.last, face)
        self.last, self.figure, self._rival_s = face, Figure(), frame.time_s
        self._figures.expect_someone()
        self._confirm(frame, face)
        return face

    def _confirm(self, frame: Frame, face: Face, settled: bool = False) -> None:
        self.confirmed_s, self._settled = frame.time_s, settled
        self._template = Template(frame.image, face.square.part(0, _TEMPLATE_SCALE))


def _is_apart(one: Face, other: Face) -> bool:
    return one.square.misfit(other.square) >= 1
