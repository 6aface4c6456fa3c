"""Listens to the fleet on a kept session, writes the history, and keeps the picture that pages are sent."""

import sqlite3
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import ValidationError

from towerwatch.board.history import Entry, History
from towerwatch.board.tiles import Shown, Tile
from towerwatch.bus.connection import Received
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.subscriber import Subscriber
from towerwatch.fleet.heard import HeardAudit, HeardEvent
from towerwatch.fleet.roster import MAX_PAYLOAD_BYTES, ConsoleRow, KnownAlarm, Roster
from towerwatch.messages import topic

# States are not queued for an absent board, which would take them for live ones.
_QOS_BY_TOPIC = {"state": 0, "availability": 0, "event": 1, "audit": 1}
_SHORTEST_REDRAW_S, _LONGEST_REDRAW_S = 0.02, 0.25
# Redrawing may take this share of the time, however large the fleet.
_REDRAW_SHARE = 0.1
_FORGET_EVERY_S = 3600.0
_UNWATCHED = "unwatched"


@dataclass(frozen=True)
class Picture:
    drawn_s: float = 0.0
    tiles: dict[str, Tile] = field(default_factory=dict)
    """By `SITE/CONSOLE`, worst first."""
    rows: list[ConsoleRow] = field(default_factory=list)
    broker_problem: str | None = "connecting"
    notice: str | None = None
    """Trouble that leaves the tiles true: with the history, or with one broker of two."""


class Feed:
    def __init__(
        self, broker: BrokerSettings, site: str, expected: Iterable[tuple[str, str]], history: History
    ) -> None:
        self.broker, self.history = broker, history
        self._roster = Roster(expected)
        for alarm_site, console, alarm in history.open_alarms():
            self._roster.recall(alarm_site, console, alarm)
        self._shown: defaultdict[tuple[str, str], Shown] = defaultdict(Shown)
        self._saved_alarms: dict[tuple[str, str], tuple[KnownAlarm, ...]] = {}
        self._log = QuietLog()
        topics = {topic(site, "+", name): qos for name, qos in _QOS_BY_TOPIC.items()}
        self._subscriber = Subscriber(broker, topics, self._take, f"towerwatch-board-{history.session}")
        self._painter = threading.Thread(target=self._keep_drawing, name="picture", daemon=True)
        self._lock, self._heard, self._stopping = threading.Lock(), threading.Event(), threading.Event()
        self._history_problem: str | None = None
        self.picture = Picture()
        self.events: Counter[tuple[str, str]] = Counter()

    def __enter__(self) -> Feed:
        self._subscriber.__enter__()
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._subscriber.__exit__()
        self._painter.join(1)
        self._save(
            lambda: self.history.note_statuses([(*key, time.time(), _UNWATCHED) for key in self._shown])
        )

    def silence(self, site: str, console: str, alarm_id: str, by: str) -> None:
        """Acknowledge on the board alone."""
        with self._lock:
            self._shown[site, console].silenced.add(alarm_id)
        self._heard.set()
        entry = Entry(time.time(), site, console, "audit", "ack", alarm_id, detail="on the board only", by=by)
        self._save(lambda: self.history.add([entry]))

    def _take(self, batch: list[Received]) -> None:
        entries = []
        with self._lock:
            for received in batch:
                if event := self._roster.hear(received, time.monotonic()):
                    site = received.topic.split("/")[2]
                    self._shown[site, event.console].silenced.discard(event.id)
                    self._count(event)
                    entries.append(_event_entry(site, event))
                else:
                    entries += _audit_entries(received)
        self._heard.set()
        if entries:
            self._save(lambda: self.history.add(entries))

    def _count(self, event: HeardEvent) -> None:
        # A metric's labels must not grow with whatever is on the bus.
        if event.category in ("fatigue", "equipment") and event.phase in ("raised", "escalated", "cleared"):
            self.events[event.category, event.phase] += 1

    def _keep_drawing(self) -> None:
        forgotten_s = -_FORGET_EVERY_S
        while not self._stopping.is_set():
            self._heard.clear()
            started_s, cpu_s = time.monotonic(), time.thread_time()
            self._draw(started_s)
            if started_s - forgotten_s >= _FORGET_EVERY_S or forgotten_s < 0:
                forgotten_s = started_s
                threading.Thread(target=self._save, args=(self.history.forget_old,), daemon=True).start()
            time.sleep(
                min(max((time.thread_time() - cpu_s) / _REDRAW_SHARE, _SHORTEST_REDRAW_S), _LONGEST_REDRAW_S)
            )
            self._heard.wait(_LONGEST_REDRAW_S)

    def _draw(self, now_s: float) -> None:
        wall_s, connected_s = time.time(), self._subscriber.listening_since_s
        listened_s = 0.0 if connected_s is None else now_s - connected_s
        with self._lock:
            rows = self._roster.rows(now_s)
            keyed = [((row.site, row.console), row) for row in rows]
            changes: list[tuple[str, str, float, str]] = [
                (*key, wall_s, row.worst) for key, row in keyed if self._shown[key].follow(row, wall_s)
            ]
            tiles = {"/".join(key): self._shown[key].tile(row, listened_s) for key, row in keyed}
            retired = self._shown.keys() - {key for key, _ in keyed}
            for key in retired:
                del self._shown[key]
                changes.append((*key, wall_s, _UNWATCHED))
        if problem := self._subscriber.problem:
            self._log.warn(problem, problem)
        if connected_s is None:
            self.picture = Picture(now_s, tiles, rows, problem or "connecting", self._history_problem)
        else:
            notice = ". ".join(filter(None, (problem, self._history_problem)))
            self.picture = Picture(now_s, tiles, rows, None, notice or None)
        alarms = {key: row.alarms for key, row in keyed if row.alarms != self._saved_alarms.get(key)}
        if alarms := alarms | dict.fromkeys(retired, ()):
            self._saved_alarms |= alarms
            self._save(lambda: self.history.note_open_alarms(alarms))
        if changes:
            self._save(lambda: self.history.note_statuses(changes))

    def _save(self, write: Callable[[], None]) -> None:
        """A history that fails must not take the tiles with it."""
        try:
            write()
        except sqlite3.Error as error:
            self._history_problem = (
                f"the history has gaps: {self.history.path} could not be written ({error})"
            )
            self._log.warn("history", self._history_problem)


def _event_entry(site: str, event: HeardEvent) -> Entry:
    return Entry(
        event.time.timestamp(),
        site,
        event.console,
        "event",
        event.phase,
        event.id,
        event.subject,
        event.state,
        ", ".join(event.reasons),
        simulated=event.simulated,
        message=f"{event.boot_id}/{event.seq}",
    )


def _audit_entries(received: Received) -> list[Entry]:
    *_, site, console, name = received.topic.split("/")
    if name != "audit" or received.retained or len(received.payload) > MAX_PAYLOAD_BYTES:
        return []
    with suppress(ValidationError):
        audit = HeardAudit.model_validate_json(received.payload)
        given = {
            key: value for key, value in audit.command.items() if key not in ("action", "time", "by", "id")
        }
        entry = Entry(
            audit.time.timestamp(),
            site,
            console,
            "audit",
            audit.action,
            str(audit.command.get("id") or " ".join(audit.alarm_ids)),
            detail=", ".join(f"{key} {value}" for key, value in given.items() if value is not None),
            by=audit.by or "",
            simulated=audit.simulated,
            message=f"{audit.boot_id}/{audit.seq}",
        )
        return [entry]
    return []
