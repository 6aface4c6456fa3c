"""Messages as a console would make them."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from towerwatch.bus.outbox import Outbox
from towerwatch.bus.publisher import Publisher
from towerwatch.bus.settings import BrokerSettings
from towerwatch.messages import Event, Sensors, SensorState, State

PREFIX = "towerwatch/v1/local/c1/"

SENSORS = Sensors(
    camera=SensorState(status="ok"), eeg=SensorState(status="off"), gaze=SensorState(status="off")
)


def now():
    return datetime.now(UTC)


def _envelope(seq):
    return {"console": "c1", "boot_id": "boot", "seq": seq, "time": now(), "simulated": True}


def state(seq=0, name="normal", **fields):
    return State(**{**_envelope(seq), "state": name, "reasons": (), "sensors": SENSORS, **fields})


def event(seq=0, phase="raised", **fields):
    alarm = {"id": "alarm", "category": "fatigue", "state": "fatigued", "subject": "controller"}
    return Event(**{**_envelope(seq), **alarm, "phase": phase, "reasons": ("microsleep",), **fields})


def command(action="shelve", age_s=0, **fields):
    return json.dumps({"action": action, "time": (now() - timedelta(seconds=age_s)).isoformat(), **fields})


@contextmanager
def publisher(url, state_dir, boot_id="boot", console="c1", **settings):
    broker = BrokerSettings(url=url, **settings)
    with (
        Outbox(broker, state_dir / "local" / console) as outbox,
        Publisher(broker, "local", console, boot_id, outbox) as made,
    ):
        yield made


def first_arrivals(events):
    """The `seq` of each event, without the repeats that delivery at least once allows."""
    return list(dict.fromkeys(event["seq"] for event in events))
