import math

import numpy as np
import pytest

from tests.support.stories import OPEN, SHUT, SILENT, Story
from towerwatch.evidence import EyeReading
from towerwatch.judgement.eyes import Eyes
from towerwatch.judgement.settings import PolicySettings
from towerwatch.samples import GazeBlock


def glasses(**settings):
    return Story(camera=False, gaze="neon:127.0.0.1", **settings)


@pytest.mark.parametrize(("opened", "shut"), [(1.0, 0.0), (1.4, 0.2), (0.30, 0.17)])
def test_glasses_alone_catch_a_sleep_between_the_wearers_own_levels(opened, shut):
    story = glasses().play(20, SILENT, opened)
    assert story.seen == ["unknown", "normal"]
    assert story.play(3.2, SILENT, shut).last.state == "asleep"
    assert story.play(4, SILENT, opened).last.state == "fatigued"


def test_lids_shut_from_the_start_are_never_learned_as_open():
    story = glasses().play(300, SILENT, 0.15)
    assert story.first_s("asleep") < 3.1
    assert story.last.state == "asleep"


@pytest.mark.parametrize(("criterion", "closed"), [("EM", True), ("p70", True), ("P80", False)])
def test_the_criterion_says_how_far_the_lid_must_close(criterion, closed):
    story = glasses(policy={"perclos_criterion": criterion}).play(10, SILENT, 1.0).play(2, SILENT, 0.27)
    assert (story.last.state == "fatigued") == closed


def test_one_open_eye_is_awake_and_one_untracked_eye_is_not():
    assert glasses().play(2, SILENT, 1).play(4, SILENT, [0, 1]).last.state == "normal"
    assert glasses().play(2, SILENT, 1).play(4, SILENT, [0, math.nan]).last.state == "asleep"


def test_lost_tracking_is_not_a_closure():
    story = glasses().play(5, SILENT, 1).play(10, SILENT, math.nan)
    assert (story.last.state, story.last.reasons, story.events()) == ("unknown", ("lids_unobserved",), [])


def test_glasses_on_the_desk_are_not_closed_eyes():
    eyes = Eyes(PolicySettings())
    eyes.add_gaze(GazeBlock(np.arange(500) / 100, None, None, np.zeros((500, 2)), worn=np.zeros(500, bool)))
    assert eyes.closures.longest_s == 0


def test_valid_lids_outrank_the_camera():
    story = Story(gaze="neon:127.0.0.1").play(2, OPEN, 1).play(5, SHUT, 1)
    assert story.events() == []
    assert story.play(3.2, OPEN, 0).last.state == "asleep"


@pytest.mark.parametrize("lids_afterwards", [math.nan, None])
def test_the_camera_carries_on_a_closure_that_the_glasses_lose(lids_afterwards):
    story = Story(gaze="neon:127.0.0.1").play(5, OPEN, 1).play(1, SHUT, 0).play(2.2, SHUT, lids_afterwards)
    assert story.first_s("asleep") == pytest.approx(8, abs=0.1)


def test_two_views_of_one_closure_count_once_though_the_glasses_come_in_bursts():
    eyes = Eyes(PolicySettings())
    for frame in range(1200):
        time_s = frame / 30
        eyes.add_frame(EyeReading(time_s, face=True, closed=time_s % 10 >= 9))
        if frame % 15 == 14:
            times_s = time_s + np.arange(-49, 1) / 100
            opening = np.repeat((times_s % 10 < 9)[:, None], 2, axis=1).astype(float)
            eyes.add_gaze(GazeBlock(times_s, None, None, opening))
    found = eyes.closures.statistics(40)
    assert found.perclos == pytest.approx(0.1, abs=0.005)
    assert found.coverage == pytest.approx(40 / 60, abs=0.01)
