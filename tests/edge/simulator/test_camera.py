from itertools import islice

import numpy as np
import pytest

from benchmarks.camera_clips import judge, measure
from towerwatch.simulator.camera import frames
from towerwatch.simulator.shift import Shift
from towerwatch.vision.crops import eye_crops

FPS = 15


@pytest.mark.parametrize("person", range(6))
def test_the_real_camera_path_reads_the_script(person):
    shift = Shift((("rested", 4), ("eyes_shut", 2), ("rested", 2), ("head_down", 2), ("away", 2)), person)
    readings = judge(measure(islice(frames(shift, FPS), 12 * FPS))).sights
    upright, bowed, away = readings[: 8 * FPS], readings[9 * FPS : 10 * FPS], readings[10 * FPS :]
    lids = shift.lid_opening(np.array([reading.measures.time_s for reading in upright]))
    assert all(r.closed == (lid == 0) for r, lid in zip(upright, lids, strict=True) if lid in (0, 1))
    assert {(reading.unobserved, reading.closed) for reading in bowed} == {("head_down", None)}
    assert {(reading.measures.face, reading.problem) for reading in away} == {(False, None)}


def test_frames_have_the_size_and_rate_asked_for_and_never_repeat():
    first, second = islice(frames(Shift((("away", 1),)), fps=30, size_px=(640, 480)), 2)
    assert first.image.shape == (480, 640)
    assert second.time_s == pytest.approx(1 / 30)
    assert not np.array_equal(first.image, second.image)


def test_eye_crops_come_with_their_frame_side_and_state():
    crops = list(eye_crops(islice(frames(Shift((("eyes_shut", 0.2), ("away", 1))), fps=10), 5)))
    assert [(index, side) for index, side, _, _ in crops] == [
        (0, "left"),
        (0, "right"),
        (1, "left"),
        (1, "right"),
    ]
    assert all(crop.shape == (24, 24) and closed > 0.9 for _, _, crop, closed in crops)
