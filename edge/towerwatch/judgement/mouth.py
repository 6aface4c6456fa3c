"""What the mouth is doing that can account for shut eyes, and the count of yawns."""

import math

from towerwatch.judgement.sliding import SlidingSum
from towerwatch.measures import Measures

# Sleepers' lips part by under 0.1, and a laugh or a yawn opens them by 0.2 to 0.5.
YAWN_OPENING = 0.19
# The mesh wavers on a mouth that stays wide, so a yawn excuses until it is as narrow as a sleeper's can be.
_STILL_YAWNING_OPENING = 0.16
# Speech gets as wide for a syllable, but does not stay so.
_YAWN_S = 1.5
# Twice the jitter of a still mouth in infrared.
_SPEECH_MOVEMENT = 0.06
_COVERED_LIKENESS = 0.4
# The eyes open a moment after a yawn ends.
_LINGERS_S = 0.8
_STALE_S = 0.1


class Mouth:
    def __init__(self, window_s: float) -> None:
        self.yawns = SlidingSum(window_s)
        self._doing, self._until_s = "", -math.inf
        self._gaping_since_s = self._wide_s = -math.inf
        self._counted = False

    def follow(self, seen: Measures, head_down: bool) -> None:
        time_s, opening = seen.time_s, seen.mouth_opening or 0
        if opening > YAWN_OPENING:
            self._follow_yawn(time_s)
        if opening > (_STILL_YAWNING_OPENING if self.doing(time_s) == "yawn" else YAWN_OPENING):
            self._doing, self._until_s = "yawn", time_s + _LINGERS_S
        # A sinking head hides and distorts the mouth as well.
        elif not head_down and time_s > self._until_s - _STALE_S:
            if seen.mouth_likeness is not None and seen.mouth_likeness < _COVERED_LIKENESS:
                self._doing, self._until_s = "face_covered", time_s + _STALE_S
            elif (seen.mouth_movement or 0) > _SPEECH_MOVEMENT:
                self._doing, self._until_s = "speech", time_s + _STALE_S

    def doing(self, time_s: float) -> str | None:
        return self._doing if time_s <= self._until_s else None

    def _follow_yawn(self, time_s: float) -> None:
        if time_s - self._wide_s > _LINGERS_S:
            self._counted = False
        if time_s - self._wide_s > _LINGERS_S / 2:
            self._gaping_since_s = time_s
        self._wide_s = time_s
        if time_s - self._gaping_since_s >= _YAWN_S and not self._counted:
            self._counted = True
            self.yawns.add(time_s, 1)
