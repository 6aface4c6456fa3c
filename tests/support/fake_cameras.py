"""Cameras that cannot be faked on a wire: a V4L2 device behind OpenCV, and a Jetson's CSI camera."""

import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import psutil

from tests.support.fake_device import QUICK, TICK_S, FakeDevice
from towerwatch.sensors.settings import CameraSettings

BALL = "videotestsrc is-live=true pattern=ball"
_LAUNCHER = shutil.which("gst-launch-1.0")


class FakeCsi(FakeDevice):
    """Real GStreamer, with `source` for a sensor whose one mode is `size_px`."""

    def __init__(self, folder, monkeypatch, size_px=(1920, 1080), source=BALL):
        super().__init__()
        assert _LAUNCHER, "install gstreamer1.0-tools and gstreamer1.0-plugins-base"
        self._folder, self._sensor = folder, {"launcher": _LAUNCHER, "size_px": size_px, "source": source}
        launcher = folder / "gst-launch-1.0"
        launcher.write_text(f"#!{sys.executable} -S\n{Path(__file__).with_name('fake_argus.py').read_text()}")
        launcher.chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        self.restore()

    def settings(self, **more):
        return CameraSettings(source="csi:0", **{**QUICK, **more})

    def pipelines(self):
        found = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                found += [child] * child.name().startswith("gst-launch")
        return found

    def drop(self):
        self._switch(online=False)
        for pipeline in self.pipelines():
            with suppress(psutil.Error):
                pipeline.kill()

    def restore(self):
        self._switch(online=True)

    def _switch(self, online):
        draft = self._folder / "draft"
        draft.write_text(json.dumps({**self._sensor, "online": online}))
        draft.replace(self._folder / "sensor.json")


class FakeV4l2(FakeDevice):
    """Stands in for `cv2.VideoCapture`. Like it, it gives unconverted frames as one row of bytes."""

    def __init__(self, monkeypatch, pixel_format="YUYV", image=None):
        super().__init__()
        self.image = np.full((48, 64, 2), (90, 128), np.uint8) if image is None else image
        self.pixel_format = pixel_format
        self.hanging = False
        self.cut_to = []
        """The next frames end after this many bytes each."""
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
        length = self._camera.cut_to.pop() if self._camera.cut_to else None
        raw = image.view(np.uint8).reshape(1, -1)[:, :length]
        return self._camera.online, image if self._converting else raw

    def release(self):
        if self.isOpened():
            os.close(self._descriptor)
