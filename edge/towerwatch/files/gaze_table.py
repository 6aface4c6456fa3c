"""Gaze, pupils or eyelids in a text table: Pupil Labs' exports and plain named columns."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.stamps import Stamps, joined
from towerwatch.files.time_column import TimedRows, by_time, find_time, unknown_rate
from towerwatch.samples import Floats, GazeBlock
from towerwatch.sensors.channels.gaze_columns import GazeColumns
from towerwatch.sensors.channels.gaze_names import column_named, meaning
from towerwatch.sensors.settings import GazeSettings
from towerwatch.tables.layout import read_table
from towerwatch.tables.table import Table

_PUPIL_GAZE = "gaze.csv"
# Neon's export keeps pupils and eyelids in a second file.
_PUPIL_EYE_STATES = "3d_eye_states.csv"
# With fewer distinct times than this, a spreadsheet has rounded them.
_LEAST_DISTINCT_FRACTION = 0.7


def read(path: Path, settings: GazeSettings) -> Contents:
    table = _table(path, settings)
    eye_states = path.with_name(_PUPIL_EYE_STATES)
    second = _table(eye_states, settings) if path.name == _PUPIL_GAZE and eye_states.exists() else None
    columns = GazeColumns(table.header + (second.header if second else ()), settings)
    width = len(table.header)
    rows = _timed(table, [index for index in columns.indices if index < width], settings)
    more = [index - width for index in columns.indices if index >= width]
    more_rows = _timed(second, more, settings) if second and more else None
    # The files' columns come one file after the other.
    order = 1 + np.argsort(np.argsort(np.array(columns.indices) >= width, kind="stable"))

    def chunks() -> Iterable[Floats]:
        return joined(rows, iter(more_rows), len(more)) if more_rows else rows

    def blocks() -> Iterator[GazeBlock]:
        stamps = Stamps()
        for chunk in chunks():
            yield stamps.rising(columns.block(chunk[:, 0], chunk[:, order]))

    head = next(iter(chunks()), None)
    if head is None:
        return Contents(blocks(), None)
    columns.require_plausible(head[:, order])
    return Contents(blocks(), float(np.ptp(head[:, 0])) / len(head) * table.estimated_rows)


def _table(path: Path, settings: GazeSettings) -> Table:
    given = {name.casefold() for name in settings.columns.values()}

    def is_header(cells: list[str]) -> bool:
        return find_time(cells) is not None or any(
            meaning(cell) or cell.casefold() in given for cell in cells
        )

    table = read_table(path, "gaze file", is_header)
    if not table.header or not table.usual_row:
        raise InputError(
            f"{path} holds no gaze samples under a header; give a Tobii, Neon or XDF recording, "
            "or a table of named columns"
        )
    return table


def _timed(table: Table, columns: list[int], settings: GazeSettings) -> TimedRows:
    """The time column, where it is fine enough; else the given rate."""
    named = settings.columns.get("time")
    time = column_named(named, table.header, settings) if named else find_time(table.header)
    if time is not None and (rows := by_time(table, columns, time, settings)):
        stamps_s = rows.head()[:, 0]
        if len(np.unique(stamps_s)) >= _LEAST_DISTINCT_FRACTION * len(stamps_s):
            return rows
    if settings.rate_hz is None:
        raise unknown_rate(table, settings)
    return TimedRows(table, columns, None, 1 / settings.rate_hz)
