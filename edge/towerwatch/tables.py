"""Delimited text as people and spreadsheets save it, read as a stream."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby, islice, pairwise, zip_longest
from pathlib import Path
from statistics import mode
from typing import Any, TextIO

import numpy as np

from towerwatch.errors import InputError, require_file
from towerwatch.samples import Floats

MAX_LINES_ABOVE_HEADER = 200
MAX_LINE_CHARACTERS = 1 << 16

# In a tie the first wins, so that a lone column may have decimal commas.
_DELIMITERS = ";\t,| "
_COMMENT_MARKS = ("#", "%")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_CHUNK_CHARACTERS = 1 << 19
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
_TRUTH = {"true": 1.0, "yes": 1.0, "valid": 1.0, "false": 0.0, "no": 0.0, "invalid": 0.0}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_TIME_OF_DAY = re.compile(
    r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s*(?:([ap])\.?m\.?)?\s*(?:([-+]\d\d):?(\d\d)?)?", re.IGNORECASE
)

# The index of the table's first line, its delimiter and its header.
_Start = tuple[int, str, list[str]]


def as_text(cell: str) -> str:
    """The cell such that a spreadsheet shows it and does not run it."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.search(cell))


def _seconds_of_day(cell: str) -> float:
    """The date is not read: its spelling is often ambiguous, and only differences of times matter."""
    time = _TIME_OF_DAY.search(cell)
    if not time:
        raise ValueError(cell)
    hour, minute, second, half, zone_hour, zone_minute = time.groups()
    hours: float = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    if zone_hour:
        hours -= int(zone_hour) + math.copysign(int(zone_minute or 0), float(zone_hour)) / 60
    return hours * 3600 + int(minute) * 60 + float(second.replace(",", "."))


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
        return len(self.header) or _filled_width(self.usual_row)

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
        with _opened(self.path) as file:
            for _ in range(self.lines_above):
                file.readline()
            yield file

    def _rows(self, lines: Iterator[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        header = list(self.header)
        for row in reader:
            cells, number = [cell.strip() for cell in row], lines_before + reader.line_num
            if not any(cells) or cells == header or _is_comment(cells):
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
        converters: Any = None if time_of_day is None else {time_of_day: _seconds_of_day}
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
                    values.append(_seconds_of_day(cell))
                else:
                    values.append(float(cell.replace(",", ".") if self.decimal_comma else cell))
            except ValueError:
                if cell.lower() not in _MISSING and cell.lower() not in _TRUTH:
                    name = self.header[column] if self.header else f"column {column + 1}"
                    expected = "time of day" if column == time_of_day else "plain number"
                    raise InputError(
                        f"{self.path} line {line}: {cell[:40]!r} under {name} is not a {expected}; "
                        "correct it or remove the line"
                    ) from None
                values.append(_TRUTH.get(cell.lower(), math.nan))
        return values

    def _require_whole(self, line: str, number: int) -> None:
        cells = _cells(line, self.delimiter)
        if any(cells) and not _is_comment(cells) and len(cells) < self.fewest_cells:
            raise InputError(f"{self.path} is cut short in line {number}; copy it again or remove that line")


def read_table(path: Path, what: str, is_header: Callable[[list[str]], bool]) -> Table:
    """`what` is the file's role. `is_header` recognises the header's cells, whatever stands above them.

    Where no line passes, the table starts at its first row of numbers, under the line above if that fits.
    """
    with _opened(require_file(path, what)) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 2 * MAX_LINES_ABOVE_HEADER))
    if any("\0" in line or len(line) >= MAX_LINE_CHARACTERS for line in lines):
        raise _not_text(path)
    start, delimiter, header = _find_header(lines, is_header) or _find_numbers(lines) or (len(lines), ",", [])
    lines_above = start + bool(header)
    if header and (units := _units_below(lines[lines_above : lines_above + 2], delimiter)):
        header = [_with_unit(name, unit) for name, unit in zip_longest(header, units, fillvalue="")]
        lines_above += 1
    body = lines[lines_above:]
    rows = [cells for cells in _records(body, delimiter) if any(cells) and not _is_comment(cells)]
    numbers = "".join(cell for cells in rows for cell in cells if _NUMBER.fullmatch(cell))
    usual_length = mode(map(len, rows)) if rows else 0
    sampled = sum(map(len, body))
    body_bytes = path.stat().st_size - (sum(map(len, lines)) - sampled)
    return Table(
        path,
        tuple(header),
        preamble=tuple(line.rstrip("\n") for line in lines[:start]),
        lines_above=lines_above,
        usual_row=tuple(next((cells for cells in rows if len(cells) == usual_length), ())),
        fewest_cells=min(map(_filled_width, rows[:-1]), default=0),
        estimated_rows=len(rows) * body_bytes / max(sampled, 1),
        delimiter=delimiter,
        decimal_comma="," in numbers and "." not in numbers,
    )


def _find_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> _Start | None:
    filled = [(index, line) for index, line in enumerate(lines) if line.strip(_DELIMITERS + '"\n')]
    for (index, line), (_, below) in pairwise([*filled[:MAX_LINES_ABOVE_HEADER], (0, "")]):
        # numpy writes its header as a comment.
        delimiter, cells = _split(line.lstrip("#% "))
        delimiter_below, cells_below = _split(below)
        if delimiter_below == " " and len(cells) == 1:
            delimiter, cells = " ", _cells(line.lstrip("#% "), " ")
        is_title = _filled_width(cells) == 1 < _filled_width(cells_below)
        if not is_title and is_header(cells) and not (_is_comment([line]) and _is_comment([below])):
            return index, delimiter, cells
    return None


def _split(line: str) -> tuple[str, list[str]]:
    """By the likeliest delimiter. Commas may be decimal, and spaces separate only numbers."""
    for delimiter in _DELIMITERS:
        if _is_numeric(cells := _cells(line, delimiter)):
            return delimiter, cells
    delimiter = max(_DELIMITERS.strip(" "), key=lambda delimiter: len(_cells(line, delimiter)))
    return delimiter, _cells(line, delimiter)


def _find_numbers(lines: list[str]) -> _Start | None:
    for index, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        delimiter, cells = _split(line)
        if _is_numeric(cells):
            above = _cells(lines[index - 1], delimiter) if index else []
            if _filled_width(above) >= _filled_width(cells) and not _is_comment(above):
                return index - 1, delimiter, above
            return index, delimiter, []
    return None


def _units_below(lines: list[str], delimiter: str) -> list[str]:
    """The first line's cells if they are units: words that each stand above a number."""
    if len(lines) < 2:
        return []
    units, values = (_cells(line, delimiter) for line in lines)
    pairs = [(unit, value) for unit, value in zip_longest(units, values, fillvalue="") if unit]
    words = {unit.lower() for unit, _ in pairs} - _MISSING - set(_TRUTH)
    if not words or _is_comment(units) or re.search(r"\d", lines[0]):
        return []
    above_numbers = all(_NUMBER.fullmatch(value) or is_time_of_day(value) for _, value in pairs)
    return units if above_numbers else []


def _with_unit(name: str, unit: str) -> str:
    return name if unit in _MISSING or name.endswith((")", "]")) else f"{name} [{unit.strip('()[]')}]"


def _records(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    for row in csv.reader((line.strip(" \n") for line in lines), delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _cells(line: str, delimiter: str) -> list[str]:
    return next(_records([line], delimiter), [])


def _filled_width(cells: Sequence[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _is_numeric(cells: list[str]) -> bool:
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells if cell and not is_time_of_day(cell)]
    return 2 * sum(numbers) > len(numbers)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(_COMMENT_MARKS) and not _SPREADSHEET_ERROR.fullmatch(cells[0])


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not a table in UTF-8 text; check that it is the right file, or save it as CSV UTF-8"
    )


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except (UnicodeDecodeError, csv.Error) as error:
        raise _not_text(path) from error
