"""Whether the camera shows anything: covered, blinded, repeating itself, or between two flashes."""

import math
from typing import cast

import cv2
import numpy as np

from towerwatch.measures import Picture
from towerwatch.samples import Frame, Image

BLOCK = 4
_SAMPLED_ROWS = 24

# Darkness that lasts longer is the room's.
_UNLIT_SHARE, _LONGEST_UNLIT_S = 0.65, 0.25

_SATURATED_LEVEL = 245
_BLINDED_FRACTION = 0.92
_BRIGHT_LEVEL = 200
_DETAIL_FRACTION = 0.02
_NOISE_MARGIN = 4.0
_MIN_DETAIL_LEVELS = 1.0


class Repeats:
    """Times how long the camera has sent the same pixels. A live sensor's noise never repeats."""

    def __init__(self) -> None:
        self._rows = b""
        self._since_s = -math.inf

    def unchanged_for_s(self, frame: Frame) -> float:
        height = len(frame.image)
        # Cameras draw a clock along the top or bottom edge, and it runs on over a frozen picture.
        margin = height // 8
        rows = frame.image[margin : height - margin : max(height // _SAMPLED_ROWS, 1)].tobytes()
        if rows != self._rows:
            self._rows, self._since_s = rows, frame.time_s
        return frame.time_s - self._since_s


class Lamp:
    """Some infrared cameras light only every other frame. In a dark room the rest show nothing."""

    def __init__(self) -> None:
        self._lit_level, self._lit_s = 0.0, -math.inf

    def is_off(self, frame: Frame) -> bool:
        height, width = frame.image.shape[:2]
        step = max(height // _SAMPLED_ROWS, 1)
        level = cv2.mean(
            frame.image[height // 4 : height - height // 4 : step, width // 4 : width - width // 4]
        )[0]
        if level < _UNLIT_SHARE * self._lit_level and frame.time_s - self._lit_s < _LONGEST_UNLIT_S:
            return True
        self._lit_level, self._lit_s = level, frame.time_s
        return False


def blocks(small: Image) -> Image:
    """An overview with most of its noise averaged away."""
    return cast(Image, cv2.resize(small, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA))


def judge(small: Image) -> Picture:
    """A working camera shows edges above its own noise, however dim; a cover shows at most a smooth glow."""
    if np.count_nonzero(small >= _SATURATED_LEVEL) > _BLINDED_FRACTION * small.size:
        return "blinded"
    coarse = blocks(small).astype(np.float32)
    detail = np.abs(coarse - cv2.blur(coarse, (3, 3)))[1:-1, 1:-1]
    brightness = float(coarse.mean())
    noise = float(cv2.absdiff(small[1:], small[:-1]).mean()) / BLOCK
    floor = max(_NOISE_MARGIN * noise, _MIN_DETAIL_LEVELS)
    if np.count_nonzero(detail > floor) > _DETAIL_FRACTION * detail.size:
        return "ok"
    return "blinded" if brightness > _BRIGHT_LEVEL else "covered"
