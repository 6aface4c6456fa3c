"""EEG in a text table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Chunks, Contents
from towerwatch.files.damage import Damage
from towerwatch.files.eeg_layouts import Layout, find_layout
from towerwatch.files.timed_rows import TimedRows, find_time
from towerwatch.files.vendors import find_column
from towerwatch.samples import EegBlock, Floats
from towerwatch.sensors.channels.eeg_units import microvolt_scales, require_fast_enough, require_fine_enough
from towerwatch.sensors.channels.montage import choose_channels, is_numbered, position, shown, split_unit
from towerwatch.sensors.eeg_clock import Counter, EegClock, measured_rate_hz
from towerwatch.sensors.settings import EegSettings
from towerwatch.tables.layout import read_table

_ROUNDINGS = 10.0 ** np.arange(2, -7, -1)
_WHOLE_TOLERANCE = 1e-3
# Emotiv's headsets, the Ganglion, and the Cyton.
_COUNTER_MODULI = (128, 129, 201, 256)
_MOSTLY = 0.6


def read(path: Path, settings: EegSettings, damage: Damage) -> Contents:
    layout = find_layout(read_table(path, "EEG file", _is_header), settings)
    table, vendor = layout.table, layout.vendor
    labels, time = table.header, find_time(table.header)
    offered = [index for index, label in enumerate(labels) if label and index != time]
    # Any table has columns; only their names can say that these are EEG.
    named = choose_channels([labels[at] for at in offered], settings.channels, str(path), trust_unnamed=False)
    columns, channels = [offered[index] for index in named], tuple(named.values())
    counted = find_column(vendor.columns.get("counter"), labels)
    read = columns if counted is None else [*columns, counted]
    rows = TimedRows(table, read, time, vendor, settings, damage)
    eeg = slice(1, 1 + len(columns))
    head = _with_eeg(rows.head, eeg)
    if not head.size:
        raise InputError(f"{path} has no values under {shown(channels)}; export the raw EEG")
    counter = None if counted is None else layout.counter or _shown_counter(head[:, -1])
    chunks, rate_hz = _timed(rows, eeg, layout, counter, settings, damage)
    require_fast_enough(rate_hz, str(path))
    units = [split_unit(labels[column])[1] or vendor.unit for column in columns]
    scales = microvolt_scales(units, settings.unit, head[:, eeg].T, rate_hz, str(path))
    require_fine_enough(_rounding(head[:, eeg].T) * float(np.median(scales)), str(path))

    def blocks() -> Iterator[EegBlock]:
        clock = EegClock(rate_hz, counter, patient=True)
        for chunk in chunks:
            chunk = _with_eeg(chunk, eeg)
            block = EegBlock(chunk[:, 0], chunk[:, eeg].T * scales, channels, rate_hz, vendor.rail_uv)
            yield from clock.place(block, chunk[:, -1])
        yield from clock.flush()

    return Contents(blocks(), table.estimated_rows / rate_hz)


def _is_header(cells: list[str]) -> bool:
    return any(position(cell) or is_numbered(cell) for cell in cells) or find_time(cells) is not None


def _timed(
    rows: TimedRows,
    eeg: slice,
    layout: Layout,
    counter: Counter | None,
    settings: EegSettings,
    damage: Damage,
) -> tuple[Chunks, float]:
    """A stated rate outranks the time column. That still places the gaps, unless it plainly disagrees."""
    measured_hz = measured_rate_hz(_with_eeg(rows.timed_head, eeg)[:, 0])
    rate_hz, usual_hz = settings.rate_hz or layout.rate_hz, layout.vendor.rate_hz
    # Lost samples make the times show a lower rate.
    lowest = 0.2 if counter else 0.95 if settings.rate_hz else 0.55
    if measured_hz:
        rate_hz = rate_hz or (usual_hz if usual_hz and 0.88 < measured_hz / usual_hz < 1.05 else measured_hz)
        if lowest < measured_hz / rate_hz < 1.05:
            return rows.by_stamps(), rate_hz
        damage.note("its times are ignored", place=f"they show {measured_hz:.4g} Hz, not {rate_hz:g}")
    if rate_hz is None:
        raise rows.unknown_rate()
    chunks = rows.by_rate(rate_hz)
    return _by_count(chunks, eeg, counter, rate_hz) if counter else chunks, rate_hz


def _by_count(chunks: Chunks, eeg: slice, counter: Counter, rate_hz: float) -> Chunks:
    index, count = 0.0, None
    for chunk in filter(len, (_with_eeg(chunk, eeg) for chunk in chunks)):
        indices = index + np.cumsum(1 + counter.lost(chunk[:, -1], count))
        index, count = indices[-1], chunk[-1, -1]
        yield np.column_stack([indices / rate_hz, chunk[:, 1:]])


def _shown_counter(counts: Floats) -> Counter | None:
    """Step and modulus differ between models and versions of a program, so the first rows tell them."""
    steps = np.diff(counts)
    step = next((step for step in (1, 2) if (steps == step).sum() > _MOSTLY * len(steps)), None)
    # A few counts may be garbled.
    fitting = (each for each in _COUNTER_MODULI if (counts >= each).sum() < 0.4 * len(counts) / each)
    return Counter(modulus, step) if step and (modulus := next(fitting, None)) else None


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
