"""Runs one of MediaPipe's colour models on grey pixels."""

from functools import cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from towerwatch.errors import InputError
from towerwatch.quiet import muted_stderr
from towerwatch.samples import Image


class GreyNet:
    def __init__(self, name: str, black: float) -> None:
        """`black` is the input value for grey level 0; white is 1."""
        path = Path(__file__).parents[1] / "models" / "mediapipe" / f"{name}.tflite"
        if not path.is_file():
            raise InputError(
                f"face model {path} is missing; install towerwatch again with pip, which builds it"
            )
        with muted_stderr():
            self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
            self._interpreter.allocate_tensors()
        (picture,) = self._interpreter.get_input_details()
        self._input = self._interpreter.tensor(picture["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._levels = np.linspace(black, 1, 256, dtype=np.float32)
        self._lock = Lock()
        self.height_px, self.width_px = picture["shape"][1:3].tolist()

    def run(self, patch: Image) -> list[NDArray[np.float32]]:
        with self._lock:
            cv2.cvtColor(cv2.LUT(patch, self._levels), cv2.COLOR_GRAY2RGB, self._input()[0])
            self._interpreter.invoke()
            return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


load_net = cache(GreyNet)
