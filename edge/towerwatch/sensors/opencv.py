"""Opening an OpenCV capture that prints nothing and decodes on one thread, and squaring its pixels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from towerwatch.samples import Image

_FFMPEG_QUIET = "-8"
_WILDEST_ASPECT = 4


@contextmanager
def capture(address: str | int, backend: int, *parameters: int) -> Iterator[cv2.VideoCapture]:
    # Both libraries would print the address, password and all.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = _FFMPEG_QUIET
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if backend == cv2.CAP_FFMPEG:
        # Otherwise OpenCV holds one lock while opening, and an attempt that hangs blocks all later ones.
        os.environ["OPENCV_FFMPEG_IS_THREAD_SAFE"] = "1"
        parameters += (cv2.CAP_PROP_N_THREADS, 1)
    video = cv2.VideoCapture(address, backend, list(parameters))
    try:
        yield video
    finally:
        video.release()


def pixel_aspect(video: cv2.VideoCapture) -> float:
    """A pixel's width over its height, as the stream states it."""
    width, height = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
    if not (width > 0 and height > 0 and 1 / _WILDEST_ASPECT <= width / height <= _WILDEST_ASPECT):
        return 1.0
    # OpenCV turns a phone's picture upright, and its pixels with it.
    return height / width if video.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90 else width / height


def with_square_pixels(image: Any, aspect: float) -> Image:
    """The face models know only faces of a natural shape."""
    if aspect != 1:
        image = cv2.resize(image, None, fx=max(aspect, 1), fy=max(1 / aspect, 1))
    return np.ascontiguousarray(image, dtype=np.uint8)
