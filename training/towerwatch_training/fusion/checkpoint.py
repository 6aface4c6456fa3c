"""A trained detector on disk, with its card."""

import pickle
import warnings
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from towerwatch.errors import InputError, require_file
from towerwatch.fusion.card import Card
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch_training.fusion.dataset import Dataset
from towerwatch_training.fusion.detector import Detector
from towerwatch_training.fusion.recipe import Architecture, Recipe

_VERSION = 1
_VERSION_KEY = "towerwatch_fusion_checkpoint"
_DAMAGE = (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError, OSError)


@dataclass(frozen=True)
class Checkpoint:
    detector: Detector
    card: Card
    learnt: NDArray[np.int64]
    """Digests of the windows that it was trained on, so that no later score can count one as held out."""

    def save(self, path: Path) -> None:
        contents = {
            _VERSION_KEY: _VERSION,
            "card": self.card.model_dump_json(),
            "members": self.detector.net.members,
            "weights": self.detector.state_dict(),
            "learnt": torch.from_numpy(self.learnt),
        }
        with path.open("wb") as file:
            torch.save(contents, file)


def load_checkpoint(path: Path) -> Checkpoint:
    require_file(path, "checkpoint")
    try:
        # torch warns about the protocol of any other pickle before it refuses it.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            contents = torch.load(path, weights_only=True)
        if contents[_VERSION_KEY] > _VERSION:
            raise InputError(f"checkpoint {path} comes from a newer towerwatch; upgrade this one")
        card = Card.model_validate_json(contents["card"])
        if card.feature_names != FEATURE_NAMES:
            raise InputError(f"checkpoint {path} takes other features than this towerwatch; train it again")
        recipe = Recipe(Architecture(card.architecture), card.baseline_s, card.smoothing_s, seed=card.seed)
        detector = Detector(recipe, contents["members"])
        detector.load_state_dict(contents["weights"])
        return Checkpoint(detector, card, contents["learnt"].numpy())
    except _DAMAGE:
        raise InputError(
            f"{path} is not a whole fusion checkpoint; make one with `towerwatch-train fusion train`"
        ) from None


def digests(data: Dataset) -> NDArray[np.int64]:
    rows = np.nan_to_num(data.features)
    return np.frombuffer(
        b"".join(blake2b(row.tobytes(), digest_size=8).digest() for row in rows), np.int64
    ).copy()
