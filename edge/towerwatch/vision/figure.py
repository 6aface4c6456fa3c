"""Looks for a person where MTCNN finds no face: their shape, and anything like a head."""

import cmath
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Floats, Image
from towerwatch.vision.face import Face
from towerwatch.vision.grey_net import load_net
from towerwatch.vision.patches import Square, cut, grey, stretched
from towerwatch.vision.seat import SeatPlace

_SURELY_PERSON, PLAIN_SHARE = 0.8, 0.1
# BlazeFace answers for each cell of two grids, two and six times over.
_ANCHORS = np.array(
    [
        complex(column + 0.5, row + 0.5) / cells - (0.5 + 0.5j)
        for cells, repeats in ((16, 2), (8, 6))
        for row in range(cells)
        for column in range(cells)
        for _ in range(repeats)
    ]
)


class Figure(NamedTuple):
    share: float = 0.0
    crown_px: complex | None = None
    head_log_odds: float | None = None
    head: Square | None = None


class FigureFinder:
    def __init__(self) -> None:
        self._person = load_net("selfie_segmentation_landscape", 0)
        self._blaze = load_net("face_detection_short_range", -1)
        self._spreads: list[Callable[[Image], Any]] = [stretched, cv2.equalizeHist]
        self._expected = True

    def expect_someone(self) -> None:
        self._expected = True

    def look(self, image: Image, seat: SeatPlace, ignoring: Face | None = None) -> Figure:
        left, top, right, bottom = seat.bounds_px(image)
        size_px = (self._person.width_px, self._person.height_px)
        # Stretched to the net's shape: with bars beside it, the net loses a bowed head.
        view = grey(cast(Image, cv2.resize(image[top:bottom, left:right], size_px)))
        xs_px = np.linspace(left, right, size_px[0])
        owns = partial(seat.owns, image, ignoring=ignoring)
        own = owns(xs_px)
        person = self._shape(view) & own
        rows = np.flatnonzero(person.any(axis=1))
        if not rows.size:
            return Figure()
        crown_x_px = xs_px[person[rows[0] : rows[0] + 4].any(axis=0)].mean()
        crown_px = complex(crown_x_px, top + rows[0] * (bottom - top) / size_px[1])
        # The part of the seat that the crown tops, so that a head in a long picture is large enough.
        side_px = 1.4 * min(right - left, bottom - top)
        around = Square(crown_px + 0.4j * side_px, side_px)
        share = np.count_nonzero(person) / (np.count_nonzero(own) * size_px[1])
        return Figure(float(share), crown_px, *self._best_head(image, around, owns))

    def _shape(self, view: Image) -> NDArray[np.bool_]:
        """Each way of spreading the greys loses some people, so the other is tried before giving one up."""
        shape = np.zeros(view.shape, bool)
        for _ in range(1 + self._expected):
            shape |= self._person.run(self._spreads[0](view))[0][:, :, 0] > _SURELY_PERSON
            if found := np.count_nonzero(shape) > PLAIN_SHARE * shape.size:
                break
            self._spreads.reverse()
        self._expected = bool(found)
        return shape

    def _best_head(
        self, image: Image, around: Square, owns: Callable[[Floats], NDArray[np.bool_]]
    ) -> tuple[float, Square]:
        side_px = self._blaze.width_px
        boxes, scores = self._blaze.run(stretched(cut(image, around, side_px)))
        centres_px = around.centre_px + around.across_px * (
            _ANCHORS + (boxes[:, 0] + 1j * boxes[:, 1]) / side_px
        )
        best = int(np.where(owns(centres_px.real), scores[:, 0], -np.inf).argmax())
        _, _, width, _, left_x, left_y, right_x, right_y = (boxes[best, :8] / side_px).tolist()
        roll = cmath.phase(complex(right_x - left_x, right_y - left_y))
        # Its box reaches from the brows to the chin, and O-Net's from the hairline.
        box = Square(complex(centres_px[best]), cmath.rect(max(abs(width) * around.side_px, 1), roll))
        return float(scores[best, 0]), box.part(-0.08j, 1.1)
