"""What a person can do about each reason for `unknown`."""

# The first entry that a reason begins with counts.
_ADVICE = {
    "no_face": "No face in the picture: aim the camera at it from eye height, 50 to 100 cm away.",
    "face_hidden": "Someone is in the seat, but their face is turned away or covered.",
    "camera_covered": "The picture is black or blank: uncover the lens, or light the face.",
    "camera_blinded": "The picture is washed out: turn the camera from the light, or lower its exposure.",
    "camera_frozen": "The picture does not change: reconnect the camera.",
    "camera_slow": "Too few frames arrive to time a blink: raise the frame rate to 10 a second or more.",
    "eyes_dark": "The eyes are too dark to read: light the face, or raise the camera's exposure.",
    "eyes_glare": "Glare hides the eyes: move the lamp or the camera off the glasses' reflection.",
    "eyes_head_down": "The head is down, so the eyes are not judged.",
    "eyes_mostly_shut": "The eyes read as shut for much of the time: if they are open, lower the camera.",
    "no_model": "EEG and gaze need a calibrated GEEF-Net; add a camera, or lid-tracking glasses.",
    "not_calibrated": "GEEF-Net has no calibration for this controller; send a hand-over with their id.",
    "lids_unobserved": "The glasses do not see the eyes: put them on, or adjust them.",
    "eyes_": "A face is found but its eyes are not: clear them, and let the camera see them from the front.",
    "eeg_flat": "The electrodes carry no signal: put the headset on.",
    "eeg_hum": "The electrodes pick up only mains hum: put the headset on, and wet or seat them.",
}


def advice(reasons: tuple[str, ...]) -> list[str]:
    lines = (next((_ADVICE[key] for key in _ADVICE if reason.startswith(key)), None) for reason in reasons)
    return [line for line in lines if line]
