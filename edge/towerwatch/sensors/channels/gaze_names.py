"""What the names of a gaze table's columns, or of a stream's channels, mean."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from towerwatch.errors import InputError
from towerwatch.sensors.channels.montage import LEFT_OUT, shown
from towerwatch.sensors.settings import GazeSettings

EYES = ("left", "right")

_LID = r"(lid)?(openness|opening|aperture)|lid"
# Matched against a name without its eye, its unit, its punctuation and the words "gaze" and "eye".
_QUANTITIES = {
    "pupil": r"pupil(diameter|diam|dia|size)?|diameter(3d)?",
    "pupil_valid": r"pupilvalid(ity)?",
    "lid": _LID,
    "lid_valid": rf"({_LID})valid(ity)?",
    "azimuth": r"azimuth|az",
    "elevation": r"elevation",
    "worn": r"worn",
    "confidence": r"confidence|(is)?valid",
    **{axis: rf"(screen|point|2d)?{axis}" for axis in "xy"},
    **{f"norm_{axis}": f"normpos{axis}" for axis in "xy"},
    **{f"point_{axis}": f"(point)?3d{axis}" for axis in "xyz"},
    **{f"axis_{axis}": f"(direction|dir|opticalaxis){axis}" for axis in "xyz"},
    **{f"tobii_{axis}": f"tobii{axis}" for axis in "xyz"},
}
_UNITS = {
    "mm": r"mm|millimet(er|re)s?",
    "m": r"m|met(er|re)s?",
    "px": r"px|pix|pixels?",
    "deg": r"deg|degrees?|°",
    "rad": r"rad|radians?",
    "fraction": r"fraction|norm|normali[sz]ed",
    "percent": r"%|percent",
}


class Meaning(NamedTuple):
    quantity: str
    eye: str
    """Empty for both."""
    unit: str


def meaning(label: str) -> Meaning | None:
    """What a name such as `pupil_diameter_L(mm)`, `PupilDiameter-0` or `diameter1_3d` stands for."""
    label = re.sub(r"(?i)^diameter([01])_", lambda core: f"diameter {EYES[1 - int(core[1])]} ", label.strip())
    label = re.sub(r"-([01])\b", lambda neon: f" {EYES[int(neon[1])]}", label)
    words = re.findall(r"[^\W_]+|[%°]", re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[LR]\b)", " ", label).lower())
    unit = next((unit for unit, names in _UNITS.items() if words[1:] and re.fullmatch(names, words[-1])), "")
    name = "".join({"l": "left", "r": "right"}.get(word, word) for word in words[: -1 if unit else None])
    eye = next((eye for eye in EYES if eye in name), "")
    name = re.sub(r"left|right|both|gaze(pos(ition)?)?|eye", "", name)
    quantity = next((quantity for quantity, names in _QUANTITIES.items() if re.fullmatch(names, name)), None)
    if quantity in ("x", "y") and unit in ("deg", "rad"):
        quantity = "azimuth" if quantity == "x" else "elevation"
    if quantity is None or (quantity == "pupil" and unit == "px"):
        return None
    return Meaning(quantity, eye, unit)


def find_columns(labels: Sequence[str], settings: GazeSettings) -> dict[tuple[str, str], tuple[int, str]]:
    """The index and unit of each quantity and eye."""
    found: dict[tuple[str, str], tuple[int, str]] = {}
    for index, label in enumerate(labels):
        if named := meaning(label):
            # A label that comes twice is the left eye's, then the right's.
            twice = not named.eye and labels.count(label) == len(EYES)
            eye = EYES[label in labels[:index]] if twice else named.eye
            found.setdefault((named.quantity, eye), (index, named.unit))
    for key, name in settings.columns.items():
        if key == "time":
            continue
        if (named := meaning(key)) is None:
            raise InputError(
                f"gaze.columns.{key} is not a quantity; use time, azimuth_deg, elevation_deg, x_px, y_px, "
                "pupil_left_mm, lid_left, lid_left_mm, the same for right, worn or confidence"
            )
        found.pop((named.quantity, named.eye), None)
        if name != LEFT_OUT:
            index = column_named(name, labels, settings)
            found = {key: at for key, at in found.items() if at[0] != index}
            found[named.quantity, named.eye] = (index, named.unit)
    return found


def column_named(name: str, labels: Sequence[str], settings: GazeSettings) -> int:
    for index, label in enumerate(labels):
        if name.casefold() in (label.casefold(), label.casefold().rpartition(" [")[0]):
            return index
    raise InputError(f"{settings.label} has no column {name!r} ({shown(labels)}); correct gaze.columns")
