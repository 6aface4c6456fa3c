"""Reads a recording as a stream, so that one cut short by a crash gives all that it holds."""

import json
import logging
import struct
from collections.abc import Collection, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, cast

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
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

    def read(
        self, kinds: Collection[type[Entry]], messages: bool = False
    ) -> Iterator[Entry | dict[str, Any]]:
        """Entries of those kinds; with `messages`, also each published one as `{"name", "payload"}`."""
        wanted = {TOPICS[kind]: kind for kind in kinds}
        topics: dict[int, str] = {}
        batch: list[tuple[int, Entry]] = []
        batches = 0
        try:
            verdicts = format_1.Verdicts(self.header.settings.get("policy", {}))
            for record in self._records():
                if isinstance(record, Channel):
                    topics[record.id] = record.topic
                if not isinstance(record, Message):
                    continue
                name = topics[record.channel_id]
                if name in wanted:
                    batch += decode(wanted[name], record.data)
                elif name == format_1.TOPIC and Measures in kinds:
                    batch += verdicts.decode(record.data)
                elif messages and not name.startswith("/"):
                    yield {"name": name.rpartition("/")[2], "payload": json.loads(record.data)}
                if name == TOPICS[Step]:
                    yield from (entry for _, entry in sorted(batch, key=itemgetter(0)))
                    batch, batches = [], batches + 1
        except _DAMAGE:
            raise InputError(
                f"recording {self.path} is damaged near byte {self.read_bytes}; copy it from the box again"
            ) from None
        if not batches:
            raise InputError(f"recording {self.path} ends before its first samples; copy or record it again")
        if self.cut_short:
            log.warning("%s was cut short, as by a crash or a full disk; read up to there", self.path)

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
                    # Headers without that field: only a replay of files starts its clock at 0.
                    return Header.model_validate({"dated": header["start_s"] != 0, **header})
        except _DAMAGE:
            pass
        raise InputError(
            f"{self.path} is not a whole towerwatch recording; name a file made with --record, "
            "or give a sensor's file with --camera, --eeg or --gaze"
        )
