"""Looks for faces in the whole frame, often while the scene changes and seldom while it does not."""

import math

import cv2
import numpy as np

from towerwatch.measures import Picture
from towerwatch.samples import Frame, Image
from towerwatch.vision import health
from towerwatch.vision.cascade import LIKELY_LOGIT, SURE_LOGIT, Cascade
from towerwatch.vision.face import Face
from towerwatch.vision.patches import View, whole_view

SMALLEST_FACE = 1 / 7
"""The height of the smallest face searched for, over the frame's shorter side."""

_VIEW_SIDE = 96
_LOOK_EVERY_S = 0.39
_IDLE_SEARCH_EVERY_S = 2.0
_CHANGE_LEVELS, _CHANGE_CONTRAST = 4.0, 0.15
_CHANGE_MARGIN = 12


class Search:
    def __init__(self, cascade: Cascade) -> None:
        self._cascade = cascade
        self._looked_s = self._searched_s = -math.inf
        self._searched: Image | None = None
        self.picture: Picture = "ok"

    def faces(self, frame: Frame) -> list[Face] | None:
        """The faces found, or None if no search was due. Also keeps `picture` up to date."""
        if frame.time_s - self._looked_s < _LOOK_EVERY_S:
            return None
        self._looked_s = frame.time_s
        view = whole_view(frame.image, _VIEW_SIDE)
        self.picture = health.judge(view.pixels)
        smallest_px = SMALLEST_FACE * min(frame.image.shape[:2])
        coarse = health.blocks(view.pixels)
        least_logit = SURE_LOGIT
        if self._searched is not None and self._searched.shape == coarse.shape:
            if changed := _changed_part(view, coarse, self._searched):
                view, least_logit = changed, LIKELY_LOGIT
            elif frame.time_s - self._searched_s < _IDLE_SEARCH_EVERY_S:
                return None
        self._searched, self._searched_s = coarse, frame.time_s
        return self._cascade.search(frame.image, view, smallest_px, least_logit)

    def taller_than(self, frame: Frame, height_px: float) -> list[Face]:
        """Cheap, because only the top of the pyramid is needed."""
        shorter_side = round(_VIEW_SIDE * SMALLEST_FACE * min(frame.image.shape[:2]) / height_px)
        view = whole_view(frame.image, max(2 * shorter_side, 1))
        faces = self._cascade.search(frame.image, view, height_px, SURE_LOGIT)
        return [face for face in faces if face.square.side_px > height_px]


def _changed_part(view: View, coarse: Image, before: Image) -> View | None:
    changed = cv2.absdiff(coarse, before) > _CHANGE_LEVELS + _CHANGE_CONTRAST * coarse.mean()
    left, top, width, height = (health.BLOCK * n for n in cv2.boundingRect(changed.view(np.uint8)))
    if not width:
        return None
    # Only part of a face may have moved, so the margin grows with what did.
    margin = _CHANGE_MARGIN + max(width, height) // 2
    return view.cropped(left - margin, top - margin, left + width + margin, top + height + margin)
