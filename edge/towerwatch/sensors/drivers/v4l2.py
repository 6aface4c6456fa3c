"""`0` or `/dev/v4l/by-id/...`: a USB or other V4L2 camera."""

import os
import sys
import threading
import time
from collections.abc import Generator
from functools import partial
from typing import Any, Literal

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Frame, Image
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.pictures import Levels, with_square_pixels
from towerwatch.sensors.settings import CameraSettings, DriverOptions

KINDS = ("camera",)

# One being read and one being filled: any more only hold old frames.
_BUFFERS = 2
# OpenCV would make three channels of these, and keep only the high byte of the deep ones.
_READ_HERE = ("MJPG", "YUYV", "GREY", "Y10 ", "Y12 ", "Y16 ")
_OLDEST_STAMP_S = 1.0


class Options(DriverOptions):
    pixel_format: Literal["GREY", "Y10", "Y16", "YUYV", "MJPG"] | None = None
    """The format asked of the camera; by default OpenCV chooses."""


def prepare(settings: CameraSettings) -> None:
    if not settings.address.startswith("/dev/"):
        raise InputError(f"{settings.label} is not a camera's device; give its number or its path under /dev")


def stream(settings: CameraSettings, stop: threading.Event) -> Generator[Frame]:
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # A laptop that does not run Linux has no device files; there OpenCV goes by the camera's number.
    linux = sys.platform == "linux"
    camera = (
        cv2.VideoCapture(settings.address, cv2.CAP_V4L2) if linux else cv2.VideoCapture(int(settings.source))
    )
    try:
        if not camera.isOpened():
            raise DeviceError(_why_not_open(settings.address))
        pixel_format = _configure(camera, settings)
        height, width = int(camera.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(camera.get(cv2.CAP_PROP_FRAME_WIDTH))
        if unconverted := linux and pixel_format in _READ_HERE:
            camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        decoder = _Decoder(pixel_format if unconverted else None, height, width, settings.pixel_aspect or 1)
        previous_s = 0.0
        while not stop.is_set():
            delivered, data = camera.read()
            if not delivered:
                raise DeviceError("it gives no picture; check its cable, and that no other program has it")
            if not decoder.is_whole(data):
                continue
            # Most drivers stamp the exposure on our clock.
            now_s, stamp_s = time.monotonic(), camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
            previous_s = stamp_s if max(previous_s, now_s - _OLDEST_STAMP_S) < stamp_s <= now_s else now_s
            yield Frame(previous_s, partial(decoder.picture, data))
    finally:
        camera.release()


class _Decoder:
    def __init__(self, pixel_format: str | None, height: int, width: int, aspect: float) -> None:
        """Without a format, OpenCV has made the picture already."""
        from towerwatch.sensors.jpeg import JpegDecoder

        self._format, self._height, self._width, self._aspect = pixel_format, height, width, aspect
        self._jpeg, self._levels = JpegDecoder(height, width), Levels()

    def is_whole(self, data: Any) -> bool:
        """A busy USB link cuts frames short. Decoding runs in the loop, which such a frame would end."""
        if self._format in (None, "MJPG"):
            return True
        row_bytes, rest = divmod(data.nbytes, self._height)
        return not rest and row_bytes >= self._width * (1 if self._format == "GREY" else 2)

    def picture(self, data: Any) -> Image:
        return with_square_pixels(self._grey(data) if self._format else data, self._aspect)

    def _grey(self, data: Any) -> Any:
        import cv2

        if self._format == "MJPG":
            return self._jpeg(data)
        # The driver's bytes, a padded row at a time, whichever shape OpenCV gave them.
        rows = data.view(np.uint8).reshape(self._height, -1)
        if self._format == "GREY":
            return rows[:, : self._width]
        if self._format == "YUYV":
            luma = cv2.extractChannel(rows[:, : 2 * self._width].reshape(self._height, -1, 2), 0)
            return self._levels(luma, 8, limited=True)
        return self._levels(rows.view("<u2")[:, : self._width], 16)


def _configure(camera: Any, settings: CameraSettings) -> str:
    """Return the pixel format that the camera settled on."""
    import cv2

    if wanted := Options.of(settings).pixel_format:
        camera.set(cv2.CAP_PROP_FOURCC, int.from_bytes(wanted.ljust(4).encode(), "little"))
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width_px)
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height_px)
    camera.set(cv2.CAP_PROP_FPS, settings.fps)
    camera.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)
    pixel_format = (int(camera.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
    if wanted not in (None, pixel_format.strip()):
        raise DeviceError(
            f"it does not offer {wanted}; leave out camera.pixel_format, "
            "or take one from v4l2-ctl --list-formats"
        )
    return pixel_format


def _why_not_open(device: str) -> str:
    if not os.access(device, os.F_OK):
        return "there is no such camera; plug it in, or pick one from /dev/v4l/by-id/"
    if not os.access(device, os.R_OK | os.W_OK):
        return "permission denied; add this user to the group video"
    return "it does not open; close other programs that use it, or try the camera's other /dev/video node"
