"""What the camera path measures in one frame. None of it is a verdict: the core makes those.

A recording keeps every field by name, so a new one needs only a default.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Picture = Literal["ok", "covered", "blinded", "unlit"]
"""`unlit` is the dark frame of a camera that lights every other one."""

MOVED = 0.12
"""The `movement` of a head that has shifted by about a tenth of its height. It then starts again from 0."""
HEAD_LOG_ODDS = -0.7
"""Above this `head_log_odds` a shape has a head: a bowed one scores about 0, and a shirt under -0.9."""


class EyeMeasures(NamedTuple):
    closed_log_odds: float
    """The DFNN's answer, which rises as the lid falls."""
    not_an_eye_log_odds: float
    problem: str | None = None
    """Why the crop's pixels can say nothing about the lid, such as `dark`, `glare` or `hidden`."""
    x_px: float = 0.0
    y_px: float = 0.0
    side_px: float = 0.0


@dataclass(frozen=True, slots=True)
class Measures:
    """Slow measures, such as pose and presence, repeat their latest value on the frames between."""

    time_s: float
    picture: Picture = "ok"
    unchanged_s: float = 0.0
    """How long the camera has sent exactly these pixels."""

    track: int = 0
    """Rises when a face is picked up away from the last one, so that it may be someone else's."""
    face_box_px: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom. None when no face is found."""
    face_log_odds: float | None = None
    """The better of O-Net's and the mesh's scores: 4 to 8 for a plain view, less if half hidden."""
    eyes: tuple[EyeMeasures, ...] = ()

    pitch_deg: float | None = None
    """Positive when the face points below the camera."""
    yaw_deg: float | None = None
    """Positive when the face points to the picture's right."""
    mouth_opening: float | None = None
    """The gap between the lips, over the distance between the eyes' outer corners."""
    mouth_movement: float | None = None
    """How far the lips have both opened and closed within the last second, in the same unit."""
    mouth_likeness: float | None = None
    """Correlation of the lower face with how it has lately looked. A hand or a cup lowers it."""

    person_share: float | None = None
    """How much of the seat the person model fills. Measured only while no face is found, as the next two."""
    head_log_odds: float | None = None
    """The best score that BlazeFace gives anything in the seat."""
    outline_likeness: float | None = None
    """Correlation of the head's place with how it looked with its face. High behind hands, low when bowed."""
    head_px: tuple[float, float] | None = None
    """The middle of the face, or of the top of the person's shape."""
    movement: float = 0.0
    """How unlike the head's part of the picture has become since it last moved: 0 is the same."""

    @property
    def readable_eyes(self) -> tuple[EyeMeasures, ...]:
        return tuple([eye for eye in self.eyes if not eye.problem and eye.not_an_eye_log_odds < 0])

    @property
    def face(self) -> bool:
        return self.face_box_px is not None
