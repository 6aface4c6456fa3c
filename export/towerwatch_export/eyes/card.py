"""The model card: what a model does, what it saw, how it scored and how to make it again."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence

from towerwatch_export.eyes.parity import Parity
from towerwatch_training.eyes.checkpoint import Checkpoint, Stage
from towerwatch_training.eyes.evaluation import Evaluation
from towerwatch_training.eyes.scores import score_table

_MOST_NAMES = 40

_INTERFACE = """\
ES-DFNN eye-state classifier. The input is one 24×24 grey crop of an eye, after
`towerwatch.vision.classifier.normalise`. The outputs are two log-odds: that the eye is closed, and that the
crop shows no eye. Weights, activations, input and output are int8.

It judges single crops and does not measure the gap between the lids, so a PERCLOS built on it is a proxy.
Accuracy on one camera and one group of people says little about another: score it on your own."""


def model_card(
    name: str,
    model: bytes,
    checkpoint: Checkpoint,
    parities: Mapping[str, Parity],
    evaluations: Sequence[Evaluation],
    comparison: str,
    command: Sequence[str],
) -> str:
    parameters = sum(value.numel() for value in checkpoint.network.parameters())
    scores = [f"### {each.title}\n\n{score_table(each.summary())}" for each in evaluations]
    commands = [*(stage.command for stage in checkpoint.history), shlex.join(command)]
    blocks = [
        f"# Model card: {name}",
        _INTERFACE,
        f"Size `{checkpoint.network.size}`, {parameters:,} parameters, {len(model):,} bytes.",
        f"SHA-256 `{hashlib.sha256(model).hexdigest()}`.",
        "## Data, terms and split",
        "Every stage also sees eyes and eyeless crops that towerwatch draws itself. Splits are by person.",
        *dict.fromkeys(map(_describe, checkpoint.history)),
        "## Scores",
        *(
            scores
            or ["Not scored: the export was given no `--data` with people that the model has not seen."]
        ),
        "## Beside the bundled model",
        comparison,
        "## Parity",
        "\n".join(f"- {data}: {parity}." for data, parity in parities.items()),
        "## Commands",
        "\n".join(["```sh", *commands, "```"]),
    ]
    return "\n\n".join(blocks) + "\n"


def _describe(stage: Stage) -> str:
    return (
        f"- `{stage.data}`, {stage.crops:,} crops. Terms: {stage.terms}.\n"
        f"  Trained on: {_names(stage.people)}.\n  Held out for validation: {_names(stage.held_out)}."
    )


def _names(people: Sequence[str]) -> str:
    return f"{len(people)} people" if len(people) > _MOST_NAMES else ", ".join(people) or "nobody"
