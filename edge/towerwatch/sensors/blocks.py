"""Cutting and retiming blocks of EEG or gaze."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import EegBlock, Frame, GazeBlock, Sample


def part[Block: (EegBlock, GazeBlock)](block: Block, which: slice | NDArray[np.bool_]) -> Block:
    times_s = block.times_s[which]
    if isinstance(block, EegBlock):
        return EegBlock(times_s, block.samples_uv[:, which], block.channels, block.rate_hz, block.rail_uv)
    direction, pupil, lid, worn = block.direction_deg, block.pupil_mm, block.lid_opening, block.worn
    return GazeBlock(
        times_s,
        None if direction is None else direction[which],
        None if pupil is None else pupil[which],
        None if lid is None else lid[which],
        None if worn is None else worn[which],
    )


def slices_between(cut_after: NDArray[np.bool_]) -> list[slice]:
    """The runs into which a sequence falls; `cut_after` has one entry for each pair of neighbours."""
    edges = [0, *(np.flatnonzero(cut_after) + 1).tolist(), len(cut_after) + 1]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def at_most[Block: (EegBlock, GazeBlock)](block: Block, length_s: float) -> Iterator[Block]:
    for run in slices_between(np.diff(np.floor(block.times_s / length_s)) != 0):
        yield part(block, run)


def delayed(sample: Sample, by_s: float) -> Sample:
    if isinstance(sample, Frame):
        return sample.at(sample.time_s + by_s)
    return replace(sample, times_s=sample.times_s + by_s)
