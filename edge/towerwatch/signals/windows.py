"""Windows of 5 s every 2 s, with EEG and gaze on one grid."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from towerwatch.evidence import SignalQuality
from towerwatch.samples import EegBlock, Floats, Frame, GazeBlock, Sample, SensorKind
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
_COLUMNS: dict[SensorKind, slice] = {"eeg": EEG_COLUMNS, "gaze": EYE_COLUMNS}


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
        self._analysers: dict[SensorKind, EegAnalyser | GazeAnalyser] = {}
        self._taken_second = -1
        self._late_windows = 0

    def add(self, block: EegBlock | GazeBlock) -> None:
        if isinstance(block, GazeBlock):
            if self._gaze is None:
                self._analysers["gaze"] = self._gaze = GazeAnalyser(self._start_s, self._window_s)
            self._gaze.add(block)
            return
        if self._eeg is None or (self._eeg.channels, self._eeg.rate_hz) != (block.channels, block.rate_hz):
            self._eeg = EegAnalyser(block, self._start_s, self._window_s, self._mains_hz)
            self._analysers["eeg"] = self._eeg
        self._eeg.add(block)

    def take(self, now_s: float) -> list[Window]:
        """The windows that every sensor has finished, or that a late sensor has kept waiting long enough."""
        windows: list[Window] = []
        while seconds := [each.finished[0][0] for each in self._analysers.values() if each.finished]:
            second = min(seconds)
            end_s = self._start_s + second + self._window_s
            if now_s < end_s + _PATIENCE_S and any(
                each.second <= second + self._window_s and each.newest_s > end_s - self._window_s
                for each in self._analysers.values()
            ):
                break
            features = np.full(len(FEATURE_NAMES), np.nan)
            for kind, analyser in self._analysers.items():
                if analyser.finished and analyser.finished[0][0] == second:
                    features[_COLUMNS[kind]] = analyser.finished.popleft()[1]
            if second > self._taken_second:
                self._taken_second = second
                windows.append(Window(self._start_s + second, features))
            else:
                self._late_windows += 1
        return windows

    def quality(self, kind: SensorKind) -> SignalQuality | None:
        """Over the sensor's latest window; None until it has given a second or two."""
        return self._analysers[kind].quality if kind in self._analysers else None

    def electrodes(self) -> dict[str, str]:
        """For each EEG channel `good`, or why it was rejected over the latest window."""
        verdicts = zip(self._eeg.channels, self._eeg.verdicts.tolist(), strict=True) if self._eeg else ()
        return {channel: VERDICT_NAMES[verdict] for channel, verdict in verdicts}

    @property
    def dropped_windows(self) -> int:
        """Of one sensor each: too late to join their window, or never taken."""
        return self._late_windows + sum(each.dropped_windows for each in self._analysers.values())


def windows_of(
    sources: Iterable[Iterable[Sample]], mains_hz: float | None = None, window_s: int = WINDOW_S
) -> Iterator[Window]:
    """Every window of files that start together at 0. Blocks may be up to a minute long."""
    stream = WindowStream(0, mains_hz, window_s)
    reached_s = {iter(source): -math.inf for source in sources}
    while reached_s:
        behind = min(reached_s, key=reached_s.__getitem__)
        block = next(behind, None)
        if block is None:
            del reached_s[behind]
        else:
            assert not isinstance(block, Frame)
            stream.add(block)
            reached_s[behind] = block.time_s
        if (now_s := min(reached_s.values(), default=math.inf)) > -math.inf:
            yield from stream.take(now_s)
