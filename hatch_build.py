"""Build hook: puts MTCNN and three MediaPipe models in the wheel, each from its makers' package.

`python hatch_build.py` does the same in a checkout. MTCNN becomes three ONNX nets.
Each takes grey uint8 images (n, 1, height, width) and returns, along axis 1: face logit, box offsets
(left, top, right, bottom) and, from O-Net, five landmarks (all x, then all y). Offsets and landmarks are
fractions of the input's side.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib import metadata
from io import BytesIO
from pathlib import Path
from typing import Any

import joblib
import lz4.frame
import numpy as np
import onnx
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = NDArray[np.float32]

MODELS = Path("edge/towerwatch/models")
MEDIAPIPE = "mediapipe==0.10.21"
MEDIAPIPE_SHA256 = {
    "LICENSE": "8707eef0533987efc5b155d64761eeb6e20793f50b9bd1a68dad1cf4719d0ed8",
    "face_detection_short_range.tflite": "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    "face_landmark.tflite": "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    "selfie_segmentation_landscape.tflite": (
        "a77d03f4659b9f6b6c1f5106947bf40e99d7655094b6527f214ea7d451106edd"
    ),
}
OPSET, IR_VERSION = 17, 8
MID_GREY, GREY_SCALE = 127.5, 128.0
# The size of the max-pool after each convolution (0 for none), and whether it covers a ragged edge.
POOLS = {
    "pnet": ((2, True), (0, False), (0, False)),
    "rnet": ((3, True), (3, False), (0, False)),
    "onet": ((3, True), (3, False), (2, True), (0, False)),
}
INPUT_SIDES = {"pnet": None, "rnet": 24, "onet": 48}


class Chain:
    """An ONNX graph in which each node reads the tip, which it then becomes."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.tip = "image"

    def add(self, operator: str, *constants: Weights, beside: Sequence[str] = (), **attributes: Any) -> None:
        output = f"{operator}{len(self.nodes)}"
        names = [f"{output}_{index}" for index in range(len(constants))]
        self.constants += map(numpy_helper.from_array, constants, names, strict=True)
        self.nodes.append(helper.make_node(operator, [self.tip, *beside, *names], [output], **attributes))
        self.tip = output

    def add_prelu(self, slopes: Weights) -> None:
        """As slope × x + (1 − slope) × relu(x): ONNX Runtime's own PRelu costs more than the convolutions."""
        linear = self.tip
        self.add("Relu")
        self.add("Mul", 1 - slopes)
        rectified, self.tip = self.tip, linear
        self.add("Mul", slopes)
        self.add("Add", beside=[rectified])


def for_grey_pixels(kernel: Weights, bias: Weights) -> tuple[Weights, Weights]:
    """Fold the copy to three colours, and the scaling to [-1, 1], into the first convolution."""
    grey = kernel.sum(axis=2, keepdims=True) / GREY_SCALE
    return grey, bias - MID_GREY * grey.sum(axis=(0, 1, 2))


def joined_heads(weights: Iterator[Weights]) -> tuple[Weights, Weights]:
    """One layer for all heads. The two class scores become one logit, which goes first."""
    remaining = list(weights)

    def join(heads: list[Weights]) -> Weights:
        *regressions, classes = heads
        return np.concatenate([np.diff(classes), *regressions], axis=-1)

    return join(remaining[0::2]), join(remaining[1::2])


def convert(name: str, keras_weights: list[Weights]) -> onnx.ModelProto:
    weights = iter(keras_weights)
    chain = Chain()
    chain.add("Cast", to=TensorProto.FLOAT)
    for depth, (pool, ragged) in enumerate(POOLS[name]):
        kernel, bias, slopes = next(weights), next(weights), next(weights)
        if depth == 0:
            kernel, bias = for_grey_pixels(kernel, bias)
        chain.add("Conv", kernel.transpose(3, 2, 0, 1), bias)
        chain.add_prelu(slopes.reshape(-1, 1, 1))
        if pool:
            padding = "SAME_UPPER" if ragged else "VALID"
            chain.add("MaxPool", kernel_shape=[pool, pool], strides=[2, 2], auto_pad=padding)
    if name == "pnet":
        kernel, bias = joined_heads(weights)
        chain.add("Conv", kernel.transpose(3, 2, 0, 1), bias)
        output_shape = [None, len(bias), None, None]
    else:
        chain.add("Transpose", perm=[0, 3, 2, 1])
        chain.add("Flatten")
        chain.add("Gemm", next(weights), next(weights))
        chain.add("PRelu", next(weights))
        kernel, bias = joined_heads(weights)
        chain.add("Gemm", kernel, bias)
        output_shape = [None, len(bias)]
    graph = helper.make_graph(
        chain.nodes,
        name,
        [
            helper.make_tensor_value_info(
                "image", TensorProto.UINT8, [None, 1, INPUT_SIDES[name], INPUT_SIDES[name]]
            )
        ],
        [helper.make_tensor_value_info(chain.tip, TensorProto.FLOAT, output_shape)],
        chain.constants,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def mtcnn_files() -> dict[str, bytes]:
    # Importing mtcnn would need TensorFlow, so its files are found through its metadata.
    package_files = {file.name: file.locate() for file in metadata.files("mtcnn") or ()}
    contents = {"LICENSE": Path(package_files["LICENSE"]).read_bytes()}
    for name in POOLS:
        # joblib's own unpacking leaves a file open, and lz4 then prints a traceback.
        pickled = lz4.frame.decompress(Path(package_files[f"{name}.lz4"]).read_bytes())
        model = convert(name, joblib.load(BytesIO(pickled)))
        contents[f"{name}.onnx"] = model.SerializeToString()
    return contents


def mediapipe_files() -> dict[str, bytes]:
    """The wheel needs NumPy 1 and much else, so it is fetched and never installed. Any platform's will do."""
    with tempfile.TemporaryDirectory() as folder:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        download += ["--platform=manylinux_2_28_x86_64", "--python-version=3.11", f"--dest={folder}"]
        subprocess.run([*download, MEDIAPIPE], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            paths = {Path(path).name: path for path in wheel.namelist()}
            return {name: wheel.read(paths[name]) for name in MEDIAPIPE_SHA256}


def holds_mediapipe(folder: Path) -> bool:
    return all(
        (folder / name).is_file() and sha256((folder / name).read_bytes()).hexdigest() == pinned
        for name, pinned in MEDIAPIPE_SHA256.items()
    )


def write_files(folder: Path, contents: dict[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        # A console that runs from this checkout must never read half a file.
        partial = folder.parent / f".{name}.{os.getpid()}"
        partial.write_bytes(content)
        partial.replace(folder / name)


def write_models(root: Path) -> None:
    write_files(root / MODELS / "mtcnn", mtcnn_files())
    folder = root / MODELS / "mediapipe"
    if not holds_mediapipe(folder):
        write_files(folder, mediapipe_files())
    if not holds_mediapipe(folder):
        raise RuntimeError(f"the models in {MEDIAPIPE} differ from their pinned hashes")


class ModelsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        write_models(Path(self.root))


if __name__ == "__main__":
    write_models(Path(__file__).parent)
