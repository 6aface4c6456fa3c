"""Writes a recording from a thread of its own, so that a slow or full disk never holds up monitoring."""

import logging
import os
import queue
import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timezone
from glob import escape
from pathlib import Path
from shutil import disk_usage
from typing import BinaryIO

from mcap.writer import IndexType, Writer

from towerwatch import __version__
from towerwatch.config import ConsoleConfig
from towerwatch.inputs import Step
from towerwatch.messages import Message, topic
from towerwatch.recording.entries import Entry
from towerwatch.recording.format import HEADER_NAME, TOPICS, Header, encode
from towerwatch.signals.windows import FEATURE_NAMES

log = logging.getLogger(__name__)

# A kill loses the batch being gathered and the one being written.
_BATCH_S = 0.75
_WAITING_BATCHES = 80
_CLOSE_S = 0.5
# The outbox often shares the disk, and alarms matter more than a recording.
_KEEP_FREE_BYTES = 50_000_000
_FOOTER_BYTES = 4096


@dataclass
class _Batch:
    start_s: float
    entries: defaultdict[type[Entry], list[tuple[int, Entry]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    messages: list[Message] = field(default_factory=list)


class Recorder:
    """With `patient`, as in a replay, it waits for the disk; otherwise it gives up on a minute's lag."""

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
        self._header = Header(
            towerwatch_version=__version__,
            boot_id=boot_id,
            start_s=start_s,
            wall_start_s=wall_start_s,
            settings=_settings_for_replay(config),
            feature_names=FEATURE_NAMES,
            **origin,
        )
        self._room_bytes = config.recording.max_mb * 1e6 - _FOOTER_BYTES
        self._over_cap = f"it reached recording.max_mb ({config.recording.max_mb:g})"
        ending = f"-{datetime.fromtimestamp(wall_start_s, timezone.utc):%Y%m%dT%H%M%SZ}-{boot_id}.mcap"
        self.path, earlier = path, []
        if path.is_dir():
            self.path, earlier = path / f"{config.console}{ending}", list(path.glob("*.mcap"))
        elif path.exists():
            # A service finds its own file after a restart, and must neither overwrite it nor stay down.
            self.path = path.with_name(path.stem + ending)
            earlier = [path, *path.parent.glob(f"{escape(path.stem)}-*.mcap")]
        self._room_bytes -= sum(recording.stat().st_size for recording in earlier)
        self.stopped_because: str | None = None
        self._batch, self._order = _Batch(start_s), 0
        self._batches: queue.Queue[_Batch | None] = queue.Queue(_WAITING_BATCHES)
        self._channels: dict[str, int] = {}
        self._thread = threading.Thread(target=self._write_all, name="recorder", daemon=True)

    def __enter__(self) -> "Recorder":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._hand_on(self._batch)
        self._hand_on(None)
        self._thread.join(None if self._patient else _CLOSE_S)

    def add(self, entry: Entry) -> None:
        self._batch.entries[type(entry)].append((self._order, entry))
        self._order += 1
        if isinstance(entry, Step) and entry.time_s - self._batch.start_s >= _BATCH_S:
            self._hand_on(self._batch)
            self._batch = _Batch(entry.time_s)

    def publish(self, message: Message) -> None:
        self._batch.messages.append(message)

    def _hand_on(self, batch: _Batch | None) -> None:
        if batch is None or self.stopped_because is None:
            try:
                self._batches.put(batch, block=self._patient)
            except queue.Full:
                self._stop("the disk cannot keep up")

    def _stop(self, reason: str) -> None:
        if self.stopped_because is None:
            self.stopped_because = reason
            log.warning("Recording to %s has stopped: %s. Monitoring goes on", self.path, reason)

    def _write_all(self) -> None:
        batches = iter(self._batches.get, None)
        try:
            if self._room_bytes <= 0:
                raise OSError(self._over_cap)
            # Physiological data is for its owner's eyes only.
            with open(self.path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                # An index would grow in memory for as long as the recording does.
                writer = Writer(file, index_types=IndexType.NONE)
                # mcap 1.6 keeps an entry for each chunk even so: 70 MB a day.
                vars(writer)["_Writer__chunk_indices"] = deque(maxlen=0)
                writer.start()
                writer.add_metadata(HEADER_NAME, {"header": self._header.model_dump_json()})
                writer.flush()
                for batch in batches:
                    if not self._write(writer, file, batch):
                        break
                writer.finish()
        except OSError as error:
            self._stop(error.strerror or str(error))
        for _ in batches:
            pass

    def _write(self, writer: Writer, file: BinaryIO, batch: _Batch) -> bool:
        site, console, header = self._config.site, self._config.console, self._header
        records = [
            (topic(site, console, message.topic_name), "json", message.model_dump_json().encode())
            for message in batch.messages
        ]
        records += [
            (name, "msgpack", encode(batch.entries[kind]))
            for kind, name in TOPICS.items()
            if kind in batch.entries or kind is Step
        ]
        size_bytes = sum(len(payload) for _, _, payload in records)
        if file.tell() + size_bytes > self._room_bytes:
            self._stop(self._over_cap)
            return False
        if disk_usage(self.path).free - size_bytes < _KEEP_FREE_BYTES:
            self._stop("the disk is full")
            return False

        time_ns = round((header.wall_start_s + batch.start_s - header.start_s) * 1e9)
        for name, encoding, payload in records:
            if name not in self._channels:
                self._channels[name] = writer.register_channel(name, encoding, schema_id=0)
            writer.add_message(self._channels[name], log_time=time_ns, data=payload, publish_time=time_ns)
        writer.flush()
        return True


def _settings_for_replay(config: ConsoleConfig) -> dict[str, object]:
    return {
        **config.model_dump(mode="json", include={"site", "console", "mains_hz", "policy"}),
        **{kind: "sim" if source.simulated else "recorded" for kind, source in config.sources.items()},
        "models": {name: str(path.absolute()) for name, path in config.models if path},
    }
