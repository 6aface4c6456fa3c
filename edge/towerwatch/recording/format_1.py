"""Format 1 kept each frame's verdict and not its measures. These measures give the same verdict."""

import math
from typing import Any

import msgpack

from towerwatch.judgement.camera_lids import lines
from towerwatch.judgement.settings import PolicySettings
from towerwatch.measures import MOVED, EyeMeasures, Measures

TOPIC = "/eyes"
# That format knew only whether the head was down.
_DOWN_DEG = 45.0
_IS_AN_EYE = -9.0
_LONG_FROZEN_S = 60.0


class Verdicts:
    def __init__(self, policy: dict[str, Any]) -> None:
        self._open_under, self._shut_over = lines(PolicySettings.model_validate(policy).closed_fraction)
        self._eyes: tuple[EyeMeasures, ...] = ()
        self._changed_s = 0.0

    def decode(self, payload: bytes) -> list[tuple[int, Measures]]:
        return [(row["order"], self._measures(row)) for row in msgpack.unpackb(payload, use_list=False)]

    def _measures(self, row: dict[str, Any]) -> Measures:
        time_s, picture = row["time_s"], row["picture"]
        if picture == "frozen":
            return Measures(time_s, unchanged_s=_LONG_FROZEN_S)
        if not (row["face"] or row.get("body")):
            return Measures(time_s, picture)
        movement = MOVED * row["head_moving"]
        if not row["face"]:
            upright = float(not row["head_down"])
            return Measures(
                time_s, person_share=1, head_log_odds=0, outline_likeness=upright, movement=movement
            )
        if row["unobserved"] != "repeated":
            self._eyes, self._changed_s = self._eyes_of(row), time_s
        return Measures(
            time_s,
            unchanged_s=time_s - self._changed_s,
            face_box_px=row["face_box_px"] or (0, 0, 0, 0),
            eyes=self._eyes,
            pitch_deg=_DOWN_DEG * row["head_down"],
            yaw_deg=0.0,
            movement=movement,
        )

    def _eyes_of(self, row: dict[str, Any]) -> tuple[EyeMeasures, ...]:
        if row["closed"] is None:
            return (EyeMeasures(0, _IS_AN_EYE, row["unobserved"] or "hidden"),)
        chance = min(max(row["closed_probability"], 1e-4), 1 - 1e-4)
        log_odds = math.log(chance / (1 - chance))
        log_odds = max(log_odds, self._shut_over) if row["closed"] else min(log_odds, self._open_under - 1e-3)
        return tuple(EyeMeasures(log_odds, _IS_AN_EYE, None, *place) for place in row["eyes_px"] or [()])
