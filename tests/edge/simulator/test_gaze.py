import numpy as np
import pytest

from tests.support.signals import gaze, named_features
from towerwatch.simulator.shift import Shift

SHIFT = Shift((("rested", 12), ("drowsy", 12), ("eyes_shut", 4)))


def test_the_glasses_report_the_shifts_own_lids():
    block = gaze(28, shift=SHIFT)
    assert block.lid_opening[:, 0] == pytest.approx(SHIFT.lid_opening(block.times_s), abs=0.06)
    assert np.isnan(block.pupil_mm[block.times_s > 24]).all()
    assert block.worn.all()


def test_a_drowsy_wearer_blinks_for_longer_and_has_smaller_pupils():
    rested, drowsy = (named_features(gaze(28, shift=SHIFT), index) for index in (0, 7))
    assert drowsy["eye_blink_duration_s"] > 2 * rested["eye_blink_duration_s"]
    assert drowsy["eye_pupil_mean_mm"] < rested["eye_pupil_mean_mm"]
