"""One timeline of open, shut and unobserved eyes, turned into closures, blinks and PERCLOS."""

import math
from dataclasses import dataclass

from towerwatch.judgement.settings import PolicySettings
from towerwatch.judgement.sliding import SlidingSum

# Sample times are rounded by containers and drivers, so a threshold is met a millisecond early.
_TOLERANCE_S = 1e-3
# A glimpse cannot tell a blink from a sleep, so it does not count as watching.
_WATCHING_AFTER_S = 0.5
_SLOWEST_PERIOD_S = 0.2
# Quick blinkers reach a quarter.
_MOSTLY_SHUT_SHARE = 0.4


@dataclass(frozen=True, slots=True)
class Closure:
    start_s: float
    duration_s: float


@dataclass(frozen=True, slots=True)
class EyeStatistics:
    perclos: float | None
    coverage: float
    blinks_per_min: float | None
    blink_duration_s: float | None
    long_closures: int | None


@dataclass(slots=True)
class _OngoingClosure:
    start_s: float
    shut_until_s: float
    closed_s: float = 0.0
    open_s: float = 0.0
    unobserved_s: float = 0.0
    counted_s: float = 0.0
    length_s: float = 0.0
    """As the thresholds see it."""


class Closures:
    """Each sample's verdict holds until the next sample, unless that is more than a gap late."""

    def __init__(self, settings: PolicySettings, notes: list[Closure]) -> None:
        """Closures are appended to `notes` as they end, and a long one also while it grows."""
        self._settings = settings
        self._notes = notes
        self._gap_s = settings.gap_s + _TOLERANCE_S
        self._observed, self._closed, self._blinks, self._blinking, self._long = (
            SlidingSum(settings.perclos_window_s) for _ in range(5)
        )
        self._verdict: bool | None = None
        self._period_s = _SLOWEST_PERIOD_S / 2
        self._closure: _OngoingClosure | None = None
        self._observed_since_s = self._observed_s = -math.inf

        self.microsleeps = SlidingSum(settings.microsleep_window_s)
        self.slow_closures = SlidingSum(settings.slow_closure_window_s)
        self.time_s = -math.inf
        """The newest sample's time."""
        self.watched_s = -math.inf
        """When the eyes were last observed for long enough to judge."""
        self.longest_s = 0.0
        """The longest closure that the policy has not taken yet."""
        self.open_s = 0.0
        """Observed open time since the last closure that was no blink."""

    @property
    def ongoing_s(self) -> float:
        return self._closure.length_s if self._closure else 0.0

    def add(self, time_s: float, closed: bool | None) -> None:
        elapsed_s = time_s - self.time_s
        if elapsed_s <= 0:
            return
        if elapsed_s <= self._period_s + self._gap_s:
            self._hold(elapsed_s)
            self._period_s += (min(elapsed_s, _SLOWEST_PERIOD_S) - self._period_s) / 10
        else:
            self._hold(self._period_s)
            self._end_closure()
        self.time_s, self._verdict = time_s, closed
        if closed is None:
            return

        if time_s - self._observed_s > self._period_s + self._gap_s:
            self._observed_since_s = time_s
        self._observed_s = time_s
        # Scraps of a closure tell nothing: a sleeper seen only now and then must not pass for awake.
        if closed and self._extend_closure(time_s) < self._settings.microsleep_s:
            return
        if time_s - self._observed_since_s >= _WATCHING_AFTER_S:
            self.watched_s = time_s

    def withdraw(self) -> None:
        """The closure under way has been explained, so it is neither a blink nor a long closure."""
        self._closure = self._verdict = None

    def take_longest_s(self) -> float:
        """The longest closure since the last call."""
        closure = self._closure
        # A recording may end before a long closure does.
        if closure and self.longest_s and not self._is_blink(closure):
            self._notes.append(Closure(closure.start_s, closure.shut_until_s - closure.start_s))
        longest_s, self.longest_s = self.longest_s, 0.0
        return longest_s

    def perclos(self, now_s: float) -> float | None:
        observed_s = self._observed.total(now_s)
        if observed_s < self._settings.perclos_min_observed_s:
            return None
        return min(self._closed.total(now_s) / observed_s, 1.0)

    def mostly_shut_s(self, now_s: float) -> float:
        """The shut time in the window, blinks included, if it is much of what was observed. Else 0."""
        shut_s = self._closed.total(now_s) + self._blinking.total(now_s)
        return shut_s if shut_s > _MOSTLY_SHUT_SHARE * self._observed.total(now_s) else 0.0

    def statistics(self, now_s: float) -> EyeStatistics:
        observed_s, blinks = self._observed.total(now_s), self._blinks.total(now_s)
        perclos = self.perclos(now_s)
        return EyeStatistics(
            perclos=perclos,
            coverage=min(observed_s / self._settings.perclos_window_s, 1.0),
            blinks_per_min=None if perclos is None else 60 * blinks / observed_s,
            blink_duration_s=self._blinking.total(now_s) / blinks if blinks else None,
            long_closures=round(self._long.total(now_s)) if observed_s else None,
        )

    def _hold(self, duration_s: float) -> None:
        """Account for the previous verdict over the time that it held."""
        verdict, closure, until_s = self._verdict, self._closure, self.time_s + duration_s
        if verdict is not None:
            self._observed.add(self.time_s, duration_s)
        if verdict is False:
            self.open_s += duration_s
        if closure is None:
            return

        if verdict:
            closure.closed_s += duration_s
            closure.shut_until_s = until_s
            if not self._is_blink(closure):
                self._closed.add(self.time_s, closure.closed_s - closure.counted_s)
                closure.counted_s = closure.closed_s
                self.open_s = 0.0
            return
        if verdict is None:
            closure.unobserved_s += duration_s
        else:
            closure.open_s += duration_s
        # Open time weighs double, or a run of blinks would pass for a sleep.
        outweighed = 2 * closure.open_s + closure.unobserved_s > closure.closed_s + _TOLERANCE_S
        if outweighed or until_s - closure.shut_until_s > self._gap_s:
            self._end_closure()

    def _extend_closure(self, time_s: float) -> float:
        """Returns the closure's length so far."""
        limits = self._settings
        closure = self._closure = self._closure or _OngoingClosure(start_s=time_s, shut_until_s=time_s)
        length_s = time_s - closure.start_s + _TOLERANCE_S
        # Two slow blinks in a row are no microsleep, but a classifier's slips must not delay a sleep.
        if length_s < limits.sleep_s:
            length_s -= closure.open_s
        for tally, least_s in (
            (self.slow_closures, limits.slow_closure_s),
            (self.microsleeps, limits.microsleep_s),
        ):
            if closure.length_s < least_s <= length_s:
                tally.add(time_s, 1)
        closure.length_s = max(closure.length_s, length_s)
        self.longest_s = max(self.longest_s, length_s)
        return length_s

    def _end_closure(self) -> None:
        closure, self._closure = self._closure, None
        if closure is None:
            return
        duration_s = closure.shut_until_s - closure.start_s
        if self._is_blink(closure):
            self._blinks.add(self.time_s, 1)
            self._blinking.add(self.time_s, duration_s)
        else:
            self._long.add(self.time_s, 1)
        self._notes.append(Closure(closure.start_s, duration_s))

    def _is_blink(self, closure: _OngoingClosure) -> bool:
        return closure.closed_s + _TOLERANCE_S < self._settings.blink_s
