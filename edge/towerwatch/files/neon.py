"""A Pupil Labs Neon recording as the phone saves it. The makers' reader would bring pandas with it."""

import re
from pathlib import Path

import numpy as np

from towerwatch.files.contents import Chunks, Contents, as_rows
from towerwatch.files.damage import Damage
from towerwatch.files.stamps import joined, mended
from towerwatch.sensors.channels.gaze_columns import neon_columns
from towerwatch.sensors.settings import GazeSettings

_STAMP = np.dtype("<i8")
_NANOSECOND_S = 1e-9
_RATE_HZ = 200
_MOST_FIELDS = 100
_SAMPLES_AT_A_TIME = 8192
# Recordings from before eyelids were measured have no `.dtype` file. Each pupil is followed by two vectors.
_FIRST_EYE_STATE = ["pupil_diameter_left_mm", *[""] * 6, "pupil_diameter_right_mm", *[""] * 6]


def read(gaze: Path, settings: GazeSettings, damage: Damage) -> Contents:
    folder = gaze.parent
    described = folder / "eye_state.dtype"
    listed = re.findall(r"""\(\s*["'](\w+)""", described.read_text("latin-1") if described.exists() else "")
    labels = ["x", "y"]
    chunks = mended(_series(folder, "gaze", "gaze", np.dtype(("<f4", (2,))), damage), damage)
    for name, timed_by, value_type, more in (
        ("eye_state", "eye_state", "<f4", listed[:_MOST_FIELDS] or _FIRST_EYE_STATE),
        ("worn", "gaze", "u1", ["worn"]),
    ):
        if any(folder.glob(f"{name} ps*.raw")):
            series = _series(folder, name, timed_by, np.dtype((value_type, (len(more),))), damage)
            chunks, labels = joined(chunks, mended(series, Damage()), len(more)), labels + more
    columns = neon_columns(labels, settings)
    blocks = (columns.block(chunk[:, 0], chunk[:, 1:][:, columns.indices]) for chunk in chunks)
    stamps_bytes = sum(stamps.stat().st_size for stamps in folder.glob("gaze ps*.time"))
    return Contents(blocks, stamps_bytes / _STAMP.itemsize / _RATE_HZ)


def _series(folder: Path, name: str, timed_by: str, row: np.dtype, damage: Damage) -> Chunks:
    """`NAME ps1.raw` and its stamps, then `ps2` and so on: an interruption starts a new part."""
    for raw in sorted(folder.glob(f"{name} ps*.raw"), key=lambda raw: (len(raw.name), raw.name)):
        stamps = folder / f"{timed_by}{raw.stem.removeprefix(name)}.time"
        counts = (
            raw.stat().st_size / row.itemsize,
            stamps.exists() and stamps.stat().st_size / _STAMP.itemsize,
        )
        if max(counts) > (count := int(min(counts))):
            damage.note(f"{name} samples without a time or a value", np.ceil(max(counts)) - count, raw.name)
        for first in range(0, count, _SAMPLES_AT_A_TIME):
            some = min(_SAMPLES_AT_A_TIME, count - first)
            stamps_s = np.fromfile(stamps, _STAMP, some, offset=first * _STAMP.itemsize) * _NANOSECOND_S
            yield as_rows(stamps_s, np.fromfile(raw, row, some, offset=first * row.itemsize))
