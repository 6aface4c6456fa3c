"""A table that a person keeps, as text or an Excel workbook, read by the meaning of its columns."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

from towerwatch.errors import InputError, require_file
from towerwatch.tables.layout import read_table

MAX_ROWS = 1_000_000
_MOST_COLUMNS = 100

_Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True, slots=True)
class SheetRow:
    path: Path
    line: int
    titles: Mapping[str, str]
    """Each column's name as the file has it."""
    cells: Mapping[str, str]

    def problem(self, column: str, what: str) -> InputError:
        cell = repr(self.cells[column][:40]) if self.cells[column] else "the cell"
        return InputError(f"{self.path} line {self.line}: {cell} under {self.titles[column]} {what}")

    def text(self, column: str) -> str:
        if not self.cells[column]:
            raise self.problem(column, "is empty; fill it in or remove the line")
        return self.cells[column]

    def number(self, column: str) -> float:
        try:
            if math.isfinite(number := float(self.text(column).replace(",", "."))):
                return number
        except ValueError:
            pass
        raise self.problem(column, "is not a number; correct it or remove the line")


def read_sheet(
    path: Path, what: str, columns: Mapping[str, Collection[str]], forms: Sequence[Collection[str]]
) -> Iterator[SheetRow]:
    """`columns` gives each column's spellings. The header must hold all the columns of one of `forms`."""
    meanings = {_plain(spelling): name for name, spellings in columns.items() for spelling in spellings}

    def is_header(cells: list[str]) -> bool:
        found = {meanings.get(_plain(cell)) for cell in cells}
        return any(found.issuperset(form) for form in forms)

    if require_file(path, what).suffix.lower() == ".xlsx":
        rows = _workbook_rows(path, is_header)
        header = next(rows, (0, []))[1]
    else:
        table = read_table(path, what, is_header)
        header, rows = list(table.header), table.rows()
    if not is_header(header):
        raise InputError(f"{what} {path} needs the columns {'; or '.join(map(', '.join, forms))}")
    places: dict[str, int] = {}
    for place, title in enumerate(header):
        if (name := meanings.get(_plain(title))) and places.setdefault(name, place) != place:
            raise InputError(f"{what} {path}: {header[places[name]]} and {title} mean the same; rename one")
    titles = {name: header[place] for name, place in places.items()}
    for line, cells in rows:
        if line > MAX_ROWS:
            raise InputError(f"{what} {path} has over {MAX_ROWS:,} rows; remove those that are not needed")
        if any(cells):
            yield SheetRow(path, line, titles, {name: cells[place] for name, place in places.items()})


def _plain(title: str) -> str:
    """Without case, punctuation or a remark such as `(1-9)` or `UTC`."""
    return re.sub(r"[(\[].*|utc|[\W_]", "", title.casefold())


def _workbook_rows(path: Path, is_header: Callable[[list[str]], bool]) -> _Rows:
    """From the header on, of the one sheet that has such a header."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file:
            found = False
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                started = False
                for line, values in enumerate(sheet.iter_rows(max_col=_MOST_COLUMNS, values_only=True), 1):
                    cells = ["" if value is None else str(value).strip() for value in values]
                    if not started and is_header(cells):
                        if found:
                            raise InputError(f"{path} has several sheets with these columns; join them")
                        started = found = True
                    if started:
                        yield line, cells
    except BadZipFile, KeyError, SyntaxError, ValueError:
        raise InputError(f"{path} is not a whole Excel workbook; save it again, or as CSV") from None
