import numpy as np
import pytest

from tests.support.blinks import DROWSY, RESTED, face_with_lids, lid_depths
from tests.support.stories import HIDDEN, OPEN, SHUT, SILENT, Story
from towerwatch.drowsiness.blinks import BlinkMeter
from towerwatch.drowsiness.model import load_model
from towerwatch.errors import InputError


def measured(depths, fps):
    meter = BlinkMeter()
    seen = (meter.add(index / fps, depth) for index, depth in enumerate(depths) if np.isfinite(depth))
    return np.array([blink for blink in seen if blink])


def blink(story, seconds, manner, seed=0, glasses=False, **look):
    for depth in lid_depths(seconds, story.fps, **manner, seed=seed):
        if glasses:
            story.play(1 / story.fps, SILENT, lids=1 - depth, pupil_mm=3)
        else:
            story.play(1 / story.fps, face_with_lids(depth) | look)
    return story


@pytest.mark.parametrize("manner", [RESTED, DROWSY])
@pytest.mark.parametrize("seed", range(3))
def test_blinks_measure_the_same_at_15_30_and_60_fps(manner, seed):
    at_60, *slower = (measured(lid_depths(90, fps, **manner, seed=seed), fps) for fps in (60, 30, 15))
    for blinks in slower:
        assert len(blinks) == len(at_60) == 30
        assert blinks.mean(0) == pytest.approx(at_60.mean(0), rel=0.1)


def test_too_slow_a_camera_measures_no_blinks():
    assert not len(measured(lid_depths(30, 8, **RESTED), 8))


def test_a_blink_has_its_true_depth_length_and_speed():
    depths = np.interp(np.arange(300) / 100, (1, 1.1, 1.4, 1.8), (0.1, 0.9, 0.9, 0.1))
    assert measured(depths, 100).tolist() == [pytest.approx([0.8, 0.55, 2.0], abs=0.015)]


def test_a_blink_that_the_tracker_loses_while_shut_keeps_its_length():
    depths = np.interp(np.arange(300) / 100, (1, 1.1, 1.7, 1.9), (0, 1, 1, 0))
    depths[112:168] = np.nan
    assert measured(depths, 100)[0, 1] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("shape", [((1, 1.1, 4, 4.1), (0, 1, 1, 0)), ((1, 1.1), (0, 0.5)), ((1, 9), (0, 1))])
def test_a_sleep_a_lowered_gaze_or_a_drift_is_no_blink(shape):
    assert not len(measured(np.interp(np.arange(300) / 30, *shape), 30))


@pytest.mark.parametrize(("fps", "glasses"), [(15, False), (30, False), (60, False), (30, True)])
def test_it_is_null_then_low_then_high_and_alone_raises_no_alarm(fps, glasses):
    story = Story(fps, **({"camera": False, "gaze": "serial:/dev/null"} if glasses else {}))
    assert blink(story, 45, RESTED, glasses=glasses).last.drowsiness is None
    assert "blinks" in story.last.baseline_pending
    assert blink(story, 90, RESTED, 1, glasses).last.drowsiness < 0.4
    assert "blinks" not in story.last.baseline_pending
    assert blink(story, 120, DROWSY, 2, glasses).last.drowsiness > 0.9
    assert not story.alarmed and story.first_nudge_s is None


def test_lasting_drowsiness_never_becomes_the_baseline_and_rest_brings_it_down():
    story = blink(blink(Story(15), 66, RESTED), 900, DROWSY)
    assert story.last.drowsiness > 0.9
    assert blink(story, 130, RESTED, 1).last.drowsiness < 0.4


def test_one_microsleep_alarms_only_in_someone_drowsy():
    rested, drowsy = (blink(blink(Story(15), 66, RESTED), 120, manner, 1) for manner in (RESTED, DROWSY))
    assert not rested.play(2, SHUT).play(2, OPEN).alarmed
    assert [event.reasons for event in drowsy.play(2, SHUT).events()] == [("drowsiness",)]


def test_a_site_may_let_it_alarm_alone():
    story = blink(Story(15, policy={"drowsiness_alarms": True}), 66, RESTED)
    assert blink(story, 120, DROWSY).last.reasons == ("drowsiness",)


def test_someone_who_sits_down_with_long_blinks_is_not_called_rested():
    assert blink(Story(15), 150, DROWSY | {"shut_s": 0.5}).last.drowsiness is None


def test_blinks_of_a_lowered_head_do_not_count():
    story = blink(blink(Story(15), 66, RESTED), 45, DROWSY, pitch_deg=30.0)
    assert max(state.drowsiness or 0 for state in story.states) < 0.4


def test_it_is_null_again_after_a_hand_over_or_when_the_eyes_stay_hidden():
    assert blink(Story(15), 66, RESTED).command("handover").play(1, OPEN).last.drowsiness is None
    story = blink(Story(15), 66, RESTED)
    assert story.last.drowsiness is not None
    assert story.play(125, HIDDEN).last.drowsiness is None


@pytest.mark.parametrize("text", ["{", '{"format_version": 2, "bias": 0, "weights": [1, 1, 1]}'])
def test_a_foreign_model_is_refused(tmp_path, text):
    (path := tmp_path / "model.json").write_text(text)
    with pytest.raises(InputError, match="format 1"):
        load_model(path)
