"""A recording's entries and messages as rows of CSV tables."""

import csv
import json
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from towerwatch.inputs import TimedCommand
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.notice import Notice
from towerwatch.measures import EyeMeasures, Measures
from towerwatch.messages import Event, State
from towerwatch.private import private
from towerwatch.recording.format import Header
from towerwatch.recording.reader import Published
from towerwatch.samples import SENSOR_KINDS, GazeBlock, SensorFault
from towerwatch.signals.windows import Window
from towerwatch.tables.text import as_text

KINDS = (Measures, GazeBlock, Window, Closure, TimedCommand, Notice, SensorFault)
NAMES = ("states", "events", "commands", "notices", "closures", "frames", "gaze", "features")

_PARTS = {"face_box_px": ("left", "top", "right", "bottom"), "head_px": ("x", "y")}
_PLAIN_MEASURES = [field.name for field in fields(Measures) if field.name not in ("time_s", "eyes", *_PARTS)]
_NESTED = ("uptime_s", "sensors", "gate", "indices", "equipment_alarms")
_GAZE_COLUMNS = (
    "azimuth_deg",
    "elevation_deg",
    "pupil_left_mm",
    "pupil_right_mm",
    "lid_left",
    "lid_right",
    "worn",
)
_COMMAND_FIELDS = ("action", "by", "controller", "scale", "value", "duration_s", "id")


class Tables(ExitStack):
    """Each table begins with `time_s`, counted from the recording's start. One with no rows is not made."""

    def __init__(self, folder: Path, header: Header) -> None:
        super().__init__()
        self._folder, self._header = folder, header
        self._files: dict[str, TextIO] = {}
        self._closure: Closure | None = None
        self.paths: list[Path] = []

    def add(self, entry: object) -> None:
        if isinstance(entry, Published):
            self._add_message(entry)
        elif isinstance(entry, Measures):
            self._write("frames", entry.time_s, dict(_frame(entry)))
        elif isinstance(entry, GazeBlock):
            self._add_gaze(entry)
        elif isinstance(entry, Window):
            features = zip(self._header.feature_names, entry.features.tolist(), strict=True)
            self._write("features", entry.start_s, dict(features))
        elif isinstance(entry, Closure):
            # A long one is recorded again and again as it grows.
            if self._closure and self._closure.start_s != entry.start_s:
                self.end_closure()
            self._closure = entry
        elif isinstance(entry, TimedCommand):
            said = {name: getattr(entry.command, name, None) for name in _COMMAND_FIELDS}
            self._write("commands", entry.time_s, said | {"channel": entry.channel})
        elif isinstance(entry, Notice | SensorFault):
            text = entry.text if isinstance(entry, Notice) else f"{entry.sensor}: {entry.detail}"
            self._write("notices", entry.time_s, {"text": text})

    def end_closure(self) -> None:
        if self._closure:
            self._write("closures", self._closure.start_s, {"duration_s": self._closure.duration_s})

    def _add_message(self, message: Published) -> None:
        said = message.payload
        time_s = self._header.clock_s(said["uptime_s"])
        if message.name == "event":
            self._write("events", time_s, {n: said.get(n) for n in Event.model_fields if n != "uptime_s"})
        elif message.name == "state":
            cells = {name: said.get(name) for name in State.model_fields if name not in _NESTED}
            cells |= {f"gate_{kind}": (said["gate"] or {}).get(kind) for kind in ("eeg", "gaze")}
            cells |= {f"{kind}_{n}": v for kind in SENSOR_KINDS for n, v in said["sensors"][kind].items()}
            cells["indices"] = said["indices"] and json.dumps(said["indices"])
            self._write("states", time_s, cells)

    def _add_gaze(self, block: GazeBlock) -> None:
        """A block at a time: there are millions of rows."""
        absent = np.full((len(block.times_s), 2), np.nan)
        pairs = (absent if p is None else p for p in (block.direction_deg, block.pupil_mm, block.lid_opening))
        worn = absent[:, 0] if block.worn is None else block.worn
        rows = np.column_stack((block.times_s - self._header.start_s, *pairs, worn))
        text = ("%.4f" + ",%.6g" * len(_GAZE_COLUMNS) + "\r\n") * len(rows) % tuple(rows.ravel().tolist())
        self._file("gaze", _GAZE_COLUMNS).write(text.replace("nan", ""))

    def _write(self, name: str, time_s: float, cells: dict[str, Any]) -> None:
        row = (f"{time_s - self._header.start_s:.4f}", *map(_cell, cells.values()))
        csv.writer(self._file(name, cells)).writerow(row)

    def _file(self, name: str, columns: Iterable[str]) -> TextIO:
        if name not in self._files:
            self.paths.append(path := private(self._folder / f"{name}.csv"))
            self._files[name] = self.enter_context(path.open("w", encoding="utf-8", newline=""))
            csv.writer(self._files[name]).writerow(("time_s", *columns))
        return self._files[name]


def _frame(seen: Measures) -> Iterator[tuple[str, Any]]:
    yield from ((name, getattr(seen, name)) for name in _PLAIN_MEASURES)
    for name, parts in _PARTS.items():
        values = getattr(seen, name) or [None] * len(parts)
        yield from zip((f"{name[:-3]}_{part}_px" for part in parts), values, strict=True)
    for number, eye in enumerate((*seen.eyes, None, None)[:2], start=1):
        yield from ((f"eye{number}_{name}", eye and getattr(eye, name)) for name in EyeMeasures._fields)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    if isinstance(value, list):
        value = " ".join(value)
    return as_text(value) if isinstance(value, str) else value
