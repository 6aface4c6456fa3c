"""The rows of a table whose layout is known, read as a stream."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Floats
from towerwatch.tables.text import (
    MAX_LINE_CHARACTERS,
    MISSING,
    TRUTH,
    filled_width,
    is_comment,
    opened,
    split_line,
)

Parser = Callable[[str], float]

_CHUNK_CHARACTERS = 1 << 19
_COMPARED_LINES = 50
_DECIMALS = re.compile(r"[.,](\d+)$")
# Beyond nanoseconds in 64 bits. Sums and squares of larger numbers could overflow.
LARGEST_NUMBER = 1e20


@dataclass(frozen=True)
class Table:
    path: Path
    header: tuple[str, ...]
    """Empty where the file has none."""
    preamble: tuple[str, ...]
    """The lines above the header."""
    lines_above: int
    """Above the first row."""
    usual_row: tuple[str, ...]
    """The first row of the commonest length; empty where there is no row."""
    ragged: bool
    """Short rows are usual, so they are not damaged."""
    estimated_rows: float
    delimiter: str
    decimal_comma: bool

    @property
    def width(self) -> int:
        return len(self.header) or filled_width(self.usual_row)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and trimmed cells, at least as many as the header has."""
        with opened(self.path) as file:
            reader = csv.reader(
                islice(file, self.lines_above, None), delimiter=self.delimiter, skipinitialspace=True
            )
            for row in reader:
                cells, number = [cell.strip() for cell in row], self.lines_above + reader.line_num
                if self._is_row(cells):
                    if any(cells[self.width :]):
                        raise InputError(f"{self.path} line {number} {self._too_wide}")
                    yield number, cells + [""] * (self.width - len(cells))

    def _is_row(self, cells: list[str]) -> bool:
        return any(cells) and tuple(cells) != self.header and not is_comment(cells)

    @property
    def _too_wide(self) -> str:
        return f"has more cells than the table has columns; quote any cell that holds {self.delimiter!r}"

    def numbers(
        self, columns: Sequence[int], parsers: Mapping[int, Parser], on_fault: Callable[[str], None]
    ) -> Iterator[Floats]:
        """Chunks of (rows, columns). `parsers` read the columns that hold no plain numbers.

        An empty cell is NaN. So is a damaged cell or line, of which `on_fault` is told.
        """
        number, delimiters = self.lines_above, len(self.usual_row) - 1
        words = {at: self._number for at in columns if "".join(self.usual_row[at : at + 1]).lower() in TRUTH}
        converters: Any = words | dict(parsers)
        with opened(self.path, errors="replace") as file:
            for _ in range(self.lines_above):
                file.readline()
            while text := file.read(_CHUNK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS):
                lines, runs = text.removesuffix("\n").split("\n"), []
                if not text.endswith("\n") and self.width - 1 in columns and _lacks_digits(lines):
                    on_fault(f"line {number + len(lines)} is cut short; remove it")
                    lines.pop()
                plain = '"' not in text and not any(self.usual_row[self.width :])
                # Runs of usual rows go through numpy's parser, which is many times faster.
                for usual, group in groupby(
                    lines, lambda line: bool(line) and line.count(self.delimiter) == delimiters
                ):
                    run = list(group)
                    values = self._plain_numbers(run, columns, converters) if usual and plain else None
                    if values is None:
                        rows = (
                            self._line(line, at, columns, parsers, on_fault)
                            for at, line in enumerate(run, number + 1)
                            if line
                        )
                        values = np.array([row for row in rows if row]).reshape(-1, len(columns))
                    runs.append(values)
                    number += len(run)
                if len(values := np.concatenate([np.empty((0, len(columns))), *runs])):
                    yield np.where(np.abs(values) < LARGEST_NUMBER, values, np.nan)

    def _plain_numbers(self, lines: list[str], columns: Sequence[int], converters: Any) -> Floats | None:
        if self.decimal_comma and self.delimiter != ",":
            lines = [line.replace(",", ".") for line in lines]
        try:
            return np.loadtxt(
                lines,
                delimiter=self.delimiter,
                comments=None,
                usecols=columns,
                converters=converters,
                ndmin=2,
            )
        except ValueError:
            return None

    def _line(
        self,
        line: str,
        number: int,
        columns: Sequence[int],
        parsers: Mapping[int, Parser],
        on_fault: Callable[[str], None],
    ) -> list[float]:
        cells = split_line(line, self.delimiter)
        if not self._is_row(cells):
            return []
        is_short = not self.ragged and len(cells) < filled_width(self.usual_row)
        if is_short or any(cells[self.width :]):
            on_fault(f"line {number} {'is cut short; remove it' if is_short else self._too_wide}")
            return [math.nan] * len(columns)
        values, fault = [], ""
        for column in columns:
            cell = cells[column] if column < len(cells) else ""
            try:
                values.append(parsers.get(column, self._number)(cell))
            except ValueError:
                values.append(math.nan)
                if cell.lower() not in MISSING:
                    name = self.header[column][:40] if self.header else column + 1
                    expected = "time of day" if column in parsers else "plain number"
                    fault = (
                        fault or f"line {number}: {cell[:40]!r} under {name} is not a {expected}; correct it"
                    )
        if fault:
            on_fault(fault)
        return values

    def _number(self, cell: str) -> float:
        if (truth := TRUTH.get(cell.strip().lower())) is not None:
            return truth
        return float((cell.replace(",", ".") if self.decimal_comma else cell).replace("−", "-"))


def _lacks_digits(lines: list[str]) -> bool:
    """A last line that is cut within its last number has fewer decimals than all those before it."""
    *before, last = (
        len(end[1]) if (end := _DECIMALS.search(line[-40:])) else 0 for line in lines[-_COMPARED_LINES:]
    )
    return len(before) + 1 == _COMPARED_LINES and len(set(before)) == 1 and last < before[0]
