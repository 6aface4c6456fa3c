"""What the models and the signal path hand to the policy."""

from dataclasses import dataclass
from typing import Any

import numpy as np


def logistic(log_odds: Any) -> Any:
    """Log-odds to a probability, for a number or an array, in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2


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
