"""Tobii Pro Glasses 3 `gazedata.gz`: a line of JSON for each sample. It may have been unpacked."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import FiniteFloat, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.stamps import Stamps
from towerwatch.samples import GazeBlock
from towerwatch.sensors.channels.tobii_sample import TobiiSample, gaze_block

_CHUNK_BYTES = 1 << 19
_LONGEST_LINE_BYTES = 1 << 16
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class _Line(TypedDict):
    type: str
    timestamp: FiniteFloat
    data: TobiiSample


_parse = TypeAdapter(_Line).validate_json


def read(path: Path, packed: bool) -> Contents:
    def chunks() -> Iterator[tuple[GazeBlock, int]]:
        stamps, lines_read = Stamps(), 0
        with path.open("rb") as stored, gzip.open(stored) if packed else stored as file:
            try:
                while text := file.read(_CHUNK_BYTES) + file.readline(_LONGEST_LINE_BYTES):
                    lines = text.removeprefix(_BYTE_ORDER_MARK).splitlines()
                    yield stamps.rising(_block(lines, lines_read, path)), stored.tell()
                    lines_read += len(lines)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise InputError(f"{path} is cut short or damaged; copy it again") from error

    # The unpacker reads ahead, so the share of the file that is read only settles after a few chunks.
    sampled = [chunk for _, chunk in zip(range(4), chunks(), strict=False) if len(chunk[0].times_s)]
    duration_s = sampled[-1][0].time_s * path.stat().st_size / sampled[-1][1] if sampled else None
    return Contents((block for block, _ in chunks()), duration_s)


def _block(lines: list[bytes], lines_before: int, path: Path) -> GazeBlock:
    times_s, samples = [], []
    for number, text in enumerate(lines, lines_before + 1):
        try:
            line = _parse(text)
        except ValidationError as error:
            if not text.strip():
                continue
            raise InputError(
                f"{path} line {number} is not a whole Tobii gaze sample; give the recording's own gazedata.gz"
            ) from error
        if "gaze" in line["type"].lower():
            times_s.append(line["timestamp"])
            samples.append(line["data"])
    return gaze_block(times_s, samples)
