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
from towerwatch.files.contents import Contents
from towerwatch.samples import EegBlock, Floats
from towerwatch.sensors.channels.eeg_units import microvolt_scales, require_fast_enough, require_fine_enough
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.sensors.settings import EegSettings

_BDF_MAGIC = b"\xffBIOSEMI"

_HEADER_UNIT_BYTES = 256
_VARIANT = slice(192, 197)
_RECORD_COUNT = slice(236, 244)
_SIGNAL_COUNT = slice(252, 256)
_LABEL_BYTES = 16
_BYTES_BEFORE_SAMPLE_COUNTS = 216
_NUMBER_BYTES = 8
_ONSET = re.compile(rb"[+-]\d+(\.\d*)?")
_CHUNK_BYTES = 1 << 20
# Many writers fit the range to the data; only a wide and symmetric one is the amplifier's.
_LOWEST_RAIL_UV = 500.0


class _Records:
    """Where the records lie in the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            header = file.read(_HEADER_UNIT_BYTES)
            signals = int(header[_SIGNAL_COUNT])
            self._header = header + file.read(_HEADER_UNIT_BYTES * max(signals, 0))
        self._is_bdf = header.startswith(_BDF_MAGIC)
        sample_bytes = 3 if self._is_bdf else 2
        counts = self._fields(_BYTES_BEFORE_SAMPLE_COUNTS * signals, _NUMBER_BYTES, signals)
        starts = list(accumulate((int(count) * sample_bytes for count in counts), initial=0))
        self._record_bytes = starts[-1]
        self._onset_at: int | None = None
        if header[_VARIANT].endswith(b"+D"):
            labels = [label[4:].strip() for label in self._fields(0, _LABEL_BYTES, signals)]
            self._onset_at = starts[labels.index(b"Annotations")]

        whole = (path.stat().st_size - len(self._header)) // self._record_bytes
        stated = int(header[_RECORD_COUNT])
        # A recorder that is still running, or was killed, leaves the count at -1.
        self.count = stated if stated > 0 else whole
        if whole < max(stated, 1):
            raise InputError(f"{path} is cut short after {whole} of its {stated} records; copy it again")

    def _fields(self, start: int, width: int, count: int) -> list[bytes]:
        start += _HEADER_UNIT_BYTES
        return [self._header[at : at + width] for at in range(start, start + width * count, width)]

    def chunks(self) -> Iterator[tuple[Any, Floats]]:
        """A small recording of a few records, and the time at which each of them starts."""
        per_chunk = max(1, _CHUNK_BYTES // self._record_bytes)
        header = bytearray(self._header)
        with self._path.open("rb") as file:
            file.seek(len(header))
            for first in range(0, self.count, per_chunk):
                count = min(per_chunk, self.count - first)
                records = file.read(count * self._record_bytes)
                header[_RECORD_COUNT] = b"%-8d" % count
                parse = edfio.read_bdf if self._is_bdf else edfio.read_edf
                chunk = parse(bytes(header) + records, header_encoding="latin-1")
                if self._onset_at is None:
                    yield (
                        chunk,
                        np.arange(first, first + count, dtype=np.float64) * chunk.data_record_duration,
                    )
                else:
                    starts = range(self._onset_at, len(records), self._record_bytes)
                    yield chunk, np.array([self._onset_s(records, at) for at in starts])

    def _onset_s(self, records: bytes, at: int) -> float:
        onset = _ONSET.match(records, at)
        if not onset:
            raise InputError(f"{self._path} has a record without a start time; export it again")
        return float(onset[0])


def read(path: Path, settings: EegSettings) -> Contents:
    try:
        with warnings.catch_warnings():
            # edfio only warns when it cannot calibrate a signal, and then returns raw counts.
            warnings.simplefilter("error", UserWarning)
            return _read(_Records(path), settings)
    except (ValueError, ArithmeticError, IndexError, UserWarning) as error:
        raise InputError(f"{path} has a damaged or cut EDF header; copy or export it again") from error


def _read(records: _Records, settings: EegSettings) -> Contents:
    source = settings.label
    first, first_onsets_s = next(records.chunks())
    named = choose_channels([signal.label for signal in first.signals], settings.channels, source)
    stated_hz = Counter(first.signals[index].sampling_frequency for index in named).most_common(1)[0][0]
    named = {i: name for i, name in named.items() if first.signals[i].sampling_frequency == stated_hz}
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
        for chunk, onsets_s in records.chunks():
            times_s = np.add.outer(onsets_s - first_onsets_s[0], within_record_s).ravel() * stretch
            yield EegBlock(times_s, values(chunk) * scales, channels, rate_hz, rail_uv if is_rail else None)

    return Contents(blocks(), records.count * first.data_record_duration * stretch)
