"""One MCAP file, written a chunk at a time. mcap's own chunking keeps an entry in memory for each."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import zstandard
from mcap.data_stream import RecordBuilder
from mcap.records import Channel, Chunk, Message
from mcap.writer import IndexType, Writer

from towerwatch.recording.format import HEADER_NAME, Header

Record = tuple[str, str, bytes]
"""A topic, its encoding and one message."""


class McapFile:
    def __init__(self, path: Path, header: Header) -> None:
        self.header = header
        self._channels: dict[str, int] = {}
        self._compressor = zstandard.ZstdCompressor()
        # Physiological data is for its owner's eyes only.
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb")
        self._frame = Writer(self._file, index_types=IndexType.NONE, use_chunking=False, use_statistics=False)
        self._frame.start()
        self._frame.add_metadata(HEADER_NAME, {"header": header.model_dump_json()})
        self._file.flush()

    @property
    def size_bytes(self) -> int:
        return self._file.tell()

    def add_chunk(self, time_s: float, records: Iterable[Record]) -> None:
        time_ns = round((self.header.wall_start_s + time_s - self.header.start_s) * 1e9)
        builder = RecordBuilder()
        for name, encoding, payload in records:
            if name not in self._channels:
                self._channels[name] = number = len(self._channels) + 1
                Channel(id=number, topic=name, message_encoding=encoding, metadata={}, schema_id=0).write(
                    builder
                )
            Message(
                self._channels[name], log_time=time_ns, data=payload, publish_time=time_ns, sequence=0
            ).write(builder)
        plain = bytes(builder.end())
        Chunk(
            compression="zstd",
            data=self._compressor.compress(plain),
            message_start_time=time_ns,
            message_end_time=time_ns,
            uncompressed_crc=zlib.crc32(plain),
            uncompressed_size=len(plain),
        ).write(builder)
        self._file.write(builder.end())
        self._file.flush()

    def close(self) -> None:
        with self._file:
            self._frame.finish()
