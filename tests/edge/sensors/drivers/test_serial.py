from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fake_device import listening, stacked
from tests.support.fake_serial import FakeSerialTracker
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.drivers.serial import LineParser
from towerwatch.sensors.settings import GazeSettings

LINES = b"0,0,0,0,0,0,0,1\n" + b"".join(b"%d,1,2,3,4,0.5,,1\n" % (1000 + number) for number in range(5))


def parser():
    return LineParser(GazeSettings(source="serial:port"))


def test_lines_become_samples(tmp_path):
    with FakeSerialTracker(tmp_path) as tracker, listening(tracker.settings()) as sensor:
        blocks = sensor.at_least(20)
    assert blocks[0].direction_deg[0] == pytest.approx([10.5, -2])
    assert blocks[0].pupil_mm[0] == pytest.approx([3.4, 3.6])
    assert blocks[0].lid_opening[0] == pytest.approx([0.9, 0.8])
    assert np.median(np.diff(stacked(blocks, "times_s"))) == pytest.approx(0.01, rel=0.03)


def test_a_second_console_cannot_take_the_port(tmp_path):
    with FakeSerialTracker(tmp_path) as tracker, listening(tracker.settings()) as first:
        first.next_sample()
        with listening(tracker.settings()) as second:
            assert "no other program" in second.next_fault().detail


def test_another_format_names_the_right_one_and_the_baud_rate(tmp_path):
    with FakeSerialTracker(tmp_path, "?" * 200) as tracker, listening(tracker.settings()) as sensor:
        assert "time_ms,azimuth_deg" in sensor.next_fault("gaze.baud").detail


def test_lids_in_millimetres_are_a_fault(tmp_path):
    with FakeSerialTracker(tmp_path, "0,0,3,3,9.5,9,1") as tracker, listening(tracker.settings()) as sensor:
        sensor.next_fault("lid size")
    assert not sensor.samples


@given(st.lists(st.integers(0, len(LINES))))
def test_lines_may_be_cut_anywhere_and_the_first_is_never_trusted(cuts):
    lines, edges = parser(), sorted([0, *cuts, len(LINES)])
    blocks = [lines.parse(LINES[start:stop]) for start, stop in pairwise(edges)]
    assert stacked(blocks, "times_s") == pytest.approx([1, 1.001, 1.002, 1.003, 1.004])
    assert np.isnan(stacked(blocks, "lid_opening")[:, 1]).all()


@given(
    st.lists(
        st.binary(max_size=300)
        | st.sampled_from([b",", b"\n", b"1", b"nan", b"inf", b"1e999", b",,,,,,,1\n"])
    )
)
def test_garbage_gives_no_endless_value_and_the_next_good_line_is_read(pieces):
    lines = parser()
    with suppress(DeviceError):
        block = lines.parse(b"".join(pieces))
        assert np.isfinite(block.times_s).all()
        assert not np.isinf([block.direction_deg, block.pupil_mm, block.lid_opening]).any()
    assert lines.parse(b"\n" + LINES).time_s == pytest.approx(1.004)
