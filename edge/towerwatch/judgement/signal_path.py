"""EEG and gaze through their windows to GEEF-Net, and what the policy needs to know of that."""

import math
from typing import TYPE_CHECKING

from towerwatch.evidence import FusionScore
from towerwatch.judgement.settings import PolicySettings
from towerwatch.judgement.sliding import SlidingSum
from towerwatch.messages import STATE_VALID_FOR_S
from towerwatch.signals.windows import HOP_S, Window, WindowStream

if TYPE_CHECKING:
    from towerwatch.fusion.scorer import FusionScorer


class SignalPath:
    def __init__(
        self,
        settings: PolicySettings,
        mains_hz: float | None,
        start_s: float,
        scorer: FusionScorer,
        may_judge: bool,
    ) -> None:
        self.windows = WindowStream(start_s, mains_hz)
        self.scorer = scorer
        self._settings = settings
        self._may_judge = may_judge
        self.scored: list[Window] = []
        """The latest windows, until they are taken."""
        self._begin(start_s)

    def hand_over(self, now_s: float, controller: str | None) -> None:
        self.scorer.hand_over(controller)
        self._begin(now_s)

    def advance(self, now_s: float) -> None:
        for window in self.windows.take(now_s):
            if window.start_s < self._seated_s:
                continue
            self.scored.append(window)
            score = self.scorer.score(window)
            if score.may_alarm and not self._may_judge:
                score = FusionScore(score.probability, score.gate, note="simulated_source")
            self._score, self._scored_s = score, now_s
            if score.may_alarm:
                self.judged_s = now_s
                self._over.add(now_s, HOP_S * score.over_threshold)

    def score(self, now_s: float) -> FusionScore:
        if now_s - self._scored_s > STATE_VALID_FOR_S:
            return FusionScore(None, note="no_window")
        return self._score

    def share_over_threshold(self, now_s: float) -> float:
        return self._over.total(now_s) / self._settings.fusion_window_s

    def _begin(self, now_s: float) -> None:
        self._seated_s = now_s
        self._over = SlidingSum(self._settings.fusion_window_s)
        self._score = FusionScore(None)
        self._scored_s = self.judged_s = -math.inf
