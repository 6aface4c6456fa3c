"""What the camera shows apart from the eyes: whether anyone is there, and how they hold their head."""

import math

from towerwatch.evidence import EyeReading

# A cascade now and then finds a face in a chair; one that lasts is a person.
_PRESENT_AFTER_S = 0.3
# A twitch, or a moment's lost tracking, does not end a stillness.
_STILLNESS_GAP_S = 1.0


class Seat:
    def __init__(self, start_s: float) -> None:
        self.latest: EyeReading | None = None
        self.face_s = -math.inf
        """When a person was last seen."""
        self._face_since_s = math.inf
        self._occupied_s = self._blind_s = start_s
        self._bowed_since_s = self._bowed_s = -math.inf

    def add(self, reading: EyeReading) -> None:
        self.latest, time_s = reading, reading.time_s
        self._face_since_s = min(self._face_since_s, time_s) if reading.face else math.inf
        if time_s - self._face_since_s >= _PRESENT_AFTER_S:
            self.face_s = time_s
        if reading.body:
            self.occupied(time_s)
        if reading.head_down and not reading.head_moving:
            if time_s - self._bowed_s > _STILLNESS_GAP_S:
                self._bowed_since_s = time_s
            self._bowed_s = time_s

    def blind(self, now_s: float) -> None:
        """The camera cannot tell whether anyone is there."""
        self._blind_s = now_s

    def occupied(self, now_s: float) -> None:
        """A body, a headset or glasses say that someone is there."""
        self._occupied_s = now_s

    def forget_pose(self) -> None:
        self._bowed_s = -math.inf

    def face_lost_for_s(self, now_s: float) -> float:
        return now_s - max(self.face_s, self._blind_s)

    def empty_for_s(self, now_s: float) -> float:
        return min(self.face_lost_for_s(now_s), now_s - self._occupied_s)

    def bowed_for_s(self, now_s: float) -> float:
        """How long the head has been down and still."""
        return self._bowed_s - self._bowed_since_s if now_s - self._bowed_s <= _STILLNESS_GAP_S else 0.0
