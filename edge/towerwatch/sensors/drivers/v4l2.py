"""`0` or `/dev/v4l/by-id/...`: a USB or other V4L2 camera."""

import os
import sys
import threading
import time
from collections.abc import Generator
from typing import Any

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Frame, Image
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import CameraSettings

KINDS = ("camera",)

# One being read and one being filled: any more only hold old frames.
_BUFFERS = 2
_BYTE_BITS = 8
_LEAST_DEEP_BITS = 10
# OpenCV would copy these into three channels, and keep only the high byte of the deep ones.
_DEEP_FORMATS = ("Y10 ", "Y12 ", "Y16 ")
_GREY_FORMATS = ("GREY", *_DEEP_FORMATS)
_OLDEST_STAMP_S = 1.0


def prepare(settings: CameraSettings) -> None:
    if not settings.address.startswith("/dev/"):
        raise InputError(f"{settings.label} is not a camera's device; give its number or its path under /dev")


def stream(settings: CameraSettings, stop: threading.Event) -> Generator[Frame, None, None]:
    import cv2

    from towerwatch.sensors.opencv import capture, with_square_pixels

    # A laptop that does not run Linux has no device files; there OpenCV goes by the camera's number.
    linux = sys.platform == "linux"
    with (
        capture(settings.address, cv2.CAP_V4L2)
        if linux
        else capture(int(settings.source), cv2.CAP_ANY) as camera
    ):
        if not camera.isOpened():
            raise DeviceError(_why_not_open(settings.address))
        pixel_format = _configure(camera, settings)
        height, width = (
            int(camera.get(key)) for key in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
        )
        bits, previous_s = _LEAST_DEEP_BITS, 0.0
        while not stop.is_set():
            delivered, image = camera.read()
            if not delivered:
                raise DeviceError("it gives no picture; check its cable, and that no other program has it")
            if pixel_format in _DEEP_FORMATS:
                deep = _rows(image, height).view("<u2")[:, :width]
                # Y16 may hold 10, 12 or 16 bits, and only its values tell.
                bits = max(bits, int(deep.max()).bit_length())
                image = (deep >> (bits - _BYTE_BITS)).astype(np.uint8)
            elif pixel_format in _GREY_FORMATS:
                image = _rows(image, height)[:, :width]
            # Most drivers stamp the exposure on our clock.
            now_s, stamp_s = time.monotonic(), camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
            previous_s = stamp_s if max(previous_s, now_s - _OLDEST_STAMP_S) < stamp_s <= now_s else now_s
            yield Frame(previous_s, with_square_pixels(image, settings.pixel_aspect or 1))


def _configure(camera: Any, settings: CameraSettings) -> str:
    """Return the pixel format that the camera settled on."""
    import cv2

    if settings.pixel_format:
        camera.set(cv2.CAP_PROP_FOURCC, int.from_bytes(settings.pixel_format.ljust(4).encode(), "little"))
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width_px)
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height_px)
    camera.set(cv2.CAP_PROP_FPS, settings.fps)
    camera.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)
    pixel_format = (int(camera.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little").decode("latin-1")
    if settings.pixel_format not in (None, pixel_format.strip()):
        raise DeviceError(
            f"it does not offer {settings.pixel_format}; leave out camera.pixel_format, "
            "or take one from v4l2-ctl --list-formats"
        )
    if pixel_format in _GREY_FORMATS:
        camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    return pixel_format


def _rows(unconverted: Any, height: int) -> Image:
    """The driver's bytes, a padded row at a time, whichever shape OpenCV gave them."""
    return np.asarray(unconverted.view(np.uint8).reshape(height, -1))


def _why_not_open(device: str) -> str:
    if not os.access(device, os.F_OK):
        return "there is no such camera; plug it in, or pick one from /dev/v4l/by-id/"
    if not os.access(device, os.R_OK | os.W_OK):
        return "permission denied; add this user to the group video"
    return "it does not open; close other programs that use it, or try the camera's other /dev/video node"
