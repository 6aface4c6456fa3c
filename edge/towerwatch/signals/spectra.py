"""Welch's periodograms: Hann-windowed segments of 2 s, each less its mean."""

import numpy as np

from towerwatch.samples import Floats
from towerwatch.signals.names import BANDS_HZ

SEGMENT_S = 2
LOWEST_HZ = BANDS_HZ["delta"][0]
HIGHEST_HZ = BANDS_HZ["gamma"][1]

_HUM_HALF_WIDTH_HZ = 0.5


class Spectra:
    def __init__(self, rate_hz: float, mains_hz: tuple[float, ...]) -> None:
        self.length = round(SEGMENT_S * rate_hz)
        # Bins are named by their nominal frequency, so that a rate such as 250.03 Hz moves no band edge.
        self._bins = slice(LOWEST_HZ * SEGMENT_S, HIGHEST_HZ * SEGMENT_S)
        self.bins_hz = np.arange(self._bins.start, self._bins.stop) / SEGMENT_S
        self.band_bins = {
            band: slice(*self.bins_hz.searchsorted(edges_hz)) for band, edges_hz in BANDS_HZ.items()
        }
        self.band_sums = np.zeros((self.bins_hz.size, len(BANDS_HZ)))
        for column, bins in enumerate(self.band_bins.values()):
            self.band_sums[bins, column] = 1

        phase = 2 * np.pi * np.arange(self.length) / self.length
        hann = 0.5 - 0.5 * np.cos(phase)
        # Scaled so that a squared coefficient is the one-sided power in its bin.
        taper = hann * np.sqrt(2 / (self.length * (hann @ hann)))
        self._taper = (taper * self.length).astype(np.float32)
        hum_hz = np.add.outer(mains_hz, [-_HUM_HALF_WIDTH_HZ, 0, _HUM_HALF_WIDTH_HZ]).ravel()
        angles = np.outer(phase, SEGMENT_S * hum_hz[hum_hz < rate_hz / 2])
        self._hum_waves = taper[:, None] * np.hstack((np.cos(angles), np.sin(angles)))

    def power(self, segment_uv: Floats) -> Floats:
        """µV² in each bin, per channel. Under a Hann window the mean reaches no bin from 1 Hz up."""
        # Under the default norm, numpy would transform single precision as double.
        coefficients = np.fft.rfft(segment_uv * self._taper, norm="forward")[:, self._bins]
        return np.asarray(coefficients.real**2 + coefficients.imag**2)

    def hum(self, segment_uv: Floats) -> Floats:
        """µV² at the mains frequencies, per channel."""
        return np.asarray(np.square(segment_uv @ self._hum_waves).sum(axis=1))

    def broadband_gamma(self, power: Floats) -> Floats:
        """Gamma power going by its median bin: muscle raises every bin, interference only one or two."""
        ordered = np.sort(power[:, self.band_bins["gamma"]], axis=1)
        return np.asarray(ordered[:, ordered.shape[1] // 2] * ordered.shape[1])
