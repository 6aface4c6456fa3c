"""A file's time stamps: put right where they are damaged, matched between files, and started at 0."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from towerwatch.files.contents import Chunks
from towerwatch.files.damage import CLOCK_JUMPS, Damage
from towerwatch.samples import EegBlock, Floats, Frame, Sample
from towerwatch.sensors.blocks import part

# A longer step is a clock being set, as from the time since boot to the date.
LONGEST_GAP_S = 24 * 3600.0
# From 2001 to 2096.
UNIX_TIME_S = (1e9, 4e9)

_LARGEST_STAMP_S = 1e11
# Samples that are stamped on arrival go back by less than this, and come in bursts no longer than that.
_JITTER_S, _BURST_S = 0.1, 0.5
# The longest run of stray stamps, in rows. A longer one is a clock that was set, and set again.
_REACH = 2048
# A moment at either end of a file is a stray if it lies this far from the rest.
_MOMENT_S, _FAR_S = 0.2, 60.0
# Trackers skip rows for a blink, but not for this long.
_GAZE_GAP_S = 1.0
# Under half of Neon's 5 ms between samples.
_SAME_MOMENT_S = 0.002
_STEP_SPANS = 16
_STRAYS = "samples left out for a wrong time"


def usual_step(stamps: Floats) -> float:
    """Over spans of many rows, since stamps may come in bursts."""
    span = max(1, len(stamps) // _STEP_SPANS)
    steps = np.diff(stamps[::span])
    return float(np.median(steps[steps > 0])) / span if (steps > 0).any() else 0.0


def mended(chunks: Iterable[Floats], damage: Damage) -> Chunks:
    """Without stray stamps and jumps of the clock. Gaps and jitter stay."""
    first_s = before_s = shift_s = 0.0
    for number, (rows, period_s) in enumerate(_without_strays(chunks, damage)):
        if number == 0:
            first_s = before_s = rows[0, 0]
        steps_s = np.diff(rows[:, 0], prepend=before_s)
        before_s = rows[-1, 0]
        jumps = np.flatnonzero((steps_s < -_JITTER_S) | (steps_s > LONGEST_GAP_S))
        shifts_s = np.zeros(len(rows))
        shifts_s[jumps] = period_s - steps_s[jumps]
        rows[:, 0] += shift_s + shifts_s.cumsum()
        shift_s += shifts_s.sum()
        if len(jumps):
            damage.note(CLOCK_JUMPS, len(jumps), f"from {rows[jumps[0], 0] - first_s:.1f} s")
        yield rows


def _without_strays(chunks: Iterable[Floats], damage: Damage) -> Iterator[tuple[Floats, float]]:
    """Rows are held back until those after them show whether their stamps fit."""
    held: Floats | None = None
    started = False
    for chunk in chain(chunks, [None]):
        if chunk is not None:
            held = np.concatenate([chunk[:0] if held is None else held, chunk])
        if held is None or (chunk is not None and len(held) < 3 * _REACH):
            continue
        held = _kept(held, np.abs(held[:, 0]) < _LARGEST_STAMP_S, damage)
        period_s = min(usual_step(held[:, 0]), LONGEST_GAP_S)
        held = _kept(held, _put_right(held, period_s, 0 if chunk is None else _REACH, damage), damage)
        # A stray at either end has no neighbour to come back to.
        steps_s = np.diff(held[:, 0])
        cuts = np.flatnonzero((steps_s < -_BURST_S) | (steps_s > period_s + _FAR_S)) + 1
        inner, brief = np.ones(len(held), bool), _MOMENT_S / (period_s or np.inf)
        if len(cuts) and not started and cuts[0] <= brief:
            inner[: cuts[0]] = False
        if len(cuts) and chunk is None and len(held) - cuts[-1] <= brief and inner[: cuts[-1]].any():
            inner[cuts[-1] :] = False
        held = _kept(held, inner, damage)
        ready, held = np.split(held, [len(held) if chunk is None else -2 * _REACH])
        if len(ready):
            started = True
            yield ready, period_s


def _kept(rows: Floats, keep: np.ndarray, damage: Damage) -> Floats:
    if keep.all():
        return rows
    damage.note(_STRAYS, int((~keep).sum()))
    return np.asarray(rows[keep])


def _put_right(rows: Floats, period_s: float, unsettled: int, damage: Damage) -> np.ndarray:
    """Stamps that leave the line of their neighbours and return to it get its times. Marks the rows to keep.

    Whichever way they leave, the stamps go back once: on leaving or on returning.
    """
    stamps_s, keep = rows[:, 0], np.ones(len(rows), bool)
    steps_s = np.diff(stamps_s)
    backwards = np.flatnonzero(steps_s[: max(len(steps_s) - unsettled, 0)] < -_JITTER_S)
    line_s, tightest_s = period_s * np.arange(len(rows)), np.median(steps_s) if len(backwards) else 0.0
    lags_s = stamps_s - line_s
    for at in backwards.tolist():
        if not keep[at + 1] or stamps_s[at + 1] >= stamps_s[at] - _JITTER_S:
            continue
        before, after = slice(max(at - _REACH, 0), at), slice(at + 2, at + 2 + _REACH)
        left = np.flatnonzero(lags_s[before] <= lags_s[at + 1] + _JITTER_S)[-1:]
        right = np.flatnonzero(lags_s[after] >= lags_s[at] - _JITTER_S)[:1]
        runs = [(before.start + step, at + 1) for step in left] + [(at, after.start + step) for step in right]
        if not runs:
            # A stretch that was written twice looks like a clock set back, but for its values.
            first = rows[before.start + np.searchsorted(stamps_s[before], stamps_s[at + 1]) : at + 1]
            again = slice(at + 1, at + 1 + len(first))
            varies = (np.diff(first[:, 1:], axis=0) > 0).any()
            keep[again] = not (varies and np.array_equal(first, rows[again], equal_nan=True))
            continue
        start, stop = min(runs, key=lambda run: (np.ptp(lags_s[[*run]]) > _BURST_S, run[1] - run[0]))
        run, room_s = slice(start + 1, stop), stamps_s[stop] - stamps_s[start]
        stamps_s[run] = np.linspace(stamps_s[start], stamps_s[stop], stop - start + 1)[1:-1]
        lags_s[run] = stamps_s[run] - line_s[run]
        # Beside a gap their time is unknown, and without room they are not of this place.
        keep[run] = 0.75 * (stop - start) * tightest_s <= room_s <= (stop - start) * period_s + _BURST_S
        if keep[start + 1]:
            damage.note("stray times put right", int(stop - start - 1))
    return keep


def from_start(samples: Iterable[Sample], start_s: float, damage: Damage) -> Iterator[Sample]:
    """The first sample is at `start_s`, and each later one after the one before."""
    origin_s, latest_s = None, -np.inf
    for block in samples:
        if isinstance(block, Frame):
            yield block
        elif len(block.times_s):
            origin_s = block.times_s[0] if origin_s is None else origin_s
            times_s = block.times_s - origin_s + start_s
            reached_s = np.maximum.accumulate(np.concatenate([[latest_s], times_s]))
            steps_s, latest_s = times_s - reached_s[:-1], reached_s[-1]
            period_s = 1 / block.rate_hz if isinstance(block, EegBlock) else 0.0
            gaps = (steps_s > (1.5 * period_s or _GAZE_GAP_S)) & (steps_s < np.inf)
            if gaps.any():
                missing_s = (steps_s[gaps] - period_s).sum()
                damage.note("seconds without samples", missing_s, f"from {reached_s[gaps.argmax()]:.1f} s")
            if late := int((steps_s <= 0).sum()):
                damage.note(_STRAYS, late)
            block = replace(block, times_s=times_s)
            if late < len(times_s):
                yield part(block, steps_s > 0) if late else block  # type: ignore[type-var]


def joined(chunks: Chunks, others: Chunks, width: int) -> Chunks:
    """Each row with the `width` values that `others` has for the same moment, or NaN."""
    pending: Floats = np.empty((0, 1 + width))
    for chunk in filter(len, chunks):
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
