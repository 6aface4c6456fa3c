"""Which GEEF-Net scores the controller in the seat, and whether its answer may raise an alarm."""

import numpy as np

from towerwatch.evidence import FusionScore, logistic
from towerwatch.fusion.baseline import Baseline
from towerwatch.fusion.indices import Indices
from towerwatch.fusion.model import FusionModel
from towerwatch.fusion.smoothing import Smoother
from towerwatch.signals.windows import Window


class FusionScorer:
    def __init__(self, site_model: FusionModel | None, simulated: bool) -> None:
        """`simulated` describes the sensors."""
        self._simulated = simulated
        self._site_model = site_model
        self.hand_over(None)

    @property
    def calibrated_for(self) -> str | None:
        """The controller in the seat, if the model in use is theirs."""
        return self._controller if self.model and self.model.card.controller == self._controller else None

    def hand_over(self, controller: str | None) -> None:
        self._controller = controller
        self.calibrate(None, unusable=False)

    def calibrate(self, own_model: FusionModel | None, unusable: bool) -> None:
        self.model = own_model or self._site_model
        self._calibration_note = "calibration_unusable" if unusable else None
        self._baseline = Baseline(self.model.card.baseline_s if self.model else 0)
        smoothing_s = self.model.card.smoothing_s if self.model else 0
        # Scores against a half-made baseline must not linger in those that may alarm.
        self._while_learning, self._afterwards = Smoother(smoothing_s), Smoother(smoothing_s)
        self._indices = Indices()
        self.indices: dict[str, float] | None = None

    def score(self, window: Window) -> FusionScore:
        self.indices = self._indices.update(window.features)
        if self.model is None:
            return FusionScore(None, note=self._calibration_note or "no_model")

        settled = self._baseline.learn(window.features)
        learning = settled is not window.features and not np.isfinite(settled).any()
        features = window.features if learning else settled
        log_odds, gates = self.model.predict(features[None], self._baseline.values[None])
        eeg, gaze = gates[0].tolist()
        if eeg + gaze == 0:
            return FusionScore(None, note="no_signal")
        smoother = self._while_learning if learning else self._afterwards
        probability = float(logistic(smoother.update(window.start_s, log_odds.item())))
        note = self._objection(self.model) or ("taking_baseline" if learning else None)
        eeg_share = eeg / (eeg + gaze)
        return FusionScore(
            probability,
            gate=(eeg_share, 1 - eeg_share),
            over_threshold=probability > self.model.card.threshold,
            may_alarm=note is None,
            note=note,
        )

    def _objection(self, model: FusionModel) -> str | None:
        if model.card.simulated and not self._simulated:
            return "simulated_model"
        if self.calibrated_for is None:
            return self._calibration_note or "not_calibrated"
        return None if model.card.beats_chance else "not_better_than_chance"
