"""A trained detector on disk, with its card."""

from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np
import torch
from numpy.typing import NDArray

from towerwatch.errors import InputError
from towerwatch.fusion.card import Card
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch_training.fusion.dataset import Dataset
from towerwatch_training.fusion.detector import Detector
from towerwatch_training.fusion.recipe import Architecture, Recipe
from towerwatch_training.weights_file import read_weights, refusing_damage, write_weights

_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    detector: Detector
    card: Card
    learnt: NDArray[np.int64]
    """Digests of the windows that it was trained on, so that no later score can count one as held out."""

    def save(self, path: Path) -> None:
        extras = {"members": torch.tensor(self.detector.net.members), "learnt": torch.from_numpy(self.learnt)}
        write_weights(
            path, "fusion", _VERSION, self.card.model_dump_json(), self.detector.state_dict() | extras
        )


def load_checkpoint(path: Path) -> Checkpoint:
    with refusing_damage(path, "fusion"):
        header, tensors = _read_format_1(path) if is_zipfile(path) else read_weights(path, "fusion", _VERSION)
        card = Card.model_validate_json(header)
        if card.feature_names != FEATURE_NAMES:
            raise InputError(f"checkpoint {path} takes other features than this towerwatch; train it again")
        recipe = Recipe(Architecture(card.architecture), card.baseline_s, card.smoothing_s, seed=card.seed)
        detector, learnt = Detector(recipe, int(tensors.pop("members"))), tensors.pop("learnt").numpy()
        detector.load_state_dict(tensors)
        return Checkpoint(detector, card, learnt)


def _read_format_1(path: Path) -> tuple[str, dict[str, Any]]:
    contents = torch.load(path, weights_only=True)
    return contents["card"], {
        **contents["weights"],
        "members": contents["members"],
        "learnt": contents["learnt"],
    }


def digests(data: Dataset) -> NDArray[np.int64]:
    rows = np.nan_to_num(data.features)
    return np.frombuffer(
        b"".join(blake2b(row.tobytes(), digest_size=8).digest() for row in rows), np.int64
    ).copy()
