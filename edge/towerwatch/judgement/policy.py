"""The alarm policy: from what is known now to a state, a nudge and an episode. See docs/states.md."""

import math
from dataclasses import dataclass

from towerwatch.judgement.alarms import AlarmChange, Episode
from towerwatch.judgement.seat import Exit
from towerwatch.judgement.settings import PolicySettings
from towerwatch.messages import StateName

# Recovery must be observed, so a stalled loop cannot credit its whole pause.
_LONGEST_STEP_S = 1.0
# Longer than the classifier's slips while a head sinks; shorter than anyone needs to wake and stand up.
_REOPENED_S = 0.35


@dataclass(slots=True)
class Situation:
    """What the sensors that may judge have shown. Durations run up to now."""

    closure_s: float
    """The longest unexplained closure since the previous step."""
    eyes_open_s: float
    """Seen since the last closure that was no blink, or since the head was down and still."""
    microsleeps: int
    slow_closures: int
    perclos: float | None
    mostly_shut_s: float
    drowsiness: float | None
    active: bool
    """A key, a pen or push-to-talk is in use."""
    head_moving: bool
    """With eyes that are not seen shut."""
    down_s: float
    """How long the head has been down and still."""
    fusion_share: float
    looks_rested: bool
    """Something is observing the controller right now and sees nothing wrong."""
    eyes_unwatched_s: float
    fusion_silent_s: float
    """Since GEEF-Net last gave an answer that may alarm."""
    camera_works: bool
    camera_froze: bool
    """In what may have been a blink, so the closure that it showed proves nothing."""
    empty_s: float
    """How long a working camera has seen nobody, with no worn sensor saying otherwise."""
    exit: Exit | None


@dataclass(slots=True)
class Verdict:
    state: StateName
    reasons: tuple[str, ...] = ()
    nudge: bool = False
    blind: bool = False
    """Someone may be in the seat, and nothing can judge them."""


class Policy:
    def __init__(self, settings: PolicySettings, start_s: float) -> None:
        self._limits = settings
        self._time_s = start_s
        self._dozed_s: float | None = None
        """The end of the last microsleep, until the controller shows that they woke from it."""
        self._stirring_s = 0.0
        self._asleep_because: str | None = None
        self._below_the_picture = self._sleep_is_new = False
        self.episode: Episode | None = None
        self.shelved_until_s = -math.inf

    def step(self, now_s: float, seen: Situation) -> tuple[Verdict, list[AlarmChange]]:
        elapsed_s, self._time_s = min(now_s - self._time_s, _LONGEST_STEP_S), now_s
        sleeps_anew = self._follow_sleep(now_s, elapsed_s, seen)
        changes = self._follow_episode(now_s, elapsed_s, seen)
        verdict = self._verdict(seen)
        if self.episode:
            asleep, shelved = verdict.state == "asleep", now_s < self.shelved_until_s
            changes += self.episode.announce(now_s, asleep, sleeps_anew, shelved)
        return verdict, changes

    def has_left(self, seen: Situation) -> bool:
        """Someone who left awake has been gone for so long that the next person may be another."""
        return seen.empty_s >= self._limits.handover_s and not (self._asleep_because or seen.down_s)

    def acknowledge(self) -> None:
        if self.episode:
            self.episode.acknowledged = True

    def may_end_unseen(self, seen: Situation) -> bool:
        """A supervisor knows of the alarm, and the camera can add nothing to it."""
        return bool(self.episode and self.episode.acknowledged and seen.empty_s >= self._limits.vacant_s)

    def suspect_sleep(self, now_s: float, below_the_picture: bool) -> None:
        """The evidence of a sleep is gone, but nothing has shown that it ended."""
        self._dozed_s, self._stirring_s, self._below_the_picture = now_s, 0.0, below_the_picture

    def end_episode(self, now_s: float, reason: str) -> list[AlarmChange]:
        """A sleep that nobody has acknowledged is raised anew unless the controller shows that they woke."""
        episode, asleep_because = self.episode, self._asleep_because
        self.episode = self._asleep_because = self._dozed_s = None
        if asleep_because and episode and not episode.acknowledged:
            self.suspect_sleep(now_s, below_the_picture=asleep_because == "slump")
        return episode.clear(reason) if episode else []

    def _follow_sleep(self, now_s: float, elapsed_s: float, seen: Situation) -> bool:
        """Returns whether a closure that began from open eyes has just become a sleep."""
        limits = self._limits
        if seen.closure_s >= limits.microsleep_s:
            if self._dozed_s is None:
                self._sleep_is_new = True
            self.suspect_sleep(now_s, below_the_picture=True)
            if seen.closure_s < limits.sleep_s:
                return False
            self._asleep_because, is_new, self._sleep_is_new = "sleep", self._sleep_is_new, False
            return is_new

        # A head also moves as it slumps, so moving counts for half as much as open eyes do.
        self._stirring_s = 0.0 if seen.down_s >= limits.wake_s else self._stirring_s
        self._stirring_s += elapsed_s / 2 * seen.head_moving
        awake = seen.active or seen.eyes_open_s + self._stirring_s >= limits.wake_s
        if awake or seen.eyes_open_s >= _REOPENED_S or seen.camera_froze or self._has_walked_off(seen):
            self._dozed_s = None
        unanswered = self._dozed_s is not None and now_s - self._dozed_s >= limits.slump_s
        if (unanswered and seen.camera_works) or seen.down_s >= limits.head_down_s + limits.slump_s:
            self._asleep_because = self._asleep_because or "slump"
        elif self._dozed_s is None and not seen.down_s and (awake or seen.empty_s >= limits.vacant_s):
            self._asleep_because = None
        return False

    def _has_walked_off(self, seen: Situation) -> bool:
        """An empty seat is taken for a slump unless the head was seen to leave it another way."""
        if seen.empty_s < _LONGEST_STEP_S:
            return False
        # A sleeper can also topple sideways.
        aside = seen.exit == "aside" and not self._asleep_because
        return seen.exit == "up" or aside or not self._below_the_picture

    def _signs_of_fatigue(self, now_s: float, seen: Situation) -> tuple[str, ...]:
        limits = self._limits
        in_microsleep = seen.closure_s >= limits.microsleep_s
        least_shut_s = limits.perclos_threshold * limits.perclos_min_observed_s
        drowsy = (seen.drowsiness or 0) > limits.drowsiness_threshold
        signs = {
            "microsleep": seen.microsleeps >= max(limits.microsleeps, 2)
            or (in_microsleep and (limits.microsleeps == 1 or bool(self.episode or self._asleep_because))),
            "slow_closures": seen.slow_closures >= limits.slow_closures,
            "perclos": (seen.perclos or 0) > limits.perclos_threshold
            or (seen.perclos is None and seen.mostly_shut_s > least_shut_s),
            "drowsiness": drowsy and (seen.microsleeps > 0 or limits.drowsiness_alarms),
            "head_down": seen.down_s >= limits.head_down_s,
            "unanswered": self._dozed_s is not None
            and now_s - self._dozed_s >= limits.slump_s
            and not self._asleep_because,
            "fusion": seen.fusion_share > limits.fusion_share,
        }
        present = tuple(sign for sign, holds in signs.items() if holds)
        return (*present, self._asleep_because) if self._asleep_because else present

    def _follow_episode(self, now_s: float, elapsed_s: float, seen: Situation) -> list[AlarmChange]:
        if signs := self._signs_of_fatigue(now_s, seen):
            self.episode = self.episode or Episode(self._limits.reminder_s)
            self.episode.relapse(signs)
        elif self.episode and seen.looks_rested and self._dozed_s is None and not seen.mostly_shut_s:
            self.episode.recovered_s += elapsed_s
            if self.episode.recovered_s >= self._limits.recovery_s:
                return self.end_episode(now_s, "recovered")
        return []

    def _verdict(self, seen: Situation) -> Verdict:
        limits = self._limits
        eyes_judge = seen.eyes_unwatched_s < limits.unknown_s
        judged = eyes_judge or seen.fusion_silent_s < limits.unknown_s
        in_doubt = self._dozed_s is not None or seen.down_s > 0
        vacant = seen.empty_s >= limits.vacant_s and not in_doubt
        slumped = seen.camera_works and (self._dozed_s is not None or seen.down_s >= limits.head_down_s / 2)
        blind = not (judged or slumped or seen.empty_s >= _LONGEST_STEP_S)
        # With nothing left to see an answer, only the supervisor can end a nudge.
        nudge = slumped or (
            self._dozed_s is not None and (judged or not (self.episode and self.episode.acknowledged))
        )

        # A vanished face must not end an alarm; only a failed sensor turns one into `unknown`.
        if self._asleep_because and (eyes_judge or seen.camera_works):
            return Verdict("asleep", (self._asleep_because,), nudge, blind)
        if self.episode and (judged or seen.camera_works):
            return Verdict("fatigued", self.episode.reasons, nudge, blind)
        if vacant:
            return Verdict("vacant", ("nobody_seen",))
        if judged and seen.mostly_shut_s:
            return Verdict("unknown", ("eyes_mostly_shut",), nudge)
        return Verdict("normal" if judged else "unknown", (), nudge, blind)
