"""MTCNN: P-Net proposes faces, R-Net weeds them out, O-Net confirms one and places its landmarks."""

import cmath
import math
from functools import cache
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from towerwatch.errors import InputError
from towerwatch.onnx_session import load_session
from towerwatch.samples import Image
from towerwatch.vision.face import Face
from towerwatch.vision.patches import Square, View, cut, stretched

SURE_LOGIT = 2.5
"""O-Net's score for a plain view of a face is 4 to 8. Furniture and folds of cloth seldom pass 1."""
LIKELY_LOGIT = 1.0
"""Enough for something that moves."""

_NETS = Path(__file__).parents[1] / "models" / "mtcnn"
_PNET_CELL, _PNET_STRIDE, _RNET_SIDE, _ONET_SIDE = 12, 2, 24, 48
_PYRAMID_STEP = 0.7
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# Lenient, because a turned head in infrared scores low until O-Net has framed it well.
_PNET_LOGIT, _RNET_LOGIT, _SECOND_LOOK_LOGIT = -0.5, -1.5, -3.0
_MAX_PROPOSALS, _MAX_FACES = 12, 3
_PROPOSAL_OVERLAP, _SAME_FACE_OVERLAP = 0.5, 0.3


class Cascade:
    def __init__(self) -> None:
        cv2.setNumThreads(1)
        self._pnet, self._rnet, self._onet = map(_load, ("pnet", "rnet", "onet"))

    def search(self, image: Image, view: View, smallest_px: float, least_logit: float) -> list[Face]:
        """The faces of at least that height and score that are roughly upright in `view`."""
        weighed = self._weigh(image, self._propose(view, smallest_px))
        least_px = _PYRAMID_STEP * smallest_px
        kept = [
            (logit, square) for logit, square in weighed if logit > _RNET_LOGIT and square.side_px > least_px
        ]
        likely = _best_apart(kept, _SAME_FACE_OVERLAP)
        faces = [self.examine(image, square) for square in likely[:_MAX_FACES]]
        # Looking again, level and centred as in tracking, sheds chance hits and settles the landmarks.
        faces = [self.examine(image, face.square) for face in faces if face.logit > _SECOND_LOOK_LOGIT]
        return [face for face in faces if face.logit > least_logit]

    def _weigh(self, image: Image, squares: list[Square]) -> list[tuple[float, Square]]:
        """For each square, R-Net's logit that it holds a face, and a better square."""
        patches = [stretched(cut(image, square, _RNET_SIDE)) for square in squares]
        answers = _run(self._rnet, np.array(patches)).tolist() if patches else []
        return [
            (logit, _adjusted(square, *edges))
            for square, (logit, *edges) in zip(squares, answers, strict=True)
        ]

    def examine(self, image: Image, square: Square) -> Face:
        """What O-Net makes of the square, whether or not it holds a face."""
        (answer,) = _run(self._onet, stretched(cut(image, square, _ONET_SIDE))[None])
        logit, left, top, right, bottom, *marks = answer.tolist()
        left_eye, right_eye, nose, *mouth_corners = (
            square.at(complex(x - 0.5, y - 0.5)) for x, y in zip(marks[:5], marks[5:], strict=True)
        )
        mouth = sum(mouth_corners) / 2
        # The eye line alone tilts wildly near profile, where the eyes lie close together.
        level = (right_eye - left_eye) + (mouth - (left_eye + right_eye) / 2) / 1j
        box = _adjusted(square, left, top, right, bottom)
        fitted = Square(box.centre_px, cmath.rect(box.side_px, cmath.phase(level)))
        width = (1 + right - left) * square.side_px / box.side_px
        return Face(fitted, logit, width, *map(fitted.offset_of, (left_eye, right_eye, nose, mouth)))

    def _propose(self, view: View, smallest_px: float) -> list[Square]:
        height, width = view.pixels.shape
        level = stretched(view.pixels)
        proposals = []
        shrink = _PNET_CELL * abs(view.step_px) / smallest_px
        while min(height, width) * shrink >= _PNET_CELL:
            level = cast(Image, cv2.resize(level, (round(width * shrink), round(height * shrink))))
            (maps,) = _run(self._pnet, level[None])
            step_px = view.step_px / shrink
            peaks = (maps[0] > _PNET_LOGIT) & (maps[0] == cv2.dilate(maps[0], _NEIGHBOURS))
            for row, column in np.argwhere(peaks).tolist():
                logit, *edges = maps[:, row, column].tolist()
                centre = complex(column, row) * _PNET_STRIDE + (1 + 1j) * _PNET_CELL / 2
                cell = Square(view.corner_px + centre * step_px, _PNET_CELL * step_px)
                proposals.append((logit, _adjusted(cell, *edges)))
            shrink *= _PYRAMID_STEP
        return _best_apart(proposals, _PROPOSAL_OVERLAP)[:_MAX_PROPOSALS]


@cache
def _load(name: str) -> Any:
    path = _NETS / f"{name}.onnx"
    if not path.is_file():
        raise InputError(f"face model {path} is missing; install towerwatch again with pip, which builds it")
    return load_session(path)


def _run(net: Any, patches: Image) -> NDArray[np.float32]:
    return cast(NDArray[np.float32], net.run(None, {"image": patches[:, None]})[0])


def _adjusted(square: Square, left: float, top: float, right: float, bottom: float) -> Square:
    """The square around the box that results from moving each edge by that fraction of the side."""
    return square.part(complex(left + right, top + bottom) / 2, 1 + max(right - left, bottom - top))


def _best_apart(scored: list[tuple[float, Square]], max_overlap: float) -> list[Square]:
    """Best first, without those that overlap a better one."""
    boxes = [
        (centre.real - abs(across) / 2, centre.imag - abs(across) / 2, abs(across), abs(across))
        for _, (centre, across) in scored
    ]
    kept = cv2.dnn.NMSBoxes(boxes, [math.exp(logit) for logit, _ in scored], 0, max_overlap)
    return [scored[index][1] for index in kept]
