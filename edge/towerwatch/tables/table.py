"""A table whose layout is known, and its rows as text."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from towerwatch.errors import InputError
from towerwatch.tables.text import filled_width, is_comment, opened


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
                if self.is_row(cells):
                    if any(cells[self.width :]):
                        raise InputError(f"{self.path} line {number} {self.too_wide}")
                    yield number, cells + [""] * (self.width - len(cells))

    def is_row(self, cells: list[str]) -> bool:
        return any(cells) and tuple(cells) != self.header and not is_comment(cells)

    @property
    def too_wide(self) -> str:
        return f"has more cells than the table has columns; quote any cell that holds {self.delimiter!r}"
