"""The EEG's causal filter: a high-pass against electrode drift, and a notch at the mains frequency.

It is a plain recursive filter, evaluated a stretch at a time as one matrix product. That is as fast as
scipy.signal, which would cost the live loop 65 MB and half a second to import.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from towerwatch.samples import Floats

# Both are gentle enough to leave the power from 1 to 45 Hz within 1%.
_HIGH_PASS_HZ = 0.05
_NOTCH_WIDTH_HZ = 0.8
_STRETCH = 64


class CausalFilter:
    def __init__(self, channel_count: int, rate_hz: float, mains_hz: tuple[float, ...]) -> None:
        self._design = (rate_hz, mains_hz)
        self._state = np.zeros((channel_count, 1 + 2 * len(mains_hz)), dtype=np.float32)
        self._offset_uv = np.zeros((channel_count, 1))
        self.restarting = np.ones(channel_count, dtype=bool)
        """The channels whose past is to be forgotten, so that a jump in their offset does not ring on."""

    def apply(self, samples_uv: Floats, out: Floats) -> None:
        """Filter the next (channels, samples) into `out`."""
        if self.restarting.any():
            self._state[self.restarting] = 0
            self._offset_uv[self.restarting] = samples_uv[self.restarting].mean(axis=1, keepdims=True)
            self.restarting[:] = False
        # With the offset gone, single precision is plenty, and twice as fast.
        centred_uv = (samples_uv - self._offset_uv).astype(np.float32)
        for first in range(0, centred_uv.shape[1], _STRETCH):
            stretch_uv = centred_uv[:, first : first + _STRETCH]
            count = stretch_uv.shape[1]
            result = np.concatenate((stretch_uv, self._state), axis=1) @ _response(*self._design, count)
            out[:, first : first + count] = result[:, :count]
            self._state = result[:, count:]


def _sections(rate_hz: float, mains_hz: tuple[float, ...]) -> list[tuple[list[float], list[float]]]:
    """Numerators and denominators. Multiplied out into one, they would not survive single precision."""
    pole = math.exp(-2 * math.pi * _HIGH_PASS_HZ / rate_hz)
    sections = [([(1 + pole) / 2, -(1 + pole) / 2], [1, -pole])]
    gain = 1 / (1 + math.tan(math.pi * _NOTCH_WIDTH_HZ / rate_hz))
    for notch_hz in mains_hz:
        middle = -2 * gain * math.cos(2 * math.pi * notch_hz / rate_hz)
        sections.append(([gain, middle, gain], [1, middle, 2 * gain - 1]))
    return sections


@lru_cache(maxsize=_STRETCH)
def _response(rate_hz: float, mains_hz: tuple[float, ...], count: int) -> NDArray[np.float32]:
    """The matrix that takes `count` samples and the state before them to the output and the state after."""
    sections = _sections(rate_hz, mains_hz)
    bounds = np.cumsum([count, *(len(denominator) - 1 for _, denominator in sections)])
    response = np.eye(bounds[-1])
    samples, *states = np.split(response, bounds[:-1], axis=1)
    for (numerator, denominator), state in zip(sections, states, strict=True):
        for sample in samples.T:
            output = numerator[0] * sample + state[:, 0]
            state[:, :-1], state[:, -1] = state[:, 1:], 0
            state += np.outer(sample, numerator[1:]) - np.outer(output, denominator[1:])
            sample[:] = output
    return response.astype(np.float32)
