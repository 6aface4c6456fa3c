"""The alarm policy: from what is known at one moment to a state and its episode. See docs/states.md."""

import math
from dataclasses import dataclass

from towerwatch.judgement.alarms import AlarmChange, Episode
from towerwatch.judgement.settings import PolicySettings
from towerwatch.messages import StateName

# Recovery must be observed, so a stalled loop cannot credit its whole pause.
_LONGEST_STEP_S = 1.0


@dataclass(slots=True)
class Situation:
    """What the sensors that may judge have shown. Durations run up to now."""

    closure_s: float
    """The longest closure since the previous step."""
    eyes_open_s: float
    last_seen_shut: bool
    perclos: float | None
    bowed_s: float
    fusion_share: float
    eyes_unwatched_s: float
    fusion_silent_s: float
    """Since GEEF-Net last gave an answer that may alarm."""
    looks_rested: bool
    """Something is observing the controller right now and sees nothing wrong."""
    camera_works: bool
    face_lost_s: float
    empty_s: float
    """How long a working camera has seen nobody, with no worn sensor saying otherwise."""


@dataclass(slots=True)
class Verdict:
    state: StateName
    reasons: tuple[str, ...]
    blind: bool
    """Someone may be in the seat, and nothing can judge them."""
    alarms: list[AlarmChange]


class Policy:
    def __init__(self, settings: PolicySettings, start_s: float) -> None:
        self._settings = settings
        self._time_s = start_s
        self._episode: Episode | None = None
        self._asleep_because: str | None = None
        self.shelved_until_s = -math.inf

    def step(self, now_s: float, seen: Situation) -> Verdict:
        elapsed_s, self._time_s = min(now_s - self._time_s, _LONGEST_STEP_S), now_s
        self._follow_sleep(seen)
        alarms = self._follow_episode(now_s, elapsed_s, seen)

        limits = self._settings
        eyes_judge = seen.eyes_unwatched_s < limits.unknown_s
        judged = eyes_judge or seen.fusion_silent_s < limits.unknown_s
        vacant = seen.empty_s >= limits.vacant_s
        slumped = seen.camera_works and seen.last_seen_shut
        blind = not (judged or vacant or slumped)

        # A vanished face must not end an alarm; only a failed sensor turns one into `unknown`.
        if self._asleep_because and (eyes_judge or seen.camera_works):
            return Verdict("asleep", (self._asleep_because,), blind, alarms)
        if self._episode and (judged or seen.camera_works):
            return Verdict("fatigued", self._episode.reasons, blind, alarms)
        if vacant:
            return Verdict("vacant", ("nobody_seen",), blind, alarms)
        return Verdict("normal" if judged else "unknown", (), blind, alarms)

    def has_left(self, seen: Situation) -> bool:
        """Someone last seen with open eyes has been gone for so long that the next person may be another."""
        return seen.empty_s >= self._settings.handover_s and not seen.last_seen_shut

    def hand_over(self, reason: str) -> list[AlarmChange]:
        self.shelved_until_s = -math.inf
        return self._clear(reason)

    def _follow_sleep(self, seen: Situation) -> None:
        limits = self._settings
        out_of_view_s = max(seen.face_lost_s, seen.bowed_s)
        if seen.closure_s >= limits.sleep_s:
            self._asleep_because = "sleep"
        elif seen.last_seen_shut:
            if seen.camera_works and min(out_of_view_s, seen.eyes_unwatched_s) >= limits.slump_s:
                self._asleep_because = self._asleep_because or "slump"
        elif seen.eyes_open_s >= limits.wake_s or seen.empty_s >= limits.vacant_s:
            self._asleep_because = None

    def _signs_of_fatigue(self, seen: Situation) -> tuple[str, ...]:
        limits = self._settings
        signs = {
            "microsleep": seen.closure_s >= limits.microsleep_s,
            "perclos": seen.perclos is not None and seen.perclos > limits.perclos_threshold,
            "head_down": seen.bowed_s >= limits.head_down_s,
            "fusion": seen.fusion_share > limits.fusion_share,
        }
        present = tuple(sign for sign, holds in signs.items() if holds)
        return (*present, self._asleep_because) if self._asleep_because else present

    def _follow_episode(self, now_s: float, elapsed_s: float, seen: Situation) -> list[AlarmChange]:
        if signs := self._signs_of_fatigue(seen):
            self._episode = self._episode or Episode()
            self._episode.relapse(signs)
        elif self._episode is None:
            return []
        elif seen.looks_rested:
            self._episode.recovered_s += elapsed_s
            if self._episode.recovered_s >= self._settings.recovery_s:
                return self._clear("recovered")
        return self._episode.announce(self._asleep_because is not None, shelved=now_s < self.shelved_until_s)

    def _clear(self, reason: str) -> list[AlarmChange]:
        episode, self._episode, self._asleep_because = self._episode, None, None
        return episode.clear(reason) if episode else []
