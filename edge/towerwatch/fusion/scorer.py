"""Which GEEF-Net scores the controller in the seat, and whether its answer may raise an alarm."""

import math
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.evidence import FusionScore
from towerwatch.fusion.baseline import Baseline
from towerwatch.fusion.indices import Indices
from towerwatch.fusion.model import BUNDLED_MODEL, FusionModel
from towerwatch.fusion.smoothing import Smoother
from towerwatch.signals.windows import Window


class FusionScorer:
    def __init__(self, model: Path | None, calibrations: Path | None, simulated: bool) -> None:
        """`calibrations` is a folder of CONTROLLER.onnx files. `simulated` describes the sensors."""
        self._simulated = simulated
        path = model or (BUNDLED_MODEL if simulated else None)
        self._site_model = FusionModel(path) if path else None
        self._calibrations = calibrations
        if calibrations:
            if not calibrations.is_dir():
                raise InputError(
                    f"calibrations folder {calibrations} does not exist; create it or fix the path"
                )
            # A bad file is refused now, while someone is watching, and not at a hand-over in the night.
            for file in sorted(calibrations.glob("*.onnx")):
                _load_calibration(file)
        self.hand_over(None)

    @property
    def model_path(self) -> Path | None:
        return self._model.path if self._model else None

    def hand_over(self, controller: str | None) -> None:
        self._model, self._controller = self._site_model, controller
        self._calibration_unusable = False
        if controller and self._calibrations and (file := self._calibrations / f"{controller}.onnx").exists():
            try:
                self._model = _load_calibration(file)
            except InputError:
                self._calibration_unusable = True
        self._baseline = Baseline(self._model.card.baseline_s if self._model else 0)
        smoothing_s = self._model.card.smoothing_s if self._model else 0
        # Scores against a half-made baseline must not linger in those that may alarm.
        self._while_learning, self._afterwards = Smoother(smoothing_s), Smoother(smoothing_s)
        self._indices = Indices()
        self.indices: dict[str, float] | None = None

    def score(self, window: Window) -> FusionScore:
        self.indices = self._indices.update(window.features)
        if self._model is None:
            return FusionScore(
                None, note="calibration_unusable" if self._calibration_unusable else "no_model"
            )

        settled = self._baseline.learn(window.features)
        learning = settled is not window.features and not np.isfinite(settled).any()
        features = window.features if learning else settled
        log_odds, gates = self._model.predict(features[None], self._baseline.values[None])
        eeg, gaze = gates[0].tolist()
        if eeg + gaze == 0:
            return FusionScore(None, note="no_signal")
        smoother = self._while_learning if learning else self._afterwards
        # The logistic function, in a form that cannot overflow.
        probability = (1 + math.tanh(smoother.update(window.start_s, log_odds.item()) / 2)) / 2
        note = self._objection(self._model) or ("taking_baseline" if learning else None)
        eeg_share = eeg / (eeg + gaze)
        return FusionScore(
            probability,
            gate=(eeg_share, 1 - eeg_share),
            over_threshold=probability > self._model.card.threshold,
            may_alarm=note is None,
            note=note,
        )

    def _objection(self, model: FusionModel) -> str | None:
        if model.card.simulated and not self._simulated:
            return "simulated_model"
        if self._controller is None or model.card.controller != self._controller:
            return "calibration_unusable" if self._calibration_unusable else "not_calibrated"
        return None if model.card.beats_chance else "not_better_than_chance"


def _load_calibration(file: Path) -> FusionModel:
    model = FusionModel(file)
    if model.card.controller != file.stem:
        raise InputError(
            f"calibration {file} was made for {model.card.controller or 'nobody'}, not for {file.stem}; "
            "name each file CONTROLLER.onnx and keep the site model outside that folder"
        )
    return model
