"""Three signs of drowsiness, and the logistic regression that weighs them. Training imports both."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from towerwatch.errors import InputError, require_file
from towerwatch.evidence import logistic
from towerwatch.samples import Floats

BUNDLED_MODEL = Path(__file__).parent.parent / "models" / "drowsiness.json"
WINDOW_BLINKS = 40
SIGNS = ("shallower", "longer", "slower")
_DROWSY_DIRECTION = np.array([-1.0, 1.0, -1.0])

Weight = Annotated[float, Field(allow_inf_nan=False)]


def signs(z_scores: Floats) -> Floats:
    """From (..., blinks, 3) amplitudes, durations and opening speeds to (..., 3) signs.

    A change the other way counts as none: it is no evidence of rest, and must not hide another sign.
    """
    # arcsinh keeps a single wild blink from speaking for all of them.
    return np.asarray(np.arcsinh(z_scores).mean(-2) * _DROWSY_DIRECTION).clip(0)


class DrowsinessModel(BaseModel, frozen=True):
    format_version: Literal[1]
    bias: Weight
    weights: tuple[Weight, Weight, Weight]
    """Of `SIGNS`, in log-odds."""

    def drowsiness(self, of_signs: Floats) -> Floats:
        return np.asarray(logistic(self.bias + of_signs @ self.weights))


def load_model(path: Path | None = None) -> DrowsinessModel:
    path = require_file(path or BUNDLED_MODEL, "drowsiness model")
    try:
        return DrowsinessModel.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path} is not a drowsiness model of format 1; "
            "make one with `towerwatch-train drowsiness fit`, or upgrade if it is newer"
        ) from None
