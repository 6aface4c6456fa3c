"""Fixations and saccades in gaze directions at 100 Hz."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Floats

RATE_HZ = 100

_MOVING_DEG_S = 20.0
_NOISE_FACTOR = 3.0
_SACCADE_DEG_S = 45.0
_LAUNCHED_DEG_S = 200.0
_SHORTEST_FIXATION_S = 0.05

Mask = NDArray[np.bool_]
Runs = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The first sample of each run, and the sample after its last."""


@dataclass(frozen=True, slots=True)
class Movements:
    velocity_deg_s: Floats
    """(2, samples): from the sample before to this one; NaN where either was not tracked."""
    speed_deg_s: Floats
    fixations: Runs
    saccades: Runs
    peaks_deg_s: Floats
    """Of each saccade."""


def runs(mask: Mask) -> Runs:
    padded = np.zeros(mask.size + 2, dtype=bool)
    padded[1:-1] = mask
    (edges,) = (padded[1:] != padded[:-1]).nonzero()
    return edges[::2], edges[1::2]


def find_movements(direction_deg: Floats) -> Movements:
    """From (2, samples), NaN where not tracked.

    A saccade is a stretch above the tracker's noise that somewhere gets fast, so its wobble at the end is
    part of it and a twitch of noise is not one. Stretches that touch a loss of tracking are the lid's doing.
    """
    velocity = np.empty_like(direction_deg)
    velocity[:, 1:] = (direction_deg[:, 1:] - direction_deg[:, :-1]) * RATE_HZ
    velocity[:, 0] = velocity[:, 1]
    speed = np.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    noise = np.sort(speed).item(np.count_nonzero(speed == speed) // 2)
    moving = ~(speed < max(_MOVING_DEG_S, _NOISE_FACTOR * noise))
    # A step this fast needs a run-up, which began before the sample ahead of it.
    moving[:-1] |= speed[1:] > _LAUNCHED_DEG_S

    first, stop = runs(moving)
    # Each stretch's top speed; NaN if tracking was lost in it.
    peaks = np.maximum.reduceat(np.where(moving, speed, 0), first)
    twitches = peaks < _SACCADE_DEG_S
    for start, end in zip(first[twitches].tolist(), stop[twitches].tolist(), strict=True):
        moving[start:end] = False
    still_first, still_stop = runs(~moving)
    long_enough = still_stop - still_first >= _SHORTEST_FIXATION_S * RATE_HZ
    # Bursts of noise between two fixations would otherwise count as several saccades.
    ends_fixation = np.zeros(speed.size + 1, dtype=bool)
    ends_fixation[still_stop[long_enough]] = True
    saccades = (peaks >= _SACCADE_DEG_S) & ends_fixation[first]
    return Movements(
        velocity,
        speed,
        fixations=(still_first[long_enough], still_stop[long_enough]),
        saccades=(first[saccades], stop[saccades]),
        peaks_deg_s=peaks[saccades],
    )
