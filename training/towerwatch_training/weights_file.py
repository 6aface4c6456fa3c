"""The layout of checkpoints: safetensors, whose loading runs no code, with a version and a JSON header."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from towerwatch.errors import InputError, require_file


def write_weights(path: Path, model: str, version: int, header: str, tensors: Mapping[str, Tensor]) -> None:
    apart = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
    path.write_bytes(save(apart, {f"towerwatch_{model}": str(version), "header": header}))


def read_weights(path: Path, model: str, newest_version: int) -> tuple[str, dict[str, Tensor]]:
    with safe_open(path, "pt") as file:
        metadata = file.metadata() or {}
        if int(metadata[f"towerwatch_{model}"]) > newest_version:
            raise InputError(f"checkpoint {path} was made by a newer towerwatch; upgrade to read it")
        return metadata["header"], {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118


@contextmanager
def refusing_damage(path: Path, model: str) -> Iterator[None]:
    require_file(path, "checkpoint")
    try:
        yield
    except SafetensorError, LookupError, ValueError, RuntimeError, TypeError, UnpicklingError:
        raise InputError(
            f"{path} is not a whole {model} checkpoint; make one with `towerwatch-train {model}`"
        ) from None
