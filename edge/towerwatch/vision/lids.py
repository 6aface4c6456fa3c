"""From the DFNN's log-odds of "closed" to a verdict, adapted to this person's own open eyes."""

import math
from collections import deque

from towerwatch.vision.head import Doubt
from towerwatch.vision.usual import Usual

# The line between open and shut lies a margin above the person's open level, within limits that no
# learning can move: whatever came before, eyes that the DFNN is sure are shut count as shut.
_MARGIN = 2.0
_LOWEST_LINE, _FIRST_LINE, _HIGHEST_LINE = -0.5, 0.5, 3.0
_TYPICAL_OPEN = -4.0
_P80 = 0.8

_SETTLED_AFTER_S = 0.7
_SETTLED_HYSTERESIS = 1.0
_GAP_S = 0.3

_BLINK_RISE = 2.5
_BLINK_RISE_WITHIN_S, _BLINK_TOP_S, _LONGEST_BLINK_S = 0.25, 0.15, 0.5
_PROOF_BLINKS, _PROOF_WITHIN_S = 3, 30.0
_NARROW_LEVEL, _HIGHEST_OPEN = -1.5, 2.0
_MAX_FPS = 240


class Lids:
    def __init__(self, closed_fraction: float) -> None:
        self._travel = closed_fraction / _P80
        self._open_level = Usual()
        self._blinks = _Blinks()
        self._looked_shut, self._counted_shut = _Spell(), _Spell()

    @property
    def adapted(self) -> bool:
        return self._open_level.value is not None

    def is_settled(self, time_s: float) -> bool:
        """A closure has lasted longer than any glance, so a sinking or turning head no longer excuses it."""
        return self._counted_shut.length_s(time_s) >= _SETTLED_AFTER_S

    def verdict(self, time_s: float, log_odds: float, doubt: Doubt | None) -> bool | None:
        """Whether the eyes are shut; None when they look it, but `doubt` may be the reason."""
        settled = self.is_settled(time_s)
        blinking = self._blinks.update(time_s, log_odds)
        if self._is_known_open(time_s, log_odds, settled):
            self._open_level.add(time_s, log_odds)
        if log_odds <= self._line() - _SETTLED_HYSTERESIS * settled:
            return blinking
        self._looked_shut.extend(time_s)
        if doubt and not settled and not blinking and self._looked_shut.length_s(time_s) < doubt.patience_s:
            return None
        self._counted_shut.extend(time_s)
        return True

    def _line(self) -> float:
        level = self._open_level.value
        if level is None:
            level, line = _TYPICAL_OPEN, _FIRST_LINE
        else:
            line = min(max(level + _MARGIN, _LOWEST_LINE), _HIGHEST_LINE)
        return level + (line - level) * self._travel

    def _is_known_open(self, time_s: float, log_odds: float, settled: bool) -> bool:
        """Lids that read as shut are learned as open only if they blink, which no sleeper's do."""
        level = self._open_level.value
        if (level is None or level > _NARROW_LEVEL) and self._blinks.are_regular(time_s):
            return log_odds < _HIGHEST_OPEN
        return log_odds < 0 and not settled


class _Spell:
    """A stretch of time in which something held, with short gaps bridged."""

    def __init__(self) -> None:
        self._start_s = self._end_s = -math.inf

    def extend(self, time_s: float) -> None:
        if time_s - self._end_s > _GAP_S:
            self._start_s = time_s
        self._end_s = time_s

    def length_s(self, time_s: float) -> float:
        return time_s - self._start_s if time_s - self._end_s <= _GAP_S else 0.0


class _Blinks:
    """Knows a blink by its sudden rise, because a camera often misses the moment when the lids meet."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=round(_MAX_FPS * _BLINK_RISE_WITHIN_S))
        self._rose_s = -math.inf
        self._foot: float | None = None
        self._ends_s: deque[float] = deque([-math.inf], maxlen=_PROOF_BLINKS)

    def update(self, time_s: float, log_odds: float) -> bool:
        """Whether the lids have just dropped."""
        while self._recent and time_s - self._recent[0][0] > _BLINK_RISE_WITHIN_S:
            self._recent.popleft()
        if self._foot is None and self._recent:
            before = sorted(level for _, level in self._recent)[(len(self._recent) - 1) // 2]
            if log_odds > before + _BLINK_RISE:
                self._rose_s, self._foot = time_s, before
        elif self._foot is not None:
            if time_s - self._rose_s > _LONGEST_BLINK_S:
                self._foot = None
            elif log_odds < self._foot + _BLINK_RISE / 2:
                self._foot = None
                self._ends_s.append(time_s)
        self._recent.append((time_s, log_odds))
        return (
            self._foot is not None
            and log_odds > self._foot + _BLINK_RISE
            and time_s - self._rose_s < _BLINK_TOP_S
        )

    def are_regular(self, time_s: float) -> bool:
        return time_s - self._ends_s[0] < _PROOF_WITHIN_S
