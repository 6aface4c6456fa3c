"""Finds a table's header, delimiter and decimal mark, however it was saved."""

import re
from collections.abc import Callable
from io import StringIO
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from statistics import mode

from towerwatch.errors import require_file
from towerwatch.tables.table import Table
from towerwatch.tables.text import (
    MAX_LINE_CHARACTERS,
    MISSING,
    NUMBER,
    TRUTH,
    filled_width,
    is_comment,
    is_time_of_day,
    not_text,
    opened,
    split_line,
)

MAX_LINES_ABOVE_HEADER = 200
# In a tie the first wins, so that a lone column may have decimal commas.
_DELIMITERS = ";\t,| "
_HEAD_CHARACTERS = 1 << 19
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_JUDGED_CELLS = 2000
_RARE = 0.01
# The index of the table's first line, its delimiter and its header.
_Start = tuple[int, str, list[str]]


def read_table(path: Path, what: str, is_header: Callable[[list[str]], bool]) -> Table:
    """`what` is the file's role. `is_header` recognises the header's cells, whatever stands above them.

    Where no line passes, the table starts at its first row of numbers, under the line above if that fits.
    """
    with opened(require_file(path, what), errors="replace") as file:
        text = file.read(_HEAD_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)
    lines = list(islice(StringIO(text), 2 * MAX_LINES_ABOVE_HEADER))
    if any("\0" in line or len(line) >= MAX_LINE_CHARACTERS for line in lines[:2]):
        raise not_text(path)
    start, delimiter, header = _find_header(lines, is_header) or _find_numbers(lines) or (len(lines), ",", [])
    lines_above = start + bool(header)
    if header and (units := _units_below(lines[lines_above : lines_above + 2], delimiter)):
        header = [_with_unit(name, unit) for name, unit in zip_longest(header, units, fillvalue="")]
        lines_above += 1
    if "\ufffd" in "".join(header):
        raise not_text(path)
    body = lines[lines_above:]
    rows = [cells for line in body if any(cells := split_line(line, delimiter)) and not is_comment(cells)]
    usual_length = mode(map(len, rows)) if rows else 0
    usual_row = next((cells for cells in rows if len(cells) == usual_length), [])
    sampled = sum(map(len, body))
    body_bytes = path.stat().st_size - (sum(map(len, lines)) - sampled)
    return Table(
        path,
        tuple(header),
        preamble=tuple(line.rstrip("\n") for line in lines[:start]),
        lines_above=lines_above,
        usual_row=tuple(usual_row),
        ragged=sum(len(cells) < filled_width(usual_row) for cells in rows) > max(1, _RARE * len(rows)),
        estimated_rows=len(rows) * body_bytes / max(sampled, 1),
        delimiter=delimiter,
        decimal_comma=_has_decimal_commas(
            [cell for cells in rows for cell in cells if NUMBER.fullmatch(cell)]
        ),
    )


def _find_header(lines: list[str], is_header: Callable[[list[str]], bool]) -> _Start | None:
    filled = [(index, line) for index, line in enumerate(lines) if line.strip(_DELIMITERS + '"\n')]
    for (index, line), (_, below) in pairwise([*filled[:MAX_LINES_ABOVE_HEADER], (0, "")]):
        # numpy writes its header as a comment.
        delimiter, cells = _split(line.lstrip("#% "))
        delimiter_below, cells_below = _split(below)
        if delimiter_below == " " and len(cells) == 1:
            delimiter, cells = " ", split_line(line.lstrip("#% "), " ")
        is_title = filled_width(cells) == 1 < filled_width(cells_below)
        if (
            not is_title
            and is_header(cells[:_JUDGED_CELLS])
            and not (is_comment([line]) and is_comment([below]))
        ):
            return index, delimiter, cells
    return None


def _split(line: str) -> tuple[str, list[str]]:
    """By the likeliest delimiter. Commas may be decimal, and spaces separate only numbers."""
    for delimiter in _DELIMITERS:
        if _is_numeric(cells := split_line(line, delimiter)):
            return delimiter, cells
    delimiter = max(_DELIMITERS.strip(" "), key=lambda delimiter: len(split_line(line, delimiter)))
    return delimiter, split_line(line, delimiter)


def _find_numbers(lines: list[str]) -> _Start | None:
    for index, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        delimiter, cells = _split(line)
        if _is_numeric(cells):
            above = split_line(lines[index - 1], delimiter) if index else []
            if filled_width(above) >= filled_width(cells) and not is_comment(above):
                return index - 1, delimiter, above
            return index, delimiter, []
    return None


def _units_below(lines: list[str], delimiter: str) -> list[str]:
    """The first line's cells if they are units: words that each stand above a number."""
    if len(lines) < 2:
        return []
    units, values = (split_line(line, delimiter) for line in lines)
    pairs = [(unit, value) for unit, value in zip_longest(units, values, fillvalue="") if unit]
    words = {unit.lower() for unit, _ in pairs} - MISSING - set(TRUTH)
    if not words or is_comment(units) or re.search(r"\d", lines[0]):
        return []
    above_numbers = all(NUMBER.fullmatch(value) or is_time_of_day(value) for _, value in pairs)
    return units if above_numbers else []


def _with_unit(name: str, unit: str) -> str:
    unit = unit.strip("()[]")
    return (
        name if unit in MISSING or name.endswith((")", "]", f"_{unit}", f" {unit}")) else f"{name} [{unit}]"
    )


def _has_decimal_commas(numbers: list[str]) -> bool:
    """Where both marks occur, neither may look like a separator of thousands, as in 1,234 or 1.234."""
    commas, points = ([bool(_THOUSANDS.fullmatch(cell)) for cell in numbers if mark in cell] for mark in ",.")
    return bool(commas) and not (points and (all(commas) or any(points)))


def _is_numeric(cells: list[str]) -> bool:
    numbers = [bool(NUMBER.fullmatch(cell)) for cell in cells if cell and not is_time_of_day(cell)]
    return 2 * sum(numbers) > len(numbers)
