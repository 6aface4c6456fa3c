import math

import numpy as np
import pytest

from tests.support.stories import NOBODY, OPEN, SHUT, SILENT, START_S, Story
from towerwatch.inputs import Step
from towerwatch.judgement.closures import Closure
from towerwatch.measures import Measures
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
    assert story.last.nudge == closed


def test_one_open_eye_is_awake_and_one_untracked_eye_is_not():
    assert glasses().play(2, SILENT, 1).play(4, SILENT, [0, 1]).last.state == "normal"
    assert glasses().play(2, SILENT, 1).play(4, SILENT, [0, math.nan]).last.state == "asleep"


def test_lost_tracking_is_not_a_closure():
    story = glasses().play(5, SILENT, 1).play(10, SILENT, math.nan)
    assert (story.last.state, story.last.reasons, story.events()) == ("unknown", ("lids_unobserved",), [])


def test_glasses_on_the_desk_are_not_closed_eyes():
    story = glasses().play(5, SILENT, 1).play(1, SILENT, 0)
    times_s = story.now_s + np.arange(500) / 100
    story.take(GazeBlock(times_s, None, None, np.zeros((500, 2)), worn=np.zeros(500, bool)))
    assert story.take(Step(times_s[-1], 0)).first_nudge_s is None


def both(**settings):
    return Story(gaze="neon:127.0.0.1", **settings)


def blink(story, seconds, camera, lids, every_s=3):
    """Each sensor that is given a pair blinks to its second value."""
    for _ in range(round(seconds / every_s)):
        for index, length_s in enumerate((every_s - 0.2, 0.2)):
            story.play(
                length_s, *(seen[index] if isinstance(seen, tuple) else seen for seen in (camera, lids))
            )
    return story


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(
    ("awake", "asleep"), [(1, 1), ((1, 0.3), 0.3), (([1, 1], [1, 0]), [1, 0])], ids=["open", "0.3", "one eye"]
)
def test_stuck_glasses_do_not_overrule_a_camera_that_sees_a_sleeper(fps, awake, asleep):
    story = blink(both(fps=fps), 18, (OPEN, SHUT), awake).play(2, OPEN, 1).play(5, SHUT, asleep)
    assert story.first_s("asleep") == pytest.approx(23, abs=0.3)
    assert [event.reasons for event in story.events("gaze")] == [("gaze_stuck",)]
    assert blink(story, 9, (OPEN, SHUT), (1, 0)).phases("gaze") == ["raised", "cleared"]


def test_glasses_that_stick_in_the_act_of_a_blink_delay_a_sleep_by_seconds_only():
    story = blink(both(), 18, (OPEN, SHUT), (1, 0)).play(0.5, OPEN, 1).play(8, SHUT, 1)
    assert story.first_s("asleep") < 18 + 7.1


def test_glasses_that_show_life_overrule_a_camera_that_misreads_a_look_down():
    for story in (
        both().play(5, OPEN, 1, looking=True).play(60, SHUT, 1, looking=True),
        blink(blink(blink(both(), 6, (OPEN, SHUT), (1, 0)), 3, SHUT, (1, 0)), 60, SHUT, (1, 0), every_s=12),
    ):
        assert (story.first_nudge_s, story.events("gaze"), story.last.state) == (None, [], "normal")


def test_a_blinking_camera_overrules_glasses_that_are_stuck_shut():
    story = blink(blink(both(), 9, (OPEN, SHUT), (1, 0)), 3, (OPEN, SHUT), 0)
    blink(story, 60, (OPEN, SHUT), 0, every_s=10)
    assert (story.events(), story.phases("gaze"), story.last.state) == ([], ["raised"], "normal")


def test_if_neither_shows_life_the_more_dangerous_reading_wins():
    assert both().play(9, OPEN, 1).play(3.2, OPEN, 0).last.state == "asleep"
    assert both().play(9, OPEN, 1).play(3.2, SHUT, 1).last.state == "asleep"


def closures_s(story):
    longest = {
        outcome.start_s: outcome.duration_s for outcome in story.outcomes if isinstance(outcome, Closure)
    }
    return list(longest.values())


def test_lids_that_are_lost_while_shut_are_one_closure_until_they_reopen():
    story = glasses().play(5, SILENT, 1).play(1, SILENT, 0).play(2.4, SILENT, math.nan).play(1, SILENT, 1)
    assert closures_s(story) == [pytest.approx(3.4, abs=0.1)]
    assert "asleep" in story.seen


def test_lids_that_are_lost_in_a_blink_are_not():
    story = glasses().play(5, SILENT, 1).play(0.2, SILENT, 0).play(20, SILENT, math.nan)
    assert set(story.seen) == {"unknown", "normal"}


def test_a_camera_that_sees_open_eyes_ends_a_closure_that_the_glasses_lost():
    story = both().play(5, OPEN, 1).play(1, SHUT, 0).play(5, OPEN, math.nan).play(20, NOBODY, math.nan)
    assert not story.alarmed and closures_s(story) == [pytest.approx(1, abs=0.1)]


def noisy(level, spread):
    random = np.random.default_rng(0)
    return lambda shape: np.abs(random.normal(level, spread, shape))


def test_squints_are_neither_closures_nor_blinks():
    story = glasses()
    for _ in range(10):
        story.play(3, SILENT, 0.9, pupil_mm=3.5).play(0.2, SILENT, 0).play(1, SILENT, 0.9, pupil_mm=3.5)
        story.play(12, SILENT, noisy(0.3, 0.04), pupil_mm=3.5)
    assert len(closures_s(story)) == 10
    assert (story.first_nudge_s, story.last.state) == (None, "normal")


def test_noisy_shut_lids_are_one_closure():
    story = glasses()
    for _ in range(4):
        story.play(3, SILENT, 0.9).play(2, SILENT, noisy(0.1, 0.1))
    assert closures_s(story.play(1, SILENT, 0.9)) == [pytest.approx(2, abs=0.15)] * 4


@pytest.mark.parametrize("lids_afterwards", [math.nan, None])
def test_the_camera_carries_on_a_closure_that_the_glasses_lose(lids_afterwards):
    story = Story(gaze="neon:127.0.0.1").play(5, OPEN, 1).play(1, SHUT, 0).play(2.2, SHUT, lids_afterwards)
    assert story.first_s("asleep") == pytest.approx(8, abs=0.1)


def test_two_views_of_one_closure_count_once_though_the_glasses_come_in_bursts():
    story = both()
    for frame in range(1200):
        time_s = START_S + frame / 30
        story.take(Measures(time_s, **(SHUT if time_s % 10 >= 9 else OPEN)))
        if frame % 15 == 14:
            times_s = time_s + np.arange(-49, 1) / 100
            opening = np.repeat((times_s % 10 < 9)[:, None], 2, axis=1).astype(float)
            story.take(GazeBlock(times_s, None, None, opening))
    found = story.take(Step(START_S + 40, 0)).last
    assert found.perclos == pytest.approx(0.1, abs=0.007)
    assert found.perclos_coverage == pytest.approx(40 / 60, abs=0.01)
