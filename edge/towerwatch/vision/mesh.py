"""MediaPipe's 468 face landmarks, reduced to the head's pose, the mouth's opening and the eyes' places."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from towerwatch.samples import Image
from towerwatch.vision.face import Face
from towerwatch.vision.grey_net import load_net
from towerwatch.vision.patches import Square, cut, stretched

# Its scores run to 20 for a plain face. Divided by this they compare with O-Net's.
_SCORE_SCALE = 3.0
# In face heights. With less room below the chin, the net shuts a yawning mouth.
_FRAMING = (0.09j, 1.55)
# The net flattens depth. These gains give the angles that Pointing'04's makers state.
_PITCH_GAIN, _YAW_GAIN = 1.9, 1.2
# Forehead, chin and nose; the lips' middles; the eyes' corners from the left; the cheeks' edges.
_POINTS = [10, 152, 1, 13, 14, 33, 133, 362, 263, 234, 454]


class Mesh(NamedTuple):
    face: Face
    pitch_deg: float
    yaw_deg: float
    mouth_opening: float


class MeshNet:
    def __init__(self) -> None:
        self._net = load_net("face_landmark", 0)

    def look(self, image: Image, square: Square) -> Mesh:
        """What the net makes of the face in that square, whether or not there is one."""
        framed, side_px = square.part(*_FRAMING), self._net.width_px
        landmarks, log_odds = self._net.run(stretched(cut(image, framed, side_px, smooth=False)))
        points = landmarks.reshape(-1, 3)[_POINTS] / side_px - 0.5
        top, chin, _, upper_lip, lower_lip, far_left, _, _, far_right, left_edge, right_edge = points
        across = (far_right - far_left + right_edge - left_edge).tolist()
        down = (chin - top).tolist()
        x, y, z = (across[i - 2] * down[i - 1] - across[i - 1] * down[i - 2] for i in range(3))
        return Mesh(
            _as_face(
                [framed.at(complex(x, y)) for x, y, _ in points.tolist()], log_odds.item() / _SCORE_SCALE
            ),
            _PITCH_GAIN * math.degrees(math.atan2(-y, math.hypot(x, z))),
            _YAW_GAIN * math.degrees(math.atan2(-x, z)),
            float(np.linalg.norm(lower_lip - upper_lip) / np.linalg.norm(far_right - far_left)),
        )


def _as_face(points_px: list[complex], log_odds: float) -> Face:
    top, chin, nose, upper_lip, _, *corners, left_edge, right_edge = points_px
    level = (corners[3] - corners[0]) + (chin - top) / 1j
    width_px = abs(right_edge - left_edge)
    side_px = max(abs(chin - top), width_px)
    square = Square((top + chin + left_edge + right_edge) / 4, cmath.rect(side_px, cmath.phase(level)))
    marks = (sum(corners[:2]) / 2, sum(corners[2:]) / 2, nose, upper_lip)
    return Face(square, log_odds, width_px / side_px, *map(square.offset_of, marks))
