"""Which EEG channels can be trusted. Every check is absolute, so one channel is judged as well as 64."""

import numpy as np
from numpy.typing import NDArray

from towerwatch.evidence import SignalQuality
from towerwatch.samples import Floats
from towerwatch.signals.names import BANDS_HZ
from towerwatch.signals.spectra import BAND_BINS

Verdicts = NDArray[np.int_]
VERDICT_NAMES = ("good", "artefact", "muscle", "hum", "flat", "railed")
"""Where several apply, the last one is given."""
GOOD, ARTEFACT, MUSCLE, HUM, FLAT, RAILED = range(len(VERDICT_NAMES))

_FLAT_SWING_UV = 0.5
_HELD_FRACTION = 0.75
_CLIPPED_FRACTION = 0.05
_NEAR_RAIL = 0.98

# Powers are from 1 to 45 Hz. Scalp EEG has about 10 to 1,000 µV², and blinks add a few thousand.
_FLAT_UV2 = 1.0
_FAINT_UV2 = 10.0
_ARTEFACT_UV2 = 20_000.0
# A relaxed scalp has 1 to 5 µV² of gamma; a noisy hobby board up to 50.
_MUSCLE_GAMMA_UV2 = 70.0
_RAISED_GAMMA_UV2 = 20.0
# An unshielded board on a real head can carry 200 times more hum than EEG, and the EEG is still good.
_STRONG_HUM_RATIO = 5.0
_DROWNING_HUM_RATIO = 500.0
# EEG has a band that stands this far above gamma, per hertz. An open input's noise is level.
_BRAINLIKE_RATIO = 2.5
_LEAST_GOOD_FRACTION = 0.25

_BAND_WIDTHS_HZ = np.array([high - low for low, high in BANDS_HZ.values()], dtype=float)


def stuck_channels(
    samples_uv: Floats, highest_uv: Floats, lowest_uv: Floats, rail_uv: float | None
) -> Verdicts:
    """Find flat and railed channels in about a second of raw samples."""
    verdicts = np.full(len(samples_uv), GOOD)
    # Two samples apart, since a peak of a smooth wave can fall between two equal neighbours.
    later_uv = samples_uv[:, 2:]
    held = later_uv == samples_uv[:, :-2]
    if np.count_nonzero(held) > _CLIPPED_FRACTION * held.shape[1]:
        # Clipping shows as a stay at the extreme, whether or not the amplifier's range is known.
        extreme = (later_uv == highest_uv[:, None]) | (later_uv == lowest_uv[:, None])
        verdicts[np.count_nonzero(held & extreme, axis=1) > _CLIPPED_FRACTION * held.shape[1]] = RAILED
        verdicts[np.count_nonzero(held, axis=1) > _HELD_FRACTION * held.shape[1]] = FLAT
    verdicts[highest_uv - lowest_uv < _FLAT_SWING_UV] = FLAT
    if rail_uv:
        verdicts[np.maximum(lowest_uv, -highest_uv) > _NEAR_RAIL * rail_uv] = RAILED
    return verdicts


def judge_channels(
    power_uv2: Floats, bands_uv2: Floats, hum_uv2: Floats, stuck: Verdicts
) -> tuple[Verdicts, NDArray[np.bool_]]:
    """Each channel's verdict over a window, and whether its spectrum has the shape of EEG."""
    total_uv2 = bands_uv2.sum(axis=1)
    _, theta_uv2, alpha_uv2, _, _ = bands_uv2.T
    # Gamma goes by its median bin: muscle raises every bin, interference only one or two.
    ordered_uv2 = np.sort(power_uv2[:, BAND_BINS["gamma"]], axis=1)
    gamma_uv2 = ordered_uv2[:, ordered_uv2.shape[1] // 2] * ordered_uv2.shape[1]
    densest = (bands_uv2 / _BAND_WIDTHS_HZ)[:, :-1].max(axis=1)
    brainlike = densest > gamma_uv2 * (_BRAINLIKE_RATIO / _BAND_WIDTHS_HZ[-1])
    tolerated_hum = np.where(brainlike & (total_uv2 > _FAINT_UV2), _DROWNING_HUM_RATIO, _STRONG_HUM_RATIO)
    tolerated_gamma_uv2 = np.minimum(np.maximum(theta_uv2 + alpha_uv2, _RAISED_GAMMA_UV2), _MUSCLE_GAMMA_UV2)

    verdicts = np.full(len(total_uv2), GOOD)
    verdicts[total_uv2 > _ARTEFACT_UV2] = ARTEFACT
    verdicts[gamma_uv2 > tolerated_gamma_uv2] = MUSCLE
    verdicts[hum_uv2 > tolerated_hum * total_uv2] = HUM
    verdicts[(total_uv2 < _FLAT_UV2) & (hum_uv2 < _FAINT_UV2)] = FLAT
    return np.maximum(verdicts, stuck), brainlike


def summarise(verdicts: Verdicts, brainlike: NDArray[np.bool_]) -> SignalQuality:
    counts = np.bincount(verdicts, minlength=len(VERDICT_NAMES)).tolist()
    # Inputs with nothing plugged in read flat or railed; they say nothing about the others.
    wired = len(verdicts) - counts[FLAT] - counts[RAILED]
    enough = max(1, _LEAST_GOOD_FRACTION * wired)
    worn = bool(np.count_nonzero(brainlike & ((verdicts == GOOD) | (verdicts == MUSCLE))) >= enough)
    if counts[GOOD] >= enough:
        return SignalQuality(counts[GOOD] / len(verdicts), None, worn)
    commonest = max(range(GOOD + 1, len(counts)), key=counts.__getitem__)
    return SignalQuality(counts[GOOD] / len(verdicts), VERDICT_NAMES[commonest], worn)
