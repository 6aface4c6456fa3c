"""EDF, EDF+ and BDF. edfio reads whole files, so it is handed the header and a few records at a time."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Chunks, Contents
from towerwatch.files.damage import CUT_END, Damage
from towerwatch.files.stamps import mended
from towerwatch.samples import EegBlock, Floats
from towerwatch.sensors.blocks import slices_between
from towerwatch.sensors.channels.eeg_units import microvolt_scales, require_fast_enough, require_fine_enough
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.sensors.settings import EegSettings

_BDF_MAGIC = b"\xffBIOSEMI"

_HEADER_UNIT_BYTES = 256
_VERSION = slice(0, 8)
_VARIANT = slice(192, 197)
_RECORD_COUNT = slice(236, 244)
_SIGNAL_COUNT = slice(252, 256)
_LABEL_BYTES = 16
_BYTES_BEFORE_SAMPLE_COUNTS = 216
_NUMBER_BYTES = 8
_ONSET = re.compile(rb"[+-]\d+(\.\d*)?")
_LONGEST_ONSET_BYTES = 32
_CHUNK_BYTES = 1 << 20
# Many writers fit the range to the data; only a wide and symmetric one is the amplifier's.
_LOWEST_RAIL_UV = 500.0


class _Records:
    """Where the records lie in the file."""

    def __init__(self, path: Path, damage: Damage) -> None:
        self._path, self._damage = path, damage
        with path.open("rb") as file:
            header = file.read(_HEADER_UNIT_BYTES)
            signals = int(header[_SIGNAL_COUNT].strip(b"\0"))
            header += file.read(_HEADER_UNIT_BYTES * max(signals, 0))
        # Some makers pad with zeros, where the standard has spaces.
        self._header = bytearray(header.replace(b"\0", b" "))
        self._is_bdf = header.startswith(_BDF_MAGIC)
        self._header[_VERSION] = _BDF_MAGIC if self._is_bdf else b"0       "
        counts = self._fields(_BYTES_BEFORE_SAMPLE_COUNTS * signals, _NUMBER_BYTES, signals)
        starts = list(accumulate((int(count) * (3 if self._is_bdf else 2) for count in counts), initial=0))
        self._record_bytes = starts[-1]
        self.per_chunk = max(1, _CHUNK_BYTES // self._record_bytes)
        self._onset_at: int | None = None
        if header[_VARIANT].endswith(b"+D"):
            labels = [label[4:].strip() for label in self._fields(0, _LABEL_BYTES, signals)]
            self._onset_at = starts[labels.index(b"Annotations")]

        # The file's size is believed: a recorder that was killed leaves the count at -1, or out of date.
        self.count, left_over = divmod(path.stat().st_size - len(self._header), self._record_bytes)
        stated = int(count) if (count := self._header[_RECORD_COUNT].strip()).isdigit() else 0
        if left_over or self.count < stated:
            damage.note(CUT_END, place=f"after {self.count} records")
        if 0 < stated < self.count:
            damage.note(f"its header counts only {stated} of its {self.count} records")

    def _fields(self, start: int, width: int, count: int) -> list[bytes]:
        start += _HEADER_UNIT_BYTES
        return [bytes(self._header[at : at + width]) for at in range(start, start + width * count, width)]

    def read(self, first: int, count: int) -> Any:
        """A small recording of a few records."""
        self._header[_RECORD_COUNT] = b"%-8d" % count
        with self._path.open("rb") as file:
            file.seek(len(self._header) + first * self._record_bytes)
            small = bytes(self._header) + file.read(count * self._record_bytes)
        return (edfio.read_bdf if self._is_bdf else edfio.read_edf)(small, header_encoding="latin-1")

    def chunks(self, record_s: float) -> Chunks:
        """Each holds records that follow each other, as rows of a record's start and its number."""
        numbers = np.arange(self.count, dtype=np.float64)
        timed = np.column_stack([numbers * record_s, numbers])
        if self._onset_at is not None:
            with self._path.open("rb") as file:
                for number in range(self.count):
                    file.seek(len(self._header) + number * self._record_bytes + self._onset_at)
                    onset = _ONSET.match(file.read(_LONGEST_ONSET_BYTES))
                    timed[number, 0] = float(onset[0]) if onset else np.nan
            timed = np.concatenate([timed[:0], *mended([timed], self._damage)])
        cuts = (np.diff(timed[:, 1]) != 1) | (timed[1:, 1] % self.per_chunk == 0)
        return filter(len, (timed[run] for run in slices_between(cuts)))


def read(path: Path, settings: EegSettings, damage: Damage) -> Contents:
    try:
        with warnings.catch_warnings():
            # edfio only warns when it cannot calibrate a signal, and then returns raw counts.
            warnings.simplefilter("error", UserWarning)
            return _read(_Records(path, damage), settings, damage)
    except (ValueError, ArithmeticError, IndexError, UserWarning) as error:
        raise InputError(f"{path} has a damaged or cut EDF header; copy or export it again") from error


def _read(records: _Records, settings: EegSettings, damage: Damage) -> Contents:
    source = settings.label
    if records.count < 1:
        raise InputError(f"{source} is cut short before its first whole record; copy it again")
    first = records.read(0, min(records.count, records.per_chunk))
    named = choose_channels([signal.label for signal in first.signals], settings.channels, source)
    stated_hz = Counter(first.signals[index].sampling_frequency for index in named).most_common(1)[0][0]
    for index in [index for index in named if first.signals[index].sampling_frequency != stated_hz]:
        damage.note("channels left out for another rate", 1, named.pop(index))
    rate_hz = settings.rate_hz or stated_hz
    require_fast_enough(rate_hz, source)

    def values(chunk: Any) -> Floats:
        signals = chunk.signals
        return np.array([signals[index].data for index in named])

    signals = [first.signals[index] for index in named]
    units = [signal.physical_dimension for signal in signals]
    scales = microvolt_scales(units, settings.unit, values(first), rate_hz, source)
    ranges_uv = np.array([signal.physical_range for signal in signals]) * scales
    levels = np.ptp([signal.digital_range for signal in signals], axis=1)
    require_fine_enough(float(np.median(np.ptp(ranges_uv, axis=1) / levels)), source)
    rail_uv = float(np.abs(ranges_uv).max())
    is_rail = rail_uv >= _LOWEST_RAIL_UV and np.allclose(np.abs(ranges_uv), rail_uv, rtol=0.01)
    within_record_s = np.arange(signals[0].samples_per_data_record) / stated_hz
    stretch = stated_hz / rate_hz
    channels = tuple(named.values())

    def blocks() -> Iterator[EegBlock]:
        for timed in records.chunks(first.data_record_duration):
            samples_uv = values(records.read(int(timed[0, 1]), len(timed))) * scales
            times_s = np.add.outer(timed[:, 0], within_record_s).ravel() * stretch
            yield EegBlock(times_s, samples_uv, channels, rate_hz, rail_uv if is_rail else None)

    return Contents(blocks(), records.count * first.data_record_duration * stretch)
