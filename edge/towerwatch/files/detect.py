"""Telling a file's format from its first bytes, since users rename files. Readers load on demand."""

import re
from importlib import import_module
from pathlib import Path

from towerwatch.errors import InputError, require_file
from towerwatch.files.contents import Contents
from towerwatch.files.damage import Damage
from towerwatch.sensors.settings import SourceSettings

_SNIFFED_BYTES = 256
# Each reader's module, by how a file starts. EDF is known by its date and time: makers misuse its version.
_EDF = rb"[^\n]{168}(\d\d[-./:]\d\d[-./:]\d\d){2}|0 {7}[^\n]*$|\xffBIOSEMI"
_XDF, _TEXT = rb"XDF:", rb"[^\0]*$"
_READERS = {
    "eeg": {_EDF: "edf", _XDF: "xdf", _TEXT: "eeg_table"},
    "gaze": {_EDF: "", _XDF: "xdf", rb"\x1f\x8b|(\xef\xbb\xbf)?\s*\{": "tobii", _TEXT: "gaze_table"},
    "camera": {b"": "video"},
}
_ROLES = {"eeg": "EEG file", "gaze": "gaze file", "camera": "video"}
_FORMATS = {"eeg": "EDF, BDF, XDF, BrainVision, EEGLAB, FIF", "gaze": "gazedata.gz, a Neon folder, XDF"}
# MNE goes by the name. Some formats are several files, and a user may name any of them.
_MNE_NAMES = (".vhdr", ".set", ".fif", ".fif.gz")
_MAIN_SUFFIXES = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
_NEON_GAZE = "gaze ps1.raw"
# What to read in a tracker's folder, and the files by which a user may point at such a folder.
_GAZE_FILES = (_NEON_GAZE, "gazedata.gz", "gaze.csv", "gaze_positions.csv")
_FOLDER_FILES = ("recording.g3", "info.json")


def read_file(path: Path, settings: SourceSettings, damage: Damage) -> Contents:
    kind = settings.kind
    if kind == "gaze":
        folder = path.parent if path.name in _FOLDER_FILES and path.exists() else path
        path = next((folder / name for name in _GAZE_FILES if (folder / name).is_file()), path)
    elif path.suffix in _MAIN_SUFFIXES and (main := path.with_suffix(_MAIN_SUFFIXES[path.suffix])).exists():
        path = main
    with require_file(path, _ROLES[kind]).open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    reader = next((name for magic, name in _READERS[kind].items() if re.match(magic, start)), "")
    if (kind, path.name) == ("gaze", _NEON_GAZE):
        reader = "neon"
    elif kind == "eeg" and path.name.lower().endswith(_MNE_NAMES):
        reader = "mne_formats"
    if not reader:
        raise InputError(f"{path} is no {_ROLES[kind]}; give {_FORMATS[kind]} or a table in UTF-8 text")
    contents: Contents = import_module(f"towerwatch.files.{reader}").read(path, settings, damage)
    return contents
