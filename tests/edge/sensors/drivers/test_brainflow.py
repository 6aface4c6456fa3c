import time

import numpy as np
import pytest

from tests.support.fake_device import QUICK_BATCHES, listening, stacked
from tests.support.fake_files import brain_uv
from tests.support.fake_serial import FakeCyton
from towerwatch.errors import InputError
from towerwatch.runtime.sources import LiveSensors
from towerwatch.samples import EegBlock, GazeBlock
from towerwatch.sensors.channels.brainflow_boards import board_name, eeg_boards, load_brainflow
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.sensors.settings import EegSettings, GazeSettings


def synthetic(**more):
    return EegSettings(source="brainflow:synthetic", **{**QUICK_BATCHES, **more})


def test_the_synthetic_board_arrives_named_and_on_our_clock():
    start_s = time.monotonic()
    with listening(synthetic()) as sensor:
        blocks = sensor.at_least(50)
    assert blocks[0].channels[:3] == ("Fz", "C3", "Cz")
    assert blocks[0].rate_hz == 250
    assert start_s < blocks[-1].time_s < time.monotonic()


def test_a_montage_override_renames_and_leaves_out():
    with listening(synthetic(channels="T3,-,fp1" + ",-" * 13)) as sensor:
        block = sensor.next_sample()
    assert block.channels == ("T7", "Fp1")
    assert len(block.samples_uv) == 2


def test_a_board_that_goes_silent_without_an_error_is_reported_and_opened_again(tmp_path):
    """brainflow-dev/brainflow#522"""
    rows = np.zeros((50, 24))
    rows[:, 0], rows[:, 1:9], rows[:, 22] = range(50), brain_uv(8, 0.2).T, 1.7e9 + np.arange(50) / 250
    np.savetxt(tmp_path / "cyton.tsv", rows, delimiter="\t", fmt="%.6f")
    source = EegSettings(
        source="brainflow:playback",
        board="cyton",
        file=tmp_path / "cyton.tsv",
        silence_s=0.5,
        **QUICK_BATCHES,
    )
    with listening(source) as sensor:
        sensor.next_sample()
        fault = sensor.next_fault("no data")
        first_pass = [block for block in sensor.samples if block.time_s < fault.time_s]
        assert sensor.next_sample().time_s > fault.time_s
    assert stacked(first_pass, "samples_uv")[:, 0] == pytest.approx(rows[0, 1:9])


def test_a_dead_stream_that_repeats_its_last_block_gives_nothing_fresh(monkeypatch):
    """brainflow-dev/brainflow#38"""
    shim = load_brainflow().BoardShim
    drain, last = shim.get_board_data, []

    def stuck(session):
        if not last and (data := drain(session)).size:
            last.append(data)
        return last[0] if last else data

    monkeypatch.setattr(shim, "get_board_data", stuck)
    with listening(synthetic(silence_s=0.3, retry_s=600)) as sensor:
        sensor.next_sample()
        sensor.next_fault("no data")
    assert len(stacked(sensor.samples, "times_s")) == last[0].shape[1]


def test_a_cyton_on_its_serial_port_keeps_even_times_through_bursts_wrap_and_loss(tmp_path):
    """brainflow-dev/brainflow#687"""
    with FakeCyton(tmp_path, lost=range(300, 350)) as cyton, listening(cyton.settings()) as sensor:
        blocks = sensor.at_least(450)
    numbers = np.round(stacked(blocks, "samples_uv")[0] / cyton.MICROVOLTS_PER_COUNT)
    steps_s = np.diff(stacked(blocks, "times_s"))
    assert blocks[0].rail_uv == 187_500
    assert numbers[-1] >= 499
    assert steps_s[np.diff(numbers) == 51] == pytest.approx([51 / 250], rel=0.05)
    assert np.median(steps_s) == pytest.approx(1 / 250, rel=0.03)


def test_a_step_of_the_wall_clock_moves_no_sample(monkeypatch):
    with listening(synthetic()) as sensor:
        before = sensor.at_least(25)[-1]
        wall = time.time
        monkeypatch.setattr(time, "time", lambda: wall() + 3600)
        after = sensor.at_least(100)[-1]
    assert before.time_s < after.time_s < time.monotonic()
    assert (np.diff(stacked(sensor.samples, "times_s")) > 0).all()


def test_a_native_library_that_does_not_load_is_a_fault_while_other_sensors_carry_on(monkeypatch):
    """brainflow-dev/brainflow#354"""

    def wrong_architecture():
        raise OSError("libBoardController.so: cannot open shared object file")

    monkeypatch.setattr(load_brainflow().BoardControllerDLL, "get_instance", wrong_architecture)
    with listening(synthetic(), GazeSettings(source="sim")) as sensor:
        fault = sensor.next_fault()
        assert isinstance(sensor.next_sample(), GazeBlock)
    assert fault.sensor == "eeg"
    assert "from source with tools/build.py" in fault.detail
    assert not any(isinstance(sample, EegBlock) for sample in sensor.samples)


def test_an_absent_dongle_is_a_fault(tmp_path):
    with listening(EegSettings(source="brainflow:cyton", serial_port=str(tmp_path / "none"))) as sensor:
        assert "UNABLE_TO_OPEN_PORT" in sensor.next_fault().detail


@pytest.mark.parametrize(
    ("board", "more", "advice"),
    [
        ("muse_2", {}, "eeg.mac_address"),
        ("muse_2", {"ip_address": "127.0.0.1"}, "eeg.mac_address"),
        ("muse_2_bled", {"serial_port": "/dev/null"}, "eeg.serial_number"),
        ("ganglion", {"serial_port": "/dev/null"}, "eeg.mac_address"),
        ("cyton", {}, "eeg.serial_port"),
        ("cyton_wifi", {}, "eeg.ip_address"),
        ("crown", {}, "eeg.serial_number"),
        ("playback", {}, "eeg.file"),
        ("streaming", {}, "multicast"),
        ("mouse", {}, "muse_2"),
    ],
)
def test_a_board_that_could_be_anyones_is_refused(board, more, advice):
    with pytest.raises(InputError, match=advice):
        LiveSensors({"eeg": EegSettings(source=f"brainflow:{board}", **more)})


@pytest.mark.parametrize("given", ["muse_2", "Muse2", "muse-2", "MUSE_2_BOARD", "38"])
def test_board_names_as_users_write_them(given):
    assert board_name(given) == "MUSE_2"


def test_every_eeg_board_has_channels():
    boards = eeg_boards()
    assert len(boards) > 40
    for board in boards:
        assert choose_channels(board.labels, None, board.name)
