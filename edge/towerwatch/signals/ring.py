"""A fixed buffer of the newest samples."""

import numpy as np

from towerwatch.samples import Floats


class RingBuffer:
    """Holds at least the newest `keep` columns. They stay contiguous, so reading them copies nothing."""

    def __init__(self, rows: int, keep: int, dtype: type[np.floating] = np.float64) -> None:
        self.keep = keep
        self._columns: Floats = np.full((rows, 2 * keep), np.nan, dtype)
        self._stop = 0

    def claim(self, count: int) -> Floats:
        """Room for `count` new columns, at most `keep`, for the caller to fill."""
        if self._stop + count > 2 * self.keep:
            self._columns[:, : self.keep] = self.newest(self.keep)
            self._stop = self.keep
        self._stop += count
        return self._columns[:, self._stop - count : self._stop]

    def newest(self, count: int) -> Floats:
        """The newest `count` columns, or all that there are."""
        return self._columns[:, max(self._stop - count, 0) : self._stop]
