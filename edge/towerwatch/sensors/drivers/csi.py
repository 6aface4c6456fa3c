"""`csi:N`: a Jetson's CSI camera. OpenCV's wheels lack GStreamer, so a child process sends grey frames."""

import io
import os
import select
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Generator

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Frame, Image
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import CameraSettings

KINDS = ("camera",)

_LAUNCHER = "gst-launch-1.0"
# GStreamer pads rows to a multiple of this many bytes.
_ROW_ALIGNMENT = 4
_STOP_CHECK_S = 0.2
_EXIT_S = 0.3


def prepare(settings: CameraSettings) -> None:
    if not settings.address.isdecimal():
        raise InputError(f"{settings.label} names no CSI port; write csi:0 or csi:1")
    if settings.width_px % _ROW_ALIGNMENT:
        raise InputError(f"a CSI camera needs a camera.width_px that is a multiple of {_ROW_ALIGNMENT}")


def stream(settings: CameraSettings, stop: threading.Event) -> Generator[Frame, None, None]:
    if shutil.which(_LAUNCHER) is None:
        raise DeviceError(f"{_LAUNCHER} is missing; install gstreamer1.0-tools and nvidia-l4t-gstreamer")
    # Argus chats on stdout, so the frames get a pipe of their own.
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:  # noqa: PTH123 (a descriptor, not a path)
        try:
            quiet = subprocess.DEVNULL
            child = subprocess.Popen(
                _command(settings, writing), stdin=quiet, stdout=quiet, stderr=quiet, pass_fds=[writing]
            )
        finally:
            os.close(writing)
        try:
            while (image := _next_image(pipe, settings, stop)) is not None:
                yield Frame(time.monotonic(), image)
        finally:
            _end(child)


def _command(settings: CameraSettings, descriptor: int) -> list[str]:
    elements = (
        f"nvarguscamerasrc sensor-id={int(settings.address)}",
        f"video/x-raw(memory:NVMM),framerate={settings.fps}/1",
        "nvvidconv",
        f"video/x-raw,format=GRAY8,width={settings.width_px},height={settings.height_px}",
        "queue leaky=downstream max-size-buffers=1",
        f"fdsink fd={descriptor} sync=false",
    )
    return [_LAUNCHER, "--quiet", *" ! ".join(elements).split()]


def _next_image(pipe: io.RawIOBase, settings: CameraSettings, stop: threading.Event) -> Image | None:
    image = np.empty((settings.height_px, settings.width_px), dtype=np.uint8)
    unfilled = image.data.cast("B")
    while unfilled and not stop.is_set():
        if select.select([pipe], [], [], _STOP_CHECK_S)[0]:
            if not (count := pipe.readinto(unfilled)):
                raise DeviceError(
                    "GStreamer ended; check the ribbon cable, that nvargus-daemon runs, and camera.fps"
                )
            unfilled = unfilled[count:]
    return None if unfilled else image


def _end(child: "subprocess.Popen[bytes]") -> None:
    # Argus frees the camera only after an orderly end, which gst-launch starts on an interrupt.
    child.send_signal(signal.SIGINT)
    try:
        child.wait(_EXIT_S)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
