"""What gaze glasses show: the lids between the wearer's own levels, and whether the gaze moves."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from towerwatch.drowsiness.gauge import DrowsinessGauge
from towerwatch.drowsiness.model import DrowsinessModel
from towerwatch.judgement.lids import Doubt, Lids
from towerwatch.samples import GazeBlock
from towerwatch.usual import Usual

# In units of a typical open eye. No open eye is narrower, so a sleeper's lids are never learned as open.
_NARROWEST_OPEN = 0.25
# Some trackers' lids never meet, but none reads a shut eye wider than this. A squint can be as narrow.
_WIDEST_SHUT = 0.15
# Trackers send up to 500 noisy samples a second. The median of a tenth of a second keeps every blink.
_SAMPLE_PERIOD_S, _MEDIAN_OF = 0.02, 5
# Wider than a tracker's noise or a resting eye's drift.
_GAZE_SHIFT_DEG = 2.0


class Glasses:
    def __init__(self, closed_fraction: float, drowsiness: DrowsinessModel | None = None) -> None:
        self._closed_fraction = closed_fraction
        # The outer quartiles, so that neither level is pulled along by lids on their way.
        self._open_level, self._shut_level = Usual(0.75, memory_s=1800), Usual(0.25)
        self._recent: deque[float] = deque(maxlen=_MEDIAN_OF)
        self._last_slot = -math.inf
        self._rest_deg = complex(math.nan)
        self.lids = Lids()
        self.gauge = DrowsinessGauge(drowsiness)
        self.gaze_moved_s = -math.inf
        self.lost_while_shut = False
        """Trackers lose a shut eye, so a closure that they saw settle lasts until the eye is seen again."""

    @property
    def learned(self) -> bool:
        return self._open_level.value is not None

    def verdicts(self, block: GazeBlock) -> Iterator[tuple[float, bool | Doubt | None]]:
        """Times, with whether every tracked eye is shut; None where neither is tracked."""
        assert block.lid_opening is not None
        slots = block.times_s // _SAMPLE_PERIOD_S
        kept = slots > np.concatenate(([self._last_slot], slots[:-1]))
        self._last_slot = slots[-1]
        untracked = np.full((len(kept), 2), np.nan)
        columns = (
            block.times_s,
            np.fmax(*block.lid_opening.T),
            np.fmax(*(untracked if block.pupil_mm is None else block.pupil_mm).T),
            (untracked if block.direction_deg is None else block.direction_deg) @ (1, 1j),
            np.ones(len(kept), bool) if block.worn is None else block.worn,
        )
        for time_s, opening, pupil_mm, gaze_deg, worn in zip(
            *(column[kept].tolist() for column in columns), strict=True
        ):
            if not (worn and math.isfinite(opening)):
                self.lost_while_shut = worn and (self.lost_while_shut or self.lids.is_settled(time_s))
                self._recent.clear()
                yield time_s, None
                continue
            self.gauge.add(time_s, -opening)
            verdict = self._verdict(time_s, opening, sees_pupil=pupil_mm > 0)
            if verdict is False:
                self.lost_while_shut = False
                self._follow_gaze(time_s, gaze_deg)
            yield time_s, verdict

    def _verdict(self, time_s: float, opening: float, sees_pupil: bool) -> bool | Doubt:
        self._recent.append(opening)
        opening = sorted(self._recent)[len(self._recent) // 2]
        (self._open_level if opening >= _NARROWEST_OPEN else self._shut_level).add(time_s, opening)
        open_level = self._open_level.value or 1.0
        # A pupil that shows between lids short of the criterion leaves no doubt: that is a squint.
        if sees_pupil and opening >= max(_NARROWEST_OPEN, (1 - self._closed_fraction) * open_level):
            return self.lids.verdict(time_s, -math.inf)
        # A closure may be the first, and then it sets the shut level that it is judged by.
        shut_level = self._shut_level.value or opening * (opening < _NARROWEST_OPEN)
        travelled = (open_level - opening) / (open_level - min(shut_level, _WIDEST_SHUT))
        return self.lids.verdict(time_s, travelled - self._closed_fraction)

    def _follow_gaze(self, time_s: float, gaze_deg: complex) -> None:
        shift_deg = abs(gaze_deg - self._rest_deg)
        if shift_deg > _GAZE_SHIFT_DEG:
            self.gaze_moved_s = time_s
        if not shift_deg <= _GAZE_SHIFT_DEG:
            self._rest_deg = gaze_deg
