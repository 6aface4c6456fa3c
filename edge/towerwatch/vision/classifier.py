"""Open or closed: the int8 DFNN on 24×24 grey crops. Training imports the preprocessing from here."""

from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from towerwatch.errors import InputError, require_file
from towerwatch.evidence import logistic
from towerwatch.quiet import muted_stderr
from towerwatch.samples import Image

CROP_PX = 24
BUNDLED_MODEL = Path(__file__).parent.parent / "models" / "dfnn.tflite"

FORMAT_PREFIX = "towerwatch_eyes_v"
MODEL_FORMAT = f"{FORMAT_PREFIX}1"
"""The name of a model's signature. It stands for `normalise` and for the meaning of the two outputs."""

CLOSED, NOT_AN_EYE = 0, 1
"""The model's outputs, each in log-odds."""

_PIXELS = CROP_PX * CROP_PX
_DARK, _MEDIAN, _BRIGHT = _PIXELS // 10, _PIXELS // 2, _PIXELS - _PIXELS // 10
# Keeps the sensor noise of a flat crop from being stretched into a pattern.
_LEAST_SPREAD = np.float32(4)

Singles = NDArray[np.float32]


def to_crop(grey: Image, side_px: int = CROP_PX) -> Image:
    """Scale a picture of an eye, of any size, to a square."""
    how = cv2.INTER_AREA if min(grey.shape) >= side_px else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, (side_px, side_px), interpolation=how), np.uint8)


def normalise(crops: Image) -> Singles:
    """(n, 24, 24) grey levels to (n, 24, 24, 1) between -1 and 1, whatever the exposure.

    Percentiles, because one glint on a pair of glasses would own a mean and a standard deviation.
    """
    pixels = crops.reshape(-1, _PIXELS).astype(np.float32)
    ranked = np.sort(pixels)
    pixels -= ranked[:, _MEDIAN, None]
    pixels /= ranked[:, _BRIGHT, None] - ranked[:, _DARK, None] + _LEAST_SPREAD
    return np.tanh(pixels, out=pixels).reshape(-1, CROP_PX, CROP_PX, 1)


class EyeClassifier:
    def __init__(self, path: Path | None = None) -> None:
        self.path = require_file(path or BUNDLED_MODEL, "eye model")
        self._interpreter = _load(self.path)
        (crop,) = self._interpreter.get_input_details()
        (log_odds,) = self._interpreter.get_output_details()
        self._input = crop["index"]
        self._output = self._interpreter.tensor(log_odds["index"])
        self._input_step, self._input_zero = crop["quantization"]
        self._output_step, self._output_zero = log_odds["quantization"]

    def log_odds(self, crops: Image) -> list[tuple[float, float]]:
        """For each (24, 24) crop, the log-odds that its eye is closed and that it shows no eye.

        The first presumes an eye, so it means nothing where the second is high.
        """
        pixels = normalise(crops).reshape(-1, _PIXELS)
        # One call that scales, rounds and saturates.
        levels = cv2.addWeighted(pixels, 1 / self._input_step, pixels, 0, self._input_zero, dtype=cv2.CV_8S)
        step, zero, answers = self._output_step, self._output_zero, []
        for crop in levels.reshape(-1, 1, CROP_PX, CROP_PX, 1):
            self._interpreter.set_tensor(self._input, crop)
            self._interpreter.invoke()
            ((closed, not_an_eye),) = self._output().tolist()
            answers.append((step * (closed - zero), step * (not_an_eye - zero)))
        return answers

    def classify(self, crops: Image) -> tuple[Singles, Singles]:
        """The same two answers as probabilities."""
        probabilities = logistic(np.array(self.log_odds(crops), np.float32).reshape(-1, 2))
        return probabilities[:, CLOSED], probabilities[:, NOT_AN_EYE]

    def classify_with_mirror(self, crops: Image) -> tuple[Singles, Singles]:
        """As `classify`, averaged in log-odds with the mirror image: twice the cost for fewer mistakes."""
        looks = np.array([self.classify(crops), self.classify(crops[:, :, ::-1])])
        yes, no = np.sqrt(looks.prod(0)), np.sqrt((1 - looks).prod(0))
        closed, not_an_eye = yes / (yes + no)
        return closed, not_an_eye


def _load(path: Path) -> Interpreter:
    remedy = "make one with `towerwatch-export eyes`"
    try:
        with muted_stderr():
            interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
            interpreter.allocate_tensors()
    except ValueError, RuntimeError:
        raise InputError(f"eye model {path} is not a whole TFLite file; {remedy}") from None
    formats = list(interpreter.get_signature_list())
    if MODEL_FORMAT in formats:
        return interpreter
    if any(name.startswith(FORMAT_PREFIX) for name in formats):
        raise InputError(f"eye model {path} was made by a newer towerwatch; upgrade, or export it again")
    raise InputError(f"{path} is not a towerwatch eye model; {remedy}")
