"""What the bus tells a person: no flood fills the journal, and no sender's text steers a terminal."""

import logging
import time

from towerwatch.errors import printable

_REPEAT_AFTER_S = 60.0
_MAX_LENGTH = 160

_logger = logging.getLogger("towerwatch.bus")


def excerpt(text: str) -> str:
    return printable(text[:_MAX_LENGTH])


class QuietLog:
    """Logs each kind of trouble at most once a minute, and then says how many were left out."""

    def __init__(self) -> None:
        self._quiet_until_s: dict[str, float] = {}
        self._left_out: dict[str, int] = {}

    def warn(self, kind: str, text: str) -> None:
        now_s = time.monotonic()
        if now_s < self._quiet_until_s.get(kind, now_s):
            self._left_out[kind] = self._left_out.get(kind, 0) + 1
            return
        self._quiet_until_s[kind] = now_s + _REPEAT_AFTER_S
        left_out = self._left_out.pop(kind, 0)
        _logger.warning("%s%s", text, f" ({left_out} more like it were not logged)" if left_out else "")
