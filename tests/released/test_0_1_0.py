"""What users stored with 0.1.0, and what their programs expect of its messages."""

import json
import shutil
from pathlib import Path

import jsonschema
import msgpack
import pytest
from mcap.reader import make_reader

from tests.support.broker import Collector, Mosquitto
from tests.support.commands import run
from tests.support.console import payloads, running_console, write_clip
from tests.support.stories import COVERED, OPEN, SHUT, YAWNING, Story
from towerwatch.inputs import BoxTrouble
from towerwatch.messages import COMMAND
from towerwatch.recording.reader import Recording
from towerwatch_training.fusion.checkpoint import load_checkpoint

SAMPLES = Path(__file__).with_name("0.1.0")


def validate(name, payload):
    jsonschema.validate(payload, json.loads((SAMPLES / "contract" / f"{name}.schema.json").read_text()))


def changes(states):
    named = [(state["uptime_s"], state["state"]) for state in states]
    return [now for before, now in zip([(0, None), *named], named, strict=False) if now[1] != before[1]]


@pytest.mark.parametrize("name", ["camera.mcap", "signals.mcap"])
def test_a_recording_replays_to_the_alarms_that_it_holds(name, tmp_path):
    stored = [
        entry.payload for entry in Recording(SAMPLES / name).read([], messages=True) if entry.name == "state"
    ]
    result = run("replay", SAMPLES / name, "--json", "--set", "policy.microsleeps=1")
    replayed = payloads(result.stdout.splitlines(), "state")
    then, now = (
        [change for change in changes(states) if change[1] != "unknown"] for states in (stored, replayed)
    )
    assert [state for _, state in now] == [state for _, state in then]
    assert [time_s for time_s, _ in now] == pytest.approx([time_s for time_s, _ in then], abs=1)
    assert run("report", SAMPLES / name, "--out", tmp_path / "page.html").returncode == 0


def test_a_recordings_frames_keep_their_verdicts(tmp_path):
    run("replay", SAMPLES / "camera.mcap", "--frames", tmp_path / "frames", check=True)
    frames = [json.loads(line) for line in (tmp_path / "frames").read_text().splitlines()]
    with (SAMPLES / "camera.mcap").open("rb") as file:
        batches = [message.data for _, _, message in make_reader(file).iter_messages("/eyes")]
    stored = [row for batch in batches for row in msgpack.unpackb(batch)]
    assert len(stored) == 15 * 48
    assert [(frame["face"], frame["closed"]) for frame in frames] == [
        (row["face"], row["closed"]) for row in stored
    ]


def test_the_outbox_is_delivered_and_its_alarm_closed_in_messages_that_still_validate(tmp_path):
    folder = tmp_path / "state/towerwatch/local/test"
    folder.mkdir(parents=True)
    shutil.copy(SAMPLES / "outbox.sqlite3", folder)
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as feed:
        with running_console("--camera", "sim", "--console", "test", "--broker", broker.url):
            feed.wait_for("health")
            feed.wait_for("event", lambda event: event["phase"] == "cleared")
        assert [(event["id"], event["phase"]) for event in feed.payloads("event")[:3]] == [
            ("boot-0", phase) for phase in ("raised", "escalated", "cleared")
        ]
    for name in ("state", "event", "health"):
        for payload in feed.payloads(name):
            validate(name, payload)


def test_both_models_work(tmp_path):
    clip = write_clip(tmp_path / "sleep.avi")
    settings = [
        "--set",
        f"models.eyes={SAMPLES / 'eyes.tflite'}",
        "--set",
        f"models.fusion={SAMPLES / 'sim01.onnx'}",
    ]
    watched, scored = (
        payloads(run("replay", *sources, "--json", *settings).stdout.splitlines(), "state")
        for sources in (("--camera", clip), ("--eeg", "sim", "--gaze", "sim"))
    )
    assert watched[-1]["state"] == "asleep"
    assert 0 <= scored[-1]["fatigue_probability"] <= 1
    assert load_checkpoint(SAMPLES / "sim01.pt").card.controller == "sim01"


def test_every_new_kind_of_message_validates_against_the_released_schemas():
    story = Story(5).play(5, OPEN).play(3, YAWNING).play(40, SHUT).command("ack").play(9, COVERED)
    story.take(BoxTrouble(story.now_s, ("wake_failed",))).play(40, COVERED).command("close").play(3, COVERED)
    for message in story.messages:
        if message.topic_name != "audit":
            validate(message.topic_name, message.model_dump(mode="json"))


def test_a_command_without_new_fields_is_one_that_a_released_console_takes():
    command = COMMAND.validate_python({"action": "handover", "time": 0})
    validate("command", json.loads(command.model_dump_json(exclude_none=True)))


def test_recordings_go_into_a_trial_and_into_tables(tmp_path):
    result = json.loads(run("trial", SAMPLES, "--json", "--sweep", "policy.microsleeps=1").stdout)
    assert result["recordings"] == 2 and result["simulated"]
    assert result["sweep"][0]["total"]["fatigue_alarms"] == result["fatigue_alarms"] > 0
    written = run("extract", SAMPLES / "signals.mcap", "--out", tmp_path).stdout
    assert "eeg.edf" in written and "states.csv" in written
