"""The camera path on real people. These clips were development data, so this guards against regressions."""

import cv2
import numpy as np
import pytest

from benchmarks.camera_accuracy import AS_RECORDED, evaluate
from benchmarks.camera_clips import ALARMS, SPOILERS, clips, decode, judge, measure
from benchmarks.camera_scenes import head_drops, held
from towerwatch.samples import Frame


@pytest.fixture
def clip(real_data):
    return lambda name: decode(next((real_data / "video").glob(f"*/{name}.*")))


@pytest.mark.timeout(600)
def test_blinks_and_sleeps_are_caught_with_few_false_alarms(real_data):
    outcome = evaluate({})[AS_RECORDED]
    assert outcome.blinks.f1 >= 0.985
    assert outcome.count("Closures answered") == (14, 14)
    assert outcome.count("Long ones asleep") == (9, 9)
    assert outcome.count("Awake: alarms")[0] == 0


def test_a_speaker_who_looks_down_is_at_most_nudged_and_a_sleeper_is_nudged_first(clip):
    speaker = judge(measure(clip("talking_face")[: 24 * 40]))
    assert (speaker.worst, speaker.yawns) == ("normal", 0)
    first, *_, last = (state for state in judge(measure(clip("eyes_shut_01"))).states if state.nudge)
    assert (first.state, last.state) == ("normal", "asleep")


def test_a_head_drop_that_is_held_alarms(real_data):
    for _, frames, lowest in head_drops():
        judged = judge(measure([*frames, *held(lowest, 30, frames[-1].time_s + 0.1)]))
        assert judged.states[-1].state in ALARMS


@pytest.mark.parametrize(
    ("name", "state"), [("eye_closed_19", "asleep"), ("Phoning_13", "normal"), ("000015F_FBN", "normal")]
)
def test_a_spoiled_clip_gives_the_same_state(clip, name, state):
    frames = clip(name)
    assert {judge(measure(spoil(frames))).worst for spoil in SPOILERS.values()} == {state}


def test_a_sleeper_stays_tracked_while_their_head_rolls(clip):
    def rolled(frame):
        turning = cv2.getRotationMatrix2D((570, 430), 10 * frame.time_s, 1)
        return Frame(frame.time_s, cv2.warpAffine(frame.image, turning, frame.image.shape[1::-1]))

    readings = measure(map(rolled, clip("eye_closed_11")))
    assert all(reading.face for reading in readings)
    assert judge(readings).worst == "asleep"


def test_shirts_and_upholstery_are_not_faces(real_data):
    random = np.random.default_rng(0)
    for path in clips("nir")[::8]:
        below_the_chin = cv2.resize(decode(path)[0].image[800:], (320, 240))
        noisy = (cv2.add(below_the_chin, random.integers(0, 4, (240, 320), np.uint8)) for _ in range(400))
        readings = measure(Frame(index / 10, image) for index, image in enumerate(noisy))
        assert {(reading.face, reading.picture) for reading in readings} == {(False, "ok")}
        assert judge(readings).states[-1].state == "vacant"
