"""The 53 EEG features of a window, from its channels' spectra."""

import math

import numpy as np

from towerwatch.samples import Floats
from towerwatch.signals.names import ASYMMETRY_BANDS, BANDS_HZ, EEG_FEATURES, PAIRS, REGIONS
from towerwatch.signals.spectra import BAND_BINS, BINS_HZ

_ALPHA = BAND_BINS["alpha"]
_ASYMMETRY_COLUMNS = [list(BANDS_HZ).index(band) for band in ASYMMETRY_BANDS]
# Keeps the logarithm of an empty bin finite.
_LEAST_POWER_UV2 = 1e-12


def channel_groups(channels: tuple[str, ...]) -> Floats:
    """One row per group of channels to average: all of them, each region, then each side of each pair."""
    rows = [channel.rstrip("0123456789z") for channel in channels]
    regions = [[row in region for row in rows] for region in REGIONS.values()]
    sides = [[channel == side for channel in channels] for pair in PAIRS for side in pair]
    return np.array([[True] * len(channels), *regions, *sides], dtype=float)


def eeg_features(power_uv2: Floats, bands_uv2: Floats, members: Floats) -> Floats:
    """From power per (channel, bin) and (channel, band), and each group's good channels. None gives NaN."""
    if not members.any():
        return np.full(len(EEG_FEATURES), np.nan)
    counts = members.sum(axis=1, keepdims=True)
    counts[counts == 0] = np.nan
    means_uv2 = members @ bands_uv2 / counts + _LEAST_POWER_UV2
    overall, regions, sides = means_uv2[0], means_uv2[1 : 1 + len(REGIONS)], means_uv2[1 + len(REGIONS) :]
    _, theta, alpha, beta, _ = overall.tolist()
    _, region_theta, region_alpha, region_beta, _ = regions.T
    total = overall.sum()

    spectrum = members[0] @ power_uv2 + _LEAST_POWER_UV2
    shares = spectrum / spectrum.sum()
    entropy = -(shares @ np.log(shares)) / math.log(shares.size)
    return np.concatenate(
        (
            overall,
            overall / total,
            (theta / alpha, theta / beta, alpha / beta, (theta + alpha) / beta),
            regions.ravel(),
            np.log(sides[::2] / sides[1::2])[:, _ASYMMETRY_COLUMNS].ravel(),
            (region_theta + region_alpha) / region_beta,
            (total, entropy, BINS_HZ[_ALPHA][spectrum[_ALPHA].argmax()]),
        )
    )
