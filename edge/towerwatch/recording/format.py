"""How a recording is laid out. docs/field-testing.md describes it for other readers."""

from dataclasses import fields
from typing import Any

import msgpack
import numpy as np
from pydantic import BaseModel

from towerwatch.evidence import EyeReading
from towerwatch.judgement.closures import Closure
from towerwatch.messages import COMMAND
from towerwatch.recording.entries import Entry, FacePicture, Step, TimedCommand
from towerwatch.samples import EegBlock, GazeBlock, SensorFault
from towerwatch.signals.windows import Window

FORMAT_VERSION = 1
HEADER_NAME = "towerwatch"
_ARRAY = 1


class Header(BaseModel):
    format_version: int = FORMAT_VERSION
    towerwatch_version: str
    boot_id: str
    start_s: float
    wall_start_s: float
    settings: dict[str, Any]
    """What a replay needs of the config: no address and no secret."""
    feature_names: tuple[str, ...]


# `/steps` is written last in each second's batch, so a reader that has reached it holds the whole batch.
TOPICS: dict[type[Entry], str] = {
    EyeReading: "/eyes",
    EegBlock: "/eeg",
    GazeBlock: "/gaze",
    SensorFault: "/faults",
    TimedCommand: "/commands",
    Window: "/windows",
    Closure: "/closures",
    FacePicture: "/faces",
    Step: "/steps",
}
INPUTS: tuple[type[Entry], ...] = (EyeReading, EegBlock, GazeBlock, SensorFault, TimedCommand, Step)
_FIELDS = {kind: [field.name for field in fields(kind)] for kind in TOPICS}


def encode(entries: list[tuple[int, Entry]]) -> bytes:
    """Entries of one kind, each with its place in the order in which the core saw them."""
    rows = []
    for order, entry in entries:
        row = {"order": order, **{name: getattr(entry, name) for name in _FIELDS[type(entry)]}}
        if isinstance(entry, EegBlock):
            # Half the size, and still finer than a 24-bit converter.
            row["samples_uv"] = entry.samples_uv.astype(np.float32)
        rows.append(row)
    return bytes(msgpack.packb(rows, default=_pack))


def decode(kind: type[Entry], payload: bytes) -> list[tuple[int, Entry]]:
    rows = msgpack.unpackb(payload, ext_hook=_unpack, use_list=False)
    for row in rows:
        if kind is TimedCommand:
            row["command"] = COMMAND.validate_python(row["command"])
        elif kind is EegBlock:
            row["samples_uv"] = row["samples_uv"].astype(np.float64)
    return [(row.pop("order"), kind(**row)) for row in rows]


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes())))
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.item()


def _unpack(_code: int, payload: bytes) -> Any:
    dtype, shape, data = msgpack.unpackb(payload)
    return np.frombuffer(data, dtype).reshape(shape)
