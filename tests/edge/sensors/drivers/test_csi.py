"""The pipeline runs in real GStreamer. Only the Jetson's two elements have stand-ins."""

import shutil
import signal
import subprocess

import numpy as np
import pytest

from tests.support.fake_cameras import BALL, FakeCsi
from tests.support.fake_device import listening
from towerwatch.sensors.drivers import csi
from towerwatch.sensors.settings import CameraSettings


@pytest.mark.parametrize(
    ("sensor_px", "more", "shape"),
    [
        ((1920, 1080), {}, (360, 640)),
        ((1920, 1080), {"width_px": 1001, "height_px": 1001}, (562, 1000)),
        ((1456, 1088), {}, (478, 640)),
        ((1280, 800), {"width_px": 4000, "height_px": 3000}, (800, 1280)),
    ],
)
def test_a_ball_stays_round_and_grey_whatever_the_sensors_shape(
    sensor_px, more, shape, tmp_path, monkeypatch
):
    with FakeCsi(tmp_path, monkeypatch, sensor_px) as camera, listening(camera.settings(**more)) as sensor:
        sensor.until(lambda: len(sensor.samples) > 3)
    for frame in sensor.samples:
        assert frame.image.shape == shape
        rows, columns = np.nonzero(frame.image > 128)
        assert columns.std() == pytest.approx(rows.std(), rel=0.08)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("missingsrc", 'no element "missingsrc"'),
        (f"{BALL} ! identity error-after=3", "Failed after iterations"),
    ],
)
def test_gstreamers_own_error_is_the_fault(source, said, tmp_path, monkeypatch, capfd):
    with FakeCsi(tmp_path, monkeypatch, source=source) as camera, listening(camera.settings()) as sensor:
        assert said in sensor.next_fault("GStreamer ended").detail
    assert capfd.readouterr() == ("", "")


def test_argus_own_error_is_the_fault(tmp_path, monkeypatch):
    with FakeCsi(tmp_path, monkeypatch) as camera:
        camera.drop()
        with listening(camera.settings()) as sensor:
            assert "No cameras available" in sensor.next_fault("GStreamer ended").detail


def test_gstreamer_is_left_to_end_in_order(tmp_path, monkeypatch):
    """Argus keeps the camera of a pipeline that was killed."""
    children, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **named: children.append(start(*given, **named)) or children[-1]
    )
    with (
        FakeCsi(tmp_path, monkeypatch) as camera,
        listening(camera.settings(width_px=1920, height_px=1080)) as sensor,
    ):
        sensor.next_sample()
    assert children[-1].returncode == 0


def test_a_frozen_gstreamer_is_replaced_and_none_outlives_the_console(tmp_path, monkeypatch):
    monkeypatch.setattr(csi, "_EXIT_S", 0.1)
    with FakeCsi(tmp_path, monkeypatch, (128, 72)) as camera:
        with listening(camera.settings(silence_s=0.5)) as sensor:
            sensor.next_sample()
            camera.pipelines()[0].send_signal(signal.SIGSTOP)
            lost_s = sensor.next_fault("no data").time_s
            sensor.until(lambda: sensor.samples[-1].time_s > lost_s)
        assert not camera.pipelines()


def test_missing_gstreamer_is_a_fault_with_its_fix(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with listening(CameraSettings(source="csi:0")) as sensor:
        assert "gstreamer1.0-tools" in sensor.next_fault().detail
