import platform
import sys
import threading
import time
from typing import ClassVar

import numpy as np
import pytest

from tests.support.commands import wait_until
from tests.support.fake_device import QUICK_BATCHES, listening, stacked
from tests.support.fake_files import brain_uv
from tests.support.fake_serial import FakeCyton, FakeKnight
from towerwatch.errors import InputError
from towerwatch.samples import EegBlock, GazeBlock
from towerwatch.sensors.channels.brainflow_boards import (
    board_ids,
    board_name,
    describe,
    eeg_boards,
    load_brainflow,
)
from towerwatch.sensors.channels.brainflow_links import why_unusable
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.sensors.driver import DeviceError, find_driver, load_library
from towerwatch.sensors.drivers import brainflow
from towerwatch.sensors.eeg_clock import EegClock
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
        stepped_s = time.monotonic()
        sensor.until(lambda: sensor.samples[-1].time_s > stepped_s + 0.2)
    assert before.time_s < sensor.samples[-1].time_s < time.monotonic()
    assert not sensor.faults
    assert (np.diff(stacked(sensor.samples, "times_s")) > 0).all()


def test_a_native_library_that_does_not_load_is_a_fault_while_other_sensors_carry_on(monkeypatch):
    """brainflow-dev/brainflow#354"""

    def wrong_architecture():
        raise OSError("libBoardController.so: cannot open shared object file")

    monkeypatch.setattr(load_brainflow().BoardShim, "disable_board_logger", wrong_architecture)
    with listening(synthetic(), GazeSettings(source="sim")) as sensor:
        fault = sensor.next_fault()
        assert isinstance(sensor.next_sample(), GazeBlock)
    assert fault.sensor == "eeg"
    assert "from source with tools/build.py" in fault.detail
    assert not any(isinstance(sample, EegBlock) for sample in sensor.samples)


def test_an_absent_dongle_is_a_fault(tmp_path):
    with listening(EegSettings(source="brainflow:cyton", serial_port=str(tmp_path / "none"))) as sensor:
        assert "UNABLE_TO_OPEN_PORT" in sensor.next_fault().detail


def prepare(board, **more):
    """Checks the settings, and opens nothing."""
    find_driver(EegSettings(source=f"brainflow:{board}", **more))


MAC, PORT, HOST = (
    {"mac_address": "00:55:DA:B0:12:34"},
    {"serial_port": "/dev/null"},
    {"ip_address": "127.0.0.1"},
)
NAME = {"serial_number": "A1"}


@pytest.mark.parametrize(
    ("boards", "needed"),
    [
        ("cyton daisy freeeeg32 freeeeg128 ironbci_32 neuropawn_knight neuropawn_knight_imu", PORT),
        ("cyton_wifi cyton_daisy_wifi ganglion_wifi ntl_wifi", HOST | {"ip_port": 6789}),
        ("galea", HOST),
        ("ganglion brainbit_bled", PORT | MAC),
        ("muse_2_bled muse_s_bled muse_2016_bled", PORT | NAME),
        ("crown notion_1 notion_2 unicorn", NAME),
        ("enophone explore_4_chan explore_plus_32_chan synchroni_trio_3_channels ob5000_8_channels", MAC),
    ],
)
def test_a_board_needs_each_of_its_settings_and_no_other_will_do(boards, needed, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    every = MAC | PORT | HOST | NAME | {"ip_port": 6789}
    for board in boards.split():
        prepare(board, **needed)
        for key in needed:
            with pytest.raises(InputError, match=f"give --set eeg.{key}=...$"):
                prepare(board, **{other: value for other, value in every.items() if other != key})


@pytest.mark.parametrize("board", ["muse_2", "muse_s_athena", "ganglion_native", "brainalive"])
def test_a_bluetooth_headset_goes_by_its_address_or_its_name(board):
    prepare(board, **MAC)
    prepare(board, **NAME)
    with pytest.raises(InputError, match=r"eeg\.mac_address=... or --set eeg\.serial_number"):
        prepare(board, **PORT, **HOST)


@pytest.mark.parametrize(
    ("board", "machine", "reason"),
    [
        ("streaming", "x86_64", "multicast"),
        ("emotibit", "x86_64", "broadcast"),
        ("biolistener", "x86_64", "any headset"),
        ("brainbit", "x86_64", "Linux"),
        ("callibri_eeg", "x86_64", "Linux"),
        ("aavaa_v3", "x86_64", "too coarse"),
        ("shimmer3", "x86_64", "no EEG"),
        ("pieeg", "x86_64", "Raspberry"),
        ("unicorn", "aarch64", "ARM"),
        ("ant_neuro_ee_411", "aarch64", "ARM"),
    ],
)
def test_a_board_that_cannot_work_here_is_refused_by_name(board, machine, reason, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(InputError, match=f"{board} .*{reason}"):
        prepare(board, **MAC, **PORT, **HOST, **NAME)


def test_only_boards_with_eeg_that_were_read_up_on_are_allowed():
    assert "newer" in why_unusable("NEXT_YEARS_CAP")
    allowed = {name for name in board_ids() if not why_unusable(name)} - {"PLAYBACK_FILE"}
    assert len(allowed) > 40
    assert allowed <= {board.name for board in eeg_boards() if board.rate_hz >= 100}


@pytest.mark.parametrize(
    ("board", "more", "advice"),
    [
        ("muse_2", {"mac_address": "Muse-1234"}, "not a Bluetooth address"),
        ("galea", {"ip_address": "galea.local"}, "IPv4"),
        ("galea", {"ip_address": "239.1.1.1"}, "one host"),
        ("galea", {"ip_address": "255.255.255.255"}, "one host"),
        ("cyton_wifi", HOST | {"ip_port": 6789, "ip_protocol": "udp"}, "TCP"),
        ("playback", {}, "eeg.file"),
        ("mouse", {}, "muse_2"),
    ],
)
def test_a_setting_that_brainflow_would_fail_on_is_refused(board, more, advice):
    with pytest.raises(InputError, match=advice):
        prepare(board, **more)


@pytest.fixture
def session(monkeypatch):
    """Stands in for every BrainFlow session, so that no radio or amplifier is looked for."""

    class Session:
        calls: ClassVar = []
        release_s = 0

        def __init__(self, board_id, parameters):
            Session.parameters = parameters

        def __getattr__(self, name):
            return lambda *given: self.calls.append((name, *given)) or np.empty((0, 0))

        def release_session(self):
            time.sleep(self.release_s)
            self.calls.append(("released",))

    library = load_brainflow()
    Session.get_board_descr, Session.disable_board_logger = library.BoardShim.get_board_descr, lambda: None
    monkeypatch.setattr(library, "BoardShim", Session)
    return Session


@pytest.mark.parametrize("typed", ["00:55:da:b0:12:3f", "00-55-DA-B0-12-3F", "0055dab0123f"])
def test_an_address_reaches_brainflow_as_bluez_writes_it(typed, session):
    with listening(EegSettings(source="brainflow:muse_2", mac_address=typed)):
        wait_until(lambda: session.calls)
    assert session.parameters.mac_address == "00:55:DA:B0:12:3F"


def test_a_headset_that_is_slow_to_let_go_is_released_before_a_retry_and_before_the_end(session):
    session.release_s = 1
    with listening(
        EegSettings(source="brainflow:muse_2", silence_s=0.05, connect_s=0.05, **MAC, **QUICK_BATCHES)
    ):
        wait_until(lambda: session.calls.count(("prepare_session",)) == 2)
    steps = [name for name, *_ in session.calls if name in ("prepare_session", "released")]
    assert steps[:4] == ["prepare_session", "released"] * 2
    assert steps[-1] == "released"


def test_a_sixteen_kilohertz_amplifier_is_slowed_before_it_starts(session, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with listening(EegSettings(source="brainflow:ant_neuro_ee_225")):
        wait_until(lambda: len(session.calls) > 2)
    assert session.calls[1:3] == [("config_board", "sampling_rate:512"), ("start_stream", 5120)]


def test_a_knights_channels_are_switched_on(tmp_path, monkeypatch):
    monkeypatch.setattr(brainflow, "_COMMAND_EVERY_S", 0.01)
    with FakeKnight(tmp_path) as knight, listening(knight.settings()) as sensor:
        sensor.until(lambda: sensor.samples and sensor.samples[-1].samples_uv.all())
    assert not sensor.faults


def played(folder, name, counts, value, rate_hz=None):
    board = describe(name)
    rows = np.zeros((len(counts), board.rows))
    rows[:, board.counter_row], rows[:, board.eeg_rows] = counts % 256, value
    rows[:, board.stamp_row] = 1.7e9 + counts / (rate_hz or board.rate_hz)
    np.savetxt(folder / "played.tsv", rows, delimiter="\t", fmt="%.6f")
    return EegSettings(source="brainflow:playback", board=name, file=folder / "played.tsv", **QUICK_BATCHES)


def test_ant_neuros_volts_become_microvolts(tmp_path):
    with listening(played(tmp_path, "ANT_NEURO_EE_430", np.arange(100), 20e-6)) as sensor:
        assert sensor.next_sample().samples_uv == pytest.approx(20)


@pytest.mark.parametrize(("name", "step"), [("CYTON_DAISY", 2), ("CYTON_DAISY_WIFI", 1)])
def test_a_daisys_lost_samples_are_counted_by_the_step_of_its_link(name, step):
    board, numbers = describe(name), np.delete(np.arange(400), range(300, 310))
    block = EegBlock(numbers / board.rate_hz, np.zeros((1, 390)), ("Cz",), board.rate_hz)
    placed = list(EegClock(board.rate_hz, board.counter).place(block, numbers * step % 256))
    assert stacked(placed, "times_s") * board.rate_hz == pytest.approx(numbers, abs=0.01)


def test_a_board_left_at_another_rate_is_a_fault_that_names_it(session, monkeypatch):
    polls = ((np.arange(start, start + 500) / 500, np.ones((500, 9))) for start in range(0, 5000, 500))
    monkeypatch.setattr(brainflow, "_polls", lambda *_: polls)
    with pytest.raises(InputError, match=r"eeg\.rate_hz=500"):
        list(brainflow.stream(EegSettings(source="brainflow:explore_8_chan", **MAC), threading.Event()))


def test_a_box_without_brainflow_has_a_fault_with_its_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "brainflow", None)
    with pytest.raises(DeviceError, match="not installed"):
        load_library(synthetic())
    with listening(synthetic()) as sensor:
        assert "not installed" in sensor.next_fault().detail


@pytest.mark.parametrize("given", ["muse_2", "Muse2", "muse-2", "MUSE_2_BOARD", "38"])
def test_board_names_as_users_write_them(given):
    assert board_name(given) == "MUSE_2"


def test_every_eeg_board_has_channels():
    boards = eeg_boards()
    assert len(boards) > 40
    for board in boards:
        assert choose_channels(board.labels, None, board.name)
