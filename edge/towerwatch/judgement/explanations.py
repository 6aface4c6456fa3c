"""What can account for shut eyes in someone who is awake, and for how long."""

import math

from towerwatch.judgement.settings import PolicySettings


class Explanations:
    def __init__(self, settings: PolicySettings) -> None:
        self._settings = settings
        self._allowance_s = settings.explained_s
        self._drawn_on = False
        self._time_s = -math.inf
        self.activity_s = -math.inf
        """When the last `activity` command came."""
        self.current: str | None = None

    def is_active(self, time_s: float) -> bool:
        return time_s - self.activity_s < self._settings.activity_s

    def explain(self, time_s: float, closed: bool | None, closure_s: float, mouth: str | None) -> str | None:
        """Why this moment's closure does not count, given its length so far and what the mouth is doing."""
        limits = self._settings
        elapsed_s, self._time_s = min(max(time_s - self._time_s, 0), limits.gap_s), time_s
        if closed is False:
            # Earned back only with open eyes, so a jaw that hangs open cannot excuse one nod after another.
            self._allowance_s = min(self._allowance_s + elapsed_s, limits.explained_s)
            self.current, self._drawn_on = None, False
        # A blink needs no excuse, and still has to be counted.
        elif closed and (self.current or closure_s + elapsed_s >= limits.blink_s):
            # It runs down from the closure's start until the eyes open, however the mouth wavers meanwhile.
            if self._drawn_on or mouth:
                drawn_s = elapsed_s if self._drawn_on else closure_s
                self._allowance_s, self._drawn_on = max(self._allowance_s - drawn_s, 0), True
            if self.is_active(time_s):
                self.current = "activity"
            elif mouth and self._allowance_s > 0 and closure_s < limits.sleep_s:
                self.current = mouth
            else:
                self.current = None
        return self.current if closed else None
