"""EEG and gaze made to order."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from towerwatch.samples import EegBlock, GazeBlock
from towerwatch.sensors.blocks import part
from towerwatch.signals.windows import FEATURE_NAMES, WindowStream, windows_of
from towerwatch.simulator.eeg import MONTAGE, eeg_blocks
from towerwatch.simulator.gaze import gaze_blocks
from towerwatch.simulator.shift import Shift

RESTED = Shift((("rested", 60),))


def eeg(seconds, rate_hz=250, channels=MONTAGE[:16], shift=RESTED):
    return next(eeg_blocks(shift, seconds, rate_hz, channels))


def gaze(seconds, rate_hz=100, shift=RESTED):
    return next(gaze_blocks(shift, seconds, rate_hz))


def sine(block, frequency_hz, amplitude_uv):
    return amplitude_uv * np.sin(2 * np.pi * frequency_hz * block.times_s + 1)


def noise(block, sd_uv):
    return np.random.default_rng(0).normal(0, sd_uv, block.samples_uv.shape)


def muscle(block, gamma_uv2):
    """Level noise from 20 Hz up, with that much power from 30 to 45 Hz."""
    spectrum = np.fft.rfft(noise(block, np.sqrt(gamma_uv2 * block.rate_hz / 2 / 15)))
    spectrum[:, np.fft.rfftfreq(len(block.times_s), 1 / block.rate_hz) < 20] = 0
    return np.fft.irfft(spectrum, len(block.times_s))


def carrying(block: EegBlock, samples_uv):
    return replace(block, samples_uv=np.broadcast_to(samples_uv, block.samples_uv.shape).copy())


def between(block, start_s, end_s):
    return part(block, (block.times_s >= start_s) & (block.times_s < end_s))


def cut(block, sizes):
    """The block in pieces of those sizes, in rotation."""
    edges = np.cumsum([0, *np.resize(sizes, len(block.times_s))])
    return [part(block, slice(a, b)) for a, b in pairwise(edges) if a < len(block.times_s)]


def named_features(block: EegBlock | GazeBlock, index=0):
    return dict(zip(FEATURE_NAMES, list(windows_of([[block]]))[index].features, strict=True))


def streamed(*blocks, mains_hz=None):
    stream = WindowStream(0, mains_hz)
    for block in blocks:
        stream.add(block)
    return stream
