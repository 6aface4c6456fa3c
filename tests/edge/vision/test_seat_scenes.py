"""Who is in the seat and whether the camera works, on drawn frames through the real path."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.film import Film, blinking, breathing, patch, person, ramp
from towerwatch.samples import Frame
from towerwatch.simulator.face import Look
from towerwatch.vision.reader import FrameReader

COLLEAGUE = {"look": Look(skin=195), "x": 0.84, "y": 0.33, "eye_spacing": 0.2}
SEATED = {"x": 0.36, "eye_spacing": 0.15}


def centres_x(film, width_px=320):
    return [r.measures.head_px[0] / width_px for r in film.readings if r.measures.face]


@given(x=st.floats(0.25, 0.75), y=st.floats(0.35, 0.6), size=st.floats(0.07, 0.25), delay_s=st.floats(0.1, 3))
def test_a_face_is_found_within_half_a_second(x, y, size, delay_s):
    film = Film().shoot(delay_s).shoot(0.5, person(x=x, y=y, eye_spacing=size))
    assert centres_x(film)[-1] == pytest.approx(x, abs=0.03)


@pytest.mark.parametrize(
    "movement",
    [
        {"roll_deg": ramp(0, 70, 2)},
        {"roll_deg": ramp(0, -70, 2)},
        {"x": ramp(0.5, 0.8, 0.4)},
        {"eye_spacing": ramp(0.18, 0.08, 1)},
    ],
    ids=["roll right", "roll left", "lunge", "lean back"],
)
def test_tracking_survives(movement):
    assert Film().shoot(1, person()).shoot(3, person(**movement)).verdicts == {False}


@pytest.mark.parametrize("roll_deg", [-50, 50])
def test_a_sleeper_whose_head_already_lies_on_a_shoulder_is_found(roll_deg):
    assert Film().shoot(5, person(lid=0, roll_deg=roll_deg)).last.state == "asleep"


@pytest.mark.parametrize(
    "thing", [patch(0.66, 0.55, 0.1, 0.4, 20), patch(0.5, 0.66, 0.26, 0.2, 165)], ids=["phone", "hand"]
)
def test_eyes_are_read_with_something_at_the_face(thing):
    film = Film().shoot(2, person()).shoot(4, person(), thing)
    assert film.verdicts == {False}
    assert film.shoot(3.3, person(lid=0), thing).last.state == "asleep"


def test_a_colleague_who_leans_in_does_not_hide_a_sleep():
    film = Film().shoot(2, person(**SEATED)).shoot(5, person(lid=0, **SEATED), person(**COLLEAGUE))
    assert max(centres_x(film)) < 0.5
    assert film.last.state == "asleep"


def test_a_colleague_is_not_taken_while_the_seated_face_is_hidden():
    seated, colleague = person(**SEATED), person(**COLLEAGUE)
    film = Film().shoot(2, seated).shoot(3, seated, colleague, patch(0.36, 0.46, 0.26, 0.44, 150))
    assert not centres_x(film)
    assert max(centres_x(film.shoot(1, seated, colleague))) < 0.5


def test_the_person_who_sits_down_replaces_a_face_in_the_background():
    poster = person(x=0.87, y=0.15, eye_spacing=0.07)
    film = Film().shoot(2, poster).shoot(6, poster, person(lid=0))
    assert film.last.state == "asleep"


def test_a_face_in_the_background_does_not_fill_the_seat():
    behind = person(x=0.87, y=0.15, eye_spacing=0.08)
    film = Film().shoot(3, behind, person()).shoot(12, behind)
    assert film.last.state == "vacant"
    assert film.shoot(4, behind, person(lid=0, x=0.4, eye_spacing=0.13)).last.state == "asleep"


@pytest.mark.parametrize("pitch_deg", [0, 32], ids=["looking ahead", "looking down"])
def test_leaving_the_seat_is_vacant(pitch_deg):
    lid = 0.15 if pitch_deg else 1
    film = Film().shoot(2, person()).shoot(1, person(lid, pitch_deg=pitch_deg))
    film.shoot(1, person(lid, pitch_deg=pitch_deg, x=ramp(0.5, 1.6, 1))).shoot(25)
    assert film.first_s("vacant") <= 14
    assert film.last.state == "vacant"
    assert not film.alarmed


def test_slumping_out_of_view_with_shut_eyes_escalates():
    film = Film().shoot(2, person()).shoot(1.7, person(lid=0)).shoot(0.5, person(0, y=ramp(0.45, 1.6, 0.5)))
    assert film.shoot(14).last.state == "asleep"
    assert "vacant" not in film.seen


def test_a_head_too_far_down_to_show_a_face_is_not_an_empty_seat():
    bowed, hair = person(0.15, pitch_deg=32), patch(0.5, 0.47, 0.34, 0.56, 45)
    film = Film().shoot(3, person()).shoot(1, bowed).shoot(23, bowed, hair)
    assert not film.readings[-1].measures.face
    assert film.last.reasons == ("head_down",)
    assert "vacant" not in film.seen


def test_a_head_that_is_rubbed_behind_its_hair_is_a_person():
    def rubbing_the_face(scene, time_s):
        patch(0.5, 0.47, 0.34, 0.56, 45)(scene, time_s)
        patch(0.46 + 0.08 * (time_s // 1 % 2), 0.47, 0.16, 0.4, 170)(scene, time_s)

    film = Film().shoot(2, person()).shoot(25, person(), rubbing_the_face)
    assert film.seen == ["unknown", "normal"]
    assert film.last.state == "unknown"


def test_a_cold_start_on_a_slump_alarms():
    def slumped(scene, time_s):
        y = breathing(0.45)(time_s)
        person(0, pitch_deg=32, y=y)(scene, time_s)
        patch(0.5, y + 0.02, 0.34, 0.56, 45)(scene, time_s)

    film = Film().shoot(23, slumped)
    assert film.seen == ["unknown", "fatigued"]


def test_a_poster_is_nobody_and_a_breathing_person_is_somebody():
    assert Film(fps=5).shoot(40, person()).last.state == "vacant"
    assert Film(fps=5).shoot(40, person(y=breathing(0.45))).last.state == "normal"


def test_a_coat_left_on_the_chair_is_nobody():
    film = Film(fps=5).shoot(3, person()).shoot(1, person(y=ramp(0.45, -0.6, 1)))
    film.shoot(45, patch(0.5, 1.0, 0.8, 0.8, 115))
    assert (film.last.state, film.first_nudge_s, film.events()) == ("vacant", None, [])


def test_a_masked_face_is_read():
    mask = patch(0.5, 0.62, 0.27, 0.24, 215)
    film = Film().shoot(6, person(), mask)
    assert film.last.state == "normal"
    assert film.shoot(3.3, person(0), mask).last.state == "asleep"


def test_a_close_up_is_found():
    assert Film().shoot(5, person(0, eye_spacing=0.42, y=0.4)).last.state == "asleep"


def test_the_middle_is_watched_and_a_larger_neighbour_never_stands_in():
    neighbour = person(blinking(), x=0.8, eye_spacing=0.2)
    film = Film(size_px=(480, 240)).shoot(2, neighbour, person(x=0.45))
    assert film.shoot(3.3, neighbour, person(0, x=0.45)).last.state == "asleep"
    film.shoot(5, neighbour, person(x=0.45)).command("handover").shoot(50, neighbour)
    assert (film.last.state, centres_x(film)) == ("vacant", [])


def test_a_neighbour_who_was_there_first_gives_way_to_the_middle():
    neighbour = person(blinking(), x=0.8, eye_spacing=0.2)
    film = Film(size_px=(480, 240)).shoot(5, neighbour).shoot(6, neighbour, person(0, x=0.45))
    assert film.last.state == "asleep"


def test_the_configured_seat_is_watched_wherever_it_is():
    film = Film(size_px=(480, 240), camera={"source": "0", "seat": "0, 0, 0.4, 1"})
    assert film.shoot(11, person(blinking(), x=0.62)).last.state == "vacant"
    assert film.shoot(4, person(blinking(), x=0.62), person(0, x=0.2)).last.state == "asleep"


def test_a_passer_by_in_the_middle_does_not_take_a_sleepers_place():
    seated = {"x": 0.32, "eye_spacing": 0.15}
    film = Film(size_px=(480, 240)).shoot(2, person(**seated))
    assert film.shoot(12, person(0, **seated), person(x=0.56, eye_spacing=0.17)).last.state == "asleep"


def test_a_still_face_behind_hands_is_no_empty_seat():
    film = Film().shoot(2, person()).shoot(40, person(), patch(0.5, 0.5, 0.24, 0.42, 160))
    assert not film.readings[-1].measures.face
    assert film.last.reasons == ("face_hidden",)
    assert film.phases("monitoring") == ["raised"]
    assert "vacant" not in film.seen
    assert film.shoot(11).last.state == "vacant"


def noise(level, spread):
    random = np.random.default_rng(0)
    return lambda image: np.clip(random.normal(level, spread, image.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "picture"),
    [
        (noise(0, 0), "covered"),
        (noise(8, 3), "covered"),
        (noise(40, 15), "covered"),
        (noise(np.linspace(30, 170, 320), 2), "covered"),
        (noise(255, 0), "blinded"),
        (noise(235, 4), "blinded"),
        (lambda image: cv2.convertScaleAbs(image, alpha=1, beta=220), "blinded"),
        (lambda image: cv2.rectangle(image * 0 + 255, (20, 20), (60, 100), 0, -1), "blinded"),
    ],
    ids=[
        "black",
        "lens cap",
        "lens cap at full gain",
        "hand",
        "white",
        "haze",
        "sunlight",
        "sun past a pillar",
    ],
)
def test_a_blind_camera_is_an_equipment_fault_and_recovers(spoil, picture):
    film = Film().shoot(2, person()).shoot(10, person(), spoil=spoil)
    assert {reading.problem for reading in film.readings[7:]} == {picture}
    assert film.phases("camera") == ["raised"]
    assert "vacant" not in film.seen
    assert film.shoot(2, person()).last.state == "normal"


@pytest.mark.parametrize("lid", [0, 1], ids=["in a blink", "eyes open"])
def test_a_frozen_picture_is_an_equipment_fault_and_no_sleep(lid):
    film = Film().shoot(2, person())
    still = film.room.empty()
    person(lid)(still, 0)
    film.shoot(20, spoil=lambda _: still)
    assert film.readings[-1].problem == "frozen"
    assert film.phases("camera") == ["raised"]
    assert film.last.state == "unknown"
    assert not film.alarmed
    assert film.shoot(2, person()).last.state == "normal"


def key_frames_only(film, every_s):
    """As a codec sends a still scene: the same pixels until its next key frame."""
    sent = {}
    return lambda image: sent.setdefault(film.now_s // every_s, image)


@pytest.mark.parametrize("every_s", [1, 2, 3.5])
def test_a_still_sleeper_is_caught_between_a_codecs_key_frames(every_s):
    film = Film().shoot(2, person())
    film.shoot(3 + every_s + 0.2, person(0), spoil=key_frames_only(film, every_s))
    assert film.last.state == "asleep"
    assert film.shoot(12, person(0), spoil=key_frames_only(film, every_s)).last.state == "asleep"
    assert not film.phases("camera")


def test_a_closure_that_a_codec_repeats_to_its_end_is_seen():
    film = Film().shoot(2, person())
    assert (
        film.shoot(2.5, person(0), spoil=key_frames_only(film, 1000)).shoot(1, person()).last.microsleeps == 1
    )


def test_a_sleep_that_began_in_a_changing_picture_outlasts_any_repeats():
    film = Film().shoot(2, person()).shoot(0.6, person(0))
    assert film.shoot(2.7, person(0), spoil=key_frames_only(film, 1000)).last.state == "asleep"


@pytest.mark.parametrize("fps", [10, 30])
def test_a_camera_that_lights_every_other_frame_sees_a_sleep_and_its_blinks(fps):
    film = Film(fps)

    def flashed(image):
        return image if film.frames % 2 else noise(4, 2)(image)

    assert film.shoot(4, person(), spoil=flashed).last.state == "normal"
    assert film.shoot(3.4, person(0), spoil=flashed).last.state == "asleep"
    assert not film.phases("camera")


def test_a_bowed_head_is_caught_between_a_codecs_key_frames():
    film = Film().shoot(3, person())
    film.shoot(24, person(0.15, pitch_deg=32), spoil=key_frames_only(film, 2))
    assert film.last.reasons == ("head_down",)


def test_a_picture_that_sticks_in_a_blink_and_moves_on_is_no_closure():
    film = Film().shoot(2, person())
    film.shoot(3.5, person(0), spoil=key_frames_only(film, 1000)).shoot(1, person())
    assert film.seen == ["unknown", "normal"]


@pytest.mark.parametrize("gain", [1, 0.2])
def test_a_working_camera_on_an_empty_seat_is_healthy_however_dim(gain):
    film = Film().shoot(11, spoil=lambda image: cv2.convertScaleAbs(image, alpha=gain))
    assert {reading.problem for reading in film.readings} == {None}
    assert film.last.state == "vacant"


@given(st.lists(st.tuples(st.integers(1, 400), st.integers(1, 400), st.booleans()), min_size=1, max_size=3))
def test_noise_of_any_and_changing_size_holds_no_eyes(shapes):
    film, random = Film().shoot(0.3, person()), np.random.default_rng(0)
    for index, (height, width, colour) in enumerate(shapes):
        image = random.integers(0, 256, (height, width, 3)[: 2 + colour], np.uint8)
        assert film.take(film.reader.read(Frame(film.now_s + index, image))).monitor.sight.closed is None


def test_a_change_of_resolution_is_survived():
    film = Film().shoot(1, person()).shoot(1, person(), spoil=lambda image: cv2.resize(image, (1280, 960)))
    assert film.readings[-1].closed is False


def test_readers_share_nothing():
    film = Film().shoot(1, person())
    assert not FrameReader().read(Frame(film.now_s, film.room.filmed(film.room.empty()))).face
