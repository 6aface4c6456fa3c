import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.support.commands import wait_until
from tests.support.fake_cameras import FakeV4l2
from tests.support.fake_device import listening
from tests.support.fake_rtsp import FakeNetworkCamera
from towerwatch.errors import InputError
from towerwatch.runtime.sources import LiveSensors
from towerwatch.samples import Frame, GazeBlock
from towerwatch.sensors import decoding, reconnector
from towerwatch.sensors.settings import CameraSettings, GazeSettings

RAMP = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))


@pytest.mark.parametrize(
    ("pixel_format", "bits"), [("GREY", 8), ("Y10", 10), ("Y16", 10), ("Y16", 12), ("Y16", 16)]
)
def test_grey_formats_use_the_whole_byte(pixel_format, bits, monkeypatch):
    image = RAMP if bits == 8 else RAMP.astype("<u2") << (bits - 8)
    with FakeV4l2(monkeypatch, pixel_format, image) as camera, listening(camera.settings()) as sensor:
        assert np.array_equal(sensor.next_sample().image, RAMP)


def test_a_dark_deep_picture_is_not_brightened(monkeypatch):
    with (
        FakeV4l2(monkeypatch, "Y16", RAMP.astype("<u2") << 8) as camera,
        listening(camera.settings()) as sensor,
    ):
        assert sensor.next_sample().image.max() == 252
        camera.image = RAMP.astype("<u2") // 2
        sensor.until(lambda: sensor.samples[-1].image.max() == 0)


@pytest.mark.parametrize(
    ("pixel_format", "image"), [("YUYV", None), ("GREY", RAMP), ("Y10", RAMP.astype("<u2"))]
)
def test_a_frame_that_was_cut_short_is_left_out(pixel_format, image, monkeypatch):
    with FakeV4l2(monkeypatch, pixel_format, image) as camera:
        camera.cut_to = [0, 1001, 48 * 32] * 5
        with listening(camera.settings()) as sensor:
            sensor.next_sample()
    assert {frame.image.shape for frame in sensor.samples} == {(48, 64)}
    assert not camera.cut_to


def test_a_format_that_the_camera_lacks_is_a_fault(monkeypatch):
    with FakeV4l2(monkeypatch) as camera, listening(camera.settings(pixel_format="Y10")) as sensor:
        assert "camera.pixel_format" in sensor.next_fault().detail


def test_an_absent_camera_is_a_quiet_fault(capfd):
    with listening(CameraSettings(source="/dev/v4l/by-id/absent")) as sensor:
        assert "no such camera" in sensor.next_fault().detail
    assert capfd.readouterr().err == ""


def test_a_slow_loop_gets_only_the_newest_frames(monkeypatch):
    with FakeV4l2(monkeypatch) as camera, LiveSensors({"camera": camera.settings()}) as sensors:
        wait_until(lambda: sensors.drops["camera"] >= 5)
        since_s = time.monotonic()
        time.sleep(0.4)
        dropped = sensors.drops["camera"]
        wait_until(lambda: sensors.drops["camera"] > dropped)
        frames = sensors.take(0)
    assert frames[0].time_s > since_s


def test_a_read_that_never_returns_is_left_behind_for_a_new_reader(monkeypatch):
    """opencv/opencv#22677"""
    with FakeV4l2(monkeypatch) as camera:
        with listening(camera.settings(silence_s=0.2, connect_s=0.2), GazeSettings(source="sim")) as sensor:
            sensor.until(lambda: any(isinstance(sample, Frame) for sample in sensor.samples))
            camera.hanging = True
            lost_s = sensor.next_fault("no data").time_s
            sensor.until(lambda: any(isinstance(s, GazeBlock) and s.time_s > lost_s for s in sensor.samples))
            camera.hanging = False
            sensor.until(lambda: any(isinstance(s, Frame) and s.time_s > lost_s for s in sensor.samples))
        assert camera.opened > 1


def test_stuck_readers_are_bounded_and_reading_resumes_when_they_return(monkeypatch):
    monkeypatch.setattr(reconnector, "MAX_STUCK_READERS", 2)
    monkeypatch.setattr(reconnector, "_USUAL_RELEASE_S", 0.01)
    with FakeV4l2(monkeypatch) as camera:
        camera.hanging = True
        with listening(camera.settings(silence_s=0.05, connect_s=0.05)) as sensor:
            sensor.next_fault("restart towerwatch")
            assert camera.opened <= 2
            camera.unstuck.set()
            assert isinstance(sensor.next_sample(), Frame)


def test_run_keeps_publishing_and_obeys_sigterm_while_a_read_hangs():
    """opencv/opencv#22677"""
    script = """
import sys, pytest
from tests.support.fake_cameras import FakeV4l2
from towerwatch.cli.main import main
FakeV4l2(pytest.MonkeyPatch()).hanging = True
sys.argv[1:] = ["run", "--camera", "0", "--json", "--set", "camera.silence_s=0.1"]
main()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as console:
        assert any("no data" in line for line in console.stdout)
        console.send_signal(signal.SIGTERM)
        assert '"unknown"' in console.communicate(timeout=60)[0]
    assert console.returncode == 0


def test_a_network_camera_with_a_password(tmp_path):
    with (
        FakeNetworkCamera(tmp_path, "admin:p@ss") as camera,
        listening(camera.settings("admin:p%40ss@")) as sensor,
    ):
        image = sensor.next_sample().image
    assert image.shape == (48, 64)
    assert image.mean() == pytest.approx(camera.LEVEL, abs=5)


def test_a_network_cameras_picture_is_made_only_when_it_is_looked_at(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(decoding, "with_square_pixels", lambda image, _: made.append(image) or image)
    with FakeNetworkCamera(tmp_path) as camera, listening(camera.settings()) as sensor:
        sensor.until(lambda: len(sensor.samples) > 5)
    assert len(made) == 1
    assert sensor.samples[-1].image.mean() == pytest.approx(camera.LEVEL, abs=5)
    assert len(made) == 2


def test_a_damaged_picture_does_not_end_the_stream(tmp_path):
    with FakeNetworkCamera(tmp_path) as camera, listening(camera.settings()) as sensor:
        sensor.next_sample()
        camera.garbled = 20
        sensor.until(lambda: not camera.garbled)
        garbled_s = time.monotonic()
        sensor.until(lambda: sensor.samples[-1].time_s > garbled_s + 0.1)
    assert camera.plays == 1


def test_a_wrong_password_is_a_fault_that_does_not_show_it(tmp_path, capfd):
    with (
        FakeNetworkCamera(tmp_path, "admin:right") as camera,
        listening(camera.settings("admin:s3cret@")) as sensor,
    ):
        detail = sensor.next_fault().detail
    assert "401" in detail
    assert "s3cret" not in detail
    assert capfd.readouterr().err == ""


def test_a_network_camera_that_stops_sending_is_lost_and_found_again(tmp_path):
    with FakeNetworkCamera(tmp_path) as camera, listening(camera.settings(silence_s=0.2)) as sensor:
        sensor.next_sample()
        camera.mute = True
        lost_s = sensor.next_fault().time_s
        camera.mute = False
        sensor.until(lambda: sensor.samples[-1].time_s > lost_s)
    assert camera.plays > 1


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:s3/cret@127.0.0.1/live",
        "rtps://admin:s3cret@127.0.0.1/live",
        "rtsp//admin:s3cret@127.0.0.1/live",
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(source):
    with pytest.raises(InputError) as refusal:
        LiveSensors({"camera": CameraSettings(source=source)})
    assert "cret" not in str(refusal.value)
