"""XDF, as LabRecorder writes it. pyxdf loads whole files, so the chunks are walked here."""

import mmap
import struct
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median_low

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Chunks, Contents, as_rows, peek
from towerwatch.files.damage import CUT_END, Damage
from towerwatch.files.stamps import mended, usual_step
from towerwatch.samples import SENSOR_KINDS, Floats
from towerwatch.sensors.channels.streams import Stream, choose_stream, describe, eeg_blocks, gaze_columns
from towerwatch.sensors.settings import EegSettings, GazeSettings

_MAGIC_BYTES = 4
_BREAK, _HEADER, _SAMPLES, _CLOCK_OFFSET, _LAST_TAG = 0, 2, 3, 4, 6
# Recorders write this every 10 s, so that a reader can find its way again after damage.
_BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
_TAG_AND_ID = struct.Struct("<HI")
_STAMP = struct.Struct("<d")
_DTYPES = {"int8": "i1", "int16": "<i2", "int32": "<i4", "int64": "<i8", "float32": "<f4", "double64": "<f8"}
_SAMPLES_AT_A_TIME = 4096
_LONGEST_COUNT_BYTES = 9
_MOST_STREAMS = 100
_LONGEST_LEAD_S = 600.0
_BAD_CHUNKS = "damaged stretches left out"
_MISREAD = (ValueError, LookupError, struct.error)


@dataclass
class _Track:
    """One stream of the file."""

    number: int
    stream: Stream
    samples: int = 0
    offsets: list[tuple[float, ...]] = field(default_factory=list)
    """Each one's place in the file, when it was measured on the stream's clock, and its value."""

    def offset_s(self, position: int, stamp_s: float) -> float:
        """Of the measurements either side in the file, the nearer in time: a clock may restart between."""
        after = bisect(self.offsets, (position,))
        around = range(max(after - 1, 0), min(after + 1, len(self.offsets)))
        at = min(around, key=lambda at: abs(self.offsets[at][1] - stamp_s), default=None)
        if at is None:
            return 0.0
        # Its neighbours outvote a measurement that a busy network has spoilt.
        three = self.offsets[at - 1 : at + 2] if 0 < at < len(self.offsets) - 1 else [self.offsets[at]]
        return median_low(offset_s for *_, offset_s in three)


def read(path: Path, settings: EegSettings | GazeSettings, damage: Damage) -> Contents:
    tracks = _survey(path, damage)
    if not tracks:
        return Contents(iter(()), None)
    if len(tracks) > _MOST_STREAMS:
        raise InputError(f"{path} has over {_MOST_STREAMS} streams; record only those that are needed")
    kinds = [(track.stream.name, track.stream.type) for track in tracks]
    aliases = [track.stream.source_id or f"#{track.number}" for track in tracks]
    # Two headsets of one make share a name, and are offered by their source ids.
    choices = [
        replace(track.stream, name=alias)
        if kinds.count(kind) > 1 or settings.stream == alias
        else track.stream
        for track, kind, alias in zip(tracks, kinds, aliases, strict=True)
    ]
    track = tracks[choose_stream(choices, settings)]
    head, chunks = _samples(path, track, damage)

    # EEG and gaze from one file keep their true offset, if they are on one clock.
    start_s = 0.0
    for other in tracks if len(head) else ():
        if other is not track and any(map(other.stream.carries, SENSOR_KINDS[1:])):
            stamps_s = _samples(path, other, Damage())[0][:, 0]
            lead_s = head[0, 0] - stamps_s[0] if len(stamps_s) else 0.0
            if lead_s < usual_step(stamps_s) * other.samples + _LONGEST_LEAD_S:
                start_s = max(start_s, lead_s)
            else:
                damage.note(f"its stream {other.stream.name} is on another clock, so each starts at 0")
    duration_s = start_s + usual_step(head[:, 0]) * track.samples
    if isinstance(settings, EegSettings):
        timed = ((chunk[:, 0], chunk[:, 1:]) for chunk in chunks if len(chunk))
        return Contents(eeg_blocks(track.stream, timed, settings), duration_s, start_s)
    columns = gaze_columns(track.stream, settings)
    order = [1 + index for index in columns.indices]
    columns.require_plausible(head[:, order])
    return Contents((columns.block(chunk[:, 0], chunk[:, order]) for chunk in chunks), duration_s, start_s)


def _survey(path: Path, damage: Damage) -> list[_Track]:
    tracks: dict[int, _Track] = {}
    for position, tag, number, content in _walk(path, None, damage):
        try:
            if tag == _HEADER:
                tracks.setdefault(number, _Track(number, describe(content)))
            elif tag == _SAMPLES and number in tracks:
                tracks[number].samples += _count(content)[0]
            elif tag == _CLOCK_OFFSET and number in tracks:
                tracks[number].offsets.append((position, *struct.unpack("<dd", content)))
        except _MISREAD:
            damage.note("damaged descriptions of streams or their clocks", 1)
    return [track for track in tracks.values() if track.samples]


def _walk(path: Path, wanted: int | None, damage: Damage) -> Iterator[tuple[int, int, int, bytes]]:
    """Each chunk's position, tag, stream and content. Of an unwanted stream's samples, only their count."""
    position, end = _MAGIC_BYTES, path.stat().st_size
    with path.open("rb") as file:
        while position < end:
            file.seek(position)
            lead = file.read(_LONGEST_COUNT_BYTES + _TAG_AND_ID.size)
            try:
                size, start = _count(lead)
                tag, number = _TAG_AND_ID.unpack_from(lead, start)
            except _MISREAD:
                tag = _BREAK
            if not _BREAK < tag <= _LAST_TAG or size < _TAG_AND_ID.size or position + start + size > end:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                    found = whole.find(_BOUNDARY, position)
                damage.note(*((CUT_END, 0) if found < 0 else (_BAD_CHUNKS, 1)))
                if found >= 0 or tag != _SAMPLES or size < _TAG_AND_ID.size:
                    yield position, _BREAK, 0, b""
                    position = end if found < 0 else found + len(_BOUNDARY)
                    continue
            file.seek(position + start + _TAG_AND_ID.size)
            length = _LONGEST_COUNT_BYTES if tag == _SAMPLES and number != wanted else end
            yield position, tag, number, file.read(min(size - _TAG_AND_ID.size, length))
            position += start + size


def _count(data: bytes) -> tuple[int, int]:
    """A number that is led by its width, and where it ends."""
    if data[0] not in (1, 4, 8):
        raise ValueError(data[0])
    return int.from_bytes(data[1 : 1 + data[0]], "little"), 1 + data[0]


def _samples(path: Path, track: _Track, damage: Damage) -> tuple[Floats, Chunks]:
    """On the recorder's clock."""

    def chunks() -> Chunks:
        waiting: list[Floats] = []
        count, previous_s = 0, 0.0
        for position, tag, number, content in _walk(path, track.number, Damage()):
            if tag == _BREAK:
                previous_s = np.nan
            elif tag == _SAMPLES and number == track.number:
                try:
                    rows = _decode(content, track.stream, previous_s)
                except _MISREAD:
                    previous_s = np.nan
                    damage.note(_BAD_CHUNKS, 1)
                    continue
                if len(rows):
                    previous_s = rows[-1, 0]
                    rows[:, 0] += track.offset_s(position, rows[len(rows) // 2, 0])
                    waiting.append(rows)
                if (count := count + len(rows)) >= _SAMPLES_AT_A_TIME:
                    yield np.concatenate(waiting)
                    waiting, count = [], 0
        yield from waiting

    return peek(mended(chunks(), damage), 1 + len(track.stream.channels))


def _decode(content: bytes, stream: Stream, previous_s: float) -> Floats:
    """Each sample is a byte that says whether a stamp follows, that stamp, and the values."""
    count, at = _count(content)
    row = np.dtype((_DTYPES[stream.value_format], (len(stream.channels),)))
    stamped = np.dtype([("width", "u1"), ("stamp_s", "<f8"), ("values", row)])
    if len(content) - at == count * stamped.itemsize:
        samples = np.frombuffer(content, stamped, count, at)
        return as_rows(samples["stamp_s"], samples["values"])
    stamps_s: list[float] = []
    rows = []
    period_s = 1 / stream.rate_hz if stream.rate_hz else 0.0
    while at < len(content) and (stop := at + 1 + content[at] + row.itemsize) <= len(content):
        if content[at] not in (0, _STAMP.size) or len(stamps_s) == count:
            raise ValueError(at)
        previous_s = _STAMP.unpack_from(content, at + 1)[0] if content[at] else previous_s + period_s
        stamps_s.append(previous_s)
        rows.append(content[stop - row.itemsize : stop])
        at = stop
    return as_rows(stamps_s, np.frombuffer(b"".join(rows), row))
