import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from towerwatch.config import load_console
from towerwatch.errors import InputError
from towerwatch.sensors.settings import CameraSettings, EegSettings, GazeSettings


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:s3cret@cam:554/live",
        "RTSP://admin:p@s3cret@cam:554/live",
        "rtsp://admin:a/b#s3cret@cam:554/live",
        "rtsp://cam:554/user=admin&password=s3cret&channel=1",
        "rtsp://cam:554/live?token=s3cret",
        "rtsp://cam:554/live?user=me@site&password=s3cret",
        "rtsp://cam:554/live?password=p@s3cret",
        "rtsp:admin:s3cret@cam:554/live",
        "rtsp:/admin:s3cret@cam:554/live",
        " rtsp://admin:s3cret@cam:554/live",
        "rtsp//admin:s3cret@cam:554/live",
        "admin:s3cret@cam:554/live",
    ],
)
def test_a_password_is_never_shown(source):
    settings = CameraSettings(source=source)
    assert "s3cret" not in f"{settings.label} {settings!r} {settings.identity} {settings.model_dump_json()}"
    with pytest.raises(ValidationError) as refusal:
        CameraSettings(source=source, fps=0)
    assert "s3cret" not in str(refusal.value)


def test_the_label_still_tells_which_camera_it_is():
    assert CameraSettings(source="rtsp://admin:s3cret@cam:554/live").label == "rtsp://cam:554"


@pytest.mark.parametrize(
    ("first", "second", "box_local"),
    [
        (CameraSettings(source=0), CameraSettings(source="/dev/video0"), True),
        (CameraSettings(source="rtsp://a:b@Cam/1"), CameraSettings(source="rtsp://c:d@cam:554/1"), False),
        (GazeSettings(source="tobii:TG03B"), GazeSettings(source="tobii://tg03b"), False),
        (GazeSettings(source="neon:127.0.0.1:80"), GazeSettings(source="neon:127.0.0.1:80"), True),
        (
            EegSettings(source="lsl:cap7", lsl_peers="lab"),
            EegSettings(source="lsl:cap7", lsl_peers="lab"),
            False,
        ),
        (
            EegSettings(source="brainflow:muse_2", mac_address="AA:01"),
            EegSettings(source="brainflow:38", mac_address="aa:01"),
            False,
        ),
        (
            EegSettings(source="brainflow:cyton", serial_port="/dev/ttyUSB0"),
            GazeSettings(source="serial:/dev/ttyUSB0"),
            True,
        ),
    ],
)
def test_two_spellings_of_one_sensor_have_one_identity(first, second, box_local):
    assert first.identity is not None
    assert first.identity == second.identity
    assert first.box_local == second.box_local == box_local


def test_different_sensors_differ_and_files_and_simulators_are_nobodys():
    assert (
        CameraSettings(source="rtsp://recorder/1").identity
        != CameraSettings(source="rtsp://recorder/2").identity
    )
    assert EegSettings(source="lsl:A").identity != EegSettings(source="lsl:a").identity
    for source in ("sim", "brainflow:synthetic", "night.edf"):
        assert EegSettings(source=source).identity is None
        assert EegSettings(source=source).simulated == (source != "night.edf")


def test_a_drivers_own_keys_are_checked_and_may_stay_when_the_source_is_replaced():
    given = {"source": "sim", "serial_number": 7, "lsl_peers": "a, b", "file": "x.tsv"}
    settings = EegSettings.model_validate(given, context={"folder": Path("/etc")})
    assert settings.model_extra == {"serial_number": "7", "lsl_peers": ("a", "b"), "file": Path("/etc/x.tsv")}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"gaze": {"source": "serial:/dev/x", "baud": 1}}, "gaze.baud: .*300"),
        ({"eeg": {"source": "lsl:x", "baud": 9600}}, "unknown key 'eeg.baud'"),
        ({"eeg": {"source": "sim", "serial_prot": "x"}}, "did you mean 'eeg.serial_port'"),
        ({"camera": "~nobody-at-all/a.avi"}, "camera.source"),
        ({"eeg": {"sorce": "sim"}}, "did you mean 'eeg.source'"),
    ],
)
def test_a_wrong_key_or_value_is_refused_by_its_name(given, problem):
    with pytest.raises(InputError, match=problem):
        load_console(None, None, given)


def test_reading_a_config_imports_only_the_driver_that_it_names():
    script = """
import sys
from towerwatch.config import load_console
load_console(None, None, {"camera": "a.avi", "gaze": {"source": "serial:/dev/x", "baud": 9600}})
print(*(name for name in sys.modules if ".drivers." in name))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"towerwatch.sensors.drivers.serial"
    ]


def test_files_resolve_beside_the_config_and_devices_stay():
    def source(given):
        return CameraSettings.model_validate({"source": given}, context={"folder": Path("/etc/site")}).source

    assert source("clips/a.avi") == "/etc/site/clips/a.avi"
    assert [source(given) for given in ("/a.avi", "sim", 0, "csi:0")] == ["/a.avi", "sim", "0", "csi:0"]


def test_a_file_may_look_like_a_device(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("night12:30.edf").touch()
    assert EegSettings(source="night12:30.edf").path == Path("night12:30.edf")
    assert EegSettings(source="./sim").path == Path("sim")
