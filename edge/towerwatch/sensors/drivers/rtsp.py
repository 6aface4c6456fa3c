"""`rtsp://HOST/PATH`: a network camera, through OpenCV's FFmpeg."""

import threading
import time
from collections.abc import Generator

from towerwatch.samples import Frame
from towerwatch.sensors.addresses import host_and_port
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import CameraSettings

KINDS = ("camera",)

_PORT = 554


def prepare(settings: CameraSettings) -> None:
    host_and_port(settings, _PORT)


def stream(settings: CameraSettings, stop: threading.Event) -> Generator[Frame, None, None]:
    import cv2

    from towerwatch.sensors.opencv import capture, pixel_aspect, with_square_pixels

    open_limit = (cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * settings.connect_s))
    read_limit = (cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * settings.silence_s))
    with capture(
        f"rtsp://{settings.address.removeprefix('//')}", cv2.CAP_FFMPEG, *open_limit, *read_limit
    ) as camera:
        if not camera.isOpened():
            raise DeviceError("it does not open; check the camera's address, path, user and password")
        aspect = settings.pixel_aspect or pixel_aspect(camera)
        # Reading without pause keeps FFmpeg's queue empty, so a frame's arrival is its time.
        while not stop.is_set():
            delivered, image = camera.read()
            if not delivered:
                raise DeviceError("the picture stopped; check the camera and its network")
            yield Frame(time.monotonic(), with_square_pixels(image, aspect))
