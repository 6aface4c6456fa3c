"""Checkpoint to ONNX: imputation, scaling, the net, its threshold, feature names and card in one file."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from scipy.special import expit

from towerwatch.errors import InputError, refuse_overwriting
from towerwatch.fusion.card import CARD_KEY, FORMAT_VERSION, VERSION_KEY, Card
from towerwatch.fusion.model import FusionModel
from towerwatch.runtime.models import file_sha256
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS, FEATURE_NAMES
from towerwatch_training.fusion.checkpoint import Checkpoint, load_checkpoint
from towerwatch_training.fusion.deployment import verdict

TOLERANCE = 1e-5

_OPSET = 17
_INPUTS, _OUTPUTS = ("features", "baselines"), ("probability", "log_odds", "gate")
_PROBES = 1024
_PROBE_SPREAD, _PROBE_MISSING_FRACTION = 0.5, 0.1


def export(source: Path, out: Path) -> tuple[Path, float]:
    """Return the file that was written, and its largest difference from PyTorch."""
    checkpoint = load_checkpoint(source)
    if out.suffix.lower() != ".onnx":
        out = out / f"{checkpoint.card.controller or source.stem}.onnx"
    refuse_overwriting(out, [source])
    if not checkpoint.card.beats_chance and _holds_a_passing_calibration(out):
        raise InputError(
            f"{out} passed its test and {source} did not, so that controller's alarms would stop; "
            "export it elsewhere, or delete that file first"
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    features, baselines = _probes()

    # A box may be reading that folder, so the file gets its name only once it is whole and checked.
    draft = out.with_suffix(".partial")
    try:
        draft.write_bytes(_to_onnx(checkpoint, features, baselines))
        log_odds, gate = FusionModel(draft).predict(features.numpy(), baselines.numpy())
        with torch.no_grad():
            probability, _, expected_gate = checkpoint.detector(features, baselines)
        gaps = np.column_stack((expit(log_odds) - probability.numpy(), gate - expected_gate.numpy()))
        difference = float(np.abs(gaps).max())
        if not difference <= TOLERANCE:
            raise InputError(
                f"the export of {source} differs from PyTorch by {difference:.1e}; train it again"
            )
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    out.with_suffix(".md").write_text(_card_page(checkpoint.card, out), encoding="utf-8")
    return out, difference


def _holds_a_passing_calibration(path: Path) -> bool:
    try:
        card = FusionModel(path).card
    except InputError:
        return False
    return card.controller is not None and card.beats_chance


def _probes() -> tuple[torch.Tensor, torch.Tensor]:
    """Windows scattered about their baselines, with features and whole modalities missing."""
    chance = np.random.default_rng(0)
    baselines = chance.lognormal(size=(_PROBES, len(FEATURE_NAMES)))
    features = baselines * chance.lognormal(0, _PROBE_SPREAD, baselines.shape)
    features[chance.random(features.shape) < _PROBE_MISSING_FRACTION] = np.nan
    features[::5, EEG_COLUMNS] = features[::7, EYE_COLUMNS] = np.nan
    return torch.tensor(features).float(), torch.tensor(baselines).float()


def _to_onnx(checkpoint: Checkpoint, features: torch.Tensor, baselines: torch.Tensor) -> bytes:
    traced = io.BytesIO()
    # The tracing exporter is deprecated, but quick, and it writes no local paths into the file.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            checkpoint.detector,
            (features, baselines),
            traced,  # type: ignore[arg-type]
            input_names=_INPUTS,
            output_names=_OUTPUTS,
            dynamic_axes={name: {0: "windows"} for name in _INPUTS + _OUTPUTS},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    # Tracing drops an input that a model without a baseline never reads; the box always gives both.
    if len(model.graph.input) < len(_INPUTS):
        model.graph.input.add().CopyFrom(model.graph.input[0])
        model.graph.input[1].name = _INPUTS[1]
    onnx.helper.set_model_props(
        model, {VERSION_KEY: str(FORMAT_VERSION), CARD_KEY: checkpoint.card.model_dump_json()}
    )
    return bytes(model.SerializeToString())


def _card_page(card: Card, model: Path) -> str:
    facts = {
        "Architecture": f"`{card.architecture}`",
        "Trained on": card.data,
        "Calibrated for": card.controller or "nobody",
        "Inputs": f"{len(card.feature_names)} features of a window, and their baselines; NaN where missing",
        "Baseline": f"a session's first {card.baseline_s:g} s" if card.baseline_s else "none",
        "Smoothing": f"{card.smoothing_s:g} s",
        "Threshold": f"{card.threshold:.2f}",
        "Seed": card.seed,
    }
    rows = "\n".join(f"| {fact} | {value} |" for fact, value in facts.items())
    commands = "\n".join(f"    {line}" for line in card.command.splitlines())
    summary = verdict(card).replace("\n", "\n\n")
    return (
        f"# Model card: {model.name}\n\n{summary}\n\n| | |\n|---|---|\n{rows}\n\n"
        f"Trained with:\n\n{commands}\n\nSHA-256 `{file_sha256(model)}`.\n"
    )
