"""What the eyes do, on drawn frames through the real cascade, DFNN and policy."""

import itertools

import cv2
import pytest

from tests.support.film import Film, blinking, patch, person, ramp
from towerwatch.simulator.face import Look

LEFT_EYE, BOTH_EYES = (0.43, 0.42, 0.13, 0.15), (0.5, 0.42, 0.3, 0.15)
READING_STRIPS = {"lid": 0.15, "pitch_deg": 32}


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_shut_eyes_alarm_on_time_while_still_shut(fps):
    film = Film(fps).shoot(2, person()).shoot(3.3, person(lid=0))
    assert film.first_nudge_s == pytest.approx(3.5, abs=0.15)
    assert film.first_s("asleep") == pytest.approx(5.0, abs=0.15)
    assert len({event.id for event in film.events()}) == 1


def test_a_cold_start_waits_for_no_baseline():
    film = Film().shoot(3.2, person(lid=0))
    assert film.first_s("asleep") == pytest.approx(3.0, abs=0.1)
    assert film.last.baseline_pending == ("camera", "blinks")
    assert film.shoot(3, person()).last.baseline_pending == ("blinks",)


def test_a_hand_over_forgets_the_person():
    film = Film().shoot(2, person())
    assert film.command("handover").shoot(0.1, person()).last.baseline_pending == ("camera", "blinks")


def test_a_sleeper_is_never_learned_as_normal():
    film = Film(fps=5).shoot(330, person(lid=0))
    assert film.verdicts == {True}
    assert film.last.state == "asleep"


@pytest.mark.parametrize("fps", [10, 60])
def test_each_blink_is_one_closure(fps):
    film = Film(fps).shoot(8.5, person(lid=blinking()))
    closed = [reading.closed for reading in film.readings]
    assert sum(now and not before for before, now in itertools.pairwise(closed)) == 4
    assert not film.alarmed


def test_one_shut_eye_is_not_a_closure():
    assert Film().shoot(4, person(lid=0, right_lid=1)).verdicts == {False}


@pytest.mark.parametrize("grey", [15, 160, 255], ids=["patch", "hand", "reflection"])
def test_the_other_eye_is_used_when_one_is_covered(grey):
    cover = patch(*LEFT_EYE, grey)
    film = Film().shoot(1, person()).shoot(4, person(), cover)
    assert not film.alarmed
    assert film.last.state == "normal"
    assert film.shoot(3.3, person(lid=0), cover).last.state == "asleep"


@pytest.mark.parametrize("grey", [15, 160, 255], ids=["sunglasses", "hand", "reflection"])
def test_covered_eyes_are_neither_open_nor_shut(grey):
    film = Film().shoot(2, person()).shoot(6, person(), patch(*BOTH_EYES, grey))
    assert film.verdicts == {None}
    assert film.last.state == "unknown"


@pytest.mark.parametrize(
    "look",
    [Look(eye_height=0.11), Look(glasses=True), Look(eye_height=0.13, glasses=True), Look(skin=90, hair=20)],
    ids=["narrow", "glasses", "narrow with glasses", "dark"],
)
def test_a_persons_own_open_eyes_read_as_open_and_their_sleep_is_caught(look):
    film = Film().shoot(20, person(blinking(every_s=4), look))
    assert not film.alarmed
    assert film.last.state == "normal"
    assert film.shoot(3.3, person(0, look)).last.state == "asleep"


@pytest.mark.parametrize(("grey", "reason"), [(0, "dark"), (255, "glare")])
def test_the_installer_is_told_what_is_wrong_with_the_light(grey, reason):
    film = (
        Film()
        .shoot(2, person())
        .shoot(1, person(), *(patch(x, 0.425, 0.145, 0.195, grey) for x in (0.432, 0.568)))
    )
    assert film.readings[-1].unobserved == reason


def test_lids_that_never_quite_meet_are_shut():
    assert Film().shoot(2, person()).shoot(3.3, person(lid=0.15)).last.state == "asleep"


@pytest.mark.parametrize("yaw_deg", [0, 25, -25, 40, -40])
def test_the_visible_eye_is_read_on_a_turned_head(yaw_deg):
    film = Film().shoot(2, person()).shoot(4, person(yaw_deg=ramp(0, yaw_deg, 0.5)))
    assert film.verdicts == {False}
    assert film.shoot(3.3, person(lid=0, yaw_deg=yaw_deg)).verdicts == {True}
    assert film.last.state == "asleep"


def test_looking_down_is_unobserved_and_no_microsleep():
    film = Film().shoot(3, person()).shoot(0.3, person(lid=0.15, pitch_deg=ramp(0, 32, 0.3)))
    film.shoot(10, person(**READING_STRIPS))
    assert {(reading.closed, reading.unobserved) for reading in film.readings} == {(None, "head_down")}
    assert not film.alarmed


def test_a_head_that_stays_down_and_still_alarms():
    film = Film().shoot(3, person()).shoot(23, person(**READING_STRIPS))
    assert film.last.reasons == ("head_down",)
    assert 23 <= film.first_s("fatigued") <= 25


def test_a_head_that_is_down_and_busy_does_not():
    along_the_strips = person(x=lambda time_s: 0.45 + 0.1 * abs(time_s / 4 % 2 - 1), **READING_STRIPS)
    film = Film().shoot(3, person(x=0.55)).shoot(28, along_the_strips)
    assert not film.alarmed and film.readings[-1].unobserved == "head_down"


def test_a_head_that_sinks_after_the_eyes_shut_does_not_excuse_them():
    film = Film().shoot(3, person()).shoot(1, person(lid=0)).shoot(2.3, person(0, pitch_deg=ramp(0, 32, 0.6)))
    assert film.last.state == "asleep"


def test_a_camera_above_the_person_sees_their_usual_pose():
    film = Film().shoot(25, person(pitch_deg=22))
    assert not film.alarmed
    assert film.shoot(3.3, person(0, pitch_deg=22)).last.state == "asleep"


def test_a_swaying_sleeper_is_still_caught():
    film = Film().shoot(4.5, person(0, x=lambda time_s: 0.4 + 0.2 * abs(time_s % 2 - 1)))
    assert film.last.state == "asleep"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: cv2.convertScaleAbs(image, alpha=0.1),
        lambda image: cv2.convertScaleAbs(image, alpha=1.5),
        lambda image: cv2.resize(image, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA),
        lambda image: cv2.resize(image, None, fx=4, fy=4),
        lambda image: cv2.cvtColor(image, cv2.COLOR_GRAY2BGR),
    ],
    ids=["dim", "bright", "tiny", "large", "colour"],
)
def test_a_poor_picture_gives_the_same_state(spoil):
    assert [Film().shoot(4, person(lid), spoil=spoil).last.state for lid in (1, 0)] == ["normal", "asleep"]


@pytest.mark.parametrize("gain", [0.01, 30])
def test_a_picture_too_poor_to_read_is_unknown(gain):
    film = Film().shoot(12, person(0), spoil=lambda image: cv2.convertScaleAbs(image, alpha=gain))
    assert film.seen == ["unknown"]


def test_a_yawn_explains_shut_eyes_and_is_counted():
    film = Film().shoot(3, person()).shoot(5, person(0, mouth=1)).shoot(3, person())
    assert (film.first_nudge_s, film.last.yawns) == (None, 1)


def test_a_sleeper_whose_jaw_hangs_open_is_asleep():
    assert Film().shoot(3, person()).shoot(12, person(0, mouth=1, pitch_deg=-12)).last.state == "asleep"


def test_speech_explains_shut_eyes_and_is_no_yawn():
    talking = person(0, mouth=lambda time_s: 0.6 * (time_s % 0.7 > 0.35))
    film = Film().shoot(3, person()).shoot(5, talking).shoot(3, person())
    assert (film.alarmed, film.last.yawns, film.last.state) == (False, 0, "normal")


@pytest.mark.parametrize("grey", [40, 170, 240])
def test_a_cup_or_a_hand_at_the_mouth_explains_shut_eyes_for_a_while(grey):
    cup = patch(0.5, 0.66, 0.22, 0.3, grey)
    film = Film().shoot(8, person()).shoot(5, person(0), cup)
    assert not film.alarmed
    assert film.shoot(12, person(0), cup).last.state == "asleep"


def test_a_look_down_and_to_the_side_is_no_sleep():
    film = Film().shoot(3, person()).shoot(15, person(0.15, yaw_deg=35, pitch_deg=15))
    assert not film.alarmed and film.readings[-1].unobserved in ("head_down", "head_turned")
