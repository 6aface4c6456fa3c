"""Float weights and how they came to be."""

from dataclasses import dataclass
from pathlib import Path

from towerwatch.strict import StrictModel
from towerwatch.vision.classifier import BUNDLED_MODEL
from towerwatch_training.eyes.network import Dfnn
from towerwatch_training.eyes.settings import SHIPPED, Size
from towerwatch_training.weights_file import read_weights, refusing_damage, write_weights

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
        write_weights(path, "eyes", FORMAT_VERSION, header.model_dump_json(), self.network.state_dict())


def load_checkpoint(path: Path) -> Checkpoint:
    """`path` may also be the word `shipped`."""
    if path == SHIPPED:
        path = BUNDLED_MODEL.with_suffix(SUFFIX)
    with refusing_damage(path, "eyes"):
        text, weights = read_weights(path, "eyes", FORMAT_VERSION)
        header = _Header.model_validate_json(text)
        network = Dfnn(header.size).eval()
        network.load_state_dict(weights)
    return Checkpoint(network, header.history)
