"""What the camera path would measure of a scripted controller, for when pixels would cost too much."""

from typing import Any

from towerwatch.measures import MOVED, EyeMeasures, Measures


def _face(closed_log_odds: float, **changes: float) -> dict[str, Any]:
    return {
        "face_box_px": (110.0, 60.0, 210.0, 160.0),
        "head_px": (160.0, 110.0),
        "face_log_odds": 6.0,
        "eyes": (EyeMeasures(closed_log_odds, -5.0),) * 2,
        "pitch_deg": 0.0,
        "yaw_deg": 0.0,
        "mouth_opening": 0.02,
        **changes,
    }


LOOKS: dict[str, dict[str, Any]] = {
    "eyes_open": _face(-4.0),
    "eyes_shut": _face(4.0),
    "head_down": _face(4.0, pitch_deg=35.0),
    "reading": _face(4.0, pitch_deg=35.0, movement=MOVED),
    "yawning": _face(4.0, mouth_opening=0.35),
    "away": {"person_share": 0.0},
    "covered": {"picture": "covered"},
    "blinded": {"picture": "blinded"},
    "frozen": {**_face(-4.0), "unchanged_s": 60.0},
}


def measures(look: str, time_s: float) -> Measures:
    # Nobody sits as still as a poster.
    breath: dict[str, Any] = {"movement": 0.005 * (time_s % 4 > 2)} if "eyes" in LOOKS[look] else {}
    return Measures(time_s, **breath | LOOKS[look])
