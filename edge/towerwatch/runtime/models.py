"""The models that a console's sensors need, and no others: each costs memory and start-up time."""

import logging
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig
from towerwatch.drowsiness.model import DrowsinessModel, load_model
from towerwatch.errors import InputError, is_folder, is_there
from towerwatch.fusion.model import BUNDLED_MODEL, FusionModel
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.inputs import Calibration

if TYPE_CHECKING:
    from towerwatch.vision.skimmer import Skimmer

log = logging.getLogger(__name__)


class Calibrations:
    """A folder of GEEF-Nets, one for each controller."""

    def __init__(self, folder: Path) -> None:
        if not is_folder(folder):
            raise InputError(f"calibrations folder {folder} does not exist; create it or fix the path")
        self._folder = folder
        # A bad file is refused now, while someone is watching, and not at a hand-over in the night.
        for file in sorted(folder.iterdir()):
            if file.suffix == ".onnx":
                _load_calibration(file)

    def look_up(self, controller: str, time_s: float) -> Calibration:
        file = self._folder / f"{controller}.onnx"
        try:
            if not is_there(file):
                return Calibration(time_s, controller)
            return Calibration(time_s, controller, file_sha256(file), model=_load_calibration(file))
        except (InputError, OSError) as error:
            log.warning("%s", error)
            return Calibration(time_s, controller, unusable=True)

    def as_recorded(self, recorded: Calibration) -> Calibration:
        """A recording names the model that it used, and does not hold it."""
        if recorded.sha256 is None:
            return recorded
        today = self.look_up(recorded.controller, recorded.time_s)
        if today.sha256 != recorded.sha256:
            log.warning(
                "Calibration %s has changed or gone since the recording, so GEEF-Net may decide otherwise",
                self._folder / f"{recorded.controller}.onnx",
            )
        return today


def _load_calibration(file: Path) -> FusionModel:
    model = FusionModel(file)
    if model.card.controller != file.stem:
        raise InputError(
            f"calibration {file} was made for {model.card.controller or 'nobody'}, not for {file.stem}; "
            "name each file CONTROLLER.onnx and keep the site model outside that folder"
        )
    return model


@dataclass
class Models:
    eyes: Skimmer | None = None
    fusion: FusionScorer | None = None
    calibrations: Calibrations | None = None
    drowsiness: DrowsinessModel | None = None

    @property
    def paths(self) -> dict[str, Path]:
        """The files in use; a hand-over may change GEEF-Net's."""
        paths = {"eyes": self.eyes.reader.model_path} if self.eyes else {}
        return paths | ({"fusion": self.fusion.model.path} if self.fusion and self.fusion.model else {})


def load_models(config: ConsoleConfig, reads_frames: bool = True) -> Models:
    models = Models(drowsiness=load_model(config.models.drowsiness))
    if config.camera and reads_frames:
        from towerwatch.vision.reader import FrameReader
        from towerwatch.vision.skimmer import Skimmer

        models.eyes = Skimmer(FrameReader(config.models.eyes, config.camera.seat))
    if signals := [source for source in (config.eeg, config.gaze) if source]:
        simulated = all(source.simulated for source in signals)
        path = config.models.fusion or (BUNDLED_MODEL if simulated else None)
        models.fusion = FusionScorer(FusionModel(path) if path else None, simulated)
        if config.models.calibrations:
            models.calibrations = Calibrations(config.models.calibrations)
    return models


def file_sha256(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
