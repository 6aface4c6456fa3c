"""Gaze columns of a live tracker, whose lid unit is checked for as long as it runs."""

import time
from collections import defaultdict, deque

import numpy as np

from towerwatch.samples import Floats, GazeBlock
from towerwatch.sensors.channels.gaze_columns import GazeColumns
from towerwatch.sensors.settings import GazeSettings

_CHECK_EVERY_S = 1.0
_REMEMBERED_CHECKS = 600

# A shut lid in millimetres looks like an open one in fractions, so what was seen must outlast a reconnection.
_seen: defaultdict[tuple[str, int], deque[Floats]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_CHECKS))


class LiveColumns:
    def __init__(self, columns: GazeColumns, settings: GazeSettings) -> None:
        self._columns = columns
        self._seen = _seen[settings.source, len(columns.indices)]
        self._check_due_s = 0.0

    def block(self, times_s: Floats, rows: Floats) -> GazeBlock:
        """`rows` hold all of the tracker's columns."""
        values = rows[:, self._columns.indices]
        if len(values) and time.monotonic() >= self._check_due_s:
            self._check_due_s = time.monotonic() + _CHECK_EVERY_S
            self._seen.append(values[-1].copy())
            # Glasses that lie on the desk give pupils of any size.
            self._columns.require_plausible(np.array(self._seen), pupils=False)
        return self._columns.block(times_s, values)
