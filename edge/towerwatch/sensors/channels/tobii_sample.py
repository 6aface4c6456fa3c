"""A Tobii Pro Glasses 3 sample, which is the same in a recording and on the wire."""

from collections.abc import Sequence
from math import nan

import numpy as np
from pydantic import FiniteFloat
from typing_extensions import TypedDict

from towerwatch.samples import GazeBlock


class _Eye(TypedDict, total=False):
    pupildiameter: FiniteFloat


class TobiiSample(TypedDict, total=False):
    gaze3d: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    eyeleft: _Eye
    eyeright: _Eye


_NO_POINT = (nan, nan, nan)
_NO_EYE: _Eye = {}


def gaze_block(times_s: Sequence[float], samples: Sequence[TobiiSample]) -> GazeBlock:
    """A blink, a closure and glasses on the desk all look like `{}`, so there is no lid opening to give."""
    values = np.array(
        [
            (
                *sample.get("gaze3d", _NO_POINT),
                sample.get("eyeleft", _NO_EYE).get("pupildiameter", nan),
                sample.get("eyeright", _NO_EYE).get("pupildiameter", nan),
            )
            for sample in samples
        ]
    ).reshape(-1, 5)
    left, up, forward = values[:, :3].T
    direction = np.column_stack([np.arctan2(-left, forward), np.arctan2(up, np.hypot(left, forward))])
    pupil_mm = np.where(values[:, 3:] > 0, values[:, 3:], nan)
    return GazeBlock(np.array(times_s, dtype=np.float64), np.degrees(direction), pupil_mm)
