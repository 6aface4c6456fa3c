"""A simulated rested controller's shift, as the camera path would report it, with one sleep injected.

Blinks, their flurries and classifier errors are resampled from real clips. The habits below are assumptions.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.false_alarms_real import CLOSED, OPEN, UNOBSERVED, Errors, Measured, Verdicts
from towerwatch.evidence import EyeReading
from towerwatch.samples import Floats

FPS = 10


@dataclass(frozen=True)
class _Habit:
    """Starts at random, and lasts a log-normal time."""

    per_minute: float
    median_s: float
    sigma: float


_BLINKS_PER_MINUTE = (8.0, 30.0)
_FLURRY_WITHIN_S = 1.0
_TALK_HASTENS_BLINKS = 1.5
_TALK = _Habit(3, 4.0, 0.5)
_GLANCE_THAT_HIDES_THE_EYES = _Habit(3, 0.8, 0.6)
_TURN_THAT_LOSES_THE_FACE = _Habit(0.3, 2.0, 0.8)
_LOOK_AT_STRIPS = _Habit(2, 2.5, 0.8)
_HEAD_MOVEMENT = _Habit(15, 1.0, 0.5)
# The lids drop before the head does, and read as closed until the pose shows.
_LIDS_LEAD_S = (0.0, 0.4)
_SLEEP_S = (3.5, 20.0)
_SLEEP_MARGIN_S = 60.0

Mask = NDArray[np.bool_]


class RestedShift:
    def __init__(
        self, seed: int, length_s: float, measured: Measured, sleep_errors: Errors, error_gain: float
    ) -> None:
        self._length_s = length_s
        self._random = random = np.random.default_rng(seed)
        self._times_s = np.arange(round(length_s * FPS)) / FPS
        talking = self._during(_TALK)
        look_starts_s, look_lengths_s = self._bouts(_LOOK_AT_STRIPS)
        lead_s = random.uniform(*_LIDS_LEAD_S, len(look_starts_s))
        sleep_start_s = random.uniform(0, length_s - _SLEEP_MARGIN_S)
        self.sleep_s = (sleep_start_s, sleep_start_s + random.uniform(*_SLEEP_S))
        awake = (self._times_s < self.sleep_s[0]) | (self._times_s >= self.sleep_s[1])

        # One person's errors last a whole shift: someone who is hard to read stays so.
        person = sorted(measured.open_errors)[seed % len(measured.open_errors)]
        verdicts = self._as_read(OPEN, measured.open_errors[person], error_gain)
        verdicts[self._blinks(measured, talking) | self._mask(look_starts_s - lead_s, lead_s)] = CLOSED
        self._face = ~(self._during(_TURN_THAT_LOSES_THE_FACE) & awake)
        self._head_down = self._mask(look_starts_s, look_lengths_s) & self._face & awake
        self._moving = (self._during(_HEAD_MOVEMENT) | talking) & awake
        verdicts[self._during(_GLANCE_THAT_HIDES_THE_EYES) | self._head_down | ~self._face] = UNOBSERVED
        self._verdicts = np.where(awake, verdicts, self._as_read(CLOSED, sleep_errors, error_gain))

    def readings(self) -> Iterator[EyeReading]:
        closed = {OPEN: False, CLOSED: True, UNOBSERVED: None}
        columns = (self._times_s, self._face, self._verdicts, self._head_down, self._moving)
        for time_s, face, verdict, down, moving in zip(*(column.tolist() for column in columns), strict=True):
            yield EyeReading(time_s, face=face, closed=closed[verdict], head_down=down, head_moving=moving)

    def _starts_s(self, per_minute: float) -> Floats:
        return self._random.uniform(0, self._length_s, self._random.poisson(per_minute * self._length_s / 60))

    def _bouts(self, habit: _Habit) -> tuple[Floats, Floats]:
        starts_s = self._starts_s(habit.per_minute)
        return starts_s, self._random.lognormal(np.log(habit.median_s), habit.sigma, len(starts_s))

    def _during(self, habit: _Habit) -> Mask:
        return self._mask(*self._bouts(habit))

    def _blinks(self, measured: Measured, talking: Mask) -> Mask:
        """ZJU's people blink very often. Their flurries are kept, and their longer pauses stretched."""
        random = self._random
        flurry_share = np.mean(np.array(measured.pauses_s) < _FLURRY_WITHIN_S)
        mean_pause_s = 60 / random.uniform(*_BLINKS_PER_MINUTE) / (1 - flurry_share)
        starts_s, lengths_s, time_s = [], [], 0.0
        while time_s < self._length_s - 1 / FPS:
            pause_s = measured.pauses_s[random.integers(len(measured.pauses_s))]
            if pause_s >= _FLURRY_WITHIN_S:
                haste = _TALK_HASTENS_BLINKS if talking[int(time_s * FPS)] else 1
                pause_s = _FLURRY_WITHIN_S + random.exponential(mean_pause_s / haste - _FLURRY_WITHIN_S)
            starts_s.append(time_s + pause_s)
            lengths_s.append(measured.blinks_s[random.integers(len(measured.blinks_s))])
            time_s += pause_s + lengths_s[-1]
        return self._mask(np.array(starts_s), np.array(lengths_s))

    def _mask(self, starts_s: Floats, lengths_s: Floats) -> Mask:
        begun = np.searchsorted(np.sort(starts_s), self._times_s, side="right")
        return begun > np.searchsorted(np.sort(starts_s + lengths_s), self._times_s, side="right")

    def _as_read(self, truth: int, errors: Errors, gain: float) -> Verdicts:
        """Eyes that never change, with runs of error at the measured rate."""
        verdicts = np.full(len(self._times_s), truth, np.int8)
        for start_s in self._starts_s(gain * 60 * len(errors.runs) / errors.seconds):
            run = errors.runs[self._random.integers(len(errors.runs))]
            first, last = np.searchsorted(self._times_s, (start_s, start_s + len(run.verdicts) * run.frame_s))
            frames = ((self._times_s[first:last] - start_s) / run.frame_s).astype(int)
            verdicts[first:last] = run.verdicts.take(frames, mode="clip")
        return verdicts
