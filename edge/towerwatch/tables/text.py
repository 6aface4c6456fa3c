"""A table's lines and cells: how they are cut, and what a cell may hold."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from towerwatch.errors import InputError

MAX_LINE_CHARACTERS = 1 << 16
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
TRUTH = {"true": 1.0, "yes": 1.0, "valid": 1.0, "false": 0.0, "no": 0.0, "invalid": 0.0}
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_COMMENT_MARKS = ("#", "%")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_TIME_OF_DAY = re.compile(
    r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)\s*(?:([ap])\.?m\.?)?\s*(?:([-+]\d\d):?(\d\d)?)?", re.IGNORECASE
)


def as_text(cell: str) -> str:
    """The cell such that a spreadsheet shows it and does not run it."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def is_time_of_day(cell: str) -> bool:
    return bool(_TIME_OF_DAY.search(cell))


def seconds_of_day(cell: str) -> float:
    """The date is not read: its spelling is often ambiguous, and only differences of times matter."""
    time = _TIME_OF_DAY.search(cell)
    if not time:
        raise ValueError(cell)
    hour, minute, second, half, zone_hour, zone_minute = time.groups()
    hours: float = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    if zone_hour:
        hours -= int(zone_hour) + math.copysign(int(zone_minute or 0), float(zone_hour)) / 60
    return hours * 3600 + int(minute) * 60 + float(second.replace(",", "."))


def split_line(line: str, delimiter: str) -> list[str]:
    # The csv module refuses a zero byte, and a cell that is longer than any line should be.
    line = line[:MAX_LINE_CHARACTERS].strip(" \n").replace("\0", "\ufffd")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def filled_width(cells: Sequence[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(_COMMENT_MARKS) and not _SPREADSHEET_ERROR.fullmatch(cells[0])


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not a table in UTF-8 text; check that it is the right file, or save it as CSV UTF-8"
    )


@contextmanager
def opened(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            yield file
    except (UnicodeDecodeError, csv.Error) as error:
        raise not_text(path) from error
