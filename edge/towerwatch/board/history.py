"""What the board has heard and been told, in one SQLite file."""

import fcntl
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from towerwatch.errors import InputError
from towerwatch.fleet.roster import KnownAlarm

FORMAT_VERSION = 1
_APPLICATION_ID = 0x74776264

_CREATE = f"""
    BEGIN;
    CREATE TABLE board (session TEXT NOT NULL);
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, time_s REAL, site TEXT, console TEXT, kind TEXT, what TEXT, alarm_id TEXT,
        subject TEXT, state TEXT, detail TEXT, by TEXT, simulated INTEGER, message TEXT, heard_s REAL
    );
    CREATE UNIQUE INDEX once ON entries (site, console, kind, message);
    CREATE INDEX by_time ON entries (time_s);
    CREATE INDEX by_console ON entries (console, time_s);
    CREATE INDEX by_kind ON entries (kind, time_s);
    CREATE INDEX by_alarm ON entries (alarm_id, kind);
    CREATE TABLE open_alarms (
        site TEXT, console TEXT, subject TEXT, id TEXT, severity TEXT, reasons TEXT, acknowledged INTEGER,
        PRIMARY KEY (site, console, subject)
    );
    CREATE TABLE statuses (
        site TEXT, console TEXT, time_s REAL, status TEXT, PRIMARY KEY (site, console, time_s)
    ) WITHOUT ROWID;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


@dataclass(frozen=True)
class Entry:
    time_s: float
    site: str
    console: str
    kind: Literal["event", "audit", "verdict"]
    what: str
    """An event's phase, an audit's action, or `true` or `false`."""
    alarm_id: str = ""
    subject: str = ""
    state: str = ""
    detail: str = ""
    """An event's reasons, a command's fields, or a verdict's note."""
    by: str = ""
    simulated: bool = False
    message: str | None = None
    """Tells a repeated delivery from a new message."""


COLUMNS = (*(field.name for field in fields(Entry) if field.name != "message"), "verdict", "note")
_SELECT = f"""
    SELECT entry.id, {", ".join(f"entry.{name}" for name in COLUMNS[:-2])},
        verdict.what AS verdict, verdict.detail AS note
    FROM entries AS entry LEFT JOIN entries AS verdict ON entry.kind = 'event' AND verdict.id = (
        SELECT max(id) FROM entries INDEXED BY by_alarm
        WHERE alarm_id = entry.alarm_id AND kind = 'verdict' AND site = entry.site AND console = entry.console
    )
"""
_CONDITIONS = {
    "site": "entry.site = :site",
    "console": "entry.console = :console",
    "kind": "entry.kind = :kind",
    "alarm_id": "entry.alarm_id = :alarm_id",
    "from_s": "entry.time_s >= :from_s",
    "to_s": "entry.time_s <= :to_s",
    "before_id": "(entry.time_s < :to_s OR entry.id < :before_id)",
    "text": "(entry.what || ' ' || entry.state || ' ' || entry.subject || ' ' || entry.detail || ' ' || "
    "entry.by || ' ' || entry.alarm_id) LIKE '%' || replace(:text, '%', '_') || '%'",
}


class History:
    """Any thread may write. Each reading has its own connection, so an export holds nothing up."""

    def __init__(self, path: Path, retention_days: float) -> None:
        self.path, self._retention_s = path, 86_400 * retention_days
        self._lock = threading.Lock()
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Who slept is for the supervisor's eyes only.
        self._claim = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._database = sqlite3.connect(path, check_same_thread=False)
            self.session = self._prepare()
        except BlockingIOError:
            raise InputError(
                f"another board is using {path}; stop it, or give --history another file"
            ) from None
        except sqlite3.Error as error:
            raise InputError(
                f"history {path} cannot be opened ({error}); give --history another file"
            ) from None

    def close(self) -> None:
        with self._lock:
            self._database.close()
            os.close(self._claim)

    def add(self, entries: Iterable[Entry]) -> None:
        marks = ", ".join("?" * (len(fields(Entry)) + 1))
        self._write(
            f"INSERT OR IGNORE INTO entries VALUES (NULL, {marks})",
            [(*astuple(e), time.time()) for e in entries],
        )

    def note_statuses(self, changes: Sequence[tuple[str, str, float, str]]) -> None:
        self._write("INSERT OR REPLACE INTO statuses VALUES (?, ?, ?, ?)", changes)

    def note_open_alarms(self, by_console: dict[tuple[str, str], tuple[KnownAlarm, ...]]) -> None:
        rows = [
            (*key, alarm.subject, alarm.id, alarm.severity, ",".join(alarm.reasons), alarm.acknowledged)
            for key, alarms in by_console.items()
            for alarm in alarms
        ]
        with self._lock, self._database as database:
            database.executemany("DELETE FROM open_alarms WHERE site = ? AND console = ?", by_console)
            database.executemany("INSERT INTO open_alarms VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def forget_old(self) -> None:
        """By when it was heard, since a box's clock may be years out."""
        for table, column in (("entries", "heard_s"), ("statuses", "time_s")):
            self._write(f"DELETE FROM {table} WHERE {column} < ?", [(time.time() - self._retention_s,)])

    def open_alarms(self) -> Iterator[tuple[str, str, KnownAlarm]]:
        for row in self._read("SELECT * FROM open_alarms"):
            reasons = tuple(filter(None, row["reasons"].split(",")))
            alarm = KnownAlarm(row["id"], row["subject"], row["severity"], reasons, bool(row["acknowledged"]))
            yield row["site"], row["console"], alarm

    def entries(self, wanted: dict[str, Any], limit: int = -1) -> Iterator[dict[str, Any]]:
        """Newest first. Each event comes with the latest verdict on its alarm."""
        where = " AND ".join(["1", *(_CONDITIONS[name] for name in wanted)])
        return self._read(
            f"{_SELECT} WHERE {where} ORDER BY entry.time_s DESC, entry.id DESC LIMIT {limit}", wanted
        )

    def statuses(self, site: str, console: str, from_s: float, to_s: float) -> list[tuple[float, str]]:
        """Each change in that time, after the one that was in force at its start."""
        own = "FROM statuses WHERE site = :site AND console = :console"
        start = f"coalesce((SELECT max(time_s) {own} AND time_s <= :from_s), :from_s)"
        asked = {"site": site, "console": console, "from_s": from_s, "to_s": to_s}
        rows = self._read(
            f"SELECT time_s, status {own} AND time_s BETWEEN {start} AND :to_s ORDER BY time_s", asked
        )
        return [(row["time_s"], row["status"]) for row in rows]

    def _prepare(self) -> str:
        database = self._database
        (version,), (application,) = (
            database.execute(f"PRAGMA {name}").fetchone() for name in ("user_version", "application_id")
        )
        if application != _APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{self.path} is not a board's history; give --history another file")
        if version > FORMAT_VERSION:
            raise InputError(
                f"history {self.path} has format {version}, newer than this towerwatch reads; upgrade it"
            )
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
        )
        if version == 0:
            database.executescript(_CREATE)
        self._write(
            "INSERT INTO board SELECT ? WHERE NOT EXISTS (SELECT 1 FROM board)", [(secrets.token_hex(6),)]
        )
        return str(database.execute("SELECT session FROM board").fetchone()[0])

    def _write(self, statement: str, rows: Sequence[Any]) -> None:
        if rows:
            with self._lock, self._database as database:
                database.executemany(statement, rows)

    def _read(self, statement: str, values: dict[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        with closing(sqlite3.connect(self.path, check_same_thread=False)) as database:
            database.row_factory = sqlite3.Row
            yield from map(dict, database.execute(statement, values or {}))
