from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.signals import between, gaze, named_features, streamed
from towerwatch.samples import GazeBlock
from towerwatch.signals.fixations import find_movements
from towerwatch.simulator.shift import Shift


def scanning(times_s):
    """Ten fixations, 10° apart, each 0.45 s long; the pupils grow by 0.1 mm a second."""
    corners_s = np.add.outer(np.arange(0.25, 6, 0.5), [0, 0.05]).ravel()
    azimuth_deg = np.interp(times_s, corners_s, np.resize([-5, 5, 5, -5], corners_s.size))
    pupil_mm = np.add.outer(0.1 * times_s, [3.9, 4.1])
    return GazeBlock(times_s, np.column_stack((azimuth_deg, np.full(times_s.size, 2.0))), pupil_mm)


def losing_track(start_s, end_s):
    block = scanning(np.arange(510) / 100)
    lost = (block.times_s >= start_s) & (block.times_s < end_s)
    block.direction_deg[lost] = block.pupil_mm[lost] = np.nan
    return block


@pytest.mark.parametrize("rate_hz", [30, 50, 89, 100, 200, 500])
def test_features_are_in_mm_degrees_and_seconds_at_any_uneven_rate(rate_hz):
    steps_s = np.random.default_rng(0).uniform(0.7, 1.3, 6 * rate_hz) / rate_hz
    features = named_features(scanning(np.cumsum(steps_s) - steps_s[0]))
    expected = {
        "eye_pupil_mean_mm": 4.25,
        "eye_pupil_slope_mm_s": 0.1,
        "eye_pupil_difference_mm": 0.2,
        "eye_gaze_elevation_mean_deg": 2,
        "eye_gaze_azimuth_range_deg": 10,
        "eye_velocity_mean_deg_s": 20,
        "eye_fixation_count": 11,
        "eye_transition_mean_deg": 10,
        "eye_saccade_rate_hz": 2,
        "eye_saccade_amplitude_deg": 10,
        "eye_blink_rate_hz": 0,
        "eye_tracking_lost_fraction": 0,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.03)
    assert features["eye_fixation_median_s"] == pytest.approx(0.43, abs=0.03)


def test_losing_one_eye_does_not_change_the_pupil():
    block = scanning(np.arange(510) / 100)
    both = named_features(block)
    block.pupil_mm[200:, 0] = np.nan
    assert named_features(block) == pytest.approx(both, nan_ok=True)


def test_a_short_loss_of_tracking_is_a_blink():
    features = named_features(losing_track(2.0, 2.2))
    assert (features["eye_blink_rate_hz"], features["eye_blink_duration_s"]) == pytest.approx((0.2, 0.2))
    assert features["eye_tracking_lost_fraction"] == 0


def test_a_long_loss_of_tracking_is_never_closed_eyes():
    features = named_features(losing_track(2.0, 4.0))
    assert features["eye_blink_fraction"] == 0
    assert features["eye_tracking_lost_fraction"] == pytest.approx(0.4)
    assert np.isnan(list(named_features(losing_track(1.0, 4.5)).values())).all()


@pytest.mark.parametrize(("level", "noise"), [(0.32, 0.04), (0.1, 0.12)], ids=["squint", "shut"])
def test_noisy_lids_near_the_line_are_one_blink_and_one_that_the_window_cuts_is_none(level, noise):
    lids = np.full((510, 2), 0.9)
    lids[:40] = 0
    lids[200:400] = np.abs(np.random.default_rng(0).normal(level, noise, (200, 1)))
    features = named_features(replace(scanning(np.arange(510) / 100), lid_opening=lids))
    assert (features["eye_blink_rate_hz"], features["eye_blink_duration_s"]) == pytest.approx(
        (0.2, 2), rel=0.05
    )


def test_lids_outrank_lost_tracking():
    lids = np.ones((510, 2))
    lids[400:480] = 0
    features = named_features(replace(losing_track(2.0, 2.2), lid_opening=lids))
    assert features["eye_blink_duration_s"] == pytest.approx(0.8)
    assert features["eye_tracking_lost_fraction"] == pytest.approx(0.04)


@pytest.mark.parametrize(("lacking", "count"), [("direction_deg", 33), ("pupil_mm", 10)])
def test_what_a_tracker_lacks_is_missing(lacking, count):
    features = named_features(replace(gaze(5), **{lacking: None}))
    assert sum(np.isnan(value) for name, value in features.items() if name.startswith("eye")) == count


@pytest.mark.parametrize(("says_worn", "problem"), [(True, "not_worn"), (False, "no_tracking")])
def test_glasses_on_the_desk_are_reported_within_10_s(says_worn, problem):
    block = gaze(18, shift=Shift((("rested", 10), ("away", 20))))
    block = block if says_worn else replace(block, worn=None)
    stream = streamed(between(block, 0, 10))
    assert (stream.quality("gaze").problem, stream.quality("gaze").worn) == (None, True)
    stream.add(block)
    assert (stream.quality("gaze").problem, stream.quality("gaze").worn) == (problem, False)


def test_a_noisy_tracker_still_has_fixations():
    direction_deg = scanning(np.arange(500) / 100).direction_deg.T
    first, _ = find_movements(direction_deg + np.random.default_rng(0).normal(0, 0.2, (2, 500))).fixations
    assert 11 <= len(first) <= 13


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@given(
    st.integers(0, 1000),
    st.floats(0, 1),
    st.sampled_from([0, 0.01, 100]),
    st.sampled_from([np.nan, np.inf, 1e200]),
)
def test_any_samples_give_numbers_or_nothing(seed, lost_fraction, spread, junk):
    chance = np.random.default_rng(seed)
    values = chance.normal(0, spread, (3, 510, 2))
    values[chance.random(values.shape) < lost_fraction] = junk
    features = named_features(GazeBlock(np.arange(510) / 100, *values))
    assert not np.isinf(list(features.values())).any()


def test_fixations_agree_with_a_coder_on_real_recordings(real_data):
    from benchmarks.fixations import kappas

    found = kappas(sorted((real_data / "gaze/lund2013").glob("*_MN.mat")))
    assert found["towerwatch"] > max(0.82, found["30°/s threshold"])
