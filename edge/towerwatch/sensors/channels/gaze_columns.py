"""Turning named columns, from a table or a stream, into gaze in degrees and millimetres."""

import re
from collections.abc import Sequence
from shlex import quote

import numpy as np
from numpy.typing import NDArray

from towerwatch.errors import InputError
from towerwatch.samples import Floats, GazeBlock
from towerwatch.sensors.channels.gaze_names import EYES, find_columns
from towerwatch.sensors.channels.montage import shown
from towerwatch.sensors.settings import GazeSettings

TYPICAL_APERTURE_MM = 10.0

_PUPIL_MM = {"": 1.0, "mm": 1.0, "m": 1000.0}
_LID_OPENING = {"": 1.0, "fraction": 1.0, "percent": 0.01, "mm": 1 / TYPICAL_APERTURE_MM}
_DEGREES = {"": 1.0, "deg": 1.0, "rad": float(np.degrees(1))}
_PUPIL_RANGE_MM = (0.5, 12.0)
_WIDEST_LID_OPENING = 2.5
# Pupil Labs' advice for Pupil Core.
_MIN_CONFIDENCE = 0.6
_NEON_PX, _NEON_DEG = (1600, 1200), (103, 77)


class GazeColumns:
    """Reads the columns `indices`. Whatever a tracker marks as missing, unsure or unworn becomes NaN."""

    def __init__(self, labels: Sequence[str], settings: GazeSettings, may_lack_scene: bool = False) -> None:
        """With `may_lack_scene`, gaze on a picture of unknown size is left out if there is more to read."""
        self._source, self._scene_px, self._scene_deg = settings.label, settings.scene_px, settings.scene_deg
        found = find_columns(labels, settings)
        self.indices = sorted(index for index, _ in found.values())
        self._labels = [labels[index] for index in self.indices]
        self._at = {key: (self.indices.index(index), unit) for key, (index, unit) in found.items()}
        self._quantities = {quantity for quantity, _ in found}
        trial = self.block(np.empty(0), np.empty((0, len(found))))
        on_picture = self._quantities >= {"x", "y"} or self._quantities >= {"norm_x", "norm_y"}
        self.lacks_scene = on_picture and trial.direction_deg is None
        has_eyes = trial.pupil_mm is not None or trial.lid_opening is not None
        if self.lacks_scene and not (may_lack_scene and has_eyes):
            raise InputError(
                f"{self._source} gives gaze on a picture of unknown size; "
                "give --set gaze.scene_deg=WIDTH,HEIGHT and, for pixels, --set gaze.scene_px=WIDTH,HEIGHT"
            )
        if trial.direction_deg is None and not has_eyes:
            raise InputError(
                f"{self._source} has no gaze, pupil or eyelid among its columns ({shown(labels)}); "
                "if it has, name them as in --set gaze.columns.pupil_left_mm=NAME"
            )

    def require_plausible(self, values: Floats, pupils: bool = True) -> None:
        """Refuse lids and pupils that are not in the unit that their names claim or imply."""
        for quantity, scales, lowest, highest, (unit, other) in (
            ("lid", _LID_OPENING, 0.0, _WIDEST_LID_OPENING, ("mm", ", or end the key in _percent")),
            ("pupil", _PUPIL_MM, *_PUPIL_RANGE_MM, ("m", " for metres, or =- to leave out pixels")),
        )[: 1 + pupils]:
            if quantity in self._quantities and (pair := self._pair(values, quantity, scales))[pair > 0].size:
                usual = float(np.median(pair[pair > 0]))
                if not lowest <= usual <= highest:
                    settings = " ".join(
                        f"--set gaze.columns.{'_'.join(filter(None, (*key, unit)))}={quote(self._labels[at])}"
                        for key, (at, _) in self._at.items()
                        if key[0] == quantity
                    )
                    raise InputError(
                        f"{self._source} has a {quantity} size of about {usual:.3g}, in an unknown unit; "
                        f"give {settings}{other}"
                    )

    def block(self, times_s: Floats, values: Floats) -> GazeBlock:
        """`values` is (samples, len(indices))."""
        worn = ~(self._pair(values, "worn")[:, 0] <= 0) if "worn" in self._quantities else None
        seen = np.ones((len(values), 2), dtype=bool) if worn is None else np.column_stack([worn, worn])
        lid = pupil = None
        if "lid" in self._quantities:
            # A shut eye has no pupil and no confidence, so neither says anything about the lid.
            lid = self._pair(values, "lid", _LID_OPENING)
            valid = self._pair(values, "lid_valid") != 0
            lid = np.where(seen & valid & (lid >= 0) & (lid <= _WIDEST_LID_OPENING), lid, np.nan)
        seen &= ~(self._pair(values, "confidence") < _MIN_CONFIDENCE)
        if "pupil" in self._quantities:
            pupil = self._pair(values, "pupil", _PUPIL_MM)
            valid = self._pair(values, "pupil_valid") != 0
            pupil = np.where(
                seen & valid & (pupil >= _PUPIL_RANGE_MM[0]) & (pupil <= _PUPIL_RANGE_MM[1]), pupil, np.nan
            )
        angles = self._angles_deg(values)
        direction = None if angles is None else np.column_stack([_mean(eyes, seen) for eyes in angles])
        return GazeBlock(times_s, direction, pupil, lid, worn)

    def _pair(self, values: Floats, quantity: str, scales: dict[str, float] | None = None) -> Floats:
        """(samples, 2) for the left and right eye; a column for both eyes serves each."""
        pair = np.full((len(values), 2), np.nan)
        for side, eye in enumerate(EYES):
            if at := self._at.get((quantity, eye)) or self._at.get((quantity, "")):
                if scales and at[1] not in scales:
                    raise InputError(
                        f"{self._source} gives {quantity} in {at[1]}; name the right column in gaze.columns"
                    )
                pair[:, side] = values[:, at[0]] * (scales[at[1]] if scales else 1)
        return pair

    def _angles_deg(self, values: Floats) -> tuple[Floats, Floats] | None:
        has = self._quantities.issuperset
        if has(("azimuth", "elevation")):
            return self._pair(values, "azimuth", _DEGREES), self._pair(values, "elevation", _DEGREES)
        if self._scene_deg and (fractions := self._fractions(values)):
            (x, y), (width_deg, height_deg) = fractions, self._scene_deg
            return (x - 0.5) * width_deg, (0.5 - y) * height_deg
        for vector in ("tobii", "point", "axis"):
            if has(f"{vector}_{axis}" for axis in "xyz"):
                right, down, forward = (self._pair(values, f"{vector}_{axis}") for axis in "xyz")
                if vector == "tobii":
                    # Its screen trackers have z towards the person. Its glasses have z forward, x left, y up.
                    right, down = -np.sign(forward) * right, -np.sign(forward) * down
                if vector != "point":
                    forward = np.abs(forward)
                # Pupil Core at times puts the point behind the head; a zero vector is "not tracked".
                forward = np.where(forward > 0, forward, np.nan)
                azimuth, elevation = np.arctan2(right, forward), np.arctan2(-down, np.hypot(right, forward))
                return np.degrees(azimuth), np.degrees(elevation)
        return None

    def _fractions(self, values: Floats) -> tuple[Floats, Floats] | None:
        """Of the picture's width and height, from its top left corner."""
        if self._quantities >= {"x", "y"}:
            in_fractions = any(key[0] == "x" and unit == "fraction" for key, (_, unit) in self._at.items())
            if size := (1, 1) if in_fractions else self._scene_px:
                return self._pair(values, "x") / size[0], self._pair(values, "y") / size[1]
        if self._quantities >= {"norm_x", "norm_y"}:
            return self._pair(values, "norm_x"), 1 - self._pair(values, "norm_y")
        return None


def neon_columns(labels: Sequence[str], settings: GazeSettings) -> GazeColumns:
    """Neon's picture is known, and its lids are in millimetres whether or not they say so."""
    labels = [
        f"{label} [mm]" if re.search(r"(?i)aperture(?!.*(mm|\[))", label) else label for label in labels
    ]
    scene = {"scene_px": settings.scene_px or _NEON_PX, "scene_deg": settings.scene_deg or _NEON_DEG}
    return GazeColumns(labels, settings.model_copy(update=scene))


def _mean(eyes: Floats, seen: NDArray[np.bool_]) -> Floats:
    left, right = np.where(seen & np.isfinite(eyes), eyes, np.nan).T
    return np.asarray((np.fmin(left, right) + np.fmax(left, right)) / 2)
