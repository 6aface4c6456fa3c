import re
import subprocess
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.commands import wait_until
from tests.support.fake_device import listening, stacked
from tests.support.fake_files import brain_uv, write_edf, write_tobii, write_video
from towerwatch.errors import InputError
from towerwatch.files.recorded import open_recorded
from towerwatch.runtime.sources import LiveSensors
from towerwatch.samples import Frame
from towerwatch.sensors import drivers, mailbox
from towerwatch.sensors.mailbox import Limit, Mailbox
from towerwatch.sensors.settings import CameraSettings, EegSettings, GazeSettings
from towerwatch.simulator.shift import Shift

NEW_DRIVER = """
import time
import numpy as np
from towerwatch.samples import GazeBlock

KINDS = ("gaze",)
attempts_s = []

def prepare(settings):
    pass

def stream(settings, stop):
    attempts_s.append(time.monotonic())
    if "broken" in settings.address:
        raise KeyError(settings.source)
    while not stop.wait(settings.batch_s):
        yield GazeBlock(np.array([time.monotonic()]), None, np.array([[3.0, 3.0]]))
        if "mute" in settings.address:
            stop.wait()
"""


@pytest.fixture
def new_driver(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(NEW_DRIVER)
    monkeypatch.setattr(drivers, "__path__", [*drivers.__path__, str(tmp_path)])
    yield lambda: sys.modules[f"{drivers.__name__}.acme"]
    sys.modules.pop(f"{drivers.__name__}.acme")


def test_the_manuals_one_file_driver_works_with_a_setting_of_its_own(new_driver, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/sensors.md").read_text()
    (tmp_path / "acme.py").write_text("".join(re.findall("```python(.*?)```", manual, re.DOTALL)))
    tracker = SimpleNamespace(drain=lambda: (np.array([time.time()]), None, np.array([[3.0, 3.0]])))
    monkeypatch.setitem(sys.modules, "acme_sdk", SimpleNamespace(connect=lambda _: nullcontext(tracker)))
    settings = GazeSettings(source="acme:1", batch_s=0.01, gain="24")
    with listening(settings) as sensor:
        assert sensor.next_sample().pupil_mm.tolist() == [[3, 3]]
    assert new_driver().Options.of(settings).gain == 24


def test_a_drivers_bug_is_one_fault_without_the_password_and_retries_back_off(new_driver):
    with listening(GazeSettings(source="acme://me:s3cret@broken", retry_s=0.16)) as sensor:
        sensor.until(lambda: len(new_driver().attempts_s) >= 7)
    assert [fault.detail for fault in sensor.faults] == ["acme://broken: KeyError: 'acme://broken'"]
    assert (np.diff(new_driver().attempts_s[:7]) >= [0.01, 0.02, 0.04, 0.08, 0.16, 0.16]).all()


def test_a_device_that_falls_silent_is_reported_after_silence_s(new_driver):
    with listening(GazeSettings(source="acme:mute", batch_s=0.01, silence_s=0.3)) as sensor:
        sensor.until(lambda: sensor.samples and sensor.faults and sensor.heard[-1] is sensor.faults[-1])
    assert sensor.faults[-1].time_s >= sensor.samples[0].time_s + 0.3


def test_files_start_together_play_in_real_time_and_end_in_silence(tmp_path):
    sources = (
        CameraSettings(source=str(write_video(tmp_path / "a.avi", count=5)), silence_s=0.01),
        EegSettings(source=str(write_edf(tmp_path / "a.edf", ["Cz"], brain_uv(1, 1))), silence_s=0.01),
        GazeSettings(source=str(write_tobii(tmp_path / "a.gz", [{}] * 50)), silence_s=0.01),
    )
    with listening(*sources) as sensor:
        sensor.until(lambda: len(sensor.faults) == 3)
    frames, eeg, gaze = ([s for s in sensor.samples if s.kind == source.kind] for source in sources)
    assert frames[0].time_s == eeg[0].times_s[0] == gaze[0].times_s[0]
    assert [len(frames), len(stacked(eeg, "times_s")), len(stacked(gaze, "times_s")), len(eeg)] == [
        5,
        250,
        50,
        5,
    ]
    assert sensor.faults[-1].time_s > eeg[-1].time_s
    assert all("has ended" in fault.detail for fault in sensor.faults)


def test_leaving_stops_every_thread():
    before = set(threading.enumerate())
    with listening(*(kind(source="sim") for kind in (CameraSettings, EegSettings, GazeSettings))) as sensor:
        sensor.until(lambda: {sample.kind for sample in sensor.samples} == {"camera", "eeg", "gaze"})
    assert all(sample.time_s <= time.monotonic() for sample in sensor.samples)
    wait_until(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize("kind", [CameraSettings, EegSettings, GazeSettings])
def test_the_recorded_simulator_is_one_pass_of_its_shift(kind):
    recorded = open_recorded(kind(source="sim"), Shift((("rested", 1.0),)))
    assert recorded.duration_s == 1
    assert 0.9 < list(recorded)[-1].time_s < 1


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        (EegSettings(source="tobii:127.0.0.1"), "brainflow:, lsl:"),
        (GazeSettings(source="0"), "neon:"),
        (CameraSettings(source="http://127.0.0.1/a"), "rtsp:"),
        (CameraSettings(source="csi:front"), "csi:0"),
        (EegSettings(source="missing.edf"), "does not exist"),
    ],
)
def test_a_wrong_source_is_refused_at_once(settings, advice):
    with pytest.raises(InputError, match=advice):
        LiveSensors({settings.kind: settings})


def test_a_live_source_cannot_be_replayed():
    with pytest.raises(InputError, match="not a file"):
        open_recorded(EegSettings(source="lsl:x"))


def test_the_mailbox_is_bounded_by_count_and_age_and_counts_what_it_drops(monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr(mailbox, "time", type("Clock", (), {"monotonic": lambda: now_s[0]}))
    box = Mailbox({"camera": Limit(samples=3, age_s=1)})
    for number in range(5):
        box.post("camera", Frame(number, None))
    box.report("camera", "gone")
    assert [item.time_s for item in box.take(0)] == [2, 3, 4, 0]
    for now_s[0] in (0, 0.9, 1.5):
        box.post("camera", Frame(now_s[0], None))
    assert [frame.time_s for frame in box.take(0)] == [0.9, 1.5]
    assert box.drops == {"camera": 3}


def test_naming_a_driver_loads_no_devices_library():
    script = """
import pkgutil, sys, importlib
from towerwatch.runtime import sources
from towerwatch.sensors import drivers
for module in pkgutil.iter_modules(drivers.__path__):
    importlib.import_module(f"{drivers.__name__}.{module.name}")
heavy = {"av", "brainflow", "cv2", "edfio", "pupil_labs", "pylsl", "scipy", "serial", "websockets"}
print(*heavy & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
