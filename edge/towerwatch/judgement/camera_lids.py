"""The DFNN's log-odds as a lid position, against this person's own open eyes."""

import math
from collections import deque
from collections.abc import Sequence

from towerwatch.judgement.lids import GLANCE_S, UNCLEAR_BAND, Doubt, Lids
from towerwatch.measures import EyeMeasures
from towerwatch.usual import Usual

LOG_ODDS_PER_LID = 13.0
"""The DFNN is trained so that its log-odds follow the lid: 1.5 at 80% shut, 0 at 70% and -2.5 at 50%."""
PLAINLY_OPEN = -2.5
_LID_AT_EVEN_ODDS = 0.8 - UNCLEAR_BAND
_BAND = UNCLEAR_BAND * LOG_ODDS_PER_LID
# Narrow eyes raise the lines, but only so far: eyes that the DFNN is sure are shut always count as shut.
_OPEN_MARGIN, _MOST_RAISED = 1.0, 1.0
# A camera often misses the moment when the lids meet, so a blink is also known by its sudden rise.
_BLINK_RISE, _BLINK_RISE_S = 2.5, 0.25


def combined(eyes: Sequence[EyeMeasures]) -> float:
    """The more open eye decides; the other only tips it when it is undecided."""
    each = [eye.closed_log_odds for eye in eyes]
    return min(sum(each) / len(each), min(each) + _BAND)


def lid_shut(log_odds: float) -> float:
    """As a share of its travel."""
    return _LID_AT_EVEN_ODDS + log_odds / LOG_ODDS_PER_LID


def lines(closed_fraction: float) -> tuple[float, float]:
    """Anyone's eyes are open under the first log-odds, and shut over the second."""
    shut_line = LOG_ODDS_PER_LID * (closed_fraction - _LID_AT_EVEN_ODDS)
    return shut_line - _BAND, shut_line + _MOST_RAISED


class CameraLids:
    def __init__(self, closed_fraction: float) -> None:
        self._shut_line = lines(closed_fraction)[0] + _BAND
        self._open_level = Usual()
        self._recent: deque[tuple[float, float]] = deque()
        self._rose_s, self._foot = -math.inf, math.inf
        self.lids = Lids()

    @property
    def adapted(self) -> bool:
        return self._open_level.value is not None

    def verdict(
        self, time_s: float, log_odds: float, doubts: Sequence[Doubt], still: bool = True
    ) -> bool | Doubt:
        """Whether the eyes are shut, or why that cannot be told."""
        line = self._shut_line
        if (level := self._open_level.value) is not None:
            line += min(max(level + _OPEN_MARGIN + _BAND - line, 0), _MOST_RAISED)
        verdict = self.lids.verdict(time_s, (log_odds - line) / LOG_ODDS_PER_LID, doubts, still)
        if verdict is False:
            self._open_level.add(time_s, log_odds)
        return self._is_dropping(time_s, log_odds) or verdict

    def _is_dropping(self, time_s: float, log_odds: float) -> bool:
        recent, since_s = self._recent, time_s - self._rose_s
        while recent and time_s - recent[0][0] > _BLINK_RISE_S:
            recent.popleft()
        if since_s <= GLANCE_S and log_odds < self._foot + _BLINK_RISE / 2:
            self.lids.blinked_s, self._rose_s = self._rose_s, -math.inf
        elif since_s > GLANCE_S and recent:
            self._foot = sorted([level for _, level in recent])[(len(recent) - 1) // 2]
            if log_odds > self._foot + _BLINK_RISE:
                self._rose_s = time_s
        recent.append((time_s, log_odds))
        return log_odds > self._foot + _BLINK_RISE and time_s - self._rose_s < _BLINK_RISE_S * 0.6
