"""Splits in time. Windows overlap, so a gap is left wherever two sides meet."""

import numpy as np

from towerwatch.samples import Floats
from towerwatch.signals.windows import WINDOW_S
from towerwatch_training.fusion.dataset import Dataset, Mask

Split = tuple[Mask, Mask]
"""The rows to learn from, and the rows to score."""


def progress(data: Dataset) -> Floats:
    """How far each window lies through that person's windows of that state, from 0 up to 1."""
    fractions = np.zeros(len(data))
    for name in data.names:
        for state in np.unique(data.labels):
            (rows,) = np.nonzero((data.people == name) & (data.labels == state))
            fractions[rows] = np.arange(rows.size) / max(rows.size, 1)
    return fractions


def apart_from(data: Dataset, chosen: Mask) -> Mask:
    """The rows that neither share a sample with a chosen row nor follow straight on from one."""
    apart = ~chosen
    for record in np.intersect1d(data.records[chosen], data.records[apart]):
        inside = data.records == record
        chosen_s, starts_s = data.start_s[inside & chosen], data.start_s[inside]
        near = chosen_s.searchsorted(starts_s + WINDOW_S, "right") - chosen_s.searchsorted(
            starts_s - WINDOW_S
        )
        apart[inside] = near == 0
    return apart


def early_and_late(data: Dataset, early_fraction: float) -> Split:
    early = progress(data) < early_fraction
    return early, apart_from(data, early)


def time_blocks(data: Dataset, count: int) -> list[Split]:
    blocks = (progress(data) * count).astype(int)
    return [(apart_from(data, blocks == block), blocks == block) for block in range(count)]


def people_blocks(data: Dataset, count: int) -> list[Split]:
    """People are dealt out in order of their share of fatigue, so that each block gets some of each state."""
    names = sorted(data.names, key=lambda name: data.labels[data.people == name].mean())
    inside = [np.isin(data.people, names[block::count]) for block in range(min(count, len(names)))]
    return [(~rows, rows) for rows in inside]
