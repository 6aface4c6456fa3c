"""What the camera path, the signal path and GEEF-Net hand to the policy."""

from dataclasses import dataclass
from typing import Literal

Picture = Literal["ok", "covered", "blinded", "frozen"]

REPEATED = "repeated"
"""Why eyes are unobserved in a picture that has stopped changing and is not yet called frozen."""


@dataclass(frozen=True, slots=True)
class EyeReading:
    """The result for one camera frame."""

    time_s: float
    picture: Picture = "ok"
    face: bool = False
    closed: bool | None = None
    """The frame's final verdict: every observed eye is shut. None when no eye was observed."""
    closed_probability: float | None = None
    unobserved: str | None = None
    """Why a face's eyes were not observed, such as `head_down`, `dark`, `glare` or `hidden`."""
    head_down: bool = False
    head_moving: bool = False
    body: bool = False
    """The face is lost, but the person is still in the seat."""
    adapted: bool = False
    """This person's open eyes and usual pose have been learned."""
    face_box_px: tuple[float, float, float, float] | None = None
    """Left, top, right, bottom."""
    eyes_px: tuple[tuple[float, float, float], ...] = ()
    """Centre x, centre y and side of each crop that the verdict rests on."""


@dataclass(frozen=True, slots=True)
class SignalQuality:
    """How usable the last few seconds of EEG or gaze were."""

    usable_fraction: float
    """Of the channels (EEG) or samples (gaze)."""
    problem: str | None = None
    """Set when the sensor as a whole is unusable, such as `flat`, `hum`, `not_worn` or `no_tracking`."""
    worn: bool = False
    """The signal shows that a person is wearing the sensor."""


@dataclass(frozen=True, slots=True)
class FusionScore:
    """GEEF-Net's answer for one window, or why there is none."""

    probability: float | None
    gate: tuple[float, float] | None = None
    """The weights of EEG and of gaze."""
    over_threshold: bool = False
    may_alarm: bool = False
    note: str | None = None
    """Why there is no probability or it may not alarm, such as `no_model` or `not_calibrated`."""
