"""Events or audits that wait for the broker, and the alarms that are open.

Memory holds the queue and the file mirrors it, so a full or failing disk costs only survival of a crash.
"""

import sqlite3
import threading
from collections import deque
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from towerwatch.bus.outbox_file import OutboxFile, OutboxInUse
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.errors import InputError
from towerwatch.messages import Audit, Event

_RETRY_AFTER_S = 0.5


@dataclass(slots=True)
class Waiting:
    number: int
    """Rises by one with each event of this run's queue."""
    payload: bytes
    row: int | None = None
    """Its row in the file, once it is there."""


class Outbox:
    """Safe to share between threads. `add` writes at once, unless the file is being compacted just then."""

    def __init__(self, path: Path, capacity: int, log: QuietLog, durable: bool = True) -> None:
        self._capacity = capacity
        self._log = log
        self._lock = threading.Lock()
        self._file: OutboxFile | None = OutboxFile(path, log, durable)
        self._waiting: deque[Waiting] = deque()
        self._next_number = 0
        self._rows_to_delete: list[int] = []
        self._open_alarms: dict[str, Event] = {}
        self._file_is_behind = False
        self._compacting = self._closing = False
        self._changed = threading.Event()
        self.dropped = 0
        try:
            rows, open_alarms = self._file.read()
        except (sqlite3.Error, OSError, OutboxInUse) as error:
            self._note_failure(error)
        else:
            self._open_alarms = {event.subject: event for event in open_alarms}
            for row, payload in rows:
                self._append(payload, row)
        self.left_open = list(self._open_alarms.values())
        """The last event of each alarm that the previous run did not clear."""
        self._keeper = threading.Thread(target=self._keep, args=(self._file,), name="outbox", daemon=True)
        if durable and self._file:
            self._keeper.start()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, event: Event | Audit) -> None:
        with self._lock:
            self._append(event.model_dump_json().encode())
            if isinstance(event, Event):
                self._follow_alarm(event)
            self._save()

    def after(self, number: int, limit: int) -> list[Waiting]:
        """The oldest events whose number is higher."""
        with self._lock:
            start = max(number + 1 - self._waiting[0].number, 0) if self._waiting else 0
            return list(islice(self._waiting, start, start + limit))

    def remove_through(self, number: int) -> None:
        with self._lock:
            while self._waiting and self._waiting[0].number <= number:
                self._remove_oldest()
            self._save()

    def close(self) -> None:
        self._closing = True
        self._changed.set()
        if self._keeper.is_alive():
            self._keeper.join()
        with self._lock:
            if self._file_is_behind:
                self._save()
            if self._file:
                self._file.close()
                self._file = None

    def _keep(self, file: OutboxFile) -> None:
        """Do all the waiting for the disk, which can take a second, so that no alarm has to."""
        while not self._closing:
            self._changed.wait(_RETRY_AFTER_S if self._file_is_behind else None)
            self._changed.clear()
            if file.needs_compacting:
                with self._lock:
                    self._compacting = True
                file.compact()
            with self._lock:
                self._compacting = False
                if self._file_is_behind:
                    self._save()
            file.sync()

    def _follow_alarm(self, event: Event) -> None:
        if event.phase != "cleared":
            self._open_alarms[event.subject] = event
        elif (alarm := self._open_alarms.get(event.subject)) and alarm.id == event.id:
            del self._open_alarms[event.subject]

    def _append(self, payload: bytes, row: int | None = None) -> None:
        if len(self._waiting) >= self._capacity:
            self._remove_oldest()
            self.dropped += 1
            self._log.warn(
                "outbox full", "the outbox is full and drops its oldest events; restore the broker"
            )
        self._waiting.append(Waiting(self._next_number, payload, row))
        self._next_number += 1

    def _remove_oldest(self) -> None:
        if (row := self._waiting.popleft().row) is not None:
            self._rows_to_delete.append(row)

    def _save(self) -> None:
        if self._file is None:
            return
        if self._compacting:
            self._file_is_behind = True
            return
        unsaved: deque[Waiting] = deque()
        for waiting in reversed(self._waiting):
            if waiting.row is not None:
                break
            unsaved.appendleft(waiting)
        try:
            rows = self._file.write(
                self._rows_to_delete, [waiting.payload for waiting in unsaved], self._open_alarms.values()
            )
        except (sqlite3.Error, OSError, OutboxInUse, InputError) as error:
            self._note_failure(error)
            return
        for waiting, row in zip(unsaved, rows, strict=True):
            waiting.row = row
        self._rows_to_delete.clear()
        self._file_is_behind = False
        self._changed.set()

    def _note_failure(self, error: Exception) -> None:
        assert self._file is not None
        if isinstance(error, OutboxInUse):
            self._log.warn(
                "outbox in use",
                f"another process with this console id holds {self._file.path}, so this one keeps its "
                "events in memory only; stop one, or give each its own id",
            )
            self._file, self._file_is_behind = None, False
            return
        self._log.warn(
            "outbox unwritable",
            f"cannot write {self._file.path} ({error}), so events wait in memory only; check the disk",
        )
        if not self._file_is_behind:
            self._file_is_behind = True
            self._changed.set()
