"""The outbox on disk: one SQLite file, held by one process."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from towerwatch.bus.folder import make_folder
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.errors import InputError
from towerwatch.messages import Event

FORMAT_VERSION = 1
_WRITES_PER_COMPACTION = 200

_CREATE = f"""
    BEGIN;
    CREATE TABLE waiting (position INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL);
    CREATE TABLE open_alarms (event TEXT NOT NULL);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class OutboxInUse(Exception):
    """Another process holds the file."""


class OutboxFile:
    """Opens the file when first needed, and tries again on each use until that works."""

    def __init__(self, path: Path, log: QuietLog, durable: bool) -> None:
        self._durable = durable
        self.path = path
        self._log = log
        self._journal = path.with_name(f"{path.name}-wal")
        self._writes = 0
        self._database: sqlite3.Connection | None = None

    def read(self) -> tuple[list[tuple[int, bytes]], list[Event]]:
        """The waiting events by row, and the open alarms. A damaged file is set aside."""
        try:
            database = self._open()
            waiting = database.execute("SELECT position, event FROM waiting ORDER BY position")
            open_alarms = database.execute("SELECT event FROM open_alarms ORDER BY rowid")
            return (
                [(row, event.encode()) for row, event in waiting],
                [Event.model_validate_json(event) for (event,) in open_alarms],
            )
        except sqlite3.OperationalError:
            raise
        except (sqlite3.DatabaseError, ValueError):
            self.close()
            kept = self.path.replace(self.path.with_suffix(".damaged"))
            self._journal.unlink(missing_ok=True)
            self._log.warn(
                "outbox damaged", f"the outbox was damaged and starts empty; the old one is {kept}"
            )
            self._open()
            return [], []

    def write(self, delete: Iterable[int], add: Iterable[bytes], open_alarms: Iterable[Event]) -> list[int]:
        """Make all of the changes or none, and return the added events' rows."""
        self._writes += 1
        with self._open() as database:
            database.executemany("DELETE FROM waiting WHERE position = ?", [(row,) for row in delete])
            database.execute("DELETE FROM open_alarms")
            database.executemany(
                "INSERT INTO open_alarms VALUES (?)", [(event.model_dump_json(),) for event in open_alarms]
            )
            return [
                database.execute("INSERT INTO waiting (event) VALUES (?)", (event.decode(),)).lastrowid or 0
                for event in add
            ]

    def sync(self) -> None:
        """Push commits through to the disk, which SQLite is told not to wait for."""
        with suppress(OSError), self._journal.open("rb") as journal:
            os.fsync(journal.fileno())

    @property
    def needs_compacting(self) -> bool:
        return self._writes >= _WRITES_PER_COMPACTION

    def compact(self) -> None:
        """Fold the journal into the file."""
        self._writes = 0
        if self._database:
            with suppress(sqlite3.Error):
                self._database.execute("PRAGMA wal_checkpoint").fetchall()
            _begin_journal(self._database)

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            make_folder(self.path.parent)
            database = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
            try:
                self._prepare(database)
            except BaseException as error:
                database.close()
                if "database is locked" in str(error):
                    raise OutboxInUse from None
                raise
            self._database = database
        return self._database

    def _prepare(self, database: sqlite3.Connection) -> None:
        # This locks out other processes, and spares the shared-memory file, which a full disk breaks.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"outbox {self.path} has format {version} and this towerwatch reads {FORMAT_VERSION}; "
                "upgrade towerwatch, or move the file away to give up its events"
            )
        database.execute(f"PRAGMA synchronous = {'NORMAL' if self._durable else 'OFF'}")
        database.execute(f"PRAGMA journal_mode = {'WAL' if self._durable else 'MEMORY'}")
        database.execute("PRAGMA wal_autocheckpoint = 0")
        if version == 0:
            database.executescript(_CREATE)
        _begin_journal(database)


def _begin_journal(database: sqlite3.Connection) -> None:
    """The first write to an empty journal waits for the disk. Better now than during an alarm."""
    with suppress(sqlite3.Error):
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
