"""Some columns of a long table as numbers, read as a stream."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from math import nan
from typing import Any
from unicodedata import normalize

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Floats
from towerwatch.tables.table import Table
from towerwatch.tables.text import MAX_LINE_CHARACTERS, MISSING, TRUTH, filled_width, opened, split_line

Parser = Callable[[str], float]

# Beyond nanoseconds in 64 bits. Sums and squares of larger numbers could overflow.
LARGEST_NUMBER = 1e20
_CHUNK_CHARACTERS, _CHUNK_LINES = 1 << 19, 4096
_MOST_COLUMNS = 1100
_COMPARED_LINES = 50
_DECIMALS = re.compile(r"(?<=[.,])\d+$|$")


@dataclass(frozen=True)
class Numbers:
    """Chunks of (rows, columns). An empty cell is NaN. So is a damaged one, of which `on_fault` is told."""

    table: Table
    columns: Sequence[int]
    on_fault: Callable[[str], None]
    parsers: Mapping[int, Parser] = field(default_factory=dict)
    """For the columns that hold no plain numbers."""

    def __iter__(self) -> Iterator[Floats]:
        table, number = self.table, self.table.lines_above
        if len(self.columns) > _MOST_COLUMNS:
            raise InputError(f"{table.path} has over {_MOST_COLUMNS:,} columns to read; export fewer")
        with opened(table.path, errors="replace") as file:
            for _ in range(number):
                file.readline()
            while text := file.read(_CHUNK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS):
                lines = text.removesuffix("\n").split("\n")
                if not text.endswith("\n") and table.width - 1 in self.columns and _lacks_digits(lines):
                    self.on_fault(f"line {number + len(lines)} is cut short; remove it")
                    lines.pop()
                for first in range(0, len(lines), _CHUNK_LINES):
                    runs = self._runs(lines[first : first + _CHUNK_LINES], number + first, '"' in text)
                    values = np.concatenate([*runs])
                    yield np.where(np.abs(values) < LARGEST_NUMBER, values, nan)
                number += len(lines)

    def _runs(self, lines: list[str], number: int, quoted: bool) -> Iterator[Floats]:
        """Runs of usual rows go through numpy's parser, which is many times faster; the rest cell by cell."""
        mark, row = self.table.delimiter, self.table.usual_row
        plain = not quoted and not any(row[self.table.width :])
        words = {at: self._number for at in self.columns if "".join(row[at : at + 1]).lower() in TRUTH}
        load: Any = partial(np.loadtxt, delimiter=mark, comments=None, usecols=self.columns, ndmin=2)
        for usual, group in groupby(lines, lambda line: plain and line and line.count(mark) == len(row) - 1):
            run, values = list(group), None
            if usual:
                with suppress(ValueError):
                    commas = self.table.decimal_comma and mark != ","
                    pointed = [line.replace(",", ".") for line in run] if commas else run
                    values = load(pointed, converters={**words, **self.parsers})
            if values is None:
                values = [self._line(line, at) for at, line in enumerate(run, number + 1) if line]
                values = np.array([*filter(None, values)]).reshape(-1, len(self.columns))
            number += len(run)
            yield values

    def _line(self, line: str, number: int) -> list[float]:
        table, cells = self.table, split_line(line, self.table.delimiter)
        if not table.is_row(cells):
            return []
        is_short = not table.ragged and len(cells) < filled_width(table.usual_row)
        if is_short or any(cells[table.width :]):
            self.on_fault(f"line {number} {'is cut short; remove it' if is_short else table.too_wide}")
            return [nan] * len(self.columns)
        values, faults = [], []
        for column in self.columns:
            cell = cells[column] if column < len(cells) else ""
            try:
                values.append(self.parsers.get(column, self._number)(cell))
            except ValueError:
                values.append(nan)
                if cell.lower() not in MISSING:
                    name = table.header[column][:40] if table.header else column + 1
                    expected = "time of day" if column in self.parsers else "plain number"
                    faults.append(f"line {number}: {cell[:40]!r} under {name} is not a {expected}")
        if faults:
            self.on_fault(f"{faults[0]}; correct it")
        return values

    def _number(self, cell: str) -> float:
        if (truth := TRUTH.get(cell.strip().lower())) is not None:
            return truth
        if not cell.isascii():
            cell = normalize("NFKC", cell).replace("−", "-")
        return float(cell.replace(",", ".") if self.table.decimal_comma else cell)


def _lacks_digits(lines: list[str]) -> bool:
    """A last line that is cut within its last number has fewer decimals than all those before it."""
    *before, last = (len(_DECIMALS.findall(line[-40:])[0]) for line in lines[-_COMPARED_LINES:])
    return len(before) + 1 == _COMPARED_LINES and len(set(before)) == 1 and last < before[0]
