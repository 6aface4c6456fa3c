"""Simulated gaze glasses. A drowsy wearer dwells longer, moves slower and has smaller, restless pupils."""

import itertools
from collections.abc import Iterator

import numpy as np

from towerwatch.samples import Floats, GazeBlock
from towerwatch.simulator.shift import Shift

_PIECE_S = 4
_SCAN_SD_DEG = (9.0, 4.0)
_NOISE_DEG, _PUPIL_NOISE_MM, _LID_NOISE = 0.04, 0.01, 0.01
_HEAD_DOWN_DEG = -20.0
_PUPIL_HIDDEN_BELOW = 0.3
# Each pair is rested, then drowsy.
_FIXATION_S, _SACCADE_S = (0.3, 0.5), (0.04, 0.06)
_PUPIL_SCALE, _PUPIL_WAVE_MM = (1.0, 0.85), (0.05, 0.18)
_PUPIL_WAVES_HZ = np.array([0.031, 0.17, 0.29])
_REST_TO_DROWSY = (0, 1)


def gaze_blocks(shift: Shift, block_s: float = 0.1, rate_hz: int = 100) -> Iterator[GazeBlock]:
    """While the controller is away, the glasses say that they are not worn and track nothing."""
    length = max(round(block_s * rate_hz), 1)
    pieces = _pieces(shift, rate_hz)
    waiting = next(pieces)
    while True:
        while len(waiting) < length:
            waiting = np.vstack((waiting, next(pieces)))
        rows, waiting = waiting[:length], waiting[length:]
        yield GazeBlock(rows[:, 0], rows[:, 1:3], rows[:, 3:5], rows[:, 5:7], rows[:, 7] > 0)


def _pieces(shift: Shift, rate_hz: int) -> Iterator[Floats]:
    traits = np.random.default_rng([shift.person, 3])
    pupils_mm = traits.uniform(3.2, 4.8) + traits.normal(0, 0.08, 2)
    phases = traits.uniform(0, 2 * np.pi, _PUPIL_WAVES_HZ.size)
    path = _scan_path(shift, pace=traits.lognormal(0, 0.15))
    corners = [next(path)]
    noise = np.random.default_rng([shift.person, 4, round(shift.duration_s)])
    length = _PIECE_S * rate_hz
    for first in itertools.count(0, length):
        times_s = np.arange(first, first + length) / rate_hz
        while corners[-1][0] < times_s[-1]:
            corners.append(next(path))
        corner_times_s, azimuths_deg, elevations_deg = np.array(corners).T
        corners = corners[-3:]
        direction_deg = noise.normal(0, _NOISE_DEG, (length, 2))
        direction_deg[:, 0] += np.interp(times_s, corner_times_s, azimuths_deg)
        direction_deg[:, 1] += np.interp(times_s, corner_times_s, elevations_deg)
        direction_deg[:, 1] += _HEAD_DOWN_DEG * shift.doing("head_down", times_s)

        fatigue = shift.fatigue(times_s)
        waves = np.sin(2 * np.pi * np.outer(times_s, _PUPIL_WAVES_HZ) + phases).sum(axis=1)
        pupil_mm = np.outer(np.interp(fatigue, _REST_TO_DROWSY, _PUPIL_SCALE), pupils_mm)
        pupil_mm += (np.interp(fatigue, _REST_TO_DROWSY, _PUPIL_WAVE_MM) * waves)[:, None]
        pupil_mm += noise.normal(0, _PUPIL_NOISE_MM, (length, 2))

        opening = shift.lid_opening(times_s)
        lids = np.abs(opening[:, None] + noise.normal(0, _LID_NOISE, (length, 2)))
        worn = shift.doing("away", times_s) == 0
        hidden = (opening < _PUPIL_HIDDEN_BELOW) | ~worn
        direction_deg[hidden] = pupil_mm[hidden] = lids[~worn] = np.nan
        yield np.column_stack((times_s, direction_deg, pupil_mm, lids, worn))


def _scan_path(shift: Shift, pace: float) -> Iterator[tuple[float, float, float]]:
    """The time, azimuth and elevation at which each fixation starts, and at which it ends."""
    chance = np.random.default_rng([shift.person, 5, round(shift.duration_s)])
    time_s = 0.0
    while True:
        azimuth_deg, elevation_deg = chance.normal(0, _SCAN_SD_DEG)
        drowsy = round(shift.fatigue(np.array([time_s])).item())
        yield time_s, azimuth_deg, elevation_deg
        time_s += pace * _FIXATION_S[drowsy] * chance.lognormal(0, 0.4)
        yield time_s, azimuth_deg, elevation_deg
        time_s += _SACCADE_S[drowsy]
