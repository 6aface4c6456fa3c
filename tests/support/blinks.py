"""Simulated lids whose blinks vary as a person's do."""

import numpy as np

from towerwatch.judgement.camera_lids import LOG_ODDS_PER_LID
from towerwatch.measures import EyeMeasures
from towerwatch.simulator.measures import LOOKS

RESTED = {"shut_s": 0.05, "opening_s": 0.15, "depth": 0.8}
DROWSY = {"shut_s": 0.12, "opening_s": 0.3, "depth": 0.62}


def lid_depths(seconds, fps, shut_s, opening_s, depth, seed=0, noise=0.01):
    """0 when open. The blinks, one every 3 s or so, are the same at any rate."""
    random = np.random.default_rng(seed)
    count = int(seconds // 3)
    starts_s = 3 * np.arange(count) + random.uniform(0.8, 1.6, count)
    spans_s = np.array([0, 0.08, shut_s, opening_s]) * random.lognormal(0, 0.15, (count, 4))
    depths = np.outer(depth * random.uniform(0.85, 1.15, count), (0, 1, 1, 0))
    times_s = np.arange(round(seconds * fps)) / fps
    lids = np.interp(times_s, (starts_s[:, None] + spans_s.cumsum(1)).ravel(), depths.ravel())
    return lids + random.normal(0, noise, len(lids))


def face_with_lids(depth):
    return LOOKS["eyes_open"] | {"eyes": (EyeMeasures(LOG_ODDS_PER_LID * float(depth) - 6, -5.0),) * 2}
