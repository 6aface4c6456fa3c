"""Opening an OpenCV capture that prints nothing and decodes on one thread."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

_FFMPEG_QUIET = "-8"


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
