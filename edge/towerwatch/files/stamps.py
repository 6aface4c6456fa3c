"""A file's time stamps: starting at 0, moving forward, and matched between files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from towerwatch.samples import EegBlock, Floats, GazeBlock
from towerwatch.sensors.blocks import part

# Going back by more than this is a clock being set; by less, samples that overtook each other.
_CLOCK_STEP_S = 0.5
# Under half of Neon's 5 ms between samples.
_SAME_MOMENT_S = 0.002
# A longer step is a clock being set, as from the time since boot to the date.
LONGEST_GAP_S = 24 * 3600.0
# From 2001 to 2096.
UNIX_TIME_S = (1e9, 4e9)


class Stamps:
    """Follows one file from its first chunk to its last."""

    def __init__(self, origin_s: float | None = None) -> None:
        self._origin_s = origin_s
        self._previous_s: float | None = None
        self._latest_s = -np.inf

    def from_zero(self, stamps_s: Floats) -> Floats:
        """Steps of the clock backwards are taken out."""
        if not len(stamps_s):
            return stamps_s
        if self._origin_s is None:
            self._origin_s = float(stamps_s[0])
        steps_s = np.diff(stamps_s, prepend=stamps_s[0] if self._previous_s is None else self._previous_s)
        set_back = steps_s < -_CLOCK_STEP_S
        origins_s: Floats | float = self._origin_s
        if set_back.any():
            usual_s = float(np.median(np.maximum(steps_s, 0)))
            origins_s = self._origin_s + np.cumsum(np.where(set_back, steps_s - usual_s, 0))
            self._origin_s = float(origins_s[-1])
        self._previous_s = float(stamps_s[-1])
        return stamps_s - origins_s

    def rising(self, block: GazeBlock) -> GazeBlock:
        """The block timed from 0, without the samples that repeat or were overtaken."""
        times_s = self.from_zero(block.times_s)
        latest_s = np.maximum.accumulate(np.concatenate([[self._latest_s], times_s]))
        self._latest_s = latest_s[-1]
        timed = GazeBlock(times_s, block.direction_deg, block.pupil_mm, block.lid_opening, block.worn)
        return part(timed, times_s > latest_s[:-1])


def none_before_zero(blocks: Iterable[EegBlock]) -> Iterator[EegBlock]:
    """Taking the jitter out of stamps can move the first samples to before the first stamp."""
    early_s: float | None = None
    for block in blocks:
        early_s = min(float(block.times_s[0]), 0.0) if early_s is None else early_s
        yield replace(block, times_s=block.times_s - early_s)


def joined(chunks: Iterable[Floats], others: Iterator[Floats], width: int) -> Iterator[Floats]:
    """Each row with the `width` values that `others` has for the same moment, or NaN. Column 0 is seconds."""
    pending: Floats = np.empty((0, 1 + width))
    for chunk in chunks:
        while (
            not (len(pending) and pending[-1, 0] >= chunk[-1, 0]) and (more := next(others, None)) is not None
        ):
            pending = np.concatenate([pending[pending[:, 0] >= chunk[0, 0] - _SAME_MOMENT_S], more])
        extra = np.full((len(chunk), width), np.nan)
        if len(pending):
            nearest = np.searchsorted(pending[:, 0], chunk[:, 0] - _SAME_MOMENT_S).clip(max=len(pending) - 1)
            matched = np.abs(pending[nearest, 0] - chunk[:, 0]) <= _SAME_MOMENT_S
            extra[matched] = pending[nearest[matched], 1:]
        yield np.hstack([chunk, extra])
