"""Whether a person is in the seat and, once they are gone, which way they went."""

import math
from typing import Literal

from towerwatch.measures import HEAD_LOG_ODDS, Measures
from towerwatch.usual import Usual

Exit = Literal["down", "up", "aside"]

# A detector now and then finds a person in a chair; one that lasts is a person.
_PRESENT_AFTER_S = 0.3
# Of the seat. Empty offices stay under this, and a person at the smallest size that we read is above it.
_PERSON_SHARE, _LARGE_SHARE = 0.04, 0.15
# Breathing moves a head by more, and a sensor's noise a poster by less.
_STIRRED = 0.003
_BREATH_S, _LIFELESS_AFTER_S = 6.0, 25.0
# In face heights from the usual place.
_RISEN, _ASIDE = 0.5, 0.8


class Seat:
    def __init__(self, start_s: float) -> None:
        self._x_px, self._y_px, self._height_px = Usual(), Usual(), Usual()
        self._present_since_s = math.inf
        self._seen_s = self._blind_s = start_s
        self._stirred_s, self._movement = -math.inf, 0.0
        self._track, self._track_s, self._alive = -1, start_s, False
        self._face_was_here = False
        self.present = False
        """The newest frame shows a person."""
        self.surely_a_person = False
        """And not a coat that has had no time yet to show that it never stirs."""
        self.exit: Exit | None = None
        """Where the head was last seen, if not in its usual place."""

    def add(self, seen: Measures, eyes_open: bool, blinked_s: float) -> None:
        time_s = seen.time_s
        if seen.track != self._track:
            self._track, self._track_s, self._alive = seen.track, time_s, False
        if abs(seen.movement - self._movement) > _STIRRED:
            self._stirred_s, self._movement = time_s, seen.movement
        self._alive = self._alive or max(self._stirred_s, blinked_s) > self._track_s
        if seen.face:
            # Open eyes that have never blinked or stirred are a poster's.
            self.present = self._alive or not eyes_open or time_s - self._track_s < _LIFELESS_AFTER_S
            self.surely_a_person = True
        else:
            self._judge_shape(seen)
        if not self.present:
            self._present_since_s, self._face_was_here = math.inf, False
            return
        self._present_since_s = min(self._present_since_s, time_s)
        if time_s - self._present_since_s >= _PRESENT_AFTER_S:
            self._seen_s = time_s
            self._face_was_here = self._face_was_here or seen.face
        self._follow_place(seen, eyes_open)

    def blind(self, now_s: float) -> None:
        """The camera cannot tell whether anyone is there."""
        self._blind_s, self.present = now_s, False

    def occupied(self, now_s: float) -> None:
        """A headset or glasses say that someone is there."""
        self._seen_s = now_s

    def empty_for_s(self, now_s: float) -> float:
        return now_s - max(self._seen_s, self._blind_s)

    def _judge_shape(self, seen: Measures) -> None:
        """A shape without a face is a person if it has a head, breathes, or had a face that did not leave."""
        share, still_s = seen.person_share or 0, seen.time_s - self._stirred_s
        stayed = self._face_was_here and self.exit in (None, "down")
        has_head = seen.head_log_odds is not None and seen.head_log_odds > HEAD_LOG_ODDS
        self.surely_a_person = still_s < _BREATH_S or (share >= _LARGE_SHARE and (has_head or stayed))
        untested = min(still_s, seen.time_s - self._track_s) < _LIFELESS_AFTER_S
        self.present = share >= (
            _PERSON_SHARE if self.surely_a_person else _LARGE_SHARE if untested else math.inf
        )

    def _follow_place(self, seen: Measures, eyes_open: bool) -> None:
        if seen.head_px is None:
            return
        x_px, y_px = seen.head_px
        if seen.face_box_px and eyes_open:
            self._x_px.add(seen.time_s, x_px)
            self._y_px.add(seen.time_s, y_px)
            self._height_px.add(seen.time_s, seen.face_box_px[3] - seen.face_box_px[1])
        if self._x_px.value is None or self._y_px.value is None or not self._height_px.value:
            return
        # The last of someone who walks out is a shoulder, low in the picture, so a way out once seen stands.
        if seen.face or self.exit in (None, "down"):
            aside = abs(x_px - self._x_px.value) / self._height_px.value
            sunk = (y_px - self._y_px.value) / self._height_px.value
            self.exit = (
                "up" if sunk < -_RISEN else "aside" if aside > _ASIDE else "down" if sunk > _RISEN else None
            )
