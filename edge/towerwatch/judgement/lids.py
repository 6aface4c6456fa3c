"""Open, shut or unclear: the one judgement of lids, whichever sensor measured them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

UNCLEAR_BAND = 0.115
"""In shares of the lid's travel. Just short of shut, a lowered eye and a poorly seen shut one look alike."""
GLANCE_S = 0.7
"""Lids lead a glance or a turn by less than this, so a longer closure began on its own."""
PATIENCE_S = 10.0
"""No doubt about lids that neither open nor blink lasts longer."""
# Spans a frame at 5 fps, or a slip of the classifier.
_GAP_S = 0.3


class Doubt(NamedTuple):
    """A reason why lids that look shut may belong to someone who is awake."""

    reason: str
    outweighed_by: float = 0.0
    """Lids that lie this far beyond the line for shut count as shut in spite of it."""
    patience_s: float = PATIENCE_S


_UNCLEAR = Doubt("unclear")


class Lids:
    def __init__(self) -> None:
        self._not_open, self._shut = _Spell(), _Spell()
        self.blinked_s = -math.inf
        """When the last blink began: a sign that both the sensor and the person are alive."""

    def is_settled(self, time_s: float) -> bool:
        """A closure is under way that no glance or turn accounts for."""
        return self._shut.length_s(time_s) >= GLANCE_S

    def verdict(
        self, time_s: float, excess: float, doubts: Sequence[Doubt] = (), still: bool = True
    ) -> bool | Doubt:
        """Whether lids that lie `excess` beyond the line for shut are shut, or why that cannot be told."""
        if excess < -UNCLEAR_BAND:
            if 0 < self._shut.length_s(time_s) < GLANCE_S:
                self.blinked_s = self._shut.start_s
            return False
        self._not_open.extend(time_s)
        waited_s = min(self._not_open.length_s(time_s), time_s - self.blinked_s)
        # Nothing excuses a settled closure, and on a still head it carries on through the unclear band.
        for doubt in (_UNCLEAR,) * (not still) if self.is_settled(time_s) else (*doubts, _UNCLEAR):
            if excess < doubt.outweighed_by and waited_s < doubt.patience_s:
                return doubt
        self._shut.extend(time_s)
        return True


class _Spell:
    """A stretch of time in which something held, with short gaps bridged."""

    def __init__(self) -> None:
        self.start_s = self._end_s = -math.inf

    def extend(self, time_s: float) -> None:
        if time_s - self._end_s > _GAP_S:
            self.start_s = time_s
        self._end_s = time_s

    def length_s(self, time_s: float) -> float:
        return time_s - self.start_s if time_s - self._end_s <= _GAP_S else 0.0
