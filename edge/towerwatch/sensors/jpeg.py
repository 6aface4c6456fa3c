"""A camera's JPEG frames as grey pictures, at half the cost of colour and two thirds of FFmpeg's."""

from typing import Any

import cv2
import numpy as np

from towerwatch.samples import Image


class JpegDecoder:
    def __init__(self, height_px: int, width_px: int) -> None:
        self._latest: Any = np.zeros((height_px, width_px), np.uint8)

    def __call__(self, jpeg: Any) -> Image:
        """A broken frame repeats the one before, so a camera that sends nothing else is found frozen."""
        data, how = np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION
        if data.size and (image := cv2.imdecode(data, how)) is not None:
            self._latest = image
        return np.asarray(self._latest)
