"""Events and audits that wait for a broker, and the alarms that are open.

Memory holds them, and one thread mirrors them in an SQLite file. So a slow, full or failing disk costs only
the survival of a crash.
"""

import sqlite3
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from towerwatch.bus.outbox_file import TABLES, OutboxFile, OutboxInUse
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError
from towerwatch.messages import Audit, Event

HELD_FOR_OTHER_BROKER_S = 600.0
# A write takes under a millisecond, unless the disk is still busy with the one before.
_LONGEST_WAIT_S = 0.05
# Events come in bursts, and the disk is waited for once the burst is over.
_SYNC_AFTER_S = 0.05
_RETRY_AFTER_S = 0.5


@dataclass(slots=True)
class Waiting:
    number: int
    """Rises by one with each message of its topic in this run."""
    payload: bytes
    confirmed_s: float | None = None
    """When the first broker confirmed it."""


class _Backlog:
    def __init__(self, brokers: int) -> None:
        self.waiting: deque[Waiting] = deque()
        self.confirmed = [-1] * brokers
        self.newest = -1
        self.dropped = 0
        self.rows: deque[tuple[int, int]] = deque()
        """The number and the row of each that is in the file."""

    def append(self, payload: bytes) -> None:
        self.newest += 1
        self.waiting.append(Waiting(self.newest, payload))

    def after(self, number: int, limit: int | None = None) -> list[Waiting]:
        start = max(number + 1 - self.waiting[0].number, 0) if self.waiting else 0
        return list(islice(self.waiting, start, None if limit is None else start + limit))

    def rows_to_delete(self) -> list[int]:
        oldest = self.newest + 1 - len(self.waiting)
        return [row for _, row in takewhile(lambda saved: saved[0] < oldest, self.rows)]


class Outbox:
    """A context manager, safe to share between threads. Without a `folder` it is in memory only."""

    def __init__(self, settings: BrokerSettings, folder: Path | None) -> None:
        self.capacity = settings.outbox_events
        self._path, self._log = folder and folder / "outbox.sqlite3", QuietLog()
        # Each topic has a queue of its own, so that a broker that refuses audits holds up no event.
        self._backlogs = {name: _Backlog(len(settings.brokers)) for name in TABLES}
        self._open_alarms: dict[str, Event] = {}
        self._changed = threading.Condition()
        self._changes = self._changes_tried = 0
        self._closing = self._keeper_is_late = False
        self._keeper: threading.Thread | None = None
        self.unsaved = False
        """The file cannot be written."""

    def __enter__(self) -> "Outbox":
        """Raises InputError for a folder that is not this user's, or a file from a later release."""
        if self._path:
            loaded: Future[None] = Future()
            self._keeper = threading.Thread(
                target=self._keep, args=(self._path, loaded), name="outbox", daemon=True
            )
            self._keeper.start()
            loaded.result()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._keeper:
            self._keeper.join()

    @property
    def open_alarms(self) -> tuple[Event, ...]:
        """The last event of each."""
        return tuple(self._open_alarms.values())

    @property
    def depth(self) -> int:
        """How many events no broker has confirmed."""
        events = self._backlogs["event"]
        return min(len(events.waiting), events.newest - max(events.confirmed))

    @property
    def drops(self) -> dict[str, int]:
        return {f"{name}s": backlog.dropped for name, backlog in self._backlogs.items()}

    def add(self, message: Event | Audit) -> None:
        backlog = self._backlogs[message.topic_name]
        with self._changed:
            backlog.append(message.model_dump_json().encode())
            if isinstance(message, Event):
                self._follow_alarm(message)
            self._drop_overflow(backlog)
            self._note_change()

    def await_file(self) -> None:
        """Return once a `kill -9` would lose nothing that was added, or the disk proves slow."""
        with self._changed:
            if self._keeper and self._keeper.is_alive() and not self._keeper_is_late:
                changes = self._changes
                in_time = self._changed.wait_for(lambda: self._changes_tried >= changes, _LONGEST_WAIT_S)
                self._keeper_is_late = not in_time

    def unconfirmed(self, name: str, broker: int, after: int, limit: int) -> list[Waiting]:
        """The oldest of that topic, with a number above `after`, that this broker has yet to confirm."""
        backlog = self._backlogs[name]
        with self._changed:
            return backlog.after(max(after, backlog.confirmed[broker]), limit)

    def confirm(self, name: str, broker: int, through: int, now_s: float) -> None:
        """A message leaves when every broker has it, or one has had it for a good while."""
        backlog = self._backlogs[name]
        with self._changed:
            if (news := through - max(backlog.confirmed)) > 0:
                for waiting in backlog.after(max(backlog.confirmed), news):
                    if waiting.number <= through:
                        waiting.confirmed_s = now_s
            backlog.confirmed[broker] = max(backlog.confirmed[broker], through)
            while backlog.waiting and (oldest := backlog.waiting[0]).confirmed_s is not None:
                if (
                    oldest.number > min(backlog.confirmed)
                    and now_s - oldest.confirmed_s < HELD_FOR_OTHER_BROKER_S
                ):
                    break
                backlog.waiting.popleft()
                self._note_change()

    def _follow_alarm(self, event: Event) -> None:
        if event.phase != "cleared":
            self._open_alarms[event.subject] = event
        elif (alarm := self._open_alarms.get(event.subject)) and alarm.id == event.id:
            del self._open_alarms[event.subject]

    def _drop_overflow(self, backlog: _Backlog) -> None:
        while len(backlog.waiting) > self.capacity:
            if backlog.waiting.popleft().confirmed_s is None:
                backlog.dropped += 1
                self._log.warn("full", "the outbox is full and drops its oldest events; restore the broker")

    def _note_change(self) -> None:
        self._changes += 1
        self._changed.notify_all()

    def _keep(self, path: Path, loaded: Future[None]) -> None:
        file = OutboxFile(path, self._log)
        try:
            try:
                self._load(file)
            except (sqlite3.Error, OSError) as error:
                self._note_failure(error)
            loaded.set_result(None)
            self._mirror(file)
        except OutboxInUse:
            self.unsaved = False
            self._log.warn(
                "in use",
                f"another process with this console id holds {path}, so this one keeps its "
                "events in memory only; stop one, or give each its own id",
            )
        except BaseException as error:
            self.unsaved = True
            if loaded.done():
                raise
            loaded.set_exception(error)
        finally:
            file.close()
            if not loaded.done():
                loaded.set_result(None)

    def _load(self, file: OutboxFile) -> None:
        rows, open_alarms = file.read()
        self._open_alarms = {event.subject: event for event in open_alarms}
        for name, backlog in self._backlogs.items():
            for row, payload in rows[name]:
                backlog.append(payload)
                backlog.rows.append((backlog.newest, row))
            self._drop_overflow(backlog)

    def _mirror(self, file: OutboxFile) -> None:
        closing = False
        while not closing:
            pause_s = _RETRY_AFTER_S if self.unsaved else _SYNC_AFTER_S if file.needs_sync else None
            with self._changed:
                self._changed.wait_for(lambda: self._closing or self._changes > self._changes_tried, pause_s)
                changes, closing = self._changes, self._closing
            if changes > self._changes_tried or self.unsaved:
                self._save(file)
            else:
                with suppress(sqlite3.Error):
                    file.sync()
            with self._changed:
                self._changes_tried, self._keeper_is_late = changes, False
                self._changed.notify_all()

    def _save(self, file: OutboxFile) -> None:
        added, gone = {}, {}
        with self._changed:
            open_alarms = self.open_alarms
            for name, backlog in self._backlogs.items():
                gone[name] = backlog.rows_to_delete()
                added[name] = backlog.after(backlog.rows[-1][0] if backlog.rows else -1)
        try:
            rows = file.write(
                gone, {name: [new.payload for new in added[name]] for name in added}, open_alarms
            )
        except (sqlite3.Error, OSError, InputError) as error:
            self._note_failure(error)
            return
        for name, backlog in self._backlogs.items():
            for _ in gone[name]:
                backlog.rows.popleft()
            backlog.rows.extend((new.number, row) for new, row in zip(added[name], rows[name], strict=True))
        self.unsaved = False

    def _note_failure(self, error: Exception) -> None:
        self.unsaved = True
        self._log.warn(
            "unwritable",
            f"cannot write {self._path} ({error}), so events wait in memory only; check the disk",
        )
