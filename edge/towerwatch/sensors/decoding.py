"""Decoding video to full-range grey. The brightness plane is taken as it is, so no colour is converted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import av
import cv2
import numpy as np

from towerwatch.samples import Frame, Image
from towerwatch.sensors.pictures import Levels, with_square_pixels

_MOST_PIXELS = 8192 * 8192
_WILDEST_ASPECT = 4
_FULL_RANGE = 2
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}

# The library for Neon glasses switches FFmpeg's log on, which may hold a camera's address and password.
logging.getLogger("libav").setLevel(logging.CRITICAL + 1)


@contextmanager
def video_stream(address: str, **options: Any) -> Iterator[Any]:
    """The first video stream, set to decode on one thread. Raises av.FFmpegError, or IndexError for none.

    The error's text holds the address, password and all; its `strerror` does not.
    """
    with av.open(address, **options) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(_MOST_PIXELS)}
        yield stream


class Grey:
    """Turns one stream's frames into upright pictures with square pixels."""

    def __init__(self, stream: Any, aspect: float | None) -> None:
        stated = float(stream.sample_aspect_ratio or 1)
        self._aspect = aspect
        self._stated_aspect = stated if 1 / _WILDEST_ASPECT <= stated <= _WILDEST_ASPECT else 1.0
        self._rotation_deg: int | None = None
        self._levels = Levels()

    def frame(self, time_s: float, decoded: Any) -> Frame:
        """Its picture is made only if someone looks at it."""
        if self._rotation_deg is None:
            self._rotation_deg = round(decoded.rotation) % 360
            # Except for the first: a format that cannot be converted must fail here, and not in the loop.
            return Frame(time_s, self._picture(decoded))
        return Frame(time_s, partial(self._picture, decoded))

    def shaped(self, image: Any) -> Image:
        """For a picture of this stream that another decoder made."""
        aspect = self._stated_aspect
        if self._rotation_deg in _TURNS:
            image = cv2.rotate(image, _TURNS[self._rotation_deg])
            aspect = 1 / aspect if self._rotation_deg % 180 else aspect
        return with_square_pixels(image, self._aspect or aspect)

    def _picture(self, frame: Any) -> Image:
        form = frame.format
        if form.is_big_endian or not form.name.startswith(("yuv", "gray", "nv")) or "f" in form.name:
            frame = frame.reformat(format="gray16le" if form.components[0].bits > 8 else "gray")
            form = frame.format
        bits, plane = form.components[0].bits, frame.planes[0]
        image = np.frombuffer(plane, "<u2" if bits > 8 else "u1").reshape(plane.height, -1)[:, : plane.width]
        limited = frame.color_range != _FULL_RANGE and not form.name.startswith(("yuvj", "gray"))
        return self.shaped(self._levels(image, bits, limited))
