"""BrainVision, EEGLAB and FIF, through MNE."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.damage import CUT_END, Damage
from towerwatch.files.stamps import LONGEST_GAP_S
from towerwatch.samples import EegBlock
from towerwatch.sensors.blocks import part
from towerwatch.sensors.channels.eeg_units import microvolts_per, require_fast_enough
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.sensors.settings import EegSettings

_VALUES_AT_A_TIME = 1 << 18
_SEGMENT = re.compile(r"New Segment,[^,\n]*,(\d+),\d*,\d*,(\d{20})")


def read(path: Path, settings: EegSettings, damage: Damage) -> Contents:
    try:
        import mne
    except ModuleNotFoundError:
        raise InputError(f"{path} is read through MNE; install towerwatch with its [mne] extra") from None
    try:
        with warnings.catch_warnings(record=True) as complaints:
            warnings.simplefilter("always")
            raw = mne.io.read_raw(path, verbose="warning")
            pauses = sorted(each for each in _pauses(path, raw.info["sfreq"]) if 0 < each[1] <= LONGEST_GAP_S)
    # MNE passes on whatever its parsers raise.
    except Exception as error:
        raise InputError(
            f"MNE cannot read {path} ({error}); copy all its files again, or export EDF"
        ) from error
    cuts, cut_s = [at for at, _ in pauses], np.cumsum([0.0, *(pause_s for _, pause_s in pauses)])
    # MNE reads a cut FIF with a warning, and a cut BrainVision file without.
    is_binary = path.suffix.lower() == ".vhdr" and b"=BINARY" in path.read_bytes()
    left_over = is_binary and Path(raw.filenames[0]).stat().st_size % max(raw.n_times, 1)
    if left_over or any("Invalid tag" in str(complaint.message) for complaint in complaints):
        damage.note(CUT_END)
    kinds = zip(raw.ch_names, raw.get_channel_types(), strict=True)
    labels = [name if kind == "eeg" else f"{name} (aux) {kind}" for name, kind in kinds]
    named = choose_channels(labels, settings.channels, str(path))
    rate_hz, scale = settings.rate_hz or raw.info["sfreq"], microvolts_per(settings.unit or "V")
    require_fast_enough(rate_hz, str(path))

    def blocks() -> Iterator[EegBlock]:
        start, length = 0, max(1, _VALUES_AT_A_TIME // len(labels))
        while start < raw.n_times and length:
            stop = min(start + length, raw.n_times)
            try:
                values = raw.get_data(list(named), start, stop, verbose="error")
            except Exception:
                # Ever shorter pieces find the last whole sample.
                damage.note(CUT_END)
                length //= 2
                continue
            numbers = np.arange(start, stop)
            times_s = numbers / rate_hz + cut_s[np.searchsorted(cuts, numbers, "right")]
            # FIF holds zeros where the recorder skipped.
            block = EegBlock(times_s, values * scale, tuple(named.values()), rate_hz)
            yield part(block, values.any(axis=0)) if "BAD_ACQ_SKIP" in raw.annotations.description else block
            start = stop

    return Contents(blocks(), raw.n_times / rate_hz + cut_s[-1])


def _pauses(path: Path, rate_hz: float) -> list[tuple[float, float]]:
    """MNE joins what a pause or an edit has parted. Where each lies, in samples, and how long it was."""
    from mne import read_annotations

    if path.suffix.lower() == ".set":
        notes = read_annotations(path)
        return [
            (note["onset"] * rate_hz, note["duration"]) for note in notes if note["description"] == "boundary"
        ]
    markers = path.with_suffix(".vmrk")
    found = _SEGMENT.findall(markers.read_text("latin-1")) if markers.exists() else []
    starts = [(int(at) - 1, datetime.strptime(date, "%Y%m%d%H%M%S%f")) for at, date in found if int(date)]
    return [
        (at, (date - before).total_seconds() - (at - first) / rate_hz)
        for (first, before), (at, date) in pairwise(starts)
    ]
