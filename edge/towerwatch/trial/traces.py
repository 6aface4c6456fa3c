"""What the sensors measured around an alarm, for a person to judge it by."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from towerwatch.judgement.camera_lids import combined, lid_shut
from towerwatch.measures import Measures
from towerwatch.recording.entries import Entry, FacePicture
from towerwatch.samples import Floats, GazeBlock

BEFORE_S, AFTER_S, STEP_S = 30.0, 10.0, 0.1
KINDS = (Measures, GazeBlock, FacePicture)

_POINTS = round((BEFORE_S + AFTER_S) / STEP_S)
_PICTURES_AT_S = (-10, -2, -1, 0, 3)


@dataclass
class Trace:
    what: str
    """`fatigued` or `asleep`."""
    series: dict[str, Floats]
    """The highest value in each step, and NaN where there was none."""
    pictures: list[FacePicture]
    """Timed from the alarm."""


def trace(what: str, at_s: float, entries: Iterable[Entry]) -> Trace:
    points: defaultdict[str, list[tuple[float, float | None]]] = defaultdict(list)
    faces = []
    for entry in entries:
        if isinstance(entry, FacePicture):
            faces.append(FacePicture(entry.time_s - at_s, entry.jpeg))
        elif isinstance(entry, GazeBlock) and entry.lid_opening is not None:
            points["glasses"] += zip(entry.times_s, 1 - np.fmax(*entry.lid_opening.T), strict=True)
        elif isinstance(entry, Measures):
            eyes = entry.readable_eyes
            points["camera"].append((entry.time_s, lid_shut(combined(eyes)) if eyes else None))
            for name in ("pitch_deg", "yaw_deg", "mouth_opening"):
                points[name].append((entry.time_s, getattr(entry, name)))
    series = {name: _stepped(np.array(rows, float), at_s) for name, rows in points.items()}
    nearest = {min(faces, key=lambda face: abs(face.time_s - s)) for s in _PICTURES_AT_S if faces}
    return Trace(what, series, sorted(nearest, key=lambda face: face.time_s))


def _stepped(points: Floats, at_s: float) -> Floats:
    steps = np.floor((points[:, 0] - at_s + BEFORE_S) / STEP_S).astype(int)
    inside, values = (steps >= 0) & (steps < _POINTS), np.full(_POINTS, np.nan)
    np.fmax.at(values, steps[inside], points[inside, 1])
    return values
