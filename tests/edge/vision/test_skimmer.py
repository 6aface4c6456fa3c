from functools import partial

import cv2
import numpy as np
import pytest

from tests.support.film import person, ramp
from towerwatch.samples import Frame
from towerwatch.simulator.camera import Room
from towerwatch.vision.reader import FrameReader
from towerwatch.vision.skimmer import Skimmer


def skim(times_s, painter, spoil=lambda index, image: image):
    """The measures of every frame, and the indices of those that were decoded."""
    room, skimmer, decoded = Room((320, 240)), Skimmer(FrameReader()), set()

    def picture(index):
        decoded.add(index)
        painter(scene := room.empty(), times_s[index])
        return spoil(index, room.filmed(scene))

    frames = [Frame(time_s, partial(picture, index)) for index, time_s in enumerate(times_s)]
    known = [pair for frame in [*frames, None] for pair in skimmer.take(frame)]
    assert [frame for frame, _ in known] == frames
    assert [seen.time_s for _, seen in known] == list(times_s)
    return [seen for _, seen in known], decoded


def is_shut(seen):
    return min(eye.closed_log_odds for eye in seen.eyes) > 0


@pytest.mark.parametrize(("fps", "stride"), [(10, 1), (15, 1), (25, 2), (30, 3), (60, 6)])
def test_steady_open_eyes_are_decoded_about_ten_times_a_second(fps, stride):
    _, decoded = skim(np.arange(3 * fps + 2) / fps, person())
    assert 3 * fps / stride <= len(decoded) <= 3 * fps / stride + 8


@pytest.mark.parametrize("first_shut", range(40, 46))
def test_a_closure_starts_at_its_own_frame_and_none_of_it_is_spared(first_shut):
    painter = person(lambda time_s: float(round(time_s * 30) < first_shut), x=ramp(0.45, 0.55, 2))
    seen, decoded = skim(np.arange(70) / 30, painter)
    assert [index for index, each in enumerate(seen) if is_shut(each)] == list(range(first_shut, 70))
    assert decoded >= set(range(first_shut, 70))


@pytest.mark.parametrize("seed", range(4))
def test_no_blink_of_a_tenth_of_a_second_is_lost_however_frames_jitter(seed):
    random = np.random.default_rng(seed)
    times_s = np.cumsum(random.uniform(0.03, 0.037, 150))
    starts_s = np.arange(1, 5) + random.uniform(0, 0.5, 4)
    shut = {time_s: any(0 <= time_s - start_s < 0.12 for start_s in starts_s) for time_s in times_s}
    seen, _ = skim(times_s, person(lambda time_s: float(not shut[time_s])))
    assert list(map(is_shut, seen)) == list(shut.values())


def test_a_camera_that_lights_every_other_frame_has_none_to_spare():
    seen, decoded = skim(
        np.arange(60) / 30,
        person(),
        lambda index, image: cv2.convertScaleAbs(image, alpha=0.02 if index % 2 else 1),
    )
    assert len(decoded) == 60 and [each.picture for each in seen] == ["ok", "unlit"] * 30


def test_frames_do_not_pile_up_behind_a_clock_that_stands_still():
    _, decoded = skim([*np.arange(30) / 30, *[1.0] * 30], person())
    assert decoded >= set(range(31, 60))
