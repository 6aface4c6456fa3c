"""`csi:N`: a Jetson's CSI camera. OpenCV's wheels lack GStreamer, so a child process sends grey frames."""

import fcntl
import math
import os
import re
import select
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Frame, Image
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.pictures import with_square_pixels
from towerwatch.sensors.settings import CameraSettings, Identity

KINDS = ("camera",)
RELEASE_S = 4.0

_LAUNCHER = "gst-launch-1.0"
# GStreamer pads rows to a multiple of this many bytes.
_ROW_ALIGNMENT = 4
_SHAPE_TOLERANCE = 0.02
_STOP_CHECK_S = 0.2
_EXIT_S = RELEASE_S - 1
_LOG_BYTES = 1 << 14
# The most that Linux grants an ordinary user.
_PIPE_BYTES = 1 << 20
_CHOSEN_MODE = re.compile(r"Camera mode\s*= (\d+)\s+Output Stream W = (\d+) H = (\d+)")
_COMPLAINT = re.compile(r"^.*(?:error|erroneous|reason ).*$", re.IGNORECASE | re.MULTILINE)
_SOURCE_PATH = re.compile(r"/\S*/")


@dataclass(frozen=True)
class _SensorMode:
    number: int
    width_px: int
    height_px: int


# Argus picks the number. It scales a mode of any other shape to this size, too.
_USUAL_MODE = _SensorMode(-1, 1920, 1080)


def prepare(settings: CameraSettings) -> None:
    if not settings.address.isdecimal():
        raise InputError(f"{settings.label} names no CSI port; write csi:0 or csi:1")


def identify(settings: CameraSettings) -> Identity:
    return Identity(f"csi:{settings.address}", box_local=True)


def load() -> None:
    if shutil.which(_LAUNCHER) is None:
        raise DeviceError(f"{_LAUNCHER} is missing; install gstreamer1.0-tools and nvidia-l4t-gstreamer")


def stream(settings: CameraSettings, stop: threading.Event) -> Generator[Frame]:
    load()
    # Only a running pipeline tells the sensor's shape, so one that is not 16:9 takes a second start.
    with closing(_Pipeline(settings, _USUAL_MODE)) as pipeline:
        frames = pipeline.frames(stop)
        first, mode = list(islice(frames, 1)), pipeline.chosen_mode()
        if math.isclose(mode.width_px / mode.height_px, 16 / 9, rel_tol=_SHAPE_TOLERANCE):
            yield from chain(first, frames)
    if not stop.is_set():
        with closing(_Pipeline(settings, mode)) as pipeline:
            yield from pipeline.frames(stop)


class _Pipeline:
    def __init__(self, settings: CameraSettings, mode: _SensorMode) -> None:
        self._aspect = settings.pixel_aspect or 1
        scale = min(settings.width_px / mode.width_px, settings.height_px / mode.height_px, 1)
        self._width = _ROW_ALIGNMENT * round(scale * mode.width_px / _ROW_ALIGNMENT)
        self._height = 2 * round(self._width * mode.height_px / mode.width_px / 2)
        self._log = b""
        # Argus chats on stdout, so the frames get a pipe of their own.
        reading, writing = os.pipe()
        self._pictures = open(reading, "rb", buffering=0)  # noqa: PTH123, SIM115 (a descriptor, kept open)
        with suppress(PermissionError):
            # A frame that fits wakes this thread once.
            fcntl.fcntl(reading, fcntl.F_SETPIPE_SZ, min(self._width * self._height, _PIPE_BYTES))
        choice = "" if mode is _USUAL_MODE else f"sensor-mode={mode.number}"
        elements = (
            f"nvarguscamerasrc sensor-id={int(settings.address)} {choice}",
            f"video/x-raw(memory:NVMM),width={mode.width_px},height={mode.height_px},framerate={settings.fps}/1",
            "nvvidconv",
            f"video/x-raw,format=GRAY8,width={self._width},height={self._height}",
            "queue leaky=downstream max-size-buffers=1",
            f"fdsink fd={writing} sync=false",
        )
        try:
            self._child = subprocess.Popen(
                # Without stdbuf, what Argus prints would stay in its buffer until it ends.
                ["stdbuf", "-oL", _LAUNCHER, "--quiet", *" ! ".join(elements).split()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[writing],
                env={**os.environ, "LC_ALL": "C"},
                # A terminal's Ctrl-C and then ours would cut its orderly end short.
                start_new_session=True,
            )
        finally:
            os.close(writing)
        assert self._child.stdout
        self._chatter = self._child.stdout

    def frames(self, stop: threading.Event) -> Generator[Frame]:
        while (image := self._next_image(stop)) is not None:
            yield Frame(time.monotonic(), with_square_pixels(image, self._aspect))

    def _next_image(self, stop: threading.Event) -> Image | None:
        image = np.empty((self._height, self._width), dtype=np.uint8)
        unfilled = image.data.cast("B")
        while unfilled and not stop.is_set():
            ready = select.select([self._chatter, self._pictures], [], [], _STOP_CHECK_S)[0]
            if self._chatter in ready and (said := os.read(self._chatter.fileno(), _LOG_BYTES)):
                self._log = (self._log + said)[-_LOG_BYTES:]
            elif self._pictures in ready:
                if not (count := self._pictures.readinto(unfilled)):
                    raise DeviceError(self._why_ended())
                unfilled = unfilled[count:]
        return None if unfilled else image

    def chosen_mode(self) -> _SensorMode:
        chosen = _CHOSEN_MODE.search(self._log.decode(errors="replace"))
        return _SensorMode(*map(int, chosen.groups())) if chosen else _USUAL_MODE

    def _why_ended(self) -> str:
        # The first complaint is the cause, and the next often gives its reason.
        complaints = _COMPLAINT.findall(self._log.decode(errors="replace"))[:2]
        said = _SOURCE_PATH.sub("", " ".join(complaints))[:300] or "it gave no reason"
        return f"GStreamer ended ({said}); check the ribbon cable, nvargus-daemon and camera.fps"

    def close(self) -> None:
        # Argus frees the camera only after an orderly end, which gst-launch starts on an interrupt.
        # A frame that is being written would hold that up, so reading goes on.
        self._child.send_signal(signal.SIGINT)
        deadline_s = time.monotonic() + _EXIT_S
        while (
            (left_s := deadline_s - time.monotonic()) > 0
            and select.select([self._pictures], [], [], left_s)[0]
            and self._pictures.read(_PIPE_BYTES)
        ):
            pass
        with self._child, self._pictures:
            self._child.kill()
