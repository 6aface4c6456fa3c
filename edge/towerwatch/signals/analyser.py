"""What the EEG and gaze analysers share: samples in, work once a second, windows out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from towerwatch.evidence import SignalQuality
from towerwatch.samples import EegBlock, Floats, GazeBlock
from towerwatch.signals.ring import RingBuffer

WINDOW_S = 5
HOP_S = 2


class Analyser[Block: (EegBlock, GazeBlock)](ABC):
    """Cuts a sensor's samples at each whole second after `start_s`, however they were grouped in blocks."""

    def __init__(
        self, start_s: float, window_s: int, ring: RingBuffer, *, lead_s: float, longest_step_s: float
    ) -> None:
        """A second ends with the first sample within `lead_s` of its end. Row 0 of `ring` holds times."""
        self.newest_s = -math.inf
        self.second = 0
        """The second that is being filled: all work before its end is done."""
        self.quality: SignalQuality | None = None
        self._start_s = start_s
        self._window_s = window_s
        self._ring = ring
        self._lead_s = lead_s
        self._longest_step_s = longest_step_s
        self._waiting = 0
        self._analysed_to_s = -math.inf

    def add(self, block: Block) -> Iterator[tuple[int, Floats]]:
        """Yields the first second and the features of each window that the block completes."""
        times_s, count = block.times_s, len(block.times_s)
        # A dead stream can repeat its last block, which must not count as new signal.
        first = 0 if times_s.item(0) > self.newest_s else int(times_s.searchsorted(self.newest_s, "right"))
        while first < count:
            due_s = self._start_s + self.second - self._lead_s
            last = count if times_s.item(-1) < due_s else int(times_s.searchsorted(due_s))
            stop = min(max(last, first) + 1, count, first + self._ring.keep)
            self._store(block, slice(first, stop), self._ring.claim(stop - first))
            self._waiting += stop - first
            first, self.newest_s = stop, times_s.item(stop - 1)
            if self.newest_s >= due_s:
                yield from self._end_second()

    def _end_second(self) -> Iterator[tuple[int, Floats]]:
        fresh = self._ring.newest(min(self._waiting, self._ring.keep))
        before_s = np.concatenate(((self._analysed_to_s,), fresh[0, :-1]))
        (gaps,) = (fresh[0] - before_s > self._longest_step_s).nonzero()
        if gaps.size:
            fresh = fresh[:, gaps[-1] :]
            self._restart(fresh.item(0, 0))

        first_second = self.second - self._window_s
        ends_window = first_second >= 0 and first_second % HOP_S == 0
        features = self._analyse(fresh, self._start_s + self.second, ends_window)
        self._waiting, self._analysed_to_s = 0, self.newest_s
        self.second = max(self.second, math.floor(self.newest_s + self._lead_s - self._start_s)) + 1
        if features is not None:
            yield first_second, features

    @abstractmethod
    def _store(self, block: Block, part: slice, columns: Floats) -> None:
        """Copy that part of the block into the ring's columns."""

    @abstractmethod
    def _restart(self, time_s: float) -> None:
        """Nothing from before `time_s` may be used: a gap ends there."""

    @abstractmethod
    def _analyse(self, fresh: Floats, end_s: float, ends_window: bool) -> Floats | None:
        """Take in the columns since the last call; return features if an unbroken window ends here."""
