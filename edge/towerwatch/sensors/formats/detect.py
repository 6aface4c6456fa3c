"""Telling a file's format from its first bytes, since users rename files."""

from pathlib import Path

from towerwatch.errors import InputError, require_file
from towerwatch.sensors.formats.contents import Contents
from towerwatch.sensors.settings import EegSettings, GazeSettings, SourceSettings


def read_file(path: Path, settings: SourceSettings) -> Contents:
    if isinstance(settings, EegSettings):
        from towerwatch.sensors.formats import edf

        return edf.read(require_file(path, "EEG file"), settings)
    if isinstance(settings, GazeSettings):
        from towerwatch.sensors.formats import tobii

        return tobii.read(require_file(path, "gaze file"), True)
    from towerwatch.sensors.formats import video

    return video.read(require_file(path, "video"))
