"""One sensor's recent blinks, against the first ones that it saw of this person."""

import math
from collections import deque
from statistics import median

import numpy as np

from towerwatch.drowsiness.blinks import Blink, BlinkMeter
from towerwatch.drowsiness.model import WINDOW_BLINKS, DrowsinessModel, signs

# A minute or two give a baseline, which goes on improving for about five more.
_FEWEST_BLINKS, _MOST_BLINKS = 20, 100
# Rested people's blinks are mostly shorter, so someone who sits down drowsy is not learned as rested.
_LONGEST_RESTED_S = 0.5
# Of the mean. A few very even blinks must not make every later change look large.
_LEAST_SPREAD = 0.15
_STALE_AFTER_S = 120.0


class DrowsinessGauge:
    def __init__(self, model: DrowsinessModel | None) -> None:
        self._model = model
        self._meter = BlinkMeter()
        self._baseline: list[Blink] = []
        self._recent: deque[Blink] = deque(maxlen=WINDOW_BLINKS)
        self._since_baseline = 0
        self._value, self._blinked_s = 0.0, -math.inf

    @property
    def has_baseline(self) -> bool:
        return bool(self._baseline)

    def value(self, now_s: float) -> float | None:
        return self._value if now_s - self._blinked_s < _STALE_AFTER_S else None

    def add(self, time_s: float, lid_depth: float) -> None:
        if (blink := self._meter.add(time_s, lid_depth)) is None or self._model is None:
            return
        self._learn(blink)
        if not self._baseline:
            return
        usual = np.mean(self._baseline, 0)
        spread = np.maximum(np.std(self._baseline, 0), _LEAST_SPREAD * usual)
        self._value = float(self._model.drowsiness(signs((np.array(self._recent) - usual) / spread)))
        self._blinked_s = time_s

    def _learn(self, blink: Blink) -> None:
        recent, baseline = self._recent, self._baseline
        self._since_baseline += bool(baseline)
        # A blink joins the baseline only as it leaves the window, once those after it have looked rested too.
        if self._since_baseline > WINDOW_BLINKS and self._value < 0.5 and len(baseline) < _MOST_BLINKS:
            baseline.append(recent[0])
        recent.append(blink)
        if not baseline and len(recent) == _FEWEST_BLINKS:
            if median(each.duration_s for each in recent) <= _LONGEST_RESTED_S:
                baseline.extend(recent)
            else:
                recent.clear()
