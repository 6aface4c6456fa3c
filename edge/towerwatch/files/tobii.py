"""Tobii Pro Glasses 3 `gazedata.gz`: a line of JSON for each sample. It may have been unpacked."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypedDict

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from towerwatch.errors import InputError
from towerwatch.files.contents import Chunks, Contents
from towerwatch.files.damage import BAD_LINES, CUT_END, Damage
from towerwatch.files.stamps import mended
from towerwatch.sensors.channels.tobii_sample import TobiiSample, as_row, gaze_block
from towerwatch.sensors.settings import GazeSettings

_SAMPLES_AT_A_TIME = 128
_LONGEST_LINE_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
# The glasses write this many bytes a second at 100 Hz, packed and unpacked.
_PACKED_BYTES_PER_S, _BYTES_PER_S = 7000, 35_000


class _Line(TypedDict):
    type: str
    timestamp: FiniteFloat
    data: TobiiSample


_parse = TypeAdapter(_Line).validate_json


def read(path: Path, _: GazeSettings, damage: Damage) -> Contents:
    with path.open("rb") as file:
        packed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC

    def chunks() -> Chunks:
        lines = _lines(path, packed, damage)
        while rows := [as_row(line["timestamp"], line["data"]) for line in islice(lines, _SAMPLES_AT_A_TIME)]:
            yield np.array(rows)

    blocks = map(gaze_block, mended(chunks(), damage))
    return Contents(blocks, path.stat().st_size / (_PACKED_BYTES_PER_S if packed else _BYTES_PER_S))


def _lines(path: Path, packed: bool, damage: Damage) -> Iterator[_Line]:
    size_bytes = path.stat().st_size
    with gzip.open(path) if packed else path.open("rb") as file:
        try:
            for number, text in enumerate(iter(partial(file.readline, _LONGEST_LINE_BYTES), b""), 1):
                # Each true line has a time of its own, which no packing brings under a byte.
                if number > size_bytes:
                    raise InputError(
                        f"{path} holds more lines than bytes; give the recording's own gazedata.gz"
                    )
                if not text.strip():
                    continue
                try:
                    if "gaze" in (line := _parse(text.removeprefix(BOM_UTF8)))["type"].lower():
                        yield line
                except ValidationError:
                    damage.note(BAD_LINES, 1, f"from line {number}")
        except EOFError:
            damage.note(CUT_END)
        except gzip.BadGzipFile, zlib.error:
            damage.note("its packing is damaged, so its end may be lost or wrong")
