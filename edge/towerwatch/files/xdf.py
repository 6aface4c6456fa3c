"""XDF, as LabRecorder writes it. pyxdf loads whole files, so the chunks are walked here."""

import struct
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.stamps import Stamps, none_before_zero
from towerwatch.samples import SENSOR_KINDS, GazeBlock, Sample
from towerwatch.sensors.channels.streams import (
    Chunk,
    Stream,
    choose_stream,
    describe,
    eeg_blocks,
    gaze_columns,
)
from towerwatch.sensors.settings import EegSettings, GazeSettings

_MAGIC_BYTES = 4
_HEADER, _SAMPLES, _CLOCK_OFFSET = 2, 3, 4
_TAG_AND_ID = struct.Struct("<HI")
_STAMP = struct.Struct("<d")
_DTYPES = {"int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8", "float32": "<f4", "double64": "<f8"}
_SAMPLES_AT_A_TIME = 4096
_LONGEST_COUNT_BYTES = 9
_LARGEST_STAMP_S = 1e11


@dataclass
class _Track:
    """One stream of the file."""

    stream: Stream
    samples: int = 0
    offset_positions: list[int] = field(default_factory=list)
    offsets: list[tuple[float, float]] = field(default_factory=list)
    """When each was measured, on the stream's clock, and its value."""

    def offset_s(self, position: int, stamp_s: float) -> float:
        """Of the measurements either side in the file, the nearer in time: a clock may restart between."""
        after = bisect(self.offset_positions, position)
        around = self.offsets[max(after - 1, 0) : after + 1]
        return min(around, key=lambda offset: abs(offset[0] - stamp_s), default=(0, 0))[1]


def read(path: Path, settings: EegSettings | GazeSettings) -> Contents:
    tracks = {number: track for number, track in _survey(path).items() if track.samples}
    number = list(tracks)[choose_stream([track.stream for track in tracks.values()], settings)]
    track = tracks[number]
    # EEG and gaze from one file keep their true offset.
    origin_s = min(
        next(_chunks(path, other, tracks[other], 1))[0][0]
        for other in tracks
        if other == number or any(tracks[other].stream.carries(kind) for kind in SENSOR_KINDS[1:])
    )

    def blocks() -> Iterator[Sample]:
        stamps, chunks = Stamps(origin_s), _chunks(path, number, track, _SAMPLES_AT_A_TIME)
        if isinstance(settings, EegSettings):
            timed = ((stamps.from_zero(stamps_s), values) for stamps_s, values in chunks)
            return none_before_zero(eeg_blocks(track.stream, timed, settings))
        return _gaze(track.stream, chunks, stamps, settings)

    rate_hz = settings.rate_hz or track.stream.rate_hz
    return Contents(blocks(), track.samples / rate_hz if rate_hz else None)


def _gaze(
    stream: Stream, chunks: Iterator[Chunk], stamps: Stamps, settings: GazeSettings
) -> Iterator[GazeBlock]:
    columns = gaze_columns(stream, settings)
    for number, (stamps_s, values) in enumerate(chunks):
        if number == 0:
            columns.require_plausible(values[:, columns.indices])
        yield stamps.rising(columns.block(stamps_s, values[:, columns.indices]))


def _survey(path: Path) -> dict[int, _Track]:
    tracks: dict[int, _Track] = {}
    with path.open("rb") as file:
        try:
            for position, tag, number, size in _walk(file, path):
                if tag == _HEADER:
                    tracks[number] = _Track(describe(file.read(size)))
                elif tag == _SAMPLES:
                    tracks[number].samples += _count(file.read(_LONGEST_COUNT_BYTES))[0]
                elif tag == _CLOCK_OFFSET:
                    tracks[number].offset_positions.append(position)
                    tracks[number].offsets.append(struct.unpack("<dd", file.read(size)))
        except (ValueError, LookupError, struct.error) as error:
            raise _damaged(path) from error
    return tracks


def _walk(file: BinaryIO, path: Path) -> Iterator[tuple[int, int, int, int]]:
    """Each chunk's position, tag, stream number and size, with the file at its content."""
    position, end = _MAGIC_BYTES, path.stat().st_size
    while position < end:
        file.seek(position)
        lead = file.read(_LONGEST_COUNT_BYTES + _TAG_AND_ID.size)
        size, start = _count(lead)
        if position + start + size > end:
            raise _damaged(path)
        if size >= _TAG_AND_ID.size:
            file.seek(position + start + _TAG_AND_ID.size)
            tag, number = _TAG_AND_ID.unpack_from(lead, start)
            yield position, tag, number, size - _TAG_AND_ID.size
        position += start + size


def _count(data: bytes) -> tuple[int, int]:
    """A number that is led by its width, and where it ends."""
    if data[0] not in (1, 4, 8):
        raise ValueError(data[0])
    return int.from_bytes(data[1 : 1 + data[0]], "little"), 1 + data[0]


def _chunks(path: Path, number: int, track: _Track, at_least: int) -> Iterator[Chunk]:
    """Samples on the recorder's clock."""
    waiting: list[Chunk] = []
    count, previous_s = 0, 0.0
    with path.open("rb") as file:
        for position, tag, owner, size in _walk(file, path):
            if tag != _SAMPLES or owner != number:
                continue
            try:
                stamps_s, values = _decode(file.read(size), track.stream, previous_s)
            except (ValueError, LookupError, struct.error) as error:
                raise _damaged(path) from error
            if len(stamps_s):
                previous_s = stamps_s[-1]
                waiting.append((stamps_s + track.offset_s(position, stamps_s[0]), values))
                count += len(stamps_s)
            if count >= at_least:
                yield _joined(waiting, path)
                waiting, count = [], 0
    if waiting:
        yield _joined(waiting, path)


def _joined(chunks: list[Chunk], path: Path) -> Chunk:
    stamps_s, values = (np.concatenate(arrays, dtype=np.float64) for arrays in zip(*chunks, strict=True))
    if not (np.abs(stamps_s) < _LARGEST_STAMP_S).all():
        raise _damaged(path)
    return stamps_s, values


def _decode(content: bytes, stream: Stream, previous_s: float) -> Chunk:
    """Each sample is a byte that says whether a stamp follows, that stamp, and the values."""
    count, at = _count(content)
    row = np.dtype((_DTYPES[stream.value_format], (len(stream.channels),)))
    stamped = np.dtype([("width", "u1"), ("stamp_s", "<f8"), ("values", row)])
    if len(content) - at == count * stamped.itemsize:
        samples = np.frombuffer(content, stamped, count, at)
        return samples["stamp_s"], samples["values"]
    stamps_s, rows = [], []
    period_s = 1 / stream.rate_hz if stream.rate_hz else 0.0
    for _ in range(count):
        previous_s = _STAMP.unpack_from(content, at + 1)[0] if content[at] else previous_s + period_s
        at += 1 + content[at] + row.itemsize
        stamps_s.append(previous_s)
        rows.append(content[at - row.itemsize : at])
    return np.array(stamps_s), np.frombuffer(b"".join(rows), row, count)


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is a cut or damaged XDF file; copy it again")
