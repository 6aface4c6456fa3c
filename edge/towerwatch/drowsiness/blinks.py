"""Finds blinks in a lid's movement, and measures each in a way that the sample rate hardly changes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

# In shares of the lid's travel. Noise and a sideways glance move it by less.
_LEAST_RISE = 0.2
# A longer closure is a microsleep, which the policy counts by itself.
_LONGEST_S = 1.5
# Two frames at 15 fps. Every sensor is blurred by this much, so a fast one sees what a slow one sees.
_BLUR_S = 0.13
_GRID_S = 0.005
# Kept before a blink, to show where the lid rested; it holds even a drowsy lid's whole descent.
_LEAD_S = 0.6
# Spans one lost frame at 10 fps.
_LONGEST_GAP_S = 0.25
# Under 10 fps, where the samples happen to fall decides more of a blink's shape than the lid does.
_LONGEST_PERIOD_S = 0.105

_BLUR = np.full(round(_BLUR_S / _GRID_S), 1 / round(_BLUR_S / _GRID_S))


class Blink(NamedTuple):
    amplitude: float
    """How far the lid fell, in shares of its travel."""
    duration_s: float
    """At half of that depth."""
    opening_speed: float
    """At its quickest, in shares of the travel a second."""


class BlinkMeter:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque([(-math.inf, 0.0)])
        self._rest = self._deepest = 0.0
        self._fell_s: float | None = None
        self._low_s = -math.inf

    def add(self, time_s: float, depth: float) -> Blink | None:
        """`depth` rises by about 1 as the lid shuts, from any level. Leave out unobserved moments."""
        samples, (before_s, before) = self._samples, self._samples[-1]
        halfway = (self._rest + self._deepest) / 2
        # Trackers lose a shut eye, and find it again as it begins to open.
        stayed_shut = self._fell_s is not None and min(before, depth) > halfway
        too_long = self._fell_s is not None and depth > halfway and time_s - self._fell_s > _LONGEST_S
        if too_long or (time_s - before_s > _LONGEST_GAP_S and not stayed_shut):
            samples.clear()
            self._rest, self._fell_s, before_s = depth, None, time_s
        samples.append((time_s, depth))
        if self._fell_s is None:
            if depth > self._rest + _LEAST_RISE:
                self._fell_s, self._low_s, self._deepest = time_s, time_s, depth
            else:
                self._rest += (depth - self._rest) * -math.expm1((before_s - time_s) / _LEAD_S)
                while time_s - samples[0][0] > _LEAD_S:
                    samples.popleft()
        elif depth > halfway:
            self._low_s, self._deepest = time_s, max(self._deepest, depth)
        elif time_s - self._low_s > 1.5 * _BLUR_S:
            fell_s, self._fell_s = self._fell_s, None
            blink = _measure(samples, fell_s)
            while samples[0][0] <= self._low_s:
                samples.popleft()
            return blink
        return None


def _measure(samples: deque[tuple[float, float]], fell_s: float) -> Blink | None:
    times_s, depths = np.array(samples).T
    if np.median(np.diff(times_s)) > _LONGEST_PERIOD_S:
        return None
    grid_s = np.arange(times_s[0], times_s[-1], _GRID_S)
    even = np.interp(grid_s, times_s, depths)
    resting = even[grid_s < fell_s - _BLUR_S]
    if not len(resting):
        return None
    blurred = np.convolve(even - np.median(resting), _BLUR, "valid")
    deepest = int(blurred.argmax())
    amplitude = float(blurred[deepest])
    if amplitude < _LEAST_RISE or deepest == len(blurred) - 1:
        return None
    duration_s = _GRID_S * int(np.count_nonzero(blurred > amplitude / 2))
    return Blink(amplitude, duration_s, float(-np.diff(blurred[deepest:]).min()) / _GRID_S)
