"""A folder of GEEF-Nets, one for each controller."""

import logging
from pathlib import Path

from towerwatch.errors import InputError
from towerwatch.fusion.model import FusionModel
from towerwatch.inputs import Calibration
from towerwatch.runtime.models import file_sha256

log = logging.getLogger(__name__)


class Calibrations:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"calibrations folder {folder} does not exist; create it or fix the path")
        self._folder = folder
        # A bad file is refused now, while someone is watching, and not at a hand-over in the night.
        for file in sorted(folder.glob("*.onnx")):
            _load(file)

    def look_up(self, controller: str, time_s: float) -> Calibration:
        file = self._folder / f"{controller}.onnx"
        if not file.exists():
            return Calibration(time_s, controller)
        try:
            return Calibration(time_s, controller, file_sha256(file), model=_load(file))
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


def _load(file: Path) -> FusionModel:
    model = FusionModel(file)
    if model.card.controller != file.stem:
        raise InputError(
            f"calibration {file} was made for {model.card.controller or 'nobody'}, not for {file.stem}; "
            "name each file CONTROLLER.onnx and keep the site model outside that folder"
        )
    return model
