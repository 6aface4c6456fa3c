import json
from collections import defaultdict
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from tests.support.broker import BROKER_KINDS, MOSQUITTO, Collector, running_broker
from tests.support.commands import wait_until
from tests.support.feed import command
from towerwatch.config import load_console
from towerwatch.fleet.scenes import SCENES, TICK_S
from towerwatch.fleet.simulation import SimulatedConsole, simulated_fleet
from towerwatch.messages import Event, State, StateName, Subject

CONTRACT = Path(__file__).parents[3] / "contract"


def play(tmp_path, count, seconds, box_faults=False):
    """Faster than real time. Returns the messages that were made, and the subscriber that heard them."""
    made = []
    with running_broker(BROKER_KINDS[bool(MOSQUITTO)], tmp_path) as url, Collector(url) as feed:
        with simulated_fleet(
            load_console(None, None, {"broker": url}), count, box_faults, made.append
        ) as fleet:
            for _ in range(round(seconds / TICK_S)):
                for console in fleet.consoles:
                    console.step()
            first = fleet.consoles[0]
            wait_until(lambda: first.publisher.connected)
            feed.publish("towerwatch/v1/local/sim-0001/command", command("rating", scale="kss", value=3))
            wait_until(lambda: first.publisher.commands())
            feed.wait_for("receipt")
            events = {(made.boot_id, made.seq) for made in made if isinstance(made, Event)}
            wait_until(
                lambda: events <= {(heard["boot_id"], heard["seq"]) for heard in feed.payloads("event")}
            )
        feed.wait_for("availability", "stopped".__eq__)
    return made, feed


def test_a_fleet_covers_every_state_and_fault_and_keeps_the_contract(tmp_path):
    made, feed = play(tmp_path, len(SCENES), seconds=50)

    events = [message for message in made if isinstance(message, Event)]
    assert {message.state for message in made if isinstance(message, State)} == set(get_args(StateName))
    assert {event.subject for event in events} == set(get_args(Subject))
    assert {reason for event in events for reason in event.reasons} >= {
        *("microsleep", "sleep", "slump", "perclos", "head_down", "handover", "restored"),
        *("camera_lost", "camera_covered", "camera_blinded", "camera_frozen", "eeg_lost", "gaze_lost"),
    }
    assert all(message.simulated for message in made)
    phases = defaultdict(list)
    for event in events:
        phases[event.id].append(event.phase)
    assert set(map(tuple, phases.values())) == {("raised", "cleared"), ("raised", "escalated", "cleared")}

    schemas = {
        path.name.partition(".")[0]: jsonschema.Draft7Validator(json.loads(path.read_text()))
        for path in CONTRACT.glob("*.schema.json")
    }
    assert {heard.name for heard in feed.heard} == set(schemas)
    for heard in feed.heard:
        schemas[heard.name].validate(heard.payload)


def test_one_console_plays_every_scene_and_outlives_its_box_faults(tmp_path):
    made, _ = play(tmp_path, 1, seconds=600, box_faults=True)
    closings = {
        message.reasons for message in made if isinstance(message, Event) and message.phase == "cleared"
    }
    assert closings >= {("handover",), ("recovered",), ("left_seat",), ("restart",), ("restored",)}
    assert len({message.boot_id for message in made}) == 3


@pytest.mark.parametrize(("before", "alarms"), [("eyes_shut", ["raised"]), ("rested", [])])
def test_a_dead_camera_is_a_fault_and_never_a_recovery(tmp_path, before, alarms):
    script = [before] * round(5 / TICK_S) + ["camera_unplugged"] * round(200 / TICK_S)
    with running_broker("embedded", tmp_path) as url, Collector(url) as feed:
        settings = {"camera": "sim", "eeg": "sim", "gaze": "sim", "broker": url}
        console = SimulatedConsole(load_console(None, "c1", settings), iter(script), lambda message: None)
        for _ in script:
            console.step()
        feed.wait_for("event", lambda event: event["subject"] == "monitoring")
        console.close()
    events = feed.payloads("event")
    assert [event["phase"] for event in events if event["category"] == "fatigue"] == alarms
    assert [(event["subject"], event["phase"]) for event in events if event["category"] == "equipment"] == [
        ("camera", "raised"),
        ("monitoring", "raised"),
    ]
    assert console.state == "unknown"
