"""A float DFNN to a fully int8 TFLite model."""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import torch

from towerwatch.quiet import muted_stderr
from towerwatch.samples import Image
from towerwatch.vision.classifier import MODEL_FORMAT, normalise
from towerwatch_training.eyes.network import Dfnn


def to_int8(network: Dfnn, calibration: Image) -> bytes:
    """`calibration` holds crops that span the activations' ranges."""
    inputs = normalise(calibration)[:, None]
    # The converter narrates every pass, on both streams and from the moment it is imported.
    with (
        muted_stderr(),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
        tempfile.TemporaryDirectory() as folder,
    ):
        warnings.simplefilter("ignore")
        import litert_torch
        from ai_edge_quantizer import calibrator, quantizer, recipe, recipe_manager
        from ai_edge_quantizer.utils.qsv_utils import min_max_update

        float_model = str(Path(folder, "float.tflite"))
        litert_torch.signature(MODEL_FORMAT, network, (torch.from_numpy(inputs[0]),)).convert().export(
            float_model
        )

        # The default averages each crop's extremes, which would clip every sure answer.
        ranges = calibrator.Calibrator(float_model, num_threads=1, qsv_update_func=min_max_update)
        rules = recipe_manager.RecipeManager()
        rules.load_quantization_recipe(recipe.static_wi8_ai8())
        ranges.calibrate({MODEL_FORMAT: [{"args_0": crop} for crop in inputs]}, rules)
        result = quantizer.Quantizer(float_model, recipe.static_wi8_ai8()).quantize(ranges.get_model_qsvs())
        return bytes(result.quantized_model)
