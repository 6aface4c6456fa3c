"""How a recording is laid out. docs/field-testing.md describes it for other readers."""

from dataclasses import fields
from typing import Any, get_args

import msgpack
import numpy as np
from pydantic import BaseModel

from towerwatch.inputs import BoxTrouble, Calibration, Input, Restart, Step, TimedCommand
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.notice import Notice
from towerwatch.measures import EyeMeasures, Measures
from towerwatch.messages import COMMAND, Event
from towerwatch.recording.entries import Entry, FacePicture
from towerwatch.samples import EegBlock, GazeBlock, SensorFault
from towerwatch.signals.windows import Window

FORMAT_VERSION = 2
HEADER_NAME = "towerwatch"
_ARRAY = 1


class Header(BaseModel):
    format_version: int = FORMAT_VERSION
    towerwatch_version: str
    boot_id: str
    start_s: float
    wall_start_s: float
    uptime_s: float = 0.0
    """The console's, at `start_s`. Messages count from its start, which may lie in an earlier file."""
    replayed: bool = False
    dated: bool = True
    """False for a replay of sensors' files, whose `wall_start_s` is only when they were replayed."""
    settings: dict[str, Any]
    """What a replay needs of the config: no address and no secret."""
    feature_names: tuple[str, ...]

    def clock_s(self, uptime_s: float) -> float:
        """A message's time on the clock of the entries."""
        return self.start_s + uptime_s - self.uptime_s


# `/steps` is written last in each second's batch, so a reader that has reached it holds the whole batch.
TOPICS: dict[type[Entry], str] = {
    Measures: "/measures",
    EegBlock: "/eeg",
    GazeBlock: "/gaze",
    SensorFault: "/faults",
    TimedCommand: "/commands",
    Restart: "/restarts",
    BoxTrouble: "/troubles",
    Calibration: "/calibrations",
    Notice: "/notices",
    Window: "/windows",
    Closure: "/closures",
    FacePicture: "/faces",
    Step: "/steps",
}
INPUTS: tuple[type[Input], ...] = get_args(Input)
_FIELDS = {
    kind: dict.fromkeys(field.name for field in fields(kind) if field.metadata.get("recorded", True))
    for kind in TOPICS
}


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
    entries, known = [], _FIELDS[kind].keys()
    for row in msgpack.unpackb(payload, ext_hook=_unpack, use_list=False):
        order = row.pop("order")
        # A later release may add fields within a format.
        if row.keys() != known:
            row = {name: value for name, value in row.items() if name in known}
        if kind is Measures:
            row["eyes"] = tuple([EyeMeasures(*eye[: len(EyeMeasures._fields)]) for eye in row["eyes"]])
        elif kind is EegBlock:
            row["samples_uv"] = row["samples_uv"].astype(np.float64)
        elif kind is TimedCommand:
            row["command"] = COMMAND.validate_python(row["command"])
        elif kind is Restart:
            row["open_alarms"] = tuple(map(Event.model_validate, row["open_alarms"]))
        entries.append((order, kind(**row)))
    return entries


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes())))
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.item()


def _unpack(_code: int, payload: bytes) -> Any:
    dtype, shape, data = msgpack.unpackb(payload)
    return np.frombuffer(data, dtype).reshape(shape)
