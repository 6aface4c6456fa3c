"""`serial:PORT`: any tracker that prints a line of comma-separated `FIELDS` for each sample."""

import math
import threading
import time
from collections.abc import Generator

import numpy as np
from pydantic import Field

from towerwatch.errors import InputError
from towerwatch.samples import GazeBlock
from towerwatch.sensors.channels.gaze_columns import GazeColumns
from towerwatch.sensors.channels.live_columns import LiveColumns
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import DriverOptions, GazeSettings
from towerwatch.sensors.timeline import Timeline

KINDS = ("gaze",)

FIELDS = (
    "time_ms",
    "azimuth_deg",
    "elevation_deg",
    "pupil_left_mm",
    "pupil_right_mm",
    "lid_left",
    "lid_right",
    "worn",
)

_READ_BYTES = 1 << 16
_LONGEST_LINE_BYTES = 256
_LARGEST_VALUE = 1e14
_MOST_GARBAGE_BYTES = 4096


class Options(DriverOptions):
    baud: int = Field(default=115_200, ge=300, le=12_000_000)


def prepare(settings: GazeSettings) -> None:
    if not settings.address:
        raise InputError("serial: names no port; write serial:/dev/serial/by-id/...")


def stream(settings: GazeSettings, stop: threading.Event) -> Generator[GazeBlock]:
    import serial

    timeline: Timeline[GazeBlock] = Timeline()
    lines = LineParser(settings)
    try:
        with serial.Serial(settings.address, Options.of(settings).baud, timeout=0, exclusive=True) as port:
            while not stop.wait(settings.batch_s):
                data = b""
                while len(data) < _READ_BYTES and (more := port.read(_READ_BYTES)):
                    data += more
                yield from timeline.place(lines.parse(data), time.monotonic())
    except serial.SerialException as error:
        raise DeviceError(
            f"{error}; check its cable, the group dialout, and that no other program has it"
        ) from error


class LineParser:
    """Lines that are cut or garbled are lost samples."""

    def __init__(self, settings: GazeSettings) -> None:
        self._columns = LiveColumns(GazeColumns(FIELDS, settings), settings)
        # The port may have been opened in the middle of a line, whose rest must not pass for a whole one.
        self._unfinished = b"?"
        self._garbage_bytes = 0

    def parse(self, data: bytes) -> GazeBlock:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[:_LONGEST_LINE_BYTES]
        rows = [row for row in map(_row, lines) if row]
        self._garbage_bytes = 0 if rows else self._garbage_bytes + len(data)
        if self._garbage_bytes > _MOST_GARBAGE_BYTES:
            raise DeviceError(
                f"its lines are not {','.join(FIELDS)}; check the format and --set gaze.baud=SPEED"
            )
        values = np.array(rows).reshape(-1, len(FIELDS))
        return self._columns.block(values[:, 0] / 1000, values)


def _row(line: bytes) -> list[float] | None:
    cells = line.split(b",")
    if len(cells) != len(FIELDS) or len(line) >= _LONGEST_LINE_BYTES:
        return None
    try:
        row = [float(cell) if cell.strip() else math.nan for cell in cells]
    except ValueError:
        return None
    # Only the time and `worn` must be given.
    return row if abs(row[0]) < _LARGEST_VALUE and row[-1] in (0, 1) else None
