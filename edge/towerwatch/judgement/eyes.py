"""The camera's and the glasses' view of the eyes, merged so that no moment counts twice."""

import math
from collections import deque
from collections.abc import Callable

from towerwatch.evidence import REPEATED, EyeReading
from towerwatch.judgement.closures import Closure, Closures
from towerwatch.judgement.lids import Lids
from towerwatch.judgement.settings import PolicySettings
from towerwatch.samples import GazeBlock

# Glasses deliver in bursts. A frame waits this long for the lids that would outrank it.
_LID_LATENESS_S = 0.6


class Eyes:
    def __init__(self, settings: PolicySettings, on_closure: Callable[[Closure], None] | None = None) -> None:
        self.closures = Closures(settings, on_closure)
        self.lids = Lids(settings.closed_fraction)
        self.lids_open_s = -math.inf
        """When the glasses last saw open eyes."""
        self._lids_valid_s = self._frame_s = -math.inf
        self._waiting: deque[tuple[float, bool | None]] = deque()
        self._gap_s = settings.gap_s
        self._repeats_s: list[float] = []
        self._before_repeats: bool | None = None

    def add_frame(self, reading: EyeReading) -> None:
        """A codec repeats a still sleeper's picture, so repeats count once a new picture bears them out."""
        elapsed_s, self._frame_s = reading.time_s - self._frame_s, reading.time_s
        if reading.unobserved == REPEATED:
            self._repeats_s.append(reading.time_s)
            return
        if self._repeats_s:
            borne_out = reading.closed == self._before_repeats and elapsed_s <= self._gap_s
            closed = reading.closed if borne_out else None
            self._waiting.extend((time_s, closed) for time_s in self._repeats_s)
            self._repeats_s.clear()
        self._before_repeats = reading.closed
        self._waiting.append((reading.time_s, reading.closed))
        if reading.time_s - self._lids_valid_s > _LID_LATENESS_S:
            self._use_frames_until(reading.time_s)

    def add_gaze(self, block: GazeBlock) -> None:
        for time_s, closed in self.lids.verdicts(block):
            if closed is None and time_s - self._frame_s <= _LID_LATENESS_S:
                self._use_frames_until(time_s)
                continue
            while self._waiting and self._waiting[0][0] <= time_s:
                self._waiting.popleft()
            self.closures.add(time_s, closed)
            if closed is not None:
                self._lids_valid_s = time_s
            if closed is False:
                self.lids_open_s = time_s

    def _use_frames_until(self, time_s: float) -> None:
        while self._waiting and self._waiting[0][0] <= time_s:
            self.closures.add(*self._waiting.popleft())
