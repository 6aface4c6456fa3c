"""Times for EEG, which is sampled evenly but stamped on arrival, if at all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from towerwatch.samples import EegBlock, Floats
from towerwatch.sensors.blocks import part, slices_between
from towerwatch.sensors.timeline import Timeline

# Loss only ever lengthens an interval. One this much shorter than the period shows that the stamps jitter.
_EARLY_PERIODS = 0.6
_LATE_PERIODS = 1.5
# So do many long ones: stamps in whole milliseconds at 800 Hz are 1 or 2 ms apart.
_MOST_LATE_FRACTION = 0.1
_MOST_LATE_COUNT = 3
_JITTER_MEMORY_S = 30.0
_LONGEST_BURST_S = 0.75
_SHORTEST_GAP_S = 0.25
# By how much the stamps may understate a silence.
_EARLIEST_S = 0.2
# Among jittery stamps, a delay is a loss if it is this long and is not made up within that time.
_LEAST_LOSS_S, _HINDSIGHT_S = 0.08, 2.0
_SHORTEST_SPAN_S = 0.5
# The timeline follows drift once for each block that it is given.
_PIECE_S = 1.0
_USUAL_RATES_HZ = (100, 125, 128, 160, 200, 220, 250, 256, 300, 400, 500, 512, 600, 1000, 1024, 2000, 2048)
_CRYSTAL_TOLERANCE = 0.005
_RATE_TOLERANCE = 0.05


@dataclass(frozen=True)
class Counter:
    """How a board numbers its packets."""

    modulus: int
    step: int = 1
    samples_per_packet: int = 1

    @property
    def samples_per_turn(self) -> int:
        return self.modulus // self.step * self.samples_per_packet

    def lost(self, counts: Floats, before: float | None) -> Floats:
        """The samples missing before each one, short of whole turns. `before` is the count before these."""
        steps = np.diff(counts, prepend=counts[0] if before is None else before)
        packets = np.nan_to_num(steps) % self.modulus // self.step
        lost = np.maximum(packets - 1, 0)
        if lost.any():
            # One garbled count looks like two losses that add up to a whole turn.
            garbled = (lost[:-1] * lost[1:] > 0) & ((steps[:-1] + steps[1:]) % self.modulus <= 2 * self.step)
            lost[:-1][garbled] = lost[1:][garbled] = 0
        return np.asarray(lost * self.samples_per_packet, np.float64)


def _jitters(periods: Floats) -> bool:
    most_late = max(_MOST_LATE_COUNT, _MOST_LATE_FRACTION * len(periods))
    return bool(periods.min() < _EARLY_PERIODS or (periods >= _LATE_PERIODS).sum() > most_late)


def rates_agree(first_hz: float, second_hz: float) -> bool:
    return math.isclose(first_hz, second_hz, rel_tol=_RATE_TOLERANCE)


def measured_rate_hz(stamps_s: Floats) -> float | None:
    """None where the stamps are too few or too coarse to tell."""
    steps_s = np.diff(stamps_s)
    if not (steps_s > 0).any():
        return None
    usual_s = float(np.median(steps_s))
    if usual_s > 0 and not _jitters(steps_s / usual_s):
        rate_hz = 1 / float(steps_s[steps_s < _LATE_PERIODS * usual_s].mean())
    else:
        # Half of the time passes in steps no longer than the wait between bursts.
        waits_s = np.sort(steps_s[(steps_s > 0) & (steps_s <= _LONGEST_BURST_S)])
        burst_s = waits_s[np.searchsorted(waits_s.cumsum(), waits_s.sum() / 2)] if len(waits_s) else 0.0
        gap_s = min(max(3 * burst_s, _SHORTEST_GAP_S), _LONGEST_BURST_S)
        unbroken_s = max((stamps_s[run] for run in slices_between(steps_s > gap_s)), key=len)
        if unbroken_s[-1] - unbroken_s[0] < _SHORTEST_SPAN_S:
            return None
        rate_hz = 1 / float(np.polyfit(np.arange(len(unbroken_s)), unbroken_s - unbroken_s[0], 1)[0])
    if not rate_hz > 0:
        return None
    nearest_hz = min(_USUAL_RATES_HZ, key=lambda usual_hz: abs(usual_hz - rate_hz))
    return float(nearest_hz) if math.isclose(nearest_hz, rate_hz, rel_tol=_CRYSTAL_TOLERANCE) else rate_hz


class EegClock:
    """Counts samples, the lost ones included, and lets the count follow the stamps."""

    def __init__(self, rate_hz: float, counter: Counter | None = None, patient: bool = False) -> None:
        """A `patient` clock, for files, holds samples back to tell a loss from a delay."""
        self._patient = patient
        self._rate_hz = rate_hz
        self._counter = counter
        self._timeline: Timeline[EegBlock] = Timeline()
        self._held: EegBlock | None = None
        self._index = -1.0
        self._count: float | None = None
        self._stamp_s: float | None = None
        self._jitter_until_s = -math.inf

    def place(self, block: EegBlock, counts: Floats | None = None) -> Iterator[EegBlock]:
        """`block.times_s` holds the stamps. `counts` are the packet numbers, where the board has them."""
        if not len(block.times_s):
            return
        if self._counter and counts is not None:
            yield from self._place(block, self._lost_by_count(block.times_s, counts, self._counter))
            return
        if held := self._held:
            samples_uv = np.hstack([held.samples_uv, block.samples_uv])
            block = replace(block, times_s=np.hstack([held.times_s, block.times_s]), samples_uv=samples_uv)
        yield from self._settle(block, _HINDSIGHT_S if self._patient else None)

    def _settle(self, block: EegBlock, wait_s: float | None) -> Iterator[EegBlock]:
        """Places all but the last `wait_s` seconds, which only show whether a delay before them lasts."""
        stamps_s = block.times_s
        settled = len(stamps_s) if wait_s is None else int(np.argmax(stamps_s > stamps_s[-1] - wait_s))
        self._held = None if wait_s is None else part(block, slice(settled, None))
        if settled:
            yield from self._place(part(block, slice(settled)), self._lost_by_stamps(stamps_s, settled))

    def _place(self, block: EegBlock, lost: Floats) -> Iterator[EegBlock]:
        stamps_s = block.times_s
        indices = self._index + np.cumsum(1 + lost)
        self._index = float(indices[-1])
        counted = replace(block, times_s=indices / self._rate_hz)
        length = math.ceil(_PIECE_S * self._rate_hz)
        for start in range(0, len(stamps_s), length):
            piece = slice(start, start + length)
            yield from self._timeline.place(part(counted, piece), stamps_s[piece])

    def flush(self) -> list[EegBlock]:
        placed: list[EegBlock] = []
        for wait_s in (_LONGEST_BURST_S, None):
            placed += self._settle(self._held, wait_s) if self._held else ()
        return [*placed, *self._timeline.flush()]

    def _lost_by_count(self, stamps_s: Floats, counts: Floats, counter: Counter) -> Floats:
        lost = counter.lost(counts, self._count)
        if lost.any():
            # Only the stamps can tell how often the counter went round meanwhile.
            silent_s = np.diff(stamps_s, prepend=stamps_s[0] if self._stamp_s is None else self._stamp_s)
            turns = ((silent_s + _EARLIEST_S) * self._rate_hz - lost) // counter.samples_per_turn
            lost += (lost > 0) * np.maximum(turns, 0) * counter.samples_per_turn
        self._count, self._stamp_s = float(counts[-1]), float(stamps_s[-1])
        return lost

    def _lost_by_stamps(self, stamps_s: Floats, settled: int) -> Floats:
        """For the first `settled` stamps."""
        before_s = stamps_s[0] - 1 / self._rate_hz if self._stamp_s is None else self._stamp_s
        self._stamp_s = float(stamps_s[settled - 1])
        periods = np.diff(stamps_s, prepend=before_s) * self._rate_hz
        if _jitters(periods):
            self._jitter_until_s = self._stamp_s + _JITTER_MEMORY_S
        if stamps_s[0] >= self._jitter_until_s:
            return np.maximum(np.round(periods[:settled]) - 1, 0)
        if settled == len(stamps_s):
            # A long gap is still found, by the timeline.
            return np.zeros(settled)
        delays = np.concatenate([[0], np.cumsum(periods - 1)])
        lost = np.diff(np.minimum.accumulate(delays[::-1])[::-1])[:settled].round()
        return np.where(lost > _LEAST_LOSS_S * self._rate_hz, lost, 0)
