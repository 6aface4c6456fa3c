"""A Pupil Labs Neon recording as the phone saves it. The makers' reader would bring pandas with it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.stamps import Stamps, joined
from towerwatch.samples import Floats, GazeBlock
from towerwatch.sensors.channels.gaze_columns import NEON_SCENE, GazeColumns
from towerwatch.sensors.settings import GazeSettings

_STAMP = np.dtype("<i8")
_NANOSECOND_S = 1e-9
_SAMPLES_AT_A_TIME = 8192
# Recordings from before eyelids were measured have no `.dtype` file. Each pupil is followed by two vectors.
_FIRST_EYE_STATE = ["pupil_diameter_left_mm", *[""] * 6, "pupil_diameter_right_mm", *[""] * 6]


class _Series:
    """`NAME ps1.raw` and its stamps, then `ps2` and so on: an interruption starts a new part."""

    def __init__(self, folder: Path, name: str, value_type: str, labels: list[str], timed_by: str) -> None:
        self.labels = labels
        self._row = np.dtype((value_type, (len(labels),)))
        self.parts: list[tuple[Path, Path]] = []
        for raw in sorted(folder.glob(f"{name} ps*.raw"), key=lambda raw: (len(raw.name), raw.name)):
            stamps = folder / f"{timed_by}{raw.stem.removeprefix(name)}.time"
            samples, left_over = divmod(raw.stat().st_size, self._row.itemsize)
            if left_over or not stamps.exists() or stamps.stat().st_size != samples * _STAMP.itemsize:
                raise InputError(f"{raw} or {stamps.name} is cut short or missing; copy the folder again")
            if samples:
                self.parts.append((raw, stamps))

    def __iter__(self) -> Iterator[Floats]:
        """Rows of seconds and values."""
        for raw, stamps in self.parts:
            with raw.open("rb") as values_file, stamps.open("rb") as stamps_file:
                while len(stamps_ns := np.fromfile(stamps_file, _STAMP, _SAMPLES_AT_A_TIME)):
                    values = np.fromfile(values_file, self._row, len(stamps_ns))
                    yield np.column_stack([stamps_ns * _NANOSECOND_S, values])


def read(folder: Path, settings: GazeSettings) -> Contents:
    gaze = _Series(folder, "gaze", "<f4", ["x", "y"], timed_by="gaze")
    eye_state = _Series(folder, "eye_state", "<f4", _eye_state_labels(folder), timed_by="eye_state")
    worn = _Series(folder, "worn", "u1", ["worn"], timed_by="gaze")
    others = [series for series in (eye_state, worn) if series.parts]
    labels = [label for series in (gaze, *others) for label in series.labels]
    columns = GazeColumns(labels, settings, NEON_SCENE)

    def blocks() -> Iterator[GazeBlock]:
        chunks, stamps = iter(gaze), Stamps()
        for series in others:
            chunks = joined(chunks, iter(series), len(series.labels))
        for chunk in chunks:
            yield stamps.rising(columns.block(chunk[:, 0], chunk[:, 1:][:, columns.indices]))

    first_ns, last_ns = (
        np.memmap(gaze.parts[0][1], _STAMP, "r")[0],
        np.memmap(gaze.parts[-1][1], _STAMP, "r")[-1],
    )
    return Contents(blocks(), (int(last_ns) - int(first_ns)) * _NANOSECOND_S)


def _eye_state_labels(folder: Path) -> list[str]:
    described = folder / "eye_state.dtype"
    text = described.read_text("latin-1") if described.exists() else ""
    return re.findall(r"""\(\s*["'](\w+)""", text) or _FIRST_EYE_STATE
