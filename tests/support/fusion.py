"""Data sets of made-up features, in which fatigue raises a few features of each modality."""

import numpy as np

from towerwatch.signals.windows import FEATURE_NAMES, Window
from towerwatch_training.fusion.dataset import Record, build_dataset

TELLING = [0, 1, 2, 3, 4, 5, 53, 54, 55, 56, 57, 58]


def made_up(people=4, windows=40, effect=1.5, columns=slice(None), baseline_s=0, seed=0):
    """Each person has a record of each state. Neighbouring windows share noise, as real ones do."""
    chance = np.random.default_rng(seed)
    sessions = []
    for person in range(people):
        traits = chance.normal(0, 0.3, len(FEATURE_NAMES))
        sessions.append([])
        for state in (0, 1):
            noise = chance.normal(0, 0.7, (windows + 1, len(FEATURE_NAMES)))
            values = traits + noise[1:] + noise[:-1]
            values[:, TELLING] += effect * state
            features = np.full_like(values, np.nan)
            features[:, columns] = np.exp(values[:, columns] / 4)
            rows = [Window(2.0 * index, row) for index, row in enumerate(features)]
            sessions[-1].append(Record(f"p{person}", ("low", "high")[person % 2], rows, [state] * windows))
    return build_dataset(sessions, baseline_s)
