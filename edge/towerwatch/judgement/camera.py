"""From one frame's measures to what the camera shows: the lids, the head, the mouth and the seat."""

import math
from typing import NamedTuple

from towerwatch.drowsiness.gauge import DrowsinessGauge
from towerwatch.drowsiness.model import DrowsinessModel
from towerwatch.evidence import logistic
from towerwatch.judgement.camera_lids import PLAINLY_OPEN, CameraLids, combined, lid_shut
from towerwatch.judgement.head import HEAD_DOWN, HEAD_TURNED, UNSURE_FACE, Head
from towerwatch.judgement.lids import Doubt
from towerwatch.judgement.mouth import Mouth
from towerwatch.judgement.seat import Seat
from towerwatch.judgement.settings import PolicySettings
from towerwatch.measures import EyeMeasures, Measures

# A live sensor's noise never repeats, and a codec's key frame comes sooner.
_FROZEN_AFTER_S = 4.0
# A slip of the classifier, or a moment's lost tracking, does not end a stillness. A movement is longer.
_STILLNESS_GAP_S = 0.9


class Sight(NamedTuple):
    """The verdict on one frame's lids, before anything has explained a closure."""

    measures: Measures
    closed: bool | None = None
    """Every observed eye is shut. None when no eye was observed."""
    unobserved: str | None = None
    """Why a person's eyes were not observed, such as `head_down`, `dark`, `glare` or `hidden`."""
    eyes: tuple[EyeMeasures, ...] = ()
    """Those that the verdict rests on."""

    @property
    def closed_probability(self) -> float | None:
        return float(logistic(combined(self.eyes))) if self.eyes else None

    @property
    def problem(self) -> str | None:
        """What is wrong with the picture as a whole."""
        if self.measures.picture in ("covered", "blinded"):
            return self.measures.picture
        return "frozen" if self.measures.unchanged_s >= _FROZEN_AFTER_S else None


class Camera:
    def __init__(
        self, settings: PolicySettings, start_s: float, drowsiness: DrowsinessModel | None = None
    ) -> None:
        self._settings, self._drowsiness = settings, drowsiness
        self._track = 0
        self._down_since_s = self._down_s = -math.inf
        self.seat = Seat(start_s)
        self.latest = Sight(Measures(start_s))
        self.forget_person()

    def forget_person(self) -> None:
        self._forget_habits()
        self._down_s = -math.inf
        self.mouth = Mouth(self._settings.microsleep_window_s)
        self.gauge = DrowsinessGauge(self._drowsiness)

    def see(self, seen: Measures) -> Sight:
        if seen.picture != "ok":
            self.latest = Sight(seen)
            return self.latest
        if seen.track != self._track:
            self._track = seen.track
            self._forget_habits()
        self.head.follow(seen)
        self.mouth.follow(seen, self.head.down)
        sight = self._read_eyes(seen) if seen.face else Sight(seen)
        self.seat.add(seen, sight.closed is False, self.eyes.lids.blinked_s)
        if not self.seat.present:
            sight = Sight(seen)
        elif not seen.face:
            sight = Sight(seen, unobserved=HEAD_DOWN.reason if self.head.down else "hidden")
        self._follow_stillness(sight)
        self.latest = sight
        return sight

    def down_for_s(self, now_s: float) -> float:
        """How long the head has been down and still, or has lain below the picture."""
        return self._down_s - self._down_since_s if now_s - self._down_s <= _STILLNESS_GAP_S else 0.0

    def _forget_habits(self) -> None:
        self.head, self.eyes = Head(), CameraLids(self._settings.closed_fraction)

    def _read_eyes(self, seen: Measures) -> Sight:
        settled = self.eyes.lids.is_settled(seen.time_s)
        if self.head.steep and not settled:
            return Sight(seen, unobserved=HEAD_DOWN.reason)
        eyes = seen.readable_eyes
        if not eyes:
            problem = next((eye.problem for eye in seen.eyes if eye.problem), None)
            return Sight(seen, unobserved=problem or (HEAD_DOWN.reason if self.head.down else "hidden"))
        log_odds, doubts = combined(eyes), self.head.doubts(seen)
        if not doubts and self.mouth.doing(seen.time_s) in (None, "speech"):
            self.gauge.add(seen.time_s, lid_shut(log_odds))
        verdict = self.eyes.verdict(seen.time_s, log_odds, doubts, still=not self.head.is_moving(seen.time_s))
        if isinstance(verdict, Doubt):
            return Sight(seen, unobserved=verdict.reason)
        if not verdict:
            # A crop that is off the eye reads as open too, though seldom plainly.
            if log_odds > PLAINLY_OPEN and self.head.is_barely_a_face(seen):
                return Sight(seen, unobserved=UNSURE_FACE)
            self.head.learn(seen, plainly_open=log_odds < PLAINLY_OPEN)
        return Sight(seen, verdict, eyes=eyes)

    def _follow_stillness(self, sight: Sight) -> None:
        time_s = sight.measures.time_s
        if self.seat.present:
            averted = (self.head.down and sight.closed is not False) or sight.unobserved == HEAD_TURNED.reason
            down = averted and self.seat.surely_a_person and not self.head.is_moving(time_s)
        else:
            down = self.seat.exit == "down"
        if down:
            if time_s - self._down_s > _STILLNESS_GAP_S:
                self._down_since_s = time_s
            self._down_s = time_s
