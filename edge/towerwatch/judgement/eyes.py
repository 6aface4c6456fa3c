"""The camera's and the glasses' view of the eyes, merged so that no moment counts twice."""

import math
from collections import deque

from towerwatch.drowsiness.model import DrowsinessModel
from towerwatch.judgement.camera import Camera, Sight
from towerwatch.judgement.closures import Closure, Closures
from towerwatch.judgement.explanations import Explanations
from towerwatch.judgement.glasses import Glasses
from towerwatch.judgement.lids import GLANCE_S, PATIENCE_S, Doubt
from towerwatch.judgement.settings import PolicySettings
from towerwatch.samples import GazeBlock

# Glasses deliver in bursts. A frame waits this long for the lids of the same moment.
_LATENESS_S = 0.6


class Eyes:
    def __init__(
        self,
        settings: PolicySettings,
        camera: Camera,
        notes: list[Closure],
        drowsiness: DrowsinessModel | None = None,
    ) -> None:
        self._settings = settings
        self._camera = camera
        self.closures = Closures(settings, notes)
        self.glasses = Glasses(settings.closed_fraction, drowsiness)
        self.explanations = Explanations(settings)
        self._frames: deque[tuple[float, bool | None]] = deque()
        self._frame: tuple[float, bool | None] = (-math.inf, None)
        self._held_s: list[float] = []
        self._lids_s, self._shut_since_s = -math.inf, math.inf
        self._at_odds_s = 0.0
        self._neither_shut_s = -math.inf
        self.froze_in_blink = False
        self.glasses_saw_open_s = -math.inf
        """When glasses that showed life last saw open eyes."""

    @property
    def glasses_stuck(self) -> bool:
        """They have been at odds with the camera for as long as a sleep, and shown no life since."""
        return self._at_odds_s >= self._settings.sleep_s

    def add_frame(self, sight: Sight) -> None:
        time_s = sight.measures.time_s
        if self._is_held(sight):
            return
        self._frames.append((time_s, sight.closed if sight.closed or not sight.problem else None))
        if time_s - self._lids_s > _LATENESS_S:
            while self._frames:
                self._frame = self._frames.popleft()
                self._add(*self._frame)

    def add_gaze(self, block: GazeBlock) -> None:
        for time_s, lids in self.glasses.verdicts(block):
            while self._frames and self._frames[0][0] <= time_s:
                self._frame = self._frames.popleft()
            camera = self._frame[1] if time_s - self._frame[0] <= _LATENESS_S else None
            if lids is not None:
                self._add(time_s, self._weigh(time_s, camera, lids))
                self._lids_s = time_s
            elif time_s - self._lids_s <= _LATENESS_S or time_s - self._frame[0] > _LATENESS_S:
                self._add(time_s, camera)

    def _add(self, time_s: float, closed: bool | None) -> None:
        if closed is False or self._camera.seat.empty_for_s(time_s) > self._settings.vacant_s:
            self.glasses.lost_while_shut = False
        elif self.glasses.lost_while_shut:
            closed = True
        mouth = self._camera.mouth.doing(time_s)
        if self.explanations.explain(time_s, closed, self.closures.ongoing_s, mouth):
            self.closures.withdraw()
            closed = None
        self.closures.add(time_s, closed)

    def _is_held(self, sight: Sight) -> bool:
        """A codec repeats a still sleeper's picture, but a camera can also freeze in a blink.

        So a closure that no changing picture has shown to outlast a blink stops short of a sleep. The rest of
        it counts when a new picture bears it out.
        """
        seen, limits, self.froze_in_blink = sight.measures, self._settings, False
        if not (sight.closed and seen.unchanged_s):
            if sight.closed and self._held_s and seen.time_s - self._held_s[-1] <= limits.gap_s:
                self._frames.extend((time_s, True) for time_s in self._held_s)
            self._held_s.clear()
            self._shut_since_s = min(self._shut_since_s, seen.time_s) if sight.closed else math.inf
            return False
        changed_s = seen.time_s - seen.unchanged_s
        if changed_s - self._shut_since_s >= limits.blink_s or seen.unchanged_s + GLANCE_S < limits.sleep_s:
            return False
        if sight.problem:
            self._held_s.clear()
            self.froze_in_blink = True
        else:
            self._held_s.append(seen.time_s)
        return True

    def _weigh(self, time_s: float, camera: bool | None, lids: bool | Doubt) -> bool | None:
        """Where the two disagree, the one that sees open eyes wins only if it shows life."""
        glasses = None if isinstance(lids, Doubt) else lids
        at_odds = camera is not None and camera != (glasses is True)
        if not (camera or glasses):
            self._neither_shut_s = time_s
        alive = time_s - self.glasses.gaze_moved_s < GLANCE_S or self._vouches(
            self.glasses.lids.blinked_s, time_s
        )
        if alive:
            self._at_odds_s = 0.0
            if glasses is False:
                self.glasses_saw_open_s = time_s
        elif at_odds and time_s - self._neither_shut_s > GLANCE_S:
            self._at_odds_s += min(time_s - self._lids_s, self._settings.gap_s)
        if camera is None or glasses is None or camera == glasses:
            return camera if glasses is None else glasses
        return not (self._vouches(self._camera.eyes.lids.blinked_s, time_s) if glasses else alive)

    def _vouches(self, blinked_s: float, time_s: float) -> bool:
        """A blink from within the disagreement shows that the other sensor is wrong, so it counts longer."""
        within = blinked_s > self._neither_shut_s + GLANCE_S
        return time_s - blinked_s < (2 * PATIENCE_S if within else self._settings.activity_s)
