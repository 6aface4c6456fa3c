"""Whether the position is in use. A `close` command lasts only until someone is seen at work there."""

import math


class Position:
    def __init__(self, vacant_s: float, leaving_s: float) -> None:
        """Whoever closes it has `leaving_s` to go; after `vacant_s` with nobody seen, they have gone."""
        self._vacant_s, self._leaving_s = vacant_s, leaving_s
        self._closed_s = self._seen_s = -math.inf
        self.closed = False

    def close(self, now_s: float) -> None:
        self.closed, self._closed_s, self._seen_s = True, now_s, now_s

    def is_back_in_use(self, now_s: float, someone_is_seen: bool) -> bool:
        if not (self.closed and someone_is_seen):
            return False
        unseen_s, self._seen_s = now_s - self._seen_s, now_s
        return unseen_s >= self._vacant_s or now_s - self._closed_s >= self._leaving_s
