"""Events and audits that wait for a broker, and the alarms that are open.

Memory holds them, and one thread mirrors them in an SQLite file. So a slow, full or failing disk costs only
the survival of a crash.
"""

import sqlite3
from collections import deque
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from threading import Condition, Thread

from towerwatch.bus.outbox_file import TABLES, OutboxFile
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.settings import BrokerSettings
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
    """`newest`, `saved` and each broker's `confirmed` are the number of the last message that is so."""

    def __init__(self, brokers: int) -> None:
        self.waiting: deque[Waiting] = deque()
        self.confirmed = [-1] * brokers
        self.newest = self.saved = -1
        self.dropped = 0

    def after(self, number: int, limit: int | None = None) -> list[Waiting]:
        start = max(len(self.waiting) - (self.newest - number), 0)
        return list(islice(self.waiting, start, None if limit is None else start + limit))


class Outbox:
    """A context manager, safe to share between threads. Without a `folder` it is in memory only."""

    def __init__(self, settings: BrokerSettings, folder: Path | None) -> None:
        self.capacity = settings.outbox_events
        self._path, self._log = folder and folder / "outbox.sqlite3", QuietLog()
        # Each topic has a queue of its own, so that a broker that refuses audits holds up no event.
        self._backlogs = {name: _Backlog(len(settings.brokers)) for name in TABLES}
        self._open_alarms: dict[str, Event] = {}
        self._held: Waiting | None = None
        self._changed = Condition()
        self._changes = self._changes_tried = 0
        self._closing = self._keeper_is_prompt = False
        self.unsaved = False
        """The file cannot be written."""

    def __enter__(self) -> Outbox:
        """Raises InputError for a folder that is not this user's, or a file from a later release."""
        if self._path:
            loaded: Future[None] = Future()
            self._keeper = Thread(target=self._keep, args=(self._path, loaded), name="outbox", daemon=True)
            self._keeper.start()
            loaded.result()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._path:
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
        """Returns once a `kill -9` would not lose it, or the disk proves slow. Only then can it be sent."""
        backlog = self._backlogs[message.topic_name]
        with self._changed:
            self._append(backlog, message.model_dump_json().encode())
            if isinstance(message, Event):
                self._follow_alarm(message)
            self._note_change()
            # An alarm that is heard but not yet in the file would never be cleared after a crash.
            changes, self._held = self._changes, backlog.waiting[-1]
            self._keeper_is_prompt = self._keeper_is_prompt and self._changed.wait_for(
                lambda: self._changes_tried >= changes, _LONGEST_WAIT_S
            )
            self._held = None

    def unconfirmed(self, name: str, broker: int, after: int, limit: int) -> list[Waiting]:
        """The oldest of that topic, with a number above `after`, that this broker has yet to confirm."""
        backlog = self._backlogs[name]
        with self._changed:
            oldest = backlog.after(max(after, backlog.confirmed[broker]), limit)
            return [waiting for waiting in oldest if waiting is not self._held]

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
                with_all = oldest.number <= min(backlog.confirmed)
                if not with_all and now_s - oldest.confirmed_s < HELD_FOR_OTHER_BROKER_S:
                    break
                backlog.waiting.popleft()
                self._note_change()

    def _append(self, backlog: _Backlog, payload: bytes) -> None:
        backlog.newest += 1
        backlog.waiting.append(Waiting(backlog.newest, payload))
        if len(backlog.waiting) > self.capacity and backlog.waiting.popleft().confirmed_s is None:
            backlog.dropped += 1
            self._log.warn("full", "the outbox is full and drops its oldest events; restore the broker")

    def _follow_alarm(self, event: Event) -> None:
        if event.phase != "cleared":
            self._open_alarms[event.subject] = event
        elif (alarm := self._open_alarms.get(event.subject)) and alarm.id == event.id:
            del self._open_alarms[event.subject]

    def _note_change(self) -> None:
        self._changes += 1
        self._changed.notify_all()

    def _keep(self, path: Path, loaded: Future[None]) -> None:
        with closing(OutboxFile(path, self._log)) as file:
            try:
                self._keeper_is_prompt = is_ours = self._load(file)
            except Exception as error:
                loaded.set_exception(error)
                return
            loaded.set_result(None)
            if is_ours:
                self._mirror(file)

    def _load(self, file: OutboxFile) -> bool:
        """False if another process holds the file."""
        try:
            payloads, open_alarms = file.read()
        except (sqlite3.Error, OSError) as error:
            if "database is locked" not in str(error):
                self._note_failure(error)
                return True
            self._log.warn(
                "in use",
                f"another process with this console id holds {self._path}, so this one keeps its "
                "events in memory only; stop one, or give each its own id",
            )
            return False
        self._open_alarms = {event.subject: event for event in open_alarms}
        for name, backlog in self._backlogs.items():
            for payload in payloads[name]:
                self._append(backlog, payload)
            backlog.saved = backlog.newest
        return True

    def _mirror(self, file: OutboxFile) -> None:
        is_last = False
        while not is_last:
            pause_s = _RETRY_AFTER_S if self.unsaved else _SYNC_AFTER_S if file.needs_sync else None
            with self._changed:
                self._changed.wait_for(lambda: self._closing or self._changes > self._changes_tried, pause_s)
                changes, is_last = self._changes, self._closing
            if changes > self._changes_tried or self.unsaved:
                self._save(file)
            else:
                with suppress(sqlite3.Error):
                    file.sync()
            with self._changed:
                self._changes_tried, self._keeper_is_prompt = changes, True
                self._changed.notify_all()

    def _save(self, file: OutboxFile) -> None:
        kept, added, newest = {}, {}, {}
        with self._changed:
            open_alarms = self.open_alarms
            for name, backlog in self._backlogs.items():
                added[name] = [new.payload for new in backlog.after(backlog.saved)]
                kept[name], newest[name] = len(backlog.waiting) - len(added[name]), backlog.newest
        try:
            file.write(kept, added, open_alarms)
        # Whatever it is, the next try may work, and until then the console says that the disk is failing.
        except Exception as error:
            self._note_failure(error)
            return
        for name, backlog in self._backlogs.items():
            backlog.saved = newest[name]
        self.unsaved = False

    def _note_failure(self, error: Exception) -> None:
        self.unsaved = True
        self._log.warn(
            "unwritable",
            f"cannot write {self._path} ({error}), so events wait in memory only; check the disk",
        )
