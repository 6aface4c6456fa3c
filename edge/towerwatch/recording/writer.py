"""Writes a recording from a thread of its own, so that a slow or full disk never holds up monitoring."""

import logging
import math
import queue
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from towerwatch import __version__
from towerwatch.config import ConsoleConfig
from towerwatch.inputs import BoxTrouble, Restart, Step, TimedCommand
from towerwatch.messages import Handover, Message, State, topic
from towerwatch.recording.entries import Entry
from towerwatch.recording.format import TOPICS, Header, encode
from towerwatch.recording.mcap_file import McapFile, Record
from towerwatch.recording.shelf import Shelf
from towerwatch.signals.windows import FEATURE_NAMES

log = logging.getLogger(__name__)

# A kill loses the batch being gathered and the one being written.
_BATCH_S = 0.75
_WAITING_BATCHES = 80
_CLOSE_S = 0.5
_SURVEY_EVERY_S = 10.0
_RETRY_AFTER_ERROR_S = 600.0
_FILE_S = 86_400.0


@dataclass
class _Batch:
    start_s: float
    header: Header | None = None
    """It begins a file."""
    entries: defaultdict[type[Entry], list[tuple[int, Entry]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    messages: list[Message] = field(default_factory=list)


class Recorder:
    """With `patient`, as in a replay, it waits for the disk, keeps to one file and deletes nothing."""

    def __init__(
        self,
        config: ConsoleConfig,
        path: Path,
        boot_id: str,
        start_s: float,
        wall_start_s: float,
        patient: bool,
        **origin: bool,
    ) -> None:
        self._config, self._patient = config, patient
        self._retention_days = None if patient else config.recording.retention_days
        self._first_header = Header(
            towerwatch_version=__version__,
            boot_id=boot_id,
            start_s=start_s,
            wall_start_s=wall_start_s,
            settings=_settings_for_replay(config),
            feature_names=FEATURE_NAMES,
            **origin,
        )
        self._shelf = Shelf(path, config.console, config.recording.max_mb)
        self.path = self._shelf.new_path(self._first_header)
        self.stopped_because: str | None = None
        self.nearly_full = False

        self._batch, self._order, self._files = _Batch(start_s, self._first_header), 0, 1
        self._step = Step(start_s, wall_start_s)
        self._state: State | None = None
        self._trouble: BoxTrouble | None = None
        self._file_began_s = start_s
        self._vacant_since_s: float | None = None
        self._batches: queue.Queue[_Batch | None] = queue.Queue(_WAITING_BATCHES)

        self._thread = threading.Thread(target=self._write_all, name="recorder", daemon=True)
        self._file: McapFile | None = None
        self._survey_due_s = self._retry_s = -math.inf
        self._may_resume = False

    def __enter__(self) -> Recorder:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._hand_on(self._batch)
        self._hand_on(None)
        self._thread.join(None if self._patient else _CLOSE_S)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, TimedCommand) and isinstance(entry.command, Handover):
            # Whoever was named may not have sat down yet, and belongs in one file with their name.
            self._vacant_since_s = math.inf
            if self._file_is_older_than(_FILE_S):
                self._begin_file()
        self._batch.entries[type(entry)].append((self._order, entry))
        self._order += 1
        if isinstance(entry, BoxTrouble):
            self._trouble = entry
        elif isinstance(entry, Step):
            self._step = entry
            if entry.time_s - self._batch.start_s >= _BATCH_S:
                self._end_batch(entry.time_s)

    def publish(self, message: Message) -> None:
        self._batch.messages.append(message)
        if isinstance(message, State):
            self._state = message
            if message.state != "vacant":
                self._vacant_since_s = None
            elif self._vacant_since_s is None:
                self._vacant_since_s = self._step.time_s

    def _end_batch(self, now_s: float) -> None:
        # The core forgets a controller at a hand-over, so a replay that starts there misses nothing.
        since_s = self._vacant_since_s
        left_seat = since_s is not None and now_s - since_s > self._config.policy.handover_s
        resumes = self.stopped_because and self._may_resume
        if resumes or self._file_is_older_than(_FILE_S if left_seat else 2 * _FILE_S):
            self._begin_file()
        else:
            self._hand_on(self._batch)
            self._batch = _Batch(now_s)

    def _file_is_older_than(self, age_s: float) -> bool:
        """Only whole files are deleted, so retention needs new ones. No fatigue alarm is cut in two."""
        calm = not self.stopped_because and not (self._state and self._state.episode_id)
        return bool(self._retention_days) and calm and self._step.time_s - self._file_began_s >= age_s

    def _begin_file(self) -> None:
        first, now_s = self._first_header, self._step.time_s
        self._hand_on(self._batch)
        self._files += 1
        changes = {
            "start_s": now_s,
            "wall_start_s": self._step.wall_time_s,
            "uptime_s": now_s - first.start_s,
        }
        header = first.model_copy(update=changes | {"boot_id": f"{first.boot_id}.{self._files}"})
        self._batch, self._file_began_s = _Batch(now_s, header), now_s
        self.stopped_because = None
        self.add(Restart(now_s, position_closed=bool(self._state and self._state.position_closed)))
        if self._trouble:
            self.add(replace(self._trouble, time_s=now_s))

    def _hand_on(self, batch: _Batch | None) -> None:
        if batch and self.stopped_because:
            batch = _Batch(batch.start_s)
        try:
            self._batches.put(batch, block=self._patient)
        except queue.Full:
            self._stop("the disk cannot keep up", self._step.time_s + _RETRY_AFTER_ERROR_S)

    def _stop(self, reason: str, retry_s: float) -> None:
        if self.stopped_because is None:
            self._retry_s, self._may_resume, self.stopped_because = retry_s, False, reason
            log.warning("Recording to %s has stopped: %s. Monitoring goes on", self.path, reason)

    def _write_all(self) -> None:
        for batch in iter(self._batches.get, None):
            try:
                self._write(batch)
            except OSError as error:
                self._stop(error.strerror or str(error), batch.start_s + _RETRY_AFTER_ERROR_S)
                self._close_file()
        self._close_file()

    def _write(self, batch: _Batch) -> None:
        if batch.header or (self.stopped_because and not batch.entries):
            self._close_file()
        if batch.header or batch.start_s >= self._survey_due_s:
            self._survey_due_s = batch.start_s + _SURVEY_EVERY_S
            self._shelf.survey(self.path if self._file else None, self._retention_days)
        records = self._records(batch)
        room = self._shelf.room(self._file.size_bytes if self._file else 0)
        self.nearly_full = room.nearly_full
        if not (batch.header or self._file):
            if self.stopped_because and not (self._patient or self.nearly_full or batch.entries):
                self._may_resume = batch.start_s >= self._retry_s
        elif sum(len(payload) for _, _, payload in records) > room.left_bytes:
            self._stop(room.limit, batch.start_s + _SURVEY_EVERY_S)
            self._close_file()
        else:
            if batch.header:
                self.path = self._shelf.new_path(batch.header)
                self._file = McapFile(self.path, batch.header)
            if self._file:
                self._file.add_chunk(batch.start_s, records)

    def _records(self, batch: _Batch) -> list[Record]:
        site, console = self._config.site, self._config.console
        return [
            (topic(site, console, message.topic_name), "json", message.model_dump_json().encode())
            for message in batch.messages
        ] + [
            (name, "msgpack", encode(batch.entries.get(kind, [])))
            for kind, name in TOPICS.items()
            if kind in batch.entries or kind is Step
        ]

    def _close_file(self) -> None:
        if self._file:
            # A file without its footer still reads.
            with suppress(OSError):
                self._file.close()
            self._file, self._survey_due_s = None, -math.inf


def _settings_for_replay(config: ConsoleConfig) -> dict[str, object]:
    return {
        **config.model_dump(mode="json", include={"site", "console", "mains_hz", "policy"}),
        **{kind: "sim" if source.simulated else "recorded" for kind, source in config.sources.items()},
        "models": {name: str(path.absolute()) for name, path in config.models if path},
    }
