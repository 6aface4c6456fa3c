"""A simulated headset. Its EEG slows with fatigue by construction, so it tests plumbing, never accuracy."""

import itertools
from collections.abc import Iterator

import numpy as np

from towerwatch.samples import EegBlock, Floats
from towerwatch.simulator.shift import Shift

MONTAGE = (
    *("Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2", "F7", "F8", "T7", "T8", "Fz", "Pz"),
    *("Cz", "Oz", "P7", "P8", "AF3", "AF4", "FC1", "FC2", "FC5", "FC6", "CP1", "CP2", "CP5", "CP6"),
    *("PO3", "PO4"),
)

_PIECE_S = 4
_BACKGROUND_UV = 7.0
# Centre, width, and amplitude rested and drowsy.
_THETA, _ALPHA, _BETA = (6.0, 1.2, 2.0, 5.0), (10.0, 0.9, 4.0, 7.0), (20.0, 5.0, 3.5, 2.2)
_SHUT_EYES_ALPHA = 0.8
_BLINK_UV = 60.0
# Jaw muscle too faint for the quality checks, in every state alike, so that models learn to ignore it.
_TALKING_CHANCE, _JAW_UV, _JAW_CENTRE_HZ, _JAW_WIDTH_HZ = 0.3, 4.0, 45.0, 20.0
_MAINS_HZ, _WORN_HUM_UV, _DESK_HUM_UV, _DESK_NOISE_UV = 50.0, 8.0, 400.0, 1.0


def eeg_blocks(
    shift: Shift, block_s: float = 0.1, rate_hz: int = 250, channels: tuple[str, ...] = MONTAGE[:16]
) -> Iterator[EegBlock]:
    """While the controller is away, the headset lies on the desk and picks up only hum."""
    length = max(round(block_s * rate_hz), 1)
    pieces = _pieces(shift, rate_hz, channels)
    waiting_uv = np.empty((len(channels), 0))
    for first in itertools.count(0, length):
        while waiting_uv.shape[1] < length:
            waiting_uv = np.hstack((waiting_uv, next(pieces)))
        yield EegBlock(np.arange(first, first + length) / rate_hz, waiting_uv[:, :length], channels, rate_hz)
        waiting_uv = waiting_uv[:, length:]


def _pieces(shift: Shift, rate_hz: int, channels: tuple[str, ...]) -> Iterator[Floats]:
    traits = np.random.default_rng([shift.person, 1])
    gains = traits.lognormal(0, 0.25) * traits.lognormal(0, 0.1, (len(channels), 1))
    rhythm_gains, shift_hz = traits.lognormal(0, 0.25, 3), traits.normal(0, 0.5)
    offsets_uv = traits.normal(0, 200, (len(channels), 1))
    at_back = np.array([[1.4 if name[0] in "PO" else 0.8] for name in channels])
    over_eyes = np.array([[1.0 if name[:2] in ("Fp", "AF") else 0.0] for name in channels])

    length = _PIECE_S * rate_hz
    bins_hz = np.fft.rfftfreq(2 * length, 1 / rate_hz)
    # Noise is made in overlapping pieces whose fades sum to constant power, so no seam shows.
    fade = np.sin(np.pi * (np.arange(2 * length) + 0.5) / (2 * length))
    noise = np.random.default_rng([shift.person, 2, round(shift.duration_s)])
    jaw_shape = _share(np.exp(-(((bins_hz - _JAW_CENTRE_HZ) / _JAW_WIDTH_HZ) ** 2) / 2))
    tail_uv = np.zeros((len(channels), length))
    for piece in itertools.count(-1):
        times_s = (piece * length + np.arange(length)) / rate_hz
        # What is made now is loudest where the next piece starts.
        peak_s = times_s[-1:] + 1 / rate_hz
        fatigue, shut = shift.fatigue(peak_s).item(), shift.doing("eyes_shut", peak_s).item()
        power = _BACKGROUND_UV**2 * _share(1 / np.maximum(bins_hz, 1) ** 1.6)
        scales = rhythm_gains * noise.lognormal(0, 0.2, 3) * (1, 1 + _SHUT_EYES_ALPHA * shut, 1)
        for rhythm, scale, spread in zip((_THETA, _ALPHA, _BETA), scales, (1, at_back, 1), strict=True):
            centre_hz, width_hz, rested_uv, drowsy_uv = rhythm
            amplitude_uv = scale * spread * (rested_uv + fatigue * (drowsy_uv - rested_uv))
            power = power + amplitude_uv**2 * _share(
                np.exp(-(((bins_hz - centre_hz - shift_hz) / width_hz) ** 2) / 2)
            )
        if noise.random() < _TALKING_CHANCE:
            power = power + noise.uniform(0, _JAW_UV) ** 2 * jaw_shape
        white = noise.standard_normal((len(channels), 2 * bins_hz.size)).view(complex)
        made_uv = np.fft.irfft(white * np.sqrt(power) * length) * fade
        brain_uv, tail_uv = gains * (tail_uv + made_uv[:, :length]), made_uv[:, length:]
        if piece < 0:
            continue

        away = shift.doing("away", times_s)
        hum = np.sin(2 * np.pi * _MAINS_HZ * times_s)
        blinks = (1 - shift.lid_opening(times_s)) * (1 - shift.doing("eyes_shut", times_s))
        samples_uv = (1 - away) * (brain_uv + _BLINK_UV * over_eyes * blinks + _WORN_HUM_UV * hum)
        if away.any():
            samples_uv += away * (_DESK_HUM_UV * hum + noise.normal(0, _DESK_NOISE_UV, samples_uv.shape))
        yield samples_uv + offsets_uv


def _share(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum())
