"""A table's rows of samples, timed by its time column or by a rate."""

import re
from collections.abc import Sequence

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Chunks, peek
from towerwatch.files.damage import BAD_LINES, Damage
from towerwatch.files.stamps import UNIX_TIME_S, mended, usual_step
from towerwatch.files.vendors import Vendor, find_column
from towerwatch.samples import Floats
from towerwatch.sensors.settings import SignalSettings
from towerwatch.tables.numbers import Numbers, Parser
from towerwatch.tables.table import Table
from towerwatch.tables.text import is_time_of_day, seconds_of_day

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
_DAY_S = 86_400.0
# Beyond this share of the first rows, a fault is no damage: it is how the table was written.
_MOST_FAULTY = 0.2


def _unit_in_name(label: str) -> str | None:
    """Empty for a time column that names no unit; None for any other column."""
    name = re.sub(r"[\W_]", "", label.lower())
    if re.fullmatch(_NAME, name) and not re.search(r"[\W_]s\W?$", label.lower()):
        return ""
    return next(
        (unit for unit, names in _UNIT_NAMES.items() if re.fullmatch(f"({_NAME})?({names})", name)), None
    )


def find_time(labels: Sequence[str]) -> int | None:
    return next((index for index, label in enumerate(labels) if _unit_in_name(label) is not None), None)


class TimedRows:
    """Some columns of a table, after a first column of seconds. It can be read once, by either method."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[int],
        time: int | None,
        vendor: Vendor,
        settings: SignalSettings,
        damage: Damage,
    ) -> None:
        self._path, self._settings, self._damage = table.path, settings, damage
        self._faults, self._first_fault = 0, ""
        self._of_day = time is not None and is_time_of_day("".join(table.usual_row[time : time + 1]))
        parsers: dict[int, Parser] = {time: seconds_of_day} if time is not None and self._of_day else {}
        read = [min(columns, default=0) if time is None else time, *columns]
        if (only := vendor.only) and (flag := find_column(only[0], table.header)) is not None:
            is_sample = re.compile(only[1], re.IGNORECASE).fullmatch
            parsers[flag] = lambda cell: float(bool(is_sample(cell.strip())))
            flagged = Numbers(table, [*read, flag], self._fault, parsers)
            chunks: Chunks = (chunk[chunk[:, -1] == 1, :-1] for chunk in flagged)
        else:
            chunks = iter(Numbers(table, read, self._fault, parsers))
        self.head, self._chunks = peek(chunks, len(read))
        if self._faults > max(_MOST_FAULTY * len(self.head), 1):
            raise InputError(f"{table.path} {self._first_fault}")
        if not len(self.head):
            marked = f" (they are told by the column {only[0]})" if only else ""
            raise InputError(f"{table.path} has no rows of samples{marked}; record or export it again")
        self._unit_s = None if time is None else self._find_unit_s(table.header[time])
        self.timed_head = self.head[:0]
        """Empty where no column can time the rows: it stands still, or may merely count them."""
        if self._unit_s:
            self.timed_head = peek(mended(self._in_seconds(iter([self.head])), Damage()), len(read))[0]

    def _fault(self, problem: str) -> None:
        self._faults, self._first_fault = self._faults + 1, self._first_fault or problem
        self._damage.note(BAD_LINES, 1, problem.rpartition(";")[0])

    def _find_unit_s(self, label: str) -> float | None:
        stamps = self.head[~np.isnan(self.head[:, 0]), 0]
        if (np.diff(stamps) < 0).sum() > max(1, _MOST_FAULTY * len(stamps)):
            raise InputError(f"{self._path} is not in order of time; sort its rows, oldest first")
        if not (step := usual_step(stamps)):
            return None
        if unit := "s" if self._of_day else self._settings.time_unit or _unit_in_name(label):
            return _SECONDS[unit]
        # Steps of exactly 1 may be row numbers, unless they start at a date in milliseconds.
        if step == 1 and np.median(stamps) < 1000 * UNIX_TIME_S[0]:
            return None
        if step < 1 and UNIX_TIME_S[0] < np.median(stamps) < UNIX_TIME_S[1]:
            return 1.0
        return next((s for s in _SECONDS.values() if _STEP_RANGE_S[0] <= step * s < _STEP_RANGE_S[1]), None)

    def _in_seconds(self, chunks: Chunks) -> Chunks:
        before_s: Floats = np.empty(0)
        for chunk in chunks:
            rows = chunk[~np.isnan(chunk).all(axis=1)]
            rows[:, 0] *= self._unit_s or 1
            if self._of_day:
                timed = ~np.isnan(rows[:, 0])
                unwrapped_s = np.unwrap(np.concatenate([before_s, rows[timed, 0]]), period=_DAY_S)
                rows[timed, 0], before_s = unwrapped_s[len(before_s) :], unwrapped_s[-1:]
            yield rows

    def by_stamps(self) -> Chunks:
        return mended(self._in_seconds(self._chunks), self._damage)

    def unknown_rate(self) -> InputError:
        kind = self._settings.kind
        return InputError(
            f"{self._path} has no times that show its rate; give --set {kind}.rate_hz=RATE "
            f"or, for a time column of unknown unit, --set {kind}.time_unit=s, ms, us or ns"
        )

    def by_rate(self, rate_hz: float) -> Chunks:
        count = 0
        for chunk in self._chunks:
            yield np.column_stack([(count + np.arange(len(chunk))) / rate_hz, chunk[:, 1:]])
            count += len(chunk)
