"""Messages as a console would make them."""

from datetime import datetime, timezone

from towerwatch.messages import Event, Sensors, SensorState, State

SENSORS = Sensors(
    camera=SensorState(status="ok"), eeg=SensorState(status="off"), gaze=SensorState(status="off")
)


def now():
    return datetime.now(timezone.utc)


def _envelope(seq):
    return {"console": "c1", "boot_id": "boot", "seq": seq, "time": now(), "simulated": True}


def state(seq=0, name="normal", **fields):
    return State(**{**_envelope(seq), "state": name, "reasons": (), "sensors": SENSORS, **fields})


def event(seq=0, phase="raised", **fields):
    alarm = {"id": "alarm", "category": "fatigue", "state": "fatigued", "subject": "controller"}
    return Event(**{**_envelope(seq), **alarm, "phase": phase, "reasons": ("microsleep",), **fields})
