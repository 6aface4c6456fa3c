"""Separate labelled EEG epochs in an .npz file."""

import math
import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import EegBlock
from towerwatch.sensors.blocks import at_most
from towerwatch.sensors.channels.eeg_units import require_fast_enough
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.signals.spectra import SEGMENT_S
from towerwatch.signals.windows import FILE_BLOCK_S, WINDOW_S, windows_of
from towerwatch_training.fusion.dataset import ALERT, FATIGUED, Record

_LABEL_ARRAYS = ("label", "drowsy")
_LAYOUT = "eeg_uv (epochs, channels, samples), channels, rate_hz, and label or drowsy (0 or 1 per epoch)"


def epoch_records(path: Path, person: str, condition: str, mains_hz: float | None) -> list[Record]:
    """Each epoch is a record of its own: nothing says that they are in order, or close in time."""
    try:
        with np.load(path) as arrays:
            epochs_uv, rate_hz = arrays["eeg_uv"], float(arrays["rate_hz"].item())
            names = [str(name) for name in arrays["channels"]]
            labels = (
                arrays[next((name for name in _LABEL_ARRAYS if name in arrays), "")].astype(float).tolist()
            )
        count, channel_count, length = epochs_uv.shape
        if (len(labels), len(names)) != (count, channel_count) or not {*labels} <= {ALERT, FATIGUED}:
            raise ValueError
        window_s = min(math.floor(length / rate_hz), WINDOW_S)
    except KeyError, ValueError, TypeError, EOFError, ArithmeticError, MemoryError, BadZipFile, zlib.error:
        raise InputError(f"{path} is not a file of epochs; it needs the arrays {_LAYOUT}") from None
    require_fast_enough(rate_hz, str(path))
    if window_s < SEGMENT_S:
        raise InputError(
            f"the epochs of {path} last {length / rate_hz:g} s; spectra need at least {SEGMENT_S} s"
        )

    chosen = choose_channels(names, None, str(path))
    records = []
    for epoch_uv, label in zip(epochs_uv, labels, strict=True):
        samples_uv = epoch_uv[list(chosen)].astype(float)
        block = EegBlock(np.arange(length) / rate_hz, samples_uv, tuple(chosen.values()), rate_hz)
        windows = list(windows_of([at_most(block, FILE_BLOCK_S)], mains_hz, window_s))
        records.append(Record(person, condition, windows, [int(label)] * len(windows)))
    return records
