"""A model's answers on people that it has not seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import Image
from towerwatch.vision.classifier import BUNDLED_MODEL, CLOSED, EyeClassifier, Singles
from towerwatch_training.eyes.checkpoint import SUFFIX, Checkpoint, load_checkpoint
from towerwatch_training.eyes.dataset import MRL_TEST_PEOPLE, EyeSet, choose_people, load_eyes
from towerwatch_training.eyes.scores import Score, predict, score, score_groups
from towerwatch_training.eyes.settings import SHIPPED


@dataclass(frozen=True)
class Evaluation:
    data: str
    eyes: EyeSet
    answers: dict[str, Singles]
    """Each model's probabilities (n, 2). The last is the finished one, as `classify-eyes` runs it."""

    @property
    def title(self) -> str:
        return f"{self.data}: {self.eyes} not trained on"

    @property
    def deployed(self) -> Singles:
        return list(self.answers.values())[-1]

    def summary(self) -> dict[str, Score]:
        """Each model on everyone, then the deployed one on each sensor, and with and without glasses."""
        overall = {name: score(self.eyes.closed, values[:, CLOSED]) for name, values in self.answers.items()}
        groups = score_groups(self.eyes, self.deployed[:, CLOSED], (self.eyes.sensors, self.eyes.glasses))
        return overall | {f"{list(self.answers)[-1]}, {name}": value for name, value in groups.items()}


def unseen_eyes(eyes: EyeSet, checkpoint: Checkpoint) -> EyeSet:
    """MRL's test people if they are there, else everyone that the model was not trained on."""
    return eyes.of(eyes.everyone & MRL_TEST_PEOPLE or eyes.everyone - checkpoint.seen_people)


def answers(crops: Image, checkpoint: Checkpoint, int8: EyeClassifier | None) -> dict[str, Singles]:
    models = predict(checkpoint.network, crops)
    if int8:
        models["DFNN int8"] = np.stack(int8.classify(crops), axis=1)
        models["DFNN int8 + mirror"] = np.stack(int8.classify_with_mirror(crops), axis=1)
    return models


def evaluate_model(data: Path, model: Path, people: str | None) -> Evaluation:
    """`model` is a checkpoint, or an exported model with its checkpoint beside it."""
    if model == SHIPPED:
        model = BUNDLED_MODEL
    int8 = EyeClassifier(model) if model.suffix == BUNDLED_MODEL.suffix else None
    checkpoint = load_checkpoint(model.with_suffix(SUFFIX) if int8 else model)
    eyes = load_eyes(data)
    eyes = eyes.of(choose_people(eyes, people)) if people else unseen_eyes(eyes, checkpoint)
    if seen := eyes.everyone & checkpoint.seen_people:
        raise InputError(f"the model was trained on {min(seen)!r}; score it on other people")
    if not len(eyes):
        raise InputError(f"{data} has nobody to score on; it needs people that the model was not trained on")
    return Evaluation(data.resolve().name, eyes, answers(eyes.crops, checkpoint, int8))
