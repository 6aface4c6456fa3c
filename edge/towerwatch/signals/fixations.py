"""Fixations and saccades in gaze directions at 100 Hz."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Floats

RATE_HZ = 100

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


def runs(mask: Mask) -> Runs:
    padded = np.zeros(mask.size + 2, dtype=bool)
    padded[1:-1] = mask
    (edges,) = (padded[1:] != padded[:-1]).nonzero()
    return edges[::2], edges[1::2]


def find_movements(direction_deg: Floats) -> Movements:
    velocity = np.empty_like(direction_deg)
    velocity[:, 1:] = (direction_deg[:, 1:] - direction_deg[:, :-1]) * RATE_HZ
    velocity[:, 0] = velocity[:, 1]
    speed = np.sqrt(velocity[0] ** 2 + velocity[1] ** 2)
    first, stop = runs(speed < 30)
    keep = stop - first >= 5
    return Movements(velocity, speed, (first[keep], stop[keep]), runs(speed >= 30))
