"""Spares most frames of steady open eyes even their decoding, and goes back to them when a lid has moved."""

import math
from dataclasses import replace

from towerwatch.measures import Measures
from towerwatch.samples import Frame
from towerwatch.vision.eyes import Eye
from towerwatch.vision.reader import FrameReader

# Three frames at 30 fps. No blink, from the lid's first movement to its last, fits between two looks.
_LONGEST_STRIDE_S = 0.11
_STEADY_LOG_ODDS = 1.0


class Skimmer:
    def __init__(self, reader: FrameReader) -> None:
        self.reader = reader
        self._waiting: list[Frame] = []
        self._latest, self._steady, self._offered_s = Measures(-math.inf), False, -math.inf

    def take(self, frame: Frame | None) -> list[tuple[Frame, Measures]]:
        """The frames whose measures are now known, in order. One may wait for the next, or a last None."""
        if frame is None:
            return self._unread()
        period_s, self._offered_s = frame.time_s - self._offered_s, frame.time_s
        if self._steady and 0 < period_s <= self._latest.time_s + _LONGEST_STRIDE_S - frame.time_s:
            self._waiting.append(frame)
            return []
        before = self.reader.eyes
        seen = self.reader.read(frame)
        eyes = self.reader.eyes
        moved: list[tuple[Frame, Measures]] = []
        self._steady = any(eye.is_plainly_open for eye in eyes) and _are_alike(eyes, before)
        while self._waiting and not _are_alike(eyes, before):
            passed = self._waiting.pop()
            share = (passed.time_s - self._latest.time_s) / (frame.time_s - self._latest.time_s)
            eyes = self.reader.look_back(passed, before, share)
            measures = tuple([eye.measures for eye in eyes])
            moved.insert(0, (passed, replace(self._latest, time_s=passed.time_s, eyes=measures)))
        known, self._latest = [*self._unread(), *moved, (frame, seen)], seen
        return known

    def _unread(self) -> list[tuple[Frame, Measures]]:
        """The frames that wait, with the measures of the one before them."""
        waiting, self._waiting = self._waiting, []
        return [(frame, replace(self._latest, time_s=frame.time_s)) for frame in waiting]


def _are_alike(eyes: list[Eye], before: list[Eye]) -> bool:
    return len(eyes) == len(before) and all(
        abs(eye.closed_log_odds - was.closed_log_odds) < _STEADY_LOG_ODDS
        for eye, was in zip(eyes, before, strict=True)
    )
