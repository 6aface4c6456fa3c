import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from tests.support.commands import run
from tests.support.eye_crops import sorted_names, write_crops
from towerwatch.errors import InputError
from towerwatch.vision.classifier import BUNDLED_MODEL, EyeClassifier
from towerwatch_export.eyes.command import eyes as export_eyes
from towerwatch_export.eyes.comparison import compare_with_bundled
from towerwatch_export.eyes.parity import compare, drawn_crops
from towerwatch_training.eyes.checkpoint import load_checkpoint
from towerwatch_training.eyes.settings import SHIPPED


def test_exporting_the_shipped_checkpoint_gives_the_shipped_model_and_a_card(tmp_path):
    out = tmp_path / "models" / "site.tflite"
    data = write_crops(tmp_path / "crops", sorted_names(["c1", "c2"]))
    result = run("eyes", "shipped", "--out", out, "--data", data, program="towerwatch-export")
    assert (result.returncode, result.stderr) == (0, "")

    crops = drawn_crops(seed=5)
    fresh, bundled = (np.stack(EyeClassifier(path).classify(crops), axis=1) for path in (out, BUNDLED_MODEL))
    assert compare(bundled, fresh).mean_difference < 0.01
    tensors = Interpreter(str(out)).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors if tensor["name"]} == {np.int8, np.int32}

    card = out.with_suffix(".md").read_text(encoding="utf-8")
    assert "crops: 8 crops of 2 people" in card
    assert "the bundled model" in card and "WORSE" not in card and "The bundled model" in result.stdout
    assert str(tmp_path) not in card
    for stage in load_checkpoint(out.with_suffix(".safetensors")).history:
        assert stage.command in card and stage.terms in card


def test_a_reversed_model_is_refused_and_a_biased_one_is_shown_as_worse():
    class Changed(EyeClassifier):
        def log_odds(self, crops):
            return [(self.change(closed), other) for closed, other in super().log_odds(crops)]

    model = Changed()
    model.change = lambda closed: closed + 3
    assert "more false alarms" in (shown := compare_with_bundled(model)) and "missed" not in shown
    model.change = lambda closed: -closed
    with pytest.raises(InputError, match="swap"):
        compare_with_bundled(model)


def test_a_handful_of_crops_cannot_fail_an_export():
    assert compare(np.full((9, 2), 0.6), np.full((9, 2), 0.65)).passed


def test_parity_fails_when_either_output_drifts():
    exact = np.full((500, 2), 0.45, np.float32)
    assert compare(exact, exact + 0.01).passed
    drifted = compare(exact, exact + np.float32([0, 0.1]))
    assert not drifted.passed and drifted.same_verdict == 0


@pytest.mark.parametrize("neighbour", ["site.safetensors", "site.md"])
def test_an_unrelated_file_beside_the_model_is_not_replaced(tmp_path, neighbour):
    (tmp_path / neighbour).write_text("a week of work")
    with pytest.raises(InputError, match=neighbour):
        export_eyes(SHIPPED, tmp_path / "site.tflite")
