"""Follows a patch between frames by Lucas-Kanade alignment, at a tenth of O-Net's cost."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Image
from towerwatch.vision.patches import Square, cut

_SIDE = 24
_MAX_STEPS = 3
_SETTLED_SHIFT = 0.4 / _SIDE
_FLAT_NORM = 1e-3


class Template:
    def __init__(self, image: Image, square: Square) -> None:
        self._pixels = normalised(image, square)
        patch = self._pixels.reshape(_SIDE, _SIDE)
        slopes = np.stack(
            [cv2.Sobel(patch, -1, *order, scale=_SIDE / 8).ravel() for order in ((1, 0), (0, 1))]
        )
        curvature = slopes @ slopes.T + _FLAT_NORM * np.eye(2, dtype=np.float32)
        # One product with these rows gives the shift in x, the shift in y and the likeness.
        self._readout = np.vstack([cv2.invert(curvature)[1] @ slopes, self._pixels])
        self._at_rest = complex(*(self._readout[:2] @ self._pixels).tolist())

    def follow(self, image: Image, square: Square) -> tuple[float, Square]:
        """The correlation with the patch near `square`, and where it now lies."""
        for _ in range(_MAX_STEPS):
            x, y, likeness = (self._readout @ normalised(image, square)).tolist()
            shift = self._at_rest - complex(x, y)
            square = square.part(shift)
            if abs(shift) < _SETTLED_SHIFT:
                break
        return likeness, square


def normalised(image: Image, square: Square, side: int = _SIDE) -> NDArray[np.float32]:
    """The square's pixels as a vector whose product with another is their correlation."""
    patch = cut(image, square, _SIDE)
    if side != _SIDE:
        patch = cast(Image, cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA))
    pixels = patch.astype(np.float32).ravel()
    pixels -= cv2.mean(pixels)[0]
    pixels /= cv2.norm(pixels) + _FLAT_NORM
    return pixels
