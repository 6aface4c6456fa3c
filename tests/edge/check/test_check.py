import json
import shutil
import sys

import cv2
import pytest

from tests.support.broker import Mosquitto, free_port
from tests.support.commands import assert_refused, run
from tests.support.console import record_shift, write_clip
from towerwatch.check import box
from towerwatch.check.site import check_site
from towerwatch.config import SiteFile, load_console
from towerwatch.simulator.shift import Shift
from towerwatch.vision.classifier import EyeClassifier

AWAKE = Shift((("rested", 5.0),))


def site_failures(tmp_path, text):
    path = tmp_path / "site.toml"
    path.write_text(text)
    return [finding.detail for finding in check_site(SiteFile(path), {}) if finding.status == "fail"]


def checked(*arguments):
    result = run("check", "--json", *arguments)
    report = json.loads(result.stdout)
    assert report["ok"] == (result.returncode == 0), result.stderr
    assert all(finding["fix"] for finding in report["checks"] if finding["status"] != "pass")
    return {finding["check"]: finding for finding in report["checks"]}


def test_forty_consoles_with_their_own_sensors_pass(tmp_path):
    entries = "".join(f'[consoles.c{n}]\ncamera = 0\neeg = "lsl:cap-{n}"\n' for n in range(40))
    assert site_failures(tmp_path, 'gaze = "serial:/dev/serial/by-id/glasses"\n' + entries) == []
    assert "40 valid consoles" in run("check", "--config", tmp_path / "site.toml").stdout


@pytest.mark.parametrize(
    "sensor",
    [
        'eeg = "lsl:cap"',
        'gaze = "tobii:127.0.0.1"',
        'camera = "/dev/v4l/by-id/cam-7"',
        'camera = "rtsp://u:secret@cam.test/1"',
    ],
)
def test_one_sensor_on_two_consoles_fails(tmp_path, sensor):
    (failure,) = site_failures(tmp_path, f"[consoles.a]\n{sensor}\n[consoles.b]\n{sensor}")
    assert "a and b" in failure
    assert "secret" not in failure


def test_every_consoles_mistake_is_listed(tmp_path):
    text = (
        'camera = 0\n[consoles.a]\neg = "sim"\n[consoles.b]\ncamera = false\n[consoles.B]\n[consoles."c/d"]'
    )
    failures = site_failures(tmp_path, text)
    assert [failure.split(":")[0] for failure in failures] == ["a", "c/d", "b", "duplicate ids"]
    assert_refused(run("check", "--config", tmp_path / "site.toml"), "unknown key 'eg'", "eeg")


def test_an_override_is_checked_for_every_console(tmp_path):
    site_failures(tmp_path, "camera = 0\n[consoles.a]\n[consoles.b]")
    assert_refused(run("check", "--config", tmp_path / "site.toml", "--set", "nonsense.key=1"), "nonsense")


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("microsleep_s = 1200\nsleep_s = 2500", "milliseconds, write 2.5"),
        ("slow_closure_s = 800", "milliseconds, write 0.8"),
        ("sleep_s = 30", "the default is 3,"),
        ("perclos_threshold = 0.7", "perclos_criterion"),
        ("microsleep_window_s = 5", "minutes, write 300"),
        ("slow_closure_window_s = 2", "minutes, write 120"),
        ("unknown_s = 600", "milliseconds, write 0.6"),
        ("fusion_share = 0.99", "the most is 0.95"),
    ],
)
def test_a_setting_that_switches_an_alarm_off_names_the_slip(tmp_path, policy, words):
    site_failures(tmp_path, f"camera = 0\n[consoles.a]\n[consoles.b.policy]\n{policy}")
    findings = check_site(SiteFile(tmp_path / "site.toml"), {})
    assert any(finding.detail.startswith("b: ") and words in finding.fix for finding in findings)


def test_such_a_setting_stops_a_console_but_not_a_recording_made_with_it(tmp_path):
    for command in ("run", "check"):
        assert_refused(run(command, "--gaze", "sim", "--set", "policy.sleep_s=3000"), "write 3")
    record_shift(tmp_path / "old.mcap", AWAKE, gaze="sim", policy={"sleep_s": 3000})
    assert run("replay", tmp_path / "old.mcap").returncode == 0


def test_an_id_written_twice_is_refused(tmp_path):
    (tmp_path / "site.toml").write_text("camera = 0\n[consoles.a]\n[consoles.a]")
    assert "duplicate" in checked("--config", tmp_path / "site.toml")["config"]["detail"]


def test_a_sound_box_passes_and_gives_a_snapshot(tmp_path):
    clip, snapshot = write_clip(tmp_path / "awake.avi", AWAKE), tmp_path / "aim.png"
    with Mosquitto(tmp_path) as broker:
        found = checked(
            "--camera", clip, "--eeg", "sim", "--gaze", "sim", "--broker", broker.url, "--snapshot", snapshot
        )
    passed = {name for name, finding in found.items() if finding["status"] == "pass"}
    assert passed >= {"camera rate", "face size", "exposure", "eyes", "electrode contact", "gaze validity"}
    assert passed >= {"disk", "model hashes", "broker"}
    assert (found["eeg"]["status"], found["eeg"]["detail"]) == ("warn", "it is simulated")
    assert cv2.imread(str(snapshot)).shape[1] == 640
    assert snapshot.stat().st_mode & 0o077 == 0


def test_each_failure_is_named_in_one_run(tmp_path):
    clip = write_clip(tmp_path / "slow.avi", Shift((("away", 5.0),)), fps=5)
    broker = f"mqtt://127.0.0.1:{free_port()}"
    found = checked(
        "--camera", clip, "--eeg", "absent.edf", "--gaze", f"serial:{tmp_path}/none", "--broker", broker
    )
    failed = {name for name, finding in found.items() if finding["status"] == "fail"}
    assert failed == {"camera rate", "face size", "eeg", "gaze", "broker"}


def test_a_model_that_differs_from_its_card_fails(tmp_path):
    bundled = EyeClassifier().path
    model = tmp_path / "eyes.tflite"
    shutil.copy(bundled.with_suffix(".md"), model.with_suffix(".md"))
    config = load_console(None, None, {"models": {"eyes": model}})
    for content, status in ((bundled.read_bytes(), "pass"), (bundled.read_bytes()[:-1], "fail")):
        model.write_bytes(content)
        assert [finding.status for finding in box.check_models(config)] == [status]


def test_a_recording_that_cannot_fit_fails(tmp_path):
    config = load_console(None, None, {"recording": {"path": tmp_path, "max_mb": 1e12}})
    assert [finding.status for finding in box.check_disk(config)] == ["pass", "fail"]


def test_what_would_stop_the_service_fails_without_a_sensor_being_opened(tmp_path):
    (tmp_path / "site.toml").write_text(
        'camera = "absent.avi"\nwake.command = ["./absent"]\nrecording.path = "absent/shift.mcap"\n'
        'models.eyes = "absent.tflite"\n[broker]\nurl = "mqtts://127.0.0.1"\ncert_file = "absent.pem"\n'
        "[consoles.a]"
    )
    assert run("check", "--config", tmp_path / "site.toml").returncode == 0
    found = checked("--config", tmp_path / "site.toml", "--console", "a", "--config-only")
    failed = {name for name, finding in found.items() if finding["status"] == "fail"}
    assert failed >= {"camera", "wake output", "recording disk", "models", "login"}


def test_a_source_whose_library_is_missing_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", None)
    (finding,) = box.check_drivers(load_console(None, None, {"eeg": "lsl:cap"}))
    assert (finding.check, finding.status) == ("eeg", "fail")


def test_an_eye_model_that_has_open_and_shut_swapped_fails(monkeypatch):
    path, true = EyeClassifier().path, EyeClassifier.log_odds
    assert box.check_eye_model(path).status == "pass"
    monkeypatch.setattr(
        EyeClassifier, "log_odds", lambda *given: [(-closed, other) for closed, other in true(*given)]
    )
    assert box.check_eye_model(path).status == "fail"
