"""EEG in a text table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.eeg_layouts import Layout, find_layout, is_eeg_header
from towerwatch.files.stamps import Stamps, none_before_zero
from towerwatch.files.time_column import TimedRows, by_time, unknown_rate
from towerwatch.samples import EegBlock, Floats
from towerwatch.sensors.channels.eeg_units import microvolt_scales, require_fast_enough, require_fine_enough
from towerwatch.sensors.channels.montage import choose_channels, split_unit
from towerwatch.sensors.eeg_clock import EegClock, measured_rate_hz, rates_agree
from towerwatch.sensors.settings import EegSettings
from towerwatch.tables.layout import read_table
from towerwatch.tables.table import Table

_ROUNDINGS = 10.0 ** np.arange(2, -7, -1)
_WHOLE_TOLERANCE = 1e-3


def read(path: Path, settings: EegSettings) -> Contents:
    table = read_table(path, "EEG file", is_eeg_header)
    layout = find_layout(table, settings)
    offered = list(layout.labels)
    # Any table has columns; only their names can say that these are EEG.
    named = choose_channels(list(layout.labels.values()), settings.channels, str(path), trust_unnamed=False)
    columns, channels = [offered[index] for index in named], tuple(named.values())
    counted = [layout.counter_column] if layout.counter else []
    rows, rate_hz = _timed(table, layout, columns + counted, settings)
    require_fast_enough(rate_hz, str(path))

    eeg = slice(1, 1 + len(columns))
    head = _with_eeg(rows.head(), eeg)[:, eeg].T
    if not head.size:
        raise InputError(f"{path} has no values under {', '.join(channels)}; export the raw EEG")
    units = [split_unit(layout.labels[column])[1] or layout.unit for column in columns]
    scales = microvolt_scales(units, settings.unit, head, rate_hz, str(path))
    require_fine_enough(_rounding(head) * float(np.median(scales)), str(path))

    def blocks() -> Iterator[EegBlock]:
        stamps, clock = Stamps(), EegClock(rate_hz, layout.counter)
        for chunk in rows:
            chunk = _with_eeg(chunk, eeg)
            samples_uv = chunk[:, eeg].T * scales
            block = EegBlock(stamps.from_zero(chunk[:, 0]), samples_uv, channels, rate_hz, layout.rail_uv)
            yield from clock.place(block, chunk[:, -1] if counted else None)
        yield from clock.flush()

    return Contents(none_before_zero(blocks()), table.estimated_rows / rate_hz)


def _timed(
    table: Table, layout: Layout, columns: list[int], settings: EegSettings
) -> tuple[TimedRows, float]:
    """A stated rate outranks the time column, which is then used only if it agrees."""
    stated_hz = settings.rate_hz or layout.rate_hz
    rows = None if layout.time is None else by_time(table, columns, layout.time, settings)
    measured_hz = rows and measured_rate_hz(Stamps().from_zero(_with_eeg(rows.head(), slice(1, None))[:, 0]))
    if rows and measured_hz and rates_agree(measured_hz, stated_hz or measured_hz):
        return rows, stated_hz or measured_hz
    if stated_hz is None:
        raise unknown_rate(table, settings)
    return TimedRows(table, columns, None, 1 / stated_hz), stated_hz


def _with_eeg(chunk: Floats, eeg: slice) -> Floats:
    """Some recorders give events a row of their own."""
    empty = np.isnan(chunk[:, eeg]).all(axis=1)
    return chunk[~empty] if empty.any() else chunk


def _rounding(values: Floats) -> float:
    """The power of ten to which all values are rounded; 0 for none, or for a flat line."""
    changes = np.unique(np.abs(np.diff(values, axis=1)))
    changes = changes[changes > 0]
    for step in _ROUNDINGS if changes.size else ():
        if np.allclose(changes / step, np.round(changes / step).clip(min=1), rtol=0, atol=_WHOLE_TOLERANCE):
            return float(step)
    return 0.0
