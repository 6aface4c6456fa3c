"""Cameras that cannot be faked on a wire: a V4L2 device behind OpenCV, and GStreamer's launcher."""

import os
import sys
import threading
import time

import cv2
import numpy as np

from tests.support.fake_device import QUICK, TICK_S, FakeDevice
from towerwatch.sensors.settings import CameraSettings

_LAUNCHER = """#!{python} -S
import os, sys, time
words = dict(word.split("=") for argument in sys.argv for word in argument.split(",") if "=" in word)
print("GST_ARGUS: Running with following settings", flush=True)
size, descriptor = int(words["width"]) * int(words["height"]), int(words["fd"])
while not os.path.exists({unplugged!r}):
    for half in (b"\\x10", b"\\x20"):
        os.write(descriptor, half * (size // 2))
    time.sleep(3600 if os.path.exists({frozen!r}) else 0.01)
"""


class FakeCsi(FakeDevice):
    """The top half of each picture is 0x10 and the bottom 0x20."""

    def __init__(self, folder, monkeypatch):
        super().__init__()
        self._unplugged, self.frozen = folder / "unplugged", folder / "frozen"
        launcher = folder / "gst-launch-1.0"
        paths = {"unplugged": str(self._unplugged), "frozen": str(self.frozen)}
        launcher.write_text(_LAUNCHER.format(python=sys.executable, **paths))
        launcher.chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        self.restore()

    def settings(self, **more):
        return CameraSettings(source="csi:0", **{**QUICK, "width_px": 320, "height_px": 240, **more})

    def drop(self):
        self._unplugged.touch()

    def restore(self):
        self._unplugged.unlink(missing_ok=True)


class FakeV4l2(FakeDevice):
    """Stands in for `cv2.VideoCapture`. Like it, it gives unconverted frames as one row of bytes."""

    def __init__(self, monkeypatch, pixel_format="YUYV", image=None):
        super().__init__()
        self.image = np.full((48, 64, 3), 90, np.uint8) if image is None else image
        self.pixel_format = pixel_format
        self.hanging = False
        self.opened = 0
        self.unstuck = threading.Event()
        monkeypatch.setattr(cv2, "VideoCapture", lambda *arguments: _Capture(self))

    def settings(self, **more):
        return CameraSettings(source="/dev/v4l/by-id/fake", **{**QUICK, **more})

    def __exit__(self, *exception):
        self.unstuck.set()
        super().__exit__(*exception)


class _Capture:
    def __init__(self, camera):
        self._camera, self._converting = camera, True
        self._descriptor = os.open(os.devnull, os.O_RDONLY) if camera.online else None
        camera.opened += 1

    def isOpened(self):
        return self._descriptor is not None

    def set(self, key, value):
        if key == cv2.CAP_PROP_CONVERT_RGB:
            self._converting = bool(value)

    def get(self, key):
        return {
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*self._camera.pixel_format.ljust(4)),
            cv2.CAP_PROP_FRAME_HEIGHT: self._camera.image.shape[0],
            cv2.CAP_PROP_FRAME_WIDTH: self._camera.image.shape[1],
            cv2.CAP_PROP_POS_MSEC: (time.monotonic() - TICK_S / 2) * 1000,
        }[key]

    def read(self):
        self._camera.unstuck.wait(None if self._camera.hanging else TICK_S)
        image = self._camera.image.copy()
        return self._camera.online, image if self._converting else image.view(np.uint8).reshape(1, -1)

    def release(self):
        if self.isOpened():
            os.close(self._descriptor)
