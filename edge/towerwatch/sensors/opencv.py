"""Opening an OpenCV capture that prints nothing, and squaring its pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from towerwatch.samples import Image


@contextmanager
def capture(address: str | int, backend: int) -> Iterator[cv2.VideoCapture]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(address, backend)
    try:
        yield video
    finally:
        video.release()


def with_square_pixels(image: Any, aspect: float) -> Image:
    """The face models know only faces of a natural shape."""
    if aspect != 1:
        image = cv2.resize(image, None, fx=max(aspect, 1), fy=max(1 / aspect, 1))
    return np.ascontiguousarray(image, dtype=np.uint8)
