"""The tables that people keep during a trial: ratings, the roster, and verdicts on alarms."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from towerwatch.errors import InputError
from towerwatch.ratings import SCALES, TimedRating
from towerwatch.tables.sheet import SheetRow, read_sheet
from towerwatch.trial.dates import Calendar

_SHARED = {
    "controller": ("controller", "controller id", "person", "pseudonym", "participant", "atco"),
    "console": ("console", "console id", "position", "cwp"),
    "date": ("date", "day"),
}
_TIME = {"time": ("time", "date time", "timestamp", "when", "rated at", "local time")}
_SCALE_NAMES = {
    "kss": ("kss", "kss rating", "kss score", "karolinska"),
    "samn_perelli": ("samn perelli", "samn perelli rating", "samn perelli score", "sp", "sps"),
}
_VERDICTS = {
    **dict.fromkeys(("true", "yes", "y", "1", "real", "true alarm"), True),
    **dict.fromkeys(("false", "no", "n", "0", "false alarm"), False),
}
_LEFT_BLANK = ("", "-", "–", "?", "n/a", "na")
_LONGEST_DUTY_H = 24


class SheetRating(NamedTuple):
    rating: TimedRating
    controller: str
    console: str
    """Either may be empty."""


class Duty(NamedTuple):
    start_s: float
    end_s: float
    controller: str
    console: str


class GivenVerdict(NamedTuple):
    true: bool
    note: str
    alarm_id: str
    console: str
    time_s: float | None
    """Given only where the id is not."""


def read_ratings(path: Path, calendar: Calendar) -> Iterator[SheetRating]:
    columns = _SHARED | _TIME | _SCALE_NAMES | {"scale": ("scale",), "rating": ("rating", "value", "score")}
    forms = [("time", "kss"), ("time", "samn_perelli"), ("time", "scale", "rating")]
    given = [
        (row, column)
        for row in read_sheet(path, "ratings", columns, forms)
        for column in (*SCALES, "rating")
        if row.cells.get(column, "").lower() not in _LEFT_BLANK
    ]
    for (row, column), time_s in zip(given, calendar.times_s([row for row, _ in given], "time"), strict=True):
        scale = column if column in SCALES else _scale_of(row)
        if (value := row.number(column)) not in range(1, SCALES[scale].highest + 1):
            raise row.problem(column, f"is not a whole number from 1 to {SCALES[scale].highest}")
        yield SheetRating(
            TimedRating(time_s, scale, int(value)), *(row.cells.get(n, "") for n in ("controller", "console"))
        )


def _scale_of(row: SheetRow) -> str:
    said = re.sub(r"[\W_]+", " ", row.cells.get("scale", "").lower())
    for scale, names in _SCALE_NAMES.items():
        if said in names:
            return scale
    raise row.problem("rating", "needs KSS or Samn-Perelli in the column `scale`")


def read_roster(path: Path, calendar: Calendar, consoles: Collection[str]) -> list[Duty]:
    spans = {"start": ("start", "start time", "from", "on"), "end": ("end", "end time", "to", "until", "off")}
    form = ("controller", *(("console",) * (len(consoles) > 1)), *spans)
    rows = list(read_sheet(path, "roster", _SHARED | spans, [form]))
    starts_s = calendar.times_s(rows, "start")
    days = [row.cells.get("date") or str(_day(s, calendar)) for row, s in zip(rows, starts_s, strict=True)]
    duties: dict[Duty, SheetRow] = {}
    for row, start_s, end_s in zip(rows, starts_s, calendar.times_s(rows, "end", days), strict=True):
        # A night's duty ends on the next day.
        if end_s < start_s:
            end_s = (datetime.fromtimestamp(end_s, calendar.zone) + timedelta(days=1)).timestamp()
        if not 0 < end_s - start_s <= _LONGEST_DUTY_H * 3600:
            raise row.problem("end", f"is not within {_LONGEST_DUTY_H} hours after the start")
        console = row.text("console") if "console" in row.cells else next(iter(consoles))
        duties[Duty(start_s, end_s, row.text("controller"), console.casefold())] = row
    return sorted(duties)


def _day(time_s: float, calendar: Calendar) -> object:
    return datetime.fromtimestamp(time_s, calendar.zone).date()


def read_verdicts(path: Path, calendar: Calendar) -> Iterator[GivenVerdict]:
    own = {"alarm_id": ("alarm id", "alarm", "id"), "verdict": ("verdict",), "note": ("note", "comment")}
    forms = [("alarm_id", "verdict"), ("time", "verdict")]
    rows = read_sheet(path, "verdicts", _SHARED | _TIME | own, forms)
    judged = [row for row in rows if row.cells["verdict"].lower() not in _LEFT_BLANK]
    timed = [row for row in judged if not row.cells.get("alarm_id")]
    if timed and "time" not in timed[0].cells:
        raise InputError(f"{path} line {timed[0].line} has a verdict, but neither an alarm's id nor a time")
    times_s = dict(zip((row.line for row in timed), calendar.times_s(timed, "time"), strict=True))
    for row in judged:
        if (true := _VERDICTS.get(row.cells["verdict"].lower())) is None:
            raise row.problem("verdict", "is neither true nor false; correct it or leave it empty")
        note, alarm_id, console = (row.cells.get(name, "") for name in ("note", "alarm_id", "console"))
        yield GivenVerdict(true, note, alarm_id, console, times_s.get(row.line))
