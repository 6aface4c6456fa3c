"""The script that the simulated camera, headset and glasses all follow."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from towerwatch.samples import Floats

Activity = Literal["rested", "drowsy", "eyes_shut", "head_down", "away"]

_FATIGUE: dict[Activity, float] = {"rested": 0, "drowsy": 1, "eyes_shut": 1, "head_down": 0, "away": 0}
_BLINK_SLOT_S = 4.0
_RESTED_BLINK_S = 0.2
_DROWSY_BLINK_S = 0.8
_LID_TRAVEL_S = 0.05


@dataclass(frozen=True)
class Shift:
    """Activities and their lengths in seconds, repeated for ever. `person` seeds individual traits."""

    script: tuple[tuple[Activity, float], ...]
    person: int = 0

    @property
    def duration_s(self) -> float:
        return sum(length_s for _, length_s in self.script)

    def doing(self, activity: Activity, times_s: Floats) -> Floats:
        """1 where the controller is doing that, else 0."""
        return self._lookup([float(step == activity) for step, _ in self.script], times_s)

    def fatigue(self, times_s: Floats) -> Floats:
        """0 when rested, 1 when drowsy or asleep."""
        return self._lookup([_FATIGUE[step] for step, _ in self.script], times_s)

    def lid_opening(self, times_s: Floats) -> Floats:
        """1 when open, 0 when shut, with a blink at an irregular moment in every few seconds."""
        slot = np.floor(times_s / _BLINK_SLOT_S)
        # A golden-ratio sequence is irregular yet needs no state, so every sensor sees the same blinks.
        middle_s = (slot + 0.2 + 0.6 * ((slot + self.person) * 0.618034 % 1)) * _BLINK_SLOT_S
        blink_s = _RESTED_BLINK_S + (_DROWSY_BLINK_S - _RESTED_BLINK_S) * self.fatigue(times_s)
        opening = np.clip((np.abs(times_s - middle_s) - blink_s / 2) / _LID_TRAVEL_S + 1, 0, 1)
        return np.asarray(opening * (1 - self.doing("eyes_shut", times_s)))

    def _lookup(self, values: list[float], times_s: Floats) -> Floats:
        ends_s = np.cumsum([length_s for _, length_s in self.script])
        steps = np.searchsorted(ends_s[:-1], times_s % ends_s[-1], side="right")
        return np.asarray(np.take(values, steps), dtype=np.float64)


def nodding_off(seconds: float = 40.0, person: int = 0) -> Shift:
    """Rested, drowsy, microsleeps and then sleep, all within `seconds`; afterwards time to recover."""
    # The closures keep their length at any pace, since the policy's timers do.
    microsleeps = 3 if seconds >= 14 else 1
    open_s = max(seconds - 9 - 2 * microsleeps, 4.0)
    nod: tuple[tuple[Activity, float], ...] = (("eyes_shut", 2.0), ("drowsy", 0.4 * open_s / microsleeps))
    return Shift(
        (
            ("rested", 0.5 * open_s),
            ("drowsy", 0.1 * open_s),
            *nod * microsleeps,
            ("eyes_shut", 12.0),
            ("rested", 120.0),
        ),
        person,
    )
