"""Welch's periodograms: Hann-windowed segments of 2 s, each less its mean."""

import numpy as np

from towerwatch.samples import Floats
from towerwatch.signals.names import BANDS_HZ

SEGMENT_S = 2
HIGHEST_HZ = BANDS_HZ["gamma"][1]
MAINS_HZ = (50.0, 60.0)

# Bins are named by their nominal frequency, so that a rate such as 250.03 Hz moves no band edge.
_BINS = slice(BANDS_HZ["delta"][0] * SEGMENT_S, HIGHEST_HZ * SEGMENT_S)
BINS_HZ = np.arange(_BINS.start, _BINS.stop) / SEGMENT_S
BAND_BINS = {band: slice(*BINS_HZ.searchsorted(edges_hz)) for band, edges_hz in BANDS_HZ.items()}
BAND_SUMS = np.column_stack([(low <= BINS_HZ) & (high > BINS_HZ) for low, high in BANDS_HZ.values()]) * 1.0
"""Takes power per bin to power per band."""

# Hum is sought at both frequencies, so that a wrong setting cannot pass a headset on the desk.
_HUM_HZ = np.add.outer(MAINS_HZ, [-0.5, 0, 0.5]).ravel()


class Spectra:
    def __init__(self, rate_hz: float) -> None:
        self.length = round(SEGMENT_S * rate_hz)
        phase = 2 * np.pi * np.arange(self.length) / self.length
        hann = 0.5 - 0.5 * np.cos(phase)
        # Scaled so that a squared coefficient is the one-sided power in its bin.
        taper = hann * np.sqrt(2 / (self.length * (hann @ hann)))
        self._taper = (taper * self.length).astype(np.float32)
        angles = np.outer(phase, SEGMENT_S * _HUM_HZ[rate_hz / 2 > _HUM_HZ])
        self._hum_waves = taper[:, None] * np.hstack((np.cos(angles), np.sin(angles)))

    def power(self, segment_uv: Floats) -> Floats:
        """µV² in each bin, per channel. Under a Hann window the mean reaches no bin from 1 Hz up."""
        # Under the default norm, numpy would transform single precision as double.
        coefficients = np.fft.rfft(segment_uv * self._taper, norm="forward")[:, _BINS]
        return np.asarray(coefficients.real**2 + coefficients.imag**2)

    def hum(self, segment_uv: Floats) -> Floats:
        """µV² at the mains frequencies, per channel."""
        return np.asarray(np.square(segment_uv @ self._hum_waves).sum(axis=1))
