"""A Tobii Pro Glasses 3 sample, which is the same in a recording and on the wire."""

from math import nan
from typing import TypedDict

import numpy as np
from pydantic import FiniteFloat

from towerwatch.samples import Floats, GazeBlock


class _Eye(TypedDict, total=False):
    pupildiameter: FiniteFloat


class TobiiSample(TypedDict, total=False):
    gaze3d: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    eyeleft: _Eye
    eyeright: _Eye


def as_row(time_s: float, sample: TobiiSample) -> tuple[float, ...]:
    """The time, the gaze point, and the left and right pupil."""
    left, right = sample.get("eyeleft", {}), sample.get("eyeright", {})
    point = sample.get("gaze3d", (nan, nan, nan))
    return time_s, *point, left.get("pupildiameter", nan), right.get("pupildiameter", nan)


def gaze_block(rows: Floats) -> GazeBlock:
    """A blink, a closure and glasses on the desk all look like `{}`, so there is no lid opening to give."""
    times_s, left, up, forward = rows[:, :4].T
    direction = np.column_stack([np.arctan2(-left, forward), np.arctan2(up, np.hypot(left, forward))])
    return GazeBlock(times_s, np.degrees(direction), np.where(rows[:, 4:] > 0, rows[:, 4:], nan))
