"""How the head is held and moved, against the way this person holds it while their eyes are open."""

import math

from towerwatch.judgement.camera_lids import LOG_ODDS_PER_LID
from towerwatch.judgement.lids import Doubt
from towerwatch.measures import MOVED, Measures
from towerwatch.usual import Usual

# Below the usual pitch. From here on, lids that follow the gaze begin to look shut.
_DOWN_DEG = 13.0
# Until the usual pose is known, the camera is taken to be mounted no further above or beside the face.
_FARTHEST_MOUNT_DEG = 22.0
# The brows hide the eyes, and what the DFNN then calls open may be a lash line.
_STEEP_DEG = 50.0
# From where the eyes were last seen open, and from the camera's axis.
_TURNED_DEG, _PROFILE_DEG = 20.0, 55.0
# A face that scores lower may be half hidden, and the crop off the eye.
_PLAIN_FACE_LOG_ODDS = 4.0
# A head behind hands keeps about 0.8 of its likeness.
_UPRIGHT_LIKENESS = 0.65
_MOVING_FOR_S = 1.0

# The policy has its own timer for a head that stays still in either pose.
HEAD_DOWN = Doubt("head_down", outweighed_by=math.inf, patience_s=math.inf)
HEAD_TURNED = HEAD_DOWN._replace(reason="head_turned")
UNSURE_FACE = "unsure_face"


class Head:
    def __init__(self) -> None:
        self._pitch_deg, self._yaw_deg = Usual(), Usual(memory_s=3.0)
        self._face_log_odds = Usual(known_after_s=5.0)
        self._moved_s = -math.inf
        self._turned = self._profile = False
        self.down = False
        """Pitched down, or faceless with nothing else to account for it."""
        self.steep = False

    def is_moving(self, time_s: float) -> bool:
        return time_s - self._moved_s < _MOVING_FOR_S

    def learn(self, seen: Measures, plainly_open: bool) -> None:
        """Call this only while the eyes are seen open: a sleeper's pose must not become the usual one."""
        if seen.face_log_odds is not None:
            self._face_log_odds.add(seen.time_s, seen.face_log_odds)
        if seen.pitch_deg is not None and seen.yaw_deg is not None and (plainly_open or not self.down):
            self._pitch_deg.add(seen.time_s, seen.pitch_deg)
            self._yaw_deg.add(seen.time_s, seen.yaw_deg)

    def follow(self, seen: Measures) -> None:
        if seen.movement >= MOVED:
            self._moved_s = seen.time_s
        if not seen.face:
            covered = (seen.outline_likeness or 0) > _UPRIGHT_LIKENESS
            self.down = self.down or not (covered or self._profile)
        elif seen.pitch_deg is None or seen.yaw_deg is None:
            self._turned = True
        else:
            usual_deg = _FARTHEST_MOUNT_DEG if self._pitch_deg.value is None else self._pitch_deg.value
            # A face that still points at the camera, or above it, shows its eyes plainly.
            self.down = seen.pitch_deg > max(usual_deg + _DOWN_DEG, 0)
            self.steep = self.down and seen.pitch_deg > _STEEP_DEG
            known_deg = self._yaw_deg.value
            turn_deg = (
                abs(seen.yaw_deg) - _FARTHEST_MOUNT_DEG
                if known_deg is None
                else abs(seen.yaw_deg - known_deg)
            )
            self._profile = abs(seen.yaw_deg) > _PROFILE_DEG
            self._turned = self._profile or (turn_deg > _TURNED_DEG and seen.pitch_deg > 0)

    def doubts(self, seen: Measures) -> list[Doubt]:
        doubts = [HEAD_DOWN] if self.down else [HEAD_TURNED] if self._turned else []
        # The less sure the face, the surer the DFNN must be.
        if (shortfall := self._shortfall(seen)) > 0:
            doubts.append(Doubt(UNSURE_FACE, outweighed_by=2 * shortfall / LOG_ODDS_PER_LID))
        return doubts

    def is_barely_a_face(self, seen: Measures) -> bool:
        return self._shortfall(seen) > _PLAIN_FACE_LOG_ODDS / 2

    def _shortfall(self, seen: Measures) -> float:
        """From a plain face's score, or from a lower one that is usual, as with a mask."""
        if seen.face_log_odds is None:
            return 0.0
        return min(self._face_log_odds.value or math.inf, _PLAIN_FACE_LOG_ODDS) - seen.face_log_odds
