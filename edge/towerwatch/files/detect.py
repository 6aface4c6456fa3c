"""Telling a file's format from its first bytes, since users rename files. Readers load on demand."""

from pathlib import Path

from towerwatch.errors import InputError, require_file
from towerwatch.files.contents import Contents
from towerwatch.files.damage import Damage
from towerwatch.sensors.settings import EegSettings, GazeSettings, SourceSettings

_EDF_MAGIC = (b"0       ", b"\xffBIOSEMI")
_XDF_MAGIC = b"XDF:"
_GZIP_MAGIC = b"\x1f\x8b"
_SNIFFED_BYTES = 256
_NEON_GAZE = "gaze ps1.raw"
# What to read in a tracker's folder, and the files by which a user may point at such a folder.
_GAZE_FILES = (_NEON_GAZE, "gazedata.gz", "gaze.csv", "gaze_positions.csv")
_FOLDER_FILES = ("recording.g3", "info.json")


def read_file(path: Path, settings: SourceSettings, damage: Damage) -> Contents:
    if isinstance(settings, EegSettings):
        return _eeg(require_file(path, "EEG file"), settings)
    if isinstance(settings, GazeSettings):
        return _gaze(require_file(_gaze_file(path), "gaze file"), settings)
    from towerwatch.files import video

    return video.read(require_file(path, "video"), getattr(settings, "pixel_aspect", None), damage)


def _eeg(path: Path, settings: EegSettings) -> Contents:
    start = _start(path)
    if start.startswith(_EDF_MAGIC) and b"\n" not in start:
        from towerwatch.files import edf

        return edf.read(path, settings)
    if start.startswith(_XDF_MAGIC):
        from towerwatch.files import xdf

        return xdf.read(path, settings)
    if _is_binary(start):
        raise InputError(f"{path} is not an EEG file; give EDF, BDF, XDF or a table in UTF-8 text")
    from towerwatch.files import eeg_table

    return eeg_table.read(path, settings)


def _gaze(path: Path, settings: GazeSettings) -> Contents:
    start = _start(path)
    if path.name == _NEON_GAZE:
        from towerwatch.files import neon

        return neon.read(path.parent, settings)
    if start.startswith(_GZIP_MAGIC) or start.decode("utf-8-sig", "replace").lstrip().startswith("{"):
        from towerwatch.files import tobii

        return tobii.read(path, packed=start.startswith(_GZIP_MAGIC))
    if start.startswith(_XDF_MAGIC):
        from towerwatch.files import xdf

        return xdf.read(path, settings)
    if start.startswith(_EDF_MAGIC) or _is_binary(start):
        raise InputError(
            f"{path} is not a gaze file; give gazedata.gz, a Neon folder, XDF or a table in UTF-8 text"
        )
    from towerwatch.files import gaze_table

    return gaze_table.read(path, settings)


def _gaze_file(path: Path) -> Path:
    folder = path.parent if path.name in _FOLDER_FILES and path.exists() else path
    return next((folder / name for name in _GAZE_FILES if (folder / name).is_file()), path)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SNIFFED_BYTES)


def _is_binary(start: bytes) -> bool:
    return b"\0" in start
