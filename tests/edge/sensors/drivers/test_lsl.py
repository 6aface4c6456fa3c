import os
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.support.fake_device import listening, stacked
from tests.support.fake_files import brain_uv
from tests.support.fake_lsl import FakeOutlet
from towerwatch.errors import InputError
from towerwatch.runtime.sources import LiveSensors
from towerwatch.sensors.channels.gaze_columns import GazeColumns
from towerwatch.sensors.channels.live_columns import LiveColumns
from towerwatch.sensors.settings import EegSettings, GazeSettings

CZ = [{"label": "Cz", "unit": "microvolts"}]


def test_labels_and_units_come_from_the_stream():
    channels = [
        {"label": "EEG Fp1-REF", "unit": "volts", "type": "EEG"},
        {"label": "T3", "unit": "mV"},
        {"label": "ECG", "unit": "mV", "type": "ECG"},
        {"label": "C3", "type": "Impedance"},
    ]
    with (
        FakeOutlet("EEG", channels, [[2e-5, 0.03, 1, 1]]) as outlet,
        listening(outlet.settings()) as sensor,
    ):
        block = sensor.next_sample()
    assert block.channels == ("Fp1", "T7")
    assert block.samples_uv[:, 0] == pytest.approx([20, 30])
    assert block.time_s < time.monotonic()


def test_sixty_four_unnamed_channels_in_volts_at_a_kilohertz():
    brain = brain_uv(64, 0.2, 1000).T
    outlet = FakeOutlet("EEG", [{}] * 64, (brain * 1e-6).tolist(), 1000)
    with outlet, listening(outlet.settings(silence_s=3)) as sensor:
        blocks = sensor.at_least(2000)
    assert blocks[0].channels[-1] == "ch64"
    assert stacked(blocks, "samples_uv").std() == pytest.approx(brain.std(), rel=0.05)


def test_a_pause_stays_a_gap_of_its_own_length():
    """sccn/liblsl#117"""
    with FakeOutlet("EEG", CZ, lost=(50, 175)) as outlet, listening(outlet.settings(silence_s=2)) as sensor:
        sensor.at_least(100)
    numbers, times_s = stacked(sensor.samples, "samples_uv")[0], stacked(sensor.samples, "times_s")
    assert np.diff(numbers).max() == 126
    assert times_s - times_s[0] == pytest.approx((numbers - numbers[0]) / 250, abs=0.01)


def test_only_the_named_stream_is_read_and_the_others_are_listed():
    with FakeOutlet("EEG", CZ, [[1]]), FakeOutlet("EEG", CZ, [[2]]) as ours:
        with listening(ours.settings()) as sensor:
            assert (sensor.next_sample().samples_uv == 2).all()
        ours.drop()
        with listening(ours.settings()) as sensor:
            sensor.next_fault("no stream has this source id")
            assert not sensor.samples


def test_two_streams_with_one_id_are_refused_unless_their_types_differ():
    with FakeOutlet("EEG", CZ, [[1]]) as ours:
        with (
            FakeOutlet("ACC", [{"label": "X"}], source_id=ours.source_id),
            listening(ours.settings()) as sensor,
        ):
            assert sensor.next_sample().channels == ("Cz",)
        with FakeOutlet("EEG", CZ, source_id=ours.source_id), listening(ours.settings()) as sensor:
            sensor.next_fault("2 fitting eeg streams")


def test_an_irregular_stream_needs_its_rate():
    with FakeOutlet("EEG", CZ, stated_hz=0) as outlet:
        with listening(outlet.settings()) as sensor:
            sensor.next_fault("--set eeg.rate_hz")
        with listening(outlet.settings(rate_hz=250)) as sensor:
            assert sensor.next_sample().rate_hz == 250


def test_neons_stream():
    labels = ["x", "y", "PupilDiameter", "PupilDiameter", "EyelidApertureLeft", "EyelidApertureRight"]
    channels = [{"label": label} for label in labels]
    channels[2]["eye"], channels[3]["eye"] = "left", "right"
    outlet = FakeOutlet("Gaze", channels, [[1200, 600, 3, 4, 9, 0]], name="Desk 4_Neon Gaze")
    with outlet, listening(outlet.settings()) as sensor:
        block = sensor.next_sample()
    assert block.direction_deg[0] == pytest.approx([25.75, 0])
    assert block.pupil_mm[0] == pytest.approx([3, 4])
    assert block.lid_opening[0] == pytest.approx([0.9, 0])


def test_lids_in_unstated_millimetres_are_a_fault():
    lids = [{"label": "lid_left"}, {"label": "lid_right"}]
    with FakeOutlet("Gaze", lids, [[9, 9]]) as outlet, listening(outlet.settings()) as sensor:
        sensor.next_fault("lid_left_mm")
    assert not sensor.samples


def test_such_lids_do_not_pass_for_open_when_they_are_shut_at_a_reconnection():
    settings = GazeSettings(source="lsl:millimetres")
    for lid_mm in (9, 9, 9, 0.8, 0.8):
        columns = LiveColumns(GazeColumns(["lid_left", "lid_right"], settings), settings)
        with pytest.raises(InputError, match="lid_left_mm"):
            columns.block(np.zeros(1), np.full((1, 2), lid_mm))


def test_the_advice_for_millimetres_works():
    lids = {"lid_left_mm": "lid_left", "lid_right_mm": "lid_right"}
    with (
        FakeOutlet("Gaze", [{"label": label} for label in lids.values()], [[9, 0.8]]) as outlet,
        listening(outlet.settings(columns=lids)) as sensor,
    ):
        assert sensor.next_sample().lid_opening[0] == pytest.approx([0.9, 0.08])


def test_a_missing_liblsl_is_a_fault_with_its_fix(monkeypatch):
    class NoLibrary:
        def find_spec(self, name, *arguments):
            if name == "pylsl":
                raise RuntimeError("LSL binary library file was not found")

    monkeypatch.delitem(sys.modules, "pylsl", raising=False)
    monkeypatch.setattr(sys, "meta_path", [NoLibrary(), *sys.meta_path])
    with listening(EegSettings(source="lsl:any")) as sensor:
        assert "PYLSL_LIB" in sensor.next_fault().detail


def test_without_a_configuration_liblsl_gets_one_that_asks_only_named_hosts(tmp_path):
    # Nothing is searched for here: the configuration is only loaded.
    script = """
import os
from towerwatch.sensors.drivers import lsl
from towerwatch.sensors.settings import EegSettings
lsl.prepare(EegSettings(source="lsl:x", lsl_peers="127.0.0.2"))
lsl._configure()
lsl.load().protocol_version()
print(open(os.environ["LSLAPICFG"]).read())
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    del environment["LSLAPICFG"]
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "ResolveScope = machine" in result.stdout
    assert "KnownPeers = {127.0.0.1, 127.0.0.2}" in result.stdout
    # liblsl announces it when it falls back to its defaults.
    assert result.stderr == ""
    assert not list(tmp_path.iterdir())


def test_what_would_make_liblsl_search_the_network_is_refused(monkeypatch, tmp_path):
    with pytest.raises(InputError, match="lsl_peers"):
        LiveSensors({"eeg": EegSettings(source="lsl:x", lsl_peers="a}\n[multicast]")})
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "missing.cfg"))
    with pytest.raises(InputError, match="LSLAPICFG"):
        LiveSensors({"eeg": EegSettings(source="lsl:x")})
