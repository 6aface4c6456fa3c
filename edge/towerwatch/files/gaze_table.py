"""Gaze, pupils or eyelids in a text table."""

from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Chunks, Contents, peek
from towerwatch.files.damage import Damage
from towerwatch.files.stamps import joined, usual_step
from towerwatch.files.timed_rows import TimedRows, find_time
from towerwatch.files.vendors import GAZEPOINT, PLAIN, Vendor, find_column, vendor_of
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
_LONGEST_STEP_S = 1.0


def read(path: Path, settings: GazeSettings, damage: Damage) -> Contents:
    table = _table(path, settings)
    vendor, width = vendor_of(",".join(table.header)), len(table.header)
    keys = [key for key in vendor.columns if key not in (*settings.columns, "counter")]
    places = {key: find_column(vendor.columns[key], table.header) for key in keys}
    known = {key: table.header[at] for key, at in places.items() if at is not None}
    settings = settings.model_copy(update={"columns": known | settings.columns})

    eye_states = path.with_name(_PUPIL_EYE_STATES)
    second = _table(eye_states, settings) if path.name == _PUPIL_GAZE and eye_states.exists() else None
    labels = table.header + (second.header if second else ())
    columns = GazeColumns(labels, settings, may_lack_scene=vendor is not PLAIN)
    if columns.lacks_scene:
        damage.note("its gaze on a screen is left out", place="give gaze.scene_deg, and scene_px for pixels")
    own = [index for index in columns.indices if index < width]
    more = [index - width for index in columns.indices if index >= width]
    chunks = _timed(table, own, vendor, settings, damage)
    if second and more:
        chunks = joined(chunks, _timed(second, more, PLAIN, settings, damage), len(more))
    head, chunks = peek(chunks, 1 + len(columns.indices))
    columns.require_plausible(head[:, 1:])
    blocks = (columns.block(chunk[:, 0], chunk[:, 1:]) for chunk in chunks)
    return Contents(blocks, usual_step(head[:, 0]) * table.estimated_rows)


def _table(path: Path, settings: GazeSettings) -> Table:
    given = {name.casefold() for name in settings.columns.values()}

    def is_header(cells: list[str]) -> bool:
        named = any(meaning(cell) or cell.casefold() in given for cell in cells)
        return named or find_time(cells) is not None or vendor_of(",".join(cells)) is GAZEPOINT

    table = read_table(path, "gaze file", is_header)
    if not table.header or not table.usual_row:
        raise InputError(
            f"{path} holds no gaze samples under a header; give a Tobii, Neon or XDF recording, "
            "or a table of named columns"
        )
    return table


def _timed(
    table: Table, columns: list[int], vendor: Vendor, settings: GazeSettings, damage: Damage
) -> Chunks:
    """By the time column, where it is fine enough; else by the given rate."""
    named = settings.columns.get("time")
    time = column_named(named, table.header, settings) if named else find_time(table.header)
    rows = TimedRows(table, columns, time, vendor, settings, damage)
    stamps_s = rows.timed_head[:, 0]
    is_fine = len(np.unique(stamps_s)) > _LEAST_DISTINCT_FRACTION * len(stamps_s)
    if is_fine and usual_step(stamps_s) <= _LONGEST_STEP_S:
        return rows.by_stamps()
    if settings.rate_hz is None:
        raise rows.unknown_rate()
    return rows.by_rate(settings.rate_hz)
