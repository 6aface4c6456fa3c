"""The models that a console's sensors need, and no others: each costs memory and start-up time."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig

if TYPE_CHECKING:
    from towerwatch.fusion.scorer import FusionScorer
    from towerwatch.vision.reader import EyeReader


@dataclass
class Models:
    eyes: "EyeReader | None" = None
    fusion: "FusionScorer | None" = None

    @property
    def paths(self) -> dict[str, Path]:
        """The files in use; a hand-over may change GEEF-Net's."""
        loaded = {"eyes": self.eyes, "fusion": self.fusion}
        return {name: model.model_path for name, model in loaded.items() if model and model.model_path}


def load_models(config: ConsoleConfig, reads_frames: bool = True) -> Models:
    models = Models()
    if config.camera and reads_frames:
        from towerwatch.vision.reader import EyeReader

        models.eyes = EyeReader(config.models.eyes, config.policy.closed_fraction)
    if signals := [source for source in (config.eeg, config.gaze) if source]:
        from towerwatch.fusion.scorer import FusionScorer

        simulated = all(source.simulated for source in signals)
        models.fusion = FusionScorer(config.models.fusion, config.models.calibrations, simulated=simulated)
    return models


def file_sha256(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
