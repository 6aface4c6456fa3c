"""Where a console's recordings lie: their names, the room that is left, and when they are deleted."""

import logging
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from glob import escape
from pathlib import Path
from shutil import disk_usage
from typing import NamedTuple

from towerwatch.recording.format import Header

log = logging.getLogger(__name__)

# The outbox often shares the disk, and alarms matter more than a recording.
_KEEP_FREE_BYTES = 50_000_000
_FOOTER_BYTES = 4096
# At the default cap that is a night's warning, with EEG and gaze.
_NEARLY_FULL_SHARE = 0.8


class Headroom(NamedTuple):
    left_bytes: float
    used_bytes: float
    limit: str
    """What will end the recording."""

    @property
    def nearly_full(self) -> bool:
        return self.used_bytes >= _NEARLY_FULL_SHARE * (self.used_bytes + self.left_bytes)


class Shelf:
    """`path` is a folder, or the first file."""

    def __init__(self, path: Path, console: str, max_mb: float) -> None:
        self._max_mb = max_mb
        self._first = None if path.is_dir() else path
        self._folder, self._stem = (path.parent, path.stem) if self._first else (path, console)
        self._others_bytes = 0

    def new_path(self, header: Header) -> Path:
        # A service finds its own file after a restart, and must neither overwrite it nor stay down.
        if self._first and not os.path.lexists(self._first):
            return self._first
        began = datetime.fromtimestamp(header.wall_start_s, UTC)
        return self._folder / f"{self._stem}-{began:%Y%m%dT%H%M%SZ}-{header.boot_id}.mcap"

    def survey(self, in_use: Path | None, retention_days: float | None) -> None:
        """Count the other recordings, once this console's own that are too old have been deleted."""
        own = re.compile(rf"{re.escape(self._stem)}-\d{{8}}T\d{{6}}Z-[\w.]+\.mcap")
        pattern = f"{escape(self._stem)}-*.mcap" if self._first else "*.mcap"
        self._others_bytes = 0
        for path in {*self._folder.glob(pattern), self._first} - {in_use}:
            # A link may lead nowhere, and a file be moved away just now.
            with suppress(OSError):
                if path and path.is_file():
                    status = path.stat()
                    self._others_bytes += status.st_size
                    expired = retention_days and time.time() - status.st_mtime > retention_days * 86_400
                    if expired and (path == self._first or own.fullmatch(path.name)):
                        path.unlink()
                        self._others_bytes -= status.st_size
                        log.info("Deleted %s, which was older than recording.retention_days", path)

    def room(self, in_use_bytes: int) -> Headroom:
        used_bytes = self._others_bytes + in_use_bytes
        left_bytes, limit = min(
            (self._max_mb * 1e6 - used_bytes, f"it reached recording.max_mb ({self._max_mb:g})"),
            (disk_usage(self._folder).free - _KEEP_FREE_BYTES, "the disk is full"),
        )
        return Headroom(left_bytes - _FOOTER_BYTES, used_bytes, limit)
