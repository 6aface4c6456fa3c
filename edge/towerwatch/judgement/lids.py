"""Lid aperture from gaze glasses to open or closed, between the wearer's own levels."""

import math

import numpy as np

from towerwatch.samples import Floats, GazeBlock

# In units of a typical open eye. No open eye is narrower, so a sleeper's lids are never learned as open.
_NARROWEST_OPEN = 0.25
# Some trackers' lids never meet; what is below this share of the open level can still be "shut".
_HIGHEST_SHUT_SHARE = 0.6
# Above the median, so that drooping lids and downward looks do not pull the open level after them.
_OPEN_QUANTILE = 0.75
_MEMORY_S = 1800.0
_LEARNED_AFTER_S = 1.0
_RELEARN_PERIOD_S = 1.0
_BIN = 0.01
_BINS = 200
# Finer timing than this changes no decision, and trackers send up to 500 samples a second.
_VERDICT_PERIOD_S = 0.02


class Lids:
    def __init__(self, closed_fraction: float) -> None:
        self._open_share = 1 - closed_fraction
        self._seconds_at = np.zeros(_BINS)
        self._learned_s = -math.inf
        self._last_slot = -math.inf
        self._closed_below = self._open_share
        self.learned = False

    def verdicts(self, block: GazeBlock) -> list[tuple[float, bool | None]]:
        """Times, with whether every tracked eye is closed; None where neither is tracked."""
        if block.lid_opening is None:
            return []
        slots = block.times_s // _VERDICT_PERIOD_S
        kept = slots > np.concatenate(([self._last_slot], slots[:-1]))
        self._last_slot = slots[-1]
        opening = np.fmax(block.lid_opening[kept, 0], block.lid_opening[kept, 1])
        if block.worn is not None:
            opening[~block.worn[kept]] = np.nan
        self._learn(opening[np.isfinite(opening)], block.time_s)
        return [
            (time_s, value <= self._closed_below if math.isfinite(value) else None)
            for time_s, value in zip(block.times_s[kept].tolist(), opening.tolist(), strict=True)
        ]

    def _learn(self, opening: Floats, now_s: float) -> None:
        bins = (opening / _BIN).clip(0, _BINS - 1).astype(np.intp)
        self._seconds_at += _VERDICT_PERIOD_S * np.bincount(bins, minlength=_BINS)
        first_open = round(_NARROWEST_OPEN / _BIN)
        # A closure may be the first, and then it sets the shut level that it is judged by.
        if now_s - self._learned_s < _RELEARN_PERIOD_S and bins.min(initial=_BINS) >= first_open:
            return
        self._seconds_at *= math.exp(-min(now_s - self._learned_s, _RELEARN_PERIOD_S) / _MEMORY_S)
        self._learned_s = now_s
        self.learned = bool(self._seconds_at[first_open:].sum() >= _LEARNED_AFTER_S)
        if not self.learned:
            self._closed_below = self._open_share
            return
        open_level = _NARROWEST_OPEN + _quantile(self._seconds_at[first_open:], _OPEN_QUANTILE)
        highest_shut = min(_NARROWEST_OPEN, _HIGHEST_SHUT_SHARE * open_level)
        shut_level = _quantile(self._seconds_at[: math.ceil(highest_shut / _BIN)], 0.5)
        self._closed_below = shut_level + self._open_share * (open_level - shut_level)


def _quantile(seconds_at: Floats, share: float) -> float:
    """The middle of the bin that holds the quantile; of the first bin if there is nothing yet."""
    cumulative = seconds_at.cumsum()
    return (int(cumulative.searchsorted(share * cumulative[-1])) + 0.5) * _BIN
