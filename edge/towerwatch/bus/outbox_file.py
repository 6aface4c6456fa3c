"""The outbox on disk: one SQLite file, held by one thread of one process."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from towerwatch.bus.commands import make_folder
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.errors import InputError
from towerwatch.messages import Event

FORMAT_VERSION = 1
TABLES = {"event": "waiting", "audit": "audits"}
"""By topic. 0.1.0 has no audits and passes over their table, so a rollback keeps the file."""

_CREATE = f"""
    CREATE TABLE IF NOT EXISTS waiting (position INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS audits (position INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS open_alarms (event TEXT NOT NULL);
    PRAGMA user_version = {FORMAT_VERSION};
"""


class OutboxFile:
    """Opens the file when first needed, and tries again on each use until that works."""

    def __init__(self, path: Path, log: QuietLog) -> None:
        self._path, self._log = path, log
        self._database: sqlite3.Connection | None = None
        self._has_tables = False
        self._rows: dict[str, list[int]] = {name: [] for name in TABLES}
        """Those that were read or written. Any that could not be read stay for the next start."""
        self.needs_sync = False

    def read(self) -> tuple[dict[str, list[bytes]], list[Event]]:
        """Each topic's messages, and the open alarms. A damaged file is set aside."""
        try:
            found = {name: self._select(table) for name, table in TABLES.items()}
            open_alarms = [Event.model_validate_json(event) for event in self._select("open_alarms").values()]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError, ValueError:
            self.close()
            kept = self._path.replace(self._path.with_suffix(".damaged"))
            self._path.with_name(f"{self._path.name}-wal").unlink(missing_ok=True)
            self._log.warn("damaged", f"the outbox was damaged and starts empty; the old one is {kept}")
            self._open()
            return {name: [] for name in TABLES}, []
        self._rows = {name: list(found[name]) for name in TABLES}
        return {name: list(found[name].values()) for name in TABLES}, open_alarms

    def write(self, keep: dict[str, int], add: dict[str, list[bytes]], open_alarms: Iterable[Event]) -> None:
        """Keep so many of each topic's newest messages, and add others. It makes all the changes or none."""
        database, gone, added = self._open(), {}, {}
        if not self._has_tables:
            self._create(database)
        with database:
            for name, table in TABLES.items():
                gone[name] = self._rows[name][: len(self._rows[name]) - keep[name]]
                database.executemany(f"DELETE FROM {table} WHERE position = ?", zip(gone[name]))
                insert = f"INSERT INTO {table} (event) VALUES (?)"
                added[name] = [database.execute(insert, (new.decode(),)).lastrowid or 0 for new in add[name]]
            database.execute("DELETE FROM open_alarms")
            database.executemany(
                "INSERT INTO open_alarms VALUES (?)", [(event.model_dump_json(),) for event in open_alarms]
            )
        for name, rows in self._rows.items():
            del rows[: len(gone[name])]
            rows += added[name]
        self.needs_sync |= any(add.values())

    def sync(self) -> None:
        """Wait for the disk, which a commit does not."""
        self.needs_sync = False
        if self._database:
            self._database.execute("PRAGMA wal_checkpoint").fetchall()
            # The first write to an empty journal waits for the disk too. Better now than during an alarm.
            self._create(self._database)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database, self._has_tables = None, False

    def _select(self, table: str) -> dict[int, bytes]:
        database = self._open()
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchall():
            return {}
        rows = database.execute(f"SELECT rowid, event FROM {table} ORDER BY rowid")
        return {row: event.encode() for row, event in rows}

    def _create(self, database: sqlite3.Connection) -> None:
        database.executescript(_CREATE)
        self._has_tables = True

    def _open(self) -> sqlite3.Connection:
        if self._database:
            return self._database
        make_folder(self._path.parent)
        self._database = database = sqlite3.connect(self._path, timeout=0)
        try:
            # This locks out other processes, and spares the shared-memory file, which a full disk breaks.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"outbox {self._path} has format {version} and this towerwatch reads {FORMAT_VERSION}; "
                    "upgrade towerwatch, or move the file away to give up its events"
                )
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA journal_mode = WAL")
        except BaseException:
            self.close()
            raise
        # What waits on a full disk can still be read.
        with suppress(sqlite3.OperationalError):
            self._create(database)
        return database
