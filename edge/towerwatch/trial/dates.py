"""Dates and times as people type them."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser, tz

from towerwatch.errors import InputError
from towerwatch.tables.sheet import SheetRow

_DAY_S = 86_400.0
_NO_DATE = datetime(4, 1, 1)
# A spreadsheet's count of days, in a cell that has lost its format.
_SERIAL, _SERIAL_ZERO = re.compile(r"[45]\d{4}([.,]\d+)?"), datetime(1899, 12, 30)
_HAS_TIME = re.compile(r"\d:\d|[ap]m|^\d{5}[.,]", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\D*\d{4}\b|\d{8}")
# 22:05, 22.05, 22h05, and 2205 as an ATC log has it.
_CLOCK = re.compile(r"(\d\d?)[:.h]?(\d\d)(z?)", re.IGNORECASE)


def zone_named(name: str | None) -> tzinfo:
    try:
        return tz.tzlocal() if name is None else UTC if name.upper() == "UTC" else ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(f"--timezone {name} is unknown; write it like Europe/Oslo, or UTC") from None


@dataclass(frozen=True)
class Calendar:
    zone: tzinfo
    """Of times that name none, in a column whose name does not say UTC."""
    first_s: float
    last_s: float
    """The recordings' span, which tells 4 January from 1 April."""

    def times_s(
        self, rows: Sequence[SheetRow], column: str, dates: Sequence[str] | None = None
    ) -> list[float]:
        """A cell without a date takes its row's `date`, or its entry of `dates`."""
        dates = dates or [row.cells.get("date", "") for row in rows]
        readings = [
            [self._read(row, column, date, day_first) for row, date in zip(rows, dates, strict=True)]
            for day_first in (True, False)
        ]
        inside = [sum(self.first_s - _DAY_S <= s <= self.last_s + _DAY_S for s in each) for each in readings]
        if inside[0] == inside[1]:
            for row, *both_s in zip(rows, *readings, strict=True):
                if both_s[0] != both_s[1] and inside[0]:
                    raise row.problem(column, "may have its day or its month first; write it as 2027-01-31")
        return readings[inside[1] > inside[0]]

    def _read(self, row: SheetRow, column: str, date: str, day_first: bool) -> float:
        text = _CLOCK.sub(r"\1:\2\3", cell) if _CLOCK.fullmatch(cell := row.text(column)) else cell
        day = _parse(date, _NO_DATE, day_first) if date else _NO_DATE
        if date and day.year == _NO_DATE.year:
            raise row.problem("date", "is not a date; write it as 2027-01-31")
        # A day ends at 24:00 in a roster.
        late = text.startswith("24:")
        moment = _parse("00" + text[2:] if late else text, datetime(*day.timetuple()[:3]), day_first)
        if moment.year == _NO_DATE.year or not _HAS_TIME.search(text):
            raise row.problem(column, "is not a date and a time; write them as 2027-01-31 22:05")
        zone = moment.tzinfo or (UTC if "utc" in row.titles[column].lower() else self.zone)
        return moment.replace(tzinfo=zone).timestamp() + late * _DAY_S


def _parse(text: str, default: datetime, day_first: bool) -> datetime:
    """What cannot be read has no date."""
    if _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * _DAY_S))
    with warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        try:
            return parser.parse(text, default=default, dayfirst=day_first and not _YEAR_FIRST.match(text))
        except ValueError, OverflowError, parser.UnknownTimezoneWarning:
            return _NO_DATE
