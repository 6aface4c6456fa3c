from dataclasses import replace

import numpy as np
import pytest

from tests.support.fusion import made_up
from towerwatch.errors import InputError
from towerwatch.fusion.card import HeldOut
from towerwatch.fusion.model import BUNDLED_MODEL, FusionModel
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.runtime.models import file_sha256
from towerwatch.signals.windows import Window
from towerwatch_export.fusion.export import export
from towerwatch_training.fusion.deployment import train_site_model
from towerwatch_training.fusion.recipe import Architecture, Recipe


@pytest.mark.parametrize("architecture", Architecture)
def test_every_model_exports_and_agrees_with_pytorch(architecture, tmp_path):
    data = made_up(baseline_s=9)
    train_site_model(data, Recipe(architecture, baseline_s=9, epochs=1), "train").save(tmp_path / "site.pt")
    written, difference = export(tmp_path / "site.pt", tmp_path / "models")
    assert difference < 1e-5
    assert FusionModel(written).card.architecture == architecture.value
    assert sorted(file.name for file in written.parent.iterdir()) == ["site.md", "site.onnx"]


@pytest.mark.parametrize("baseline_s", [0, 9])
def test_the_box_publishes_the_probabilities_that_training_measured(baseline_s, tmp_path):
    data = made_up(baseline_s=baseline_s)
    checkpoint = train_site_model(data, Recipe(baseline_s=baseline_s, epochs=3), "train")
    checkpoint.save(tmp_path / "site.pt")
    scorer = FusionScorer(FusionModel(export(tmp_path / "site.pt", tmp_path)[0]), simulated=False)

    everything = made_up()[np.arange(40)]
    windows = map(Window, everything.start_s, everything.features.astype(float), strict=True)
    published = [scorer.score(window).probability for window in windows]
    expected = checkpoint.detector.score(data[data.records == 1]).probability
    assert published[-len(expected) :] == pytest.approx(expected, abs=1e-5)


def test_a_failing_calibration_does_not_replace_a_passing_one(tmp_path):
    trained = train_site_model(made_up(), Recipe(baseline_s=0, epochs=1), "train")

    def exported(auc_low):
        score = HeldOut(protocol="time", windows=99, auc=0.7, auc_low=auc_low, balanced_accuracy=0.6)
        card = trained.card.model_copy(update={"controller": "c7", "held_out": score})
        replace(trained, card=card).save(tmp_path / "c7.pt")
        return FusionModel(export(tmp_path / "c7.pt", tmp_path)[0]).card.held_out.auc_low

    assert [exported(auc_low) for auc_low in (0.3, 0.4, 0.7, 0.6)] == [0.3, 0.4, 0.7, 0.6]
    with pytest.raises(InputError, match="passed its test"):
        exported(0.4)
    assert FusionModel(tmp_path / "c7.onnx").card.beats_chance


def test_the_bundled_models_card_is_its_own_and_says_simulated():
    page = BUNDLED_MODEL.with_suffix(".md").read_text()
    assert file_sha256(BUNDLED_MODEL) in page
    assert "simulated" in page
    assert FusionModel(BUNDLED_MODEL).card.simulated
