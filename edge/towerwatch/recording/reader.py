"""Reads a recording as a stream, so that one cut short by a crash gives all that it holds."""

import json
import logging
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, cast

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from pydantic_core import from_json
from zstandard import ZstdError

from towerwatch.errors import InputError, require_file
from towerwatch.inputs import Input, Step
from towerwatch.measures import Measures
from towerwatch.recording import format_1
from towerwatch.recording.entries import Entry
from towerwatch.recording.format import FORMAT_VERSION, HEADER_NAME, INPUTS, TOPICS, Header, decode

log = logging.getLogger(__name__)

# A chunk holds under a second; 512 channels at 20 kHz would be 40 MB.
_MAX_RECORD_BYTES = 256_000_000
_DAMAGE = (McapError, ZstdError, struct.error, ValueError, TypeError, KeyError, OverflowError)
_KINDS = {topic: kind for kind, topic in TOPICS.items()}

Batch = list[tuple[str, bytes]]
"""The topics and payloads of under a second."""


class Published(NamedTuple):
    name: str
    """Such as `state` or `event`."""
    payload: dict[str, Any]


class Recording:
    """Iterating gives what the core was fed, in order: every `Input`."""

    def __init__(self, path: Path) -> None:
        self.path = require_file(path, "recording")
        self.size_bytes = path.stat().st_size
        self.read_bytes = 0
        self.cut_short = False
        self.header = self._read_header()

    def __iter__(self) -> Iterator[Input]:
        return cast(Iterator[Input], self.read(INPUTS))

    def read(self, kinds: Collection[type[Entry]], messages: bool = False) -> Iterator[Entry | Published]:
        """Entries of those kinds; with `messages`, also each published one."""
        for batch in self.batches():
            if messages:
                yield from self.messages(batch)
            yield from self.entries(batch, kinds)

    def batches(self) -> Iterator[Batch]:
        """Nothing in them is decoded yet, which is most of the cost of reading."""
        topics: dict[int, str] = {}
        batch: Batch = []
        count = 0
        with self._refusing_damage():
            for record in self._records():
                if isinstance(record, Message):
                    batch.append((topics[record.channel_id], record.data))
                    if batch[-1][0] == TOPICS[Step]:
                        yield batch
                        batch, count = [], count + 1
                elif isinstance(record, Channel):
                    topics[record.id] = record.topic
        if not count:
            raise InputError(f"recording {self.path} ends before its first samples; copy or record it again")
        if self.cut_short:
            log.warning("%s was cut short, as by a crash or a full disk; read up to there", self.path)

    def entries[Kind: Entry](self, batch: Batch, kinds: Collection[type[Kind]]) -> list[Kind]:
        found: list[tuple[int, Any]] = []
        with self._refusing_damage():
            for topic, payload in batch:
                if (kind := _KINDS.get(topic)) and kind in kinds:
                    found += decode(kind, payload)
                elif topic == format_1.TOPIC and Measures in kinds:
                    found += self._verdicts.decode(payload)
        return [entry for _, entry in sorted(found, key=itemgetter(0))]

    def messages(self, batch: Batch) -> list[Published]:
        with self._refusing_damage():
            return [
                Published(topic.rpartition("/")[2], from_json(payload))
                for topic, payload in batch
                if not topic.startswith("/")
            ]

    @cached_property
    def _verdicts(self) -> format_1.Verdicts:
        return format_1.Verdicts(self.header.settings.get("policy", {}))

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE:
            raise InputError(
                f"recording {self.path} is damaged near byte {self.read_bytes}; copy it from the box again"
            ) from None

    def _records(self) -> Iterator[McapRecord]:
        with self.path.open("rb") as file:
            try:
                for record in StreamReader(
                    file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES
                ).records:
                    self.read_bytes = file.tell()
                    yield record
            except (EndOfFile, *_DAMAGE):
                # Only the last record can be half written; damage before it is not a crash's doing.
                if file.tell() < self.size_bytes:
                    raise
                self.cut_short = True

    def _read_header(self) -> Header:
        try:
            for record in self._records():
                if isinstance(record, Message):
                    break
                if isinstance(record, Metadata) and record.name == HEADER_NAME:
                    header = json.loads(record.metadata["header"])
                    if header["format_version"] > FORMAT_VERSION:
                        raise InputError(
                            f"recording {self.path} has format {header['format_version']}, newer than "
                            "this towerwatch reads; upgrade it"
                        )
                    # For headers without these fields: only a replay of files starts its clock at 0.
                    of_files = header["start_s"] == 0
                    return Header.model_validate({"dated": not of_files, "replayed": of_files, **header})
        except _DAMAGE:
            pass
        raise InputError(
            f"{self.path} is not a whole towerwatch recording; name a file made with --record, "
            "or give a sensor's file with --camera, --eeg or --gaze"
        )
