"""The rows of a table whose layout is known, read as a stream."""

import csv
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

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
    seconds_of_day,
    split_line,
)

_CHUNK_CHARACTERS = 1 << 19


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
    fewest_cells: int
    """In any of the first rows."""
    estimated_rows: float
    delimiter: str
    decimal_comma: bool

    @property
    def width(self) -> int:
        return len(self.header) or filled_width(self.usual_row)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and trimmed cells, at least as many as the header has."""
        with self._body() as file:
            yield from self._rows(file, self.lines_above)

    def numbers(self, columns: Sequence[int], time_of_day: int | None = None) -> Iterator[Floats]:
        """Chunks of (rows, columns), NaN where a cell is empty. Column `time_of_day` is read as seconds."""
        lines_read = self.lines_above
        with self._body() as file:
            while text := file.read(_CHUNK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS):
                lines = text.removesuffix("\n").split("\n")
                if not text.endswith("\n"):
                    self._require_whole(lines[-1], lines_read + len(lines))
                runs = list(self._runs(lines, lines_read, '"' in text, columns, time_of_day))
                lines_read += len(lines)
                if runs:
                    values = np.concatenate(runs)
                    yield np.where(np.isinf(values), np.nan, values)

    def _runs(
        self,
        lines: list[str],
        lines_before: int,
        quoted: bool,
        columns: Sequence[int],
        time_of_day: int | None,
    ) -> Iterator[Floats]:
        """Runs of usual rows go through numpy's parser, which is many times faster; the rest cell by cell."""
        plain = not quoted and not any(self.usual_row[self.width :])
        delimiters = len(self.usual_row) - 1
        for usual, group in groupby(
            lines, lambda line: plain and bool(line) and line.count(self.delimiter) == delimiters
        ):
            run, values = list(group), None
            if usual:
                with suppress(ValueError):
                    values = self._plain_numbers(run, columns, time_of_day)
            if values is None:
                rows = self._rows(iter(run), lines_before)
                values = np.array([self._row_numbers(*row, columns, time_of_day) for row in rows])
            lines_before += len(run)
            if len(values):
                yield values

    @contextmanager
    def _body(self) -> Iterator[TextIO]:
        with opened(self.path) as file:
            for _ in range(self.lines_above):
                file.readline()
            yield file

    def _rows(self, lines: Iterator[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        header = list(self.header)
        for row in reader:
            cells, number = [cell.strip() for cell in row], lines_before + reader.line_num
            if not any(cells) or cells == header or is_comment(cells):
                continue
            if any(cells[self.width :]):
                raise InputError(
                    f"{self.path} line {number} has more cells than the table has columns; "
                    f"quote any cell that holds {self.delimiter!r}"
                )
            yield number, cells + [""] * (self.width - len(cells))

    def _plain_numbers(self, lines: list[str], columns: Sequence[int], time_of_day: int | None) -> Floats:
        if self.decimal_comma and self.delimiter != ",":
            lines = [line.replace(",", ".") for line in lines]
        converters: Any = None if time_of_day is None else {time_of_day: seconds_of_day}
        values: Floats = np.loadtxt(
            lines, delimiter=self.delimiter, comments=None, usecols=columns, converters=converters, ndmin=2
        )
        return values

    def _row_numbers(
        self, line: int, cells: list[str], columns: Sequence[int], time_of_day: int | None
    ) -> list[float]:
        values = []
        for column in columns:
            cell = cells[column]
            try:
                if column == time_of_day:
                    values.append(seconds_of_day(cell))
                else:
                    values.append(float(cell.replace(",", ".") if self.decimal_comma else cell))
            except ValueError:
                if cell.lower() not in MISSING and cell.lower() not in TRUTH:
                    name = self.header[column] if self.header else f"column {column + 1}"
                    expected = "time of day" if column == time_of_day else "plain number"
                    raise InputError(
                        f"{self.path} line {line}: {cell[:40]!r} under {name} is not a {expected}; "
                        "correct it or remove the line"
                    ) from None
                values.append(TRUTH.get(cell.lower(), math.nan))
        return values

    def _require_whole(self, line: str, number: int) -> None:
        cells = split_line(line, self.delimiter)
        if any(cells) and not is_comment(cells) and len(cells) < self.fewest_cells:
            raise InputError(f"{self.path} is cut short in line {number}; copy it again or remove that line")
