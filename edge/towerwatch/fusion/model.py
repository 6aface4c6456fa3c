"""Loading and running one GEEF-Net file."""

from pathlib import Path

import numpy as np
from pydantic import ValidationError

from towerwatch.errors import InputError, require_file
from towerwatch.fusion.card import CARD_KEY, FORMAT_VERSION, VERSION_KEY, Card
from towerwatch.onnx_session import load_session
from towerwatch.samples import Floats
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch.strict import first_problem

BUNDLED_MODEL = Path(__file__).parents[1] / "models" / "geef_net.onnx"

_REMEDY = "make one with `towerwatch-export fusion`"


class FusionModel:
    def __init__(self, path: Path) -> None:
        self.path = require_file(path, "fusion model")
        try:
            self._session = load_session(path)
        except ImportError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"fusion model {path} is not a whole ONNX file; {_REMEDY}") from error
        self.card = _read_card(path, self._session.get_modelmeta().custom_metadata_map)

    def predict(self, features: Floats, baselines: Floats) -> tuple[Floats, Floats]:
        """For (windows, 100) of each: log-odds, and gate weights, both 0 if nothing was usable."""
        inputs = {"features": features.astype(np.float32), "baselines": baselines.astype(np.float32)}
        log_odds, gate = self._session.run(["log_odds", "gate"], inputs)
        return log_odds, gate


def _read_card(path: Path, metadata: dict[str, str]) -> Card:
    if VERSION_KEY not in metadata or CARD_KEY not in metadata:
        raise InputError(f"fusion model {path} is not a towerwatch GEEF-Net; {_REMEDY}")
    if metadata[VERSION_KEY] != str(FORMAT_VERSION):
        raise InputError(
            f"fusion model {path} has format {metadata[VERSION_KEY]} and this towerwatch reads "
            f"{FORMAT_VERSION}; upgrade towerwatch"
        )
    try:
        card = Card.model_validate_json(metadata[CARD_KEY])
    except ValidationError as error:
        raise InputError(f"fusion model {path} has a bad card ({first_problem(error)}); {_REMEDY}") from error
    if card.feature_names != FEATURE_NAMES:
        differing = sorted(set(card.feature_names) ^ set(FEATURE_NAMES))
        example = f"such as {differing[0]}" if differing else "in another order"
        raise InputError(
            f"fusion model {path} takes other features than this towerwatch computes, {example}; "
            "train it again with this version"
        )
    return card
