"""From the DFNN's log-odds of "closed" to a verdict, adapted to this person's own open eyes."""

import math
from collections import deque

from towerwatch.vision.doubt import Doubt
from towerwatch.vision.usual import Usual

# The DFNN is trained so that its log-odds follow the lid: about 1.5 at 80% shut, 0 at 70%, -2.5 at 50%.
_P80, _SHUT_AT_P80, _LOG_ODDS_PER_LID = 0.8, 1.5, 13.0
# Just under that line, a narrow or lowered eye and a poorly seen shut one look alike.
_UNCLEAR_BAND, _LEAST_UNCLEAR_BAND = 1.5, 0.5
_UNCLEAR = Doubt("unclear", patience_s=10.0)
_SMOOTHING_S = 0.4

# Both lines rise to clear a person's own open level, but that level is capped: whatever came before,
# eyes that the DFNN is sure are shut count as shut.
_OPEN_MARGIN = 1.0
_NARROW_LEVEL, _HIGHEST_OPEN_LEVEL = -1.5, 1.25

_SETTLED_AFTER_S, _SETTLED_ALLOWANCE = 0.7, 0.25
_GAP_S = 0.3

_BLINK_RISE = 2.5
_BLINK_RISE_WITHIN_S, _BLINK_TOP_S, _LONGEST_BLINK_S = 0.25, 0.15, 0.5
_PROOF_BLINKS, _PROOF_WITHIN_S = 3, 30.0
_MAX_FPS = 240


class Lids:
    def __init__(self, closed_fraction: float) -> None:
        self._shut_line = _SHUT_AT_P80 + _LOG_ODDS_PER_LID * (closed_fraction - _P80)
        self._open_level = Usual()
        self._blinks = _Blinks()
        self._not_open, self._shut = _Spell(), _Spell()
        self._smoothed = 0.0
        self._time_s = self._open_s = -math.inf

    @property
    def adapted(self) -> bool:
        return self._open_level.value is not None

    def is_settled(self, time_s: float) -> bool:
        """A closure has lasted longer than any glance, so a sinking or turning head no longer excuses it."""
        return self._shut.length_s(time_s) >= _SETTLED_AFTER_S

    def verdict(self, time_s: float, log_odds: float, doubts: list[Doubt]) -> bool | Doubt:
        """Whether the eyes are shut, or why that cannot be told."""
        self._smoothed += (log_odds - self._smoothed) * -math.expm1((self._time_s - time_s) / _SMOOTHING_S)
        self._time_s = time_s
        settled = self.is_settled(time_s)
        blinking = self._blinks.update(time_s, log_odds)
        if self._is_known_open(time_s, log_odds, settled):
            self._open_level.add(time_s, log_odds)

        open_line, shut_line = self._lines()
        if log_odds < open_line:
            for doubt in doubts:
                if log_odds > open_line - doubt.open_margin:
                    return doubt
            self._open_s, self._smoothed = time_s, log_odds
            return blinking
        self._not_open.extend(time_s)
        excess = max(log_odds, self._smoothed + _SETTLED_ALLOWANCE * settled) - shut_line
        waited_s = min(self._not_open.length_s(time_s), time_s - self._blinks.last_s)
        for doubt in (_UNCLEAR,) if settled else (*doubts, _UNCLEAR):
            if doubt.stands(excess, waited_s):
                return (blinking and time_s - self._open_s <= _GAP_S) or doubt
        self._shut.extend(time_s)
        return True

    def _lines(self) -> tuple[float, float]:
        """Eyes are open under the first, and shut over the second."""
        open_line = self._shut_line - _UNCLEAR_BAND
        if self._open_level.value is not None:
            open_line = max(open_line, self._open_level.value + _OPEN_MARGIN)
        return open_line, max(self._shut_line, open_line + _LEAST_UNCLEAR_BAND)

    def _is_known_open(self, time_s: float, log_odds: float, settled: bool) -> bool:
        """Lids that read as shut are learned as open only if they blink, which no sleeper's do."""
        level = self._open_level.value
        if (level is None or level > _NARROW_LEVEL) and self._blinks.are_regular(time_s):
            return log_odds < _HIGHEST_OPEN_LEVEL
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

    @property
    def last_s(self) -> float:
        return self._ends_s[-1]

    def are_regular(self, time_s: float) -> bool:
        return time_s - self._ends_s[0] < _PROOF_WITHIN_S
