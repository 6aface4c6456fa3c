"""The nets are asked again only about what has changed, and no measure may go stale by it."""

from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from tests.support.film import Film, person, ramp
from towerwatch.vision.changes import MouthChanges
from towerwatch.vision.eyes import look_at_eyes
from towerwatch.vision.patches import Square


def test_a_still_sleeper_is_meshed_about_once_a_second():
    film = Film().shoot(1, person(0)).shoot(6, person(0))
    assert film.last.state == "asleep"
    assert 5 <= len({reading.measures.pitch_deg for reading in film.readings}) <= 8


def test_open_eyes_are_placed_again_a_second_after_a_change_and_then_every_third_second():
    readings = Film().shoot(8, person()).readings
    pitches_deg = [reading.measures.pitch_deg for reading in readings]
    renewed_s = [index / 10 for index in range(1, 80) if pitches_deg[index] != pitches_deg[index - 1]]
    assert renewed_s == pytest.approx([1, 4, 7], abs=0.35)


@pytest.mark.parametrize("turn_s", [0.2, 0.4, 0.5, 0.7, 0.9])
def test_the_pose_is_that_of_the_end_of_a_turn(turn_s):
    film = Film().shoot(2, person()).shoot(turn_s + 0.8, person(yaw_deg=ramp(0, 40, turn_s)))
    assert film.readings[-1].measures.yaw_deg == pytest.approx(40, abs=10)


@pytest.mark.parametrize("shut_for_s", [0.5, 0.8, 1.1])
def test_lips_that_part_on_a_still_head_are_measured_within_a_syllable(shut_for_s):
    film = Film().shoot(2, person()).shoot(shut_for_s, person(0))
    closed = film.readings[-1].measures.mouth_opening
    assert film.shoot(0.3, person(0, mouth=0.6)).readings[-1].measures.mouth_opening > closed + 0.08


def test_lids_that_sink_too_slowly_to_show_between_two_frames_are_shut_in_the_end():
    assert Film(30).shoot(1, person()).shoot(9, person(ramp(1, 0, 5))).last.state == "asleep"


@pytest.mark.parametrize("open_s", [1.6, 2.1, 3])
def test_a_glint_that_dwarfs_the_lids_delays_a_closure_by_half_a_second_at_most(open_s):
    eyes = Film().shoot(1, person()).readings[-1].measures.eyes

    def glinting(image):
        dim = cv2.convertScaleAbs(image, alpha=0.25)
        for eye in eyes:
            at_px = round(eye.x_px + eye.side_px / 4), round(eye.y_px + 0.15 * eye.side_px)
            cv2.circle(dim, at_px, 5, 255, -1)
        return dim

    film = Film().shoot(open_s, person(), spoil=glinting).shoot(3.7, person(0), spoil=glinting)
    assert all(reading.closed for reading in film.readings[5:])
    assert film.last.state == "asleep"


@pytest.mark.parametrize(
    ("first", "looks"), [((-4, -5), 1), ((5, -5), 1), ((-1, -5), 2), ((2.6, -5), 2), ((5, 0), 2)]
)
def test_only_an_eye_in_doubt_gets_a_second_look(first, looks):
    answers = [first, (0, -3)]
    classifier = Mock(**{"log_odds.side_effect": [[answer] for answer in answers]})
    (eye,) = look_at_eyes(np.full((99, 99), 128, np.uint8), {"left": Square(50 + 50j, 30)}, classifier)
    assert classifier.log_odds.call_count == looks
    assert [eye.closed_log_odds, eye.not_an_eye_log_odds] == pytest.approx(np.mean(answers[:looks], axis=0))


def test_noise_does_not_make_shut_eyes_look_open():
    random = np.random.default_rng(0)

    def mean_log_odds(levels):
        def noisy(image):
            return cv2.add(image // 3, random.normal(0, levels, image.shape), dtype=cv2.CV_8U)

        film = Film().shoot(1, person(0), spoil=noisy).shoot(4, person(0), spoil=noisy)
        return np.mean([eye.closed_log_odds for each in film.readings for eye in each.measures.eyes])

    # Frame by frame, this noise costs 1.6.
    assert mean_log_odds(12) > mean_log_odds(0) - 1.3


@pytest.mark.parametrize("rate_hz", [4, 7, 30])
def test_the_lips_movement_is_their_largest_turn_at_any_rate(rate_hz):
    def movement(opening):
        mouth = MouthChanges()
        return [mouth.movement(index / rate_hz, opening(index)) for index in range(rate_hz)][-1]

    assert movement(lambda index: 0.02 * (index % 2)) == pytest.approx(0.02)
    assert movement(lambda index: 0.1 * (index == 2)) == pytest.approx(0.1)
    assert movement(lambda index: 0.1 * (index != 2)) == pytest.approx(0.1)
    assert movement(lambda index: 0.01 * index) == 0
