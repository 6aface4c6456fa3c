"""Windows of 5 s every 2 s, with EEG and gaze on one grid."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from towerwatch.evidence import SignalQuality
from towerwatch.samples import EegBlock, Floats, GazeBlock, Sample, SensorKind
from towerwatch.signals.analyser import HOP_S, WINDOW_S
from towerwatch.signals.eeg import EegAnalyser
from towerwatch.signals.eeg_quality import VERDICT_NAMES
from towerwatch.signals.gaze import GazeAnalyser
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS, FEATURE_NAMES

__all__ = ["FEATURE_NAMES", "FILE_BLOCK_S", "HOP_S", "WINDOW_S", "Window", "WindowStream", "windows_of"]

FILE_BLOCK_S = 10.0
"""Long enough that cutting a file into blocks costs next to nothing."""

# Longer than a wireless headset's bursts, and shorter than the step between windows.
_PATIENCE_S = 1.5
_MOST_WAITING_WINDOWS = 64


@dataclass(frozen=True, slots=True)
class Window:
    start_s: float
    features: Floats
    """In the order of FEATURE_NAMES; NaN for missing."""


class WindowStream:
    def __init__(self, start_s: float, mains_hz: float | None, window_s: int = WINDOW_S) -> None:
        """With `mains_hz` None, both 50 and 60 Hz are filtered out."""
        self._start_s = start_s
        self._mains_hz = mains_hz
        self._window_s = window_s
        self._eeg: EegAnalyser | None = None
        self._gaze: GazeAnalyser | None = None
        self._waiting: dict[int, Floats] = {}
        """The features so far of each window, by its first second."""
        self._taken_second = -1

    def add(self, block: EegBlock | GazeBlock) -> None:
        if isinstance(block, GazeBlock):
            self._gaze = self._gaze or GazeAnalyser(self._start_s, self._window_s)
            finished, columns = self._gaze.add(block), EYE_COLUMNS
        else:
            if not self._eeg or (self._eeg.channels, self._eeg.rate_hz) != (block.channels, block.rate_hz):
                self._eeg = EegAnalyser(block, self._start_s, self._window_s, self._mains_hz)
            finished, columns = self._eeg.add(block), EEG_COLUMNS
        for second, features in finished:
            if second > self._taken_second:
                self._waiting.setdefault(second, np.full(len(FEATURE_NAMES), np.nan))[columns] = features
            if len(self._waiting) > _MOST_WAITING_WINDOWS:
                del self._waiting[min(self._waiting)]

    def take(self, now_s: float) -> list[Window]:
        """The windows that every sensor has finished, or that a late sensor has kept waiting long enough."""
        windows = []
        while self._waiting and not self._must_wait(second := min(self._waiting), now_s):
            windows.append(Window(self._start_s + second, self._waiting.pop(second)))
            self._taken_second = second
        return windows

    def _must_wait(self, second: int, now_s: float) -> bool:
        start_s = self._start_s + second
        overdue_s = now_s - (start_s + self._window_s)
        awaited = (
            each.second <= second + self._window_s and each.newest_s > start_s
            for each in (self._eeg, self._gaze)
            if each
        )
        # One file's block can reach far past `now_s`, while the other file has yet to get there.
        return overdue_s < -_PATIENCE_S or (overdue_s < _PATIENCE_S and any(awaited))

    def quality(self, kind: SensorKind) -> SignalQuality | None:
        """Over the sensor's latest window; None until it has given a second or two."""
        analyser = {"eeg": self._eeg, "gaze": self._gaze}.get(kind)
        return analyser.quality if analyser else None

    def electrodes(self) -> dict[str, str]:
        """For each EEG channel `good`, or why it was rejected over the latest window."""
        verdicts = zip(self._eeg.channels, self._eeg.verdicts.tolist(), strict=True) if self._eeg else ()
        return {channel: VERDICT_NAMES[verdict] for channel, verdict in verdicts}


def windows_of(
    sources: Iterable[Iterable[Sample]], mains_hz: float | None = None, window_s: int = WINDOW_S
) -> Iterator[Window]:
    """Every window of files that start together at 0. Blocks may be up to a minute long."""
    stream = WindowStream(0, mains_hz, window_s)
    files = cast(Iterable[Iterable[EegBlock | GazeBlock]], sources)
    for block in heapq.merge(*files, key=lambda block: block.times_s[0]):
        yield from stream.take(block.times_s[0])
        stream.add(block)
    yield from stream.take(math.inf)
