"""Finding a table's time column and its unit, and reading rows by it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.stamps import UNIX_TIME_S
from towerwatch.samples import Floats
from towerwatch.sensors.settings import SignalSettings
from towerwatch.tables.table import Table
from towerwatch.tables.text import is_time_of_day

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNIT_NAMES = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|millis(econds?)?",
    "us": r"[uµμ]s|[uµμ]secs?|micros(econds?)?",
    "ns": r"ns|nsecs?|nanos(econds?)?",
}
_NAME = r"(recording|gaze|device|system|unix|utc|lsl|elapsed|sample|date|original)?(timestamps?|times?|ts)|t"
# From 5 Hz to 5 kHz: a factor of 1,000, so exactly one unit fits.
_STEP_RANGE_S = (2e-4, 0.2)
# Nanoseconds in 64 bits.
_LARGEST_STAMP = 2.0**64
_DAY_S = 86_400.0
_HEAD_ROWS = 4096
_STEP_SPANS = 16
_MOST_BACKWARD_FRACTION = 0.2


def _unit_in_name(label: str) -> str | None:
    """Empty for a time column that names no unit; None for any other column."""
    name = re.sub(r"[\W_]", "", label.lower())
    if re.fullmatch(_NAME, name):
        return ""
    return next(
        (unit for unit, names in _UNIT_NAMES.items() if re.fullmatch(f"({_NAME})?({names})", name)), None
    )


def find_time(labels: Sequence[str]) -> int | None:
    return next((index for index, label in enumerate(labels) if _unit_in_name(label) is not None), None)


@dataclass(frozen=True)
class TimedRows:
    """Some columns of a table, after a first column of seconds. Rows without a time are left out."""

    table: Table
    columns: Sequence[int]
    time: int | None
    seconds_per_unit: float
    """Or per row, where there is no time column."""

    def __iter__(self) -> Iterator[Floats]:
        if self.time is None:
            rows = 0
            for values in self.table.numbers(self.columns):
                yield np.column_stack([(rows + np.arange(len(values))) * self.seconds_per_unit, values])
                rows += len(values)
            return
        of_day = is_time_of_day(self.table.usual_row[self.time])
        previous_s: float | None = None
        for values in self.table.numbers([self.time, *self.columns], self.time if of_day else None):
            values[:, 0] *= self.seconds_per_unit
            values = values[~np.isnan(values[:, 0])]
            if (np.abs(values[:, 0]) > _LARGEST_STAMP).any():
                raise InputError(
                    f"{self.table.path} has a time that no clock shows; remove any row of totals"
                )
            if len(values) and of_day:
                start_s = values[0, 0] if previous_s is None else previous_s
                values[:, 0] = np.unwrap(np.concatenate([[start_s], values[:, 0]]), period=_DAY_S)[1:]
                previous_s = values[-1, 0]
            if len(values):
                yield values

    def head(self) -> Floats:
        """Enough of the first rows to judge the rate and the units by."""
        chunks: list[Floats] = []
        for chunk in self:
            chunks.append(chunk)
            if sum(map(len, chunks)) >= _HEAD_ROWS:
                break
        if not chunks:
            raise InputError(f"{self.table.path} has no rows of samples; record or export it again")
        return np.concatenate(chunks)


def unknown_rate(table: Table, settings: SignalSettings) -> InputError:
    return InputError(
        f"{table.path} has no times that show its rate; give --set {settings.kind}.rate_hz=RATE "
        f"or, for a time column of unknown unit, --set {settings.kind}.time_unit=s, ms, us or ns"
    )


def by_time(table: Table, columns: Sequence[int], time: int, settings: SignalSettings) -> TimedRows | None:
    """None where the column cannot time the rows: it stands still, or may merely count them."""
    if len(table.usual_row) <= time:
        return None
    stamps = TimedRows(table, [], time, 1.0).head()[:, 0]
    if (np.diff(stamps) < 0).sum() > max(1, _MOST_BACKWARD_FRACTION * len(stamps)):
        raise InputError(f"{table.path} is not in order of time; sort its rows, oldest first")
    named = _unit_in_name(table.header[time]) if table.header else None
    unit = (
        "s"
        if is_time_of_day(table.usual_row[time])
        else settings.time_unit or named or _inferred_unit(stamps)
    )
    if unit is None or stamps.min() == stamps.max():
        return None
    return TimedRows(table, columns, time, _SECONDS[unit])


def _inferred_unit(stamps: Floats) -> str | None:
    # Over spans of many rows, since stamps may come in bursts.
    span = max(1, len(stamps) // _STEP_SPANS)
    step = float(np.median(np.diff(stamps[::span]))) / span if len(stamps) > 1 else 0.0
    # Steps of exactly 1 may be row numbers, unless they start at a date in milliseconds.
    if step == 1 and stamps[0] < 1000 * UNIX_TIME_S[0]:
        return None
    if step < 1 and UNIX_TIME_S[0] < stamps[0] < UNIX_TIME_S[1]:
        return "s"
    shortest_s, longest_s = _STEP_RANGE_S
    return next((unit for unit, size_s in _SECONDS.items() if shortest_s <= step * size_s < longest_s), None)
