"""The models that a console's sensors need, and no others: each costs memory and start-up time."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig
from towerwatch.drowsiness.model import DrowsinessModel, load_model

if TYPE_CHECKING:
    from towerwatch.fusion.scorer import FusionScorer
    from towerwatch.runtime.calibrations import Calibrations
    from towerwatch.vision.reader import FrameReader


@dataclass
class Models:
    eyes: "FrameReader | None" = None
    fusion: "FusionScorer | None" = None
    calibrations: "Calibrations | None" = None
    drowsiness: DrowsinessModel | None = None

    @property
    def paths(self) -> dict[str, Path]:
        """The files in use; a hand-over may change GEEF-Net's."""
        paths = {"eyes": self.eyes.model_path} if self.eyes else {}
        return paths | ({"fusion": self.fusion.model.path} if self.fusion and self.fusion.model else {})


def load_models(config: ConsoleConfig, reads_frames: bool = True) -> Models:
    models = Models(drowsiness=load_model(config.models.drowsiness))
    if config.camera and reads_frames:
        from towerwatch.vision.reader import FrameReader

        models.eyes = FrameReader(config.models.eyes, config.camera.seat)
    if signals := [source for source in (config.eeg, config.gaze) if source]:
        from towerwatch.fusion.model import BUNDLED_MODEL, FusionModel
        from towerwatch.fusion.scorer import FusionScorer
        from towerwatch.runtime.calibrations import Calibrations

        simulated = all(source.simulated for source in signals)
        path = config.models.fusion or (BUNDLED_MODEL if simulated else None)
        models.fusion = FusionScorer(FusionModel(path) if path else None, simulated)
        if config.models.calibrations:
            models.calibrations = Calibrations(config.models.calibrations)
    return models


def file_sha256(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
