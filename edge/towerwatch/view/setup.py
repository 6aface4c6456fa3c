"""The guided set-up: what the camera made of each of its tasks, and what to change."""

import math
from collections import Counter
from statistics import median
from typing import Any, Literal

from towerwatch.check.finding import Finding
from towerwatch.runtime.advice import advice

Task = Literal["screen", "strips", "shut"]
Seen = dict[str, Any]

# Quick blinkers reach this share of shut frames.
_BLINKING_SHARE = 0.25
_ENOUGH_SHARE = 0.7
# The lids follow the gaze, so a camera further above or beside it sees too little of the eyes.
_ABOVE_DEG, _ASIDE_DEG = 10, 30
_DISTANCE_CM = 70


def assess(name: str, task: Task, sights: list[Seen]) -> Finding:
    faces = [sight for sight in sights if sight["face_box_px"]]
    if len(faces) <= _ENOUGH_SHARE * len(sights) and (task != "strips" or not sights):
        return Finding(name, "fail", "no face was found for much of the time", _fix_for(sights, "no_face"))
    shut, opened = (
        sum(sight["closed"] is closed for sight in sights) / len(sights) for closed in (True, False)
    )
    if task == "shut":
        detail = f"shut eyes read as shut {shut:.0%} of the time"
        if shut >= _ENOUGH_SHARE:
            return Finding(name, "pass", detail)
        return Finding(name, "fail", f"{detail}, so a sleep can be missed", _why_unobserved(sights))
    if shut > _BLINKING_SHARE:
        fix = _move_the_camera(faces) or "Lower the camera, to below where the eyes are looking."
        if task == "strips":
            fix += " If they still do, have the keyboard or pen send `activity`, or use gaze glasses."
        return Finding(name, "fail", f"open eyes read as shut {shut:.0%} of the time, which will alarm", fix)
    detail = f"open eyes read as open {opened:.0%} of the time"
    if opened + shut >= _ENOUGH_SHARE:
        return Finding(name, "pass", detail)
    if task == "strips":
        return Finding(name, "pass", "the head is down and the eyes are not judged; only a still head alarms")
    return Finding(name, "warn", f"{detail}, and were mostly not observed", _why_unobserved(sights))


def _fix_for(sights: list[Seen], reason: str) -> str:
    problem = next((sight["problem"] for sight in sights if sight["problem"]), None)
    return " ".join(advice((f"camera_{problem}" if problem else reason,)))


def _why_unobserved(sights: list[Seen]) -> str:
    reasons = Counter(sight["unobserved"] for sight in sights if sight["unobserved"])
    return _move_the_camera(sights) or _fix_for(
        sights, f"eyes_{max(reasons, key=reasons.__getitem__, default='')}"
    )


def _move_the_camera(sights: list[Seen]) -> str:
    posed = [sight for sight in sights if sight["pitch_deg"] is not None]
    if not posed:
        return ""
    pitch_deg, yaw_deg = (median(sight[angle] for sight in posed) for angle in ("pitch_deg", "yaw_deg"))
    moves = []
    if pitch_deg > _ABOVE_DEG:
        moves.append(f"about {_in_cm(pitch_deg)} cm lower")
    if abs(yaw_deg) > _ASIDE_DEG:
        side = "left" if yaw_deg > 0 else "right"
        moves.append(f"about {_in_cm(abs(yaw_deg) - _ASIDE_DEG / 2)} cm to the controller's {side}")
    return f"Move the camera {' and '.join(moves)} (for a camera {_DISTANCE_CM} cm away)." if moves else ""


def _in_cm(angle_deg: float) -> int:
    return 5 * round(_DISTANCE_CM * math.radians(angle_deg) / 5)
