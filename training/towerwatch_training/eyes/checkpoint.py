"""Float weights and how they came to be, as safetensors: loading one runs no code."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from towerwatch.errors import InputError, require_file
from towerwatch.strict import StrictModel
from towerwatch.vision.classifier import BUNDLED_MODEL
from towerwatch_training.eyes.network import Dfnn
from towerwatch_training.eyes.settings import SHIPPED, Size

FORMAT_VERSION = 1
SUFFIX = ".safetensors"


class Stage(StrictModel):
    """One training command."""

    command: str
    data: str
    terms: str
    crops: int
    people: list[str]
    held_out: list[str]


class _Header(StrictModel):
    size: Size
    history: list[Stage]


@dataclass(frozen=True)
class Checkpoint:
    network: Dfnn
    history: list[Stage]

    @property
    def seen_people(self) -> set[str]:
        return {person for stage in self.history for person in stage.people}

    def save(self, path: Path) -> None:
        header = _Header(size=self.network.size, history=self.history)
        metadata = {"towerwatch_eyes": str(FORMAT_VERSION), "header": header.model_dump_json()}
        path.write_bytes(save(self.network.state_dict(), metadata))


def load_checkpoint(path: Path) -> Checkpoint:
    """`path` may also be the word `shipped`."""
    if path == SHIPPED:
        path = BUNDLED_MODEL.with_suffix(SUFFIX)
    require_file(path, "checkpoint")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if int(metadata["towerwatch_eyes"]) > FORMAT_VERSION:
                raise InputError(f"checkpoint {path} was made by a newer towerwatch; upgrade to read it")
            header = _Header.model_validate_json(metadata["header"])
            network = Dfnn(header.size).eval()
            network.load_state_dict({name: file.get_tensor(name) for name in network.state_dict()})
    except (SafetensorError, KeyError, ValueError, RuntimeError):
        raise InputError(
            f"{path} is not a whole eye checkpoint; name a {SUFFIX} file from `towerwatch-train eyes`"
        ) from None
    return Checkpoint(network, header.history)
