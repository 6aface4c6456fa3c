"""Every driver, through fifty losses."""

import gc
import threading
from contextlib import suppress

import numpy as np
import psutil
import pytest

from tests.support.commands import wait_until
from tests.support.fake_cameras import FakeCsi, FakeV4l2
from tests.support.fake_device import QUICK_BATCHES, FakeDevice, listening
from tests.support.fake_lsl import FakeOutlet
from tests.support.fake_neon import FakeNeon
from tests.support.fake_rtsp import FakeNetworkCamera
from tests.support.fake_serial import FakeSerialTracker
from tests.support.fake_tobii import FakeTobii
from towerwatch.samples import SensorFault
from towerwatch.sensors.settings import EegSettings

CYCLES = 50


class ShortPlayback(FakeDevice):
    """BrainFlow's playback board drops out by itself, at the end of its file."""

    def __init__(self, folder):
        super().__init__()
        self._file = folder / "cyton.tsv"
        rows = np.zeros((3, 24))
        rows[:, 0], rows[:, 22] = range(3), 1.7e9 + np.arange(3) / 250
        np.savetxt(self._file, rows, delimiter="\t", fmt="%.6f")

    def settings(self, **more):
        return EegSettings(
            source="brainflow:playback", board="cyton", file=self._file, **QUICK_BATCHES, **more
        )


DEVICES = {
    "brainflow": (lambda folder, patch: ShortPlayback(folder), {"silence_s": 0.03, "connect_s": 1}),
    "csi": (lambda folder, patch: FakeCsi(folder, patch, (128, 72)), {}),
    "lsl": (
        lambda folder, patch: FakeOutlet("EEG", [{"label": "Cz", "unit": "uV"}]),
        {"silence_s": 0.15, "connect_s": 1},
    ),
    "neon": (lambda folder, patch: FakeNeon(), {"silence_s": 0.1, "connect_s": 5}),
    "rtsp": (lambda folder, patch: FakeNetworkCamera(folder), {}),
    "serial": (lambda folder, patch: FakeSerialTracker(folder), {}),
    "tobii": (lambda folder, patch: FakeTobii(), {}),
    "v4l2": (lambda folder, patch: FakeV4l2(patch), {}),
}


def held():
    process = psutil.Process()
    return np.array(
        [threading.active_count(), process.num_threads(), process.num_fds(), len(process.children())]
    )


def cycle(device, settings, count):
    with device, listening(device.settings(**settings)) as sensor:
        for _ in range(count):
            sensor.next_sample()
            sensor.heard.clear()
            device.drop()
            sensor.until(lambda: sensor.heard and isinstance(sensor.heard[-1], SensorFault))
            device.restore()
        sensor.next_sample()


@pytest.mark.parametrize("driver", DEVICES)
def test_fifty_losses_leak_no_thread_process_or_descriptor(driver, tmp_path, monkeypatch, capfd):
    if driver == "neon":
        pytest.importorskip("pupil_labs.realtime_api")
    make, settings = DEVICES[driver]
    # Libraries keep a few threads and descriptors from their first use on.
    cycle(make(tmp_path, monkeypatch), settings, 1)
    gc.collect()
    before = held()
    cycle(make(tmp_path, monkeypatch), settings, CYCLES)
    gc.collect()
    with suppress(AssertionError):
        wait_until(lambda: (held() <= before).all())
    assert (held() <= before).all(), f"{before} became {held()}; {threading.enumerate()}"
    assert capfd.readouterr().err == ""
