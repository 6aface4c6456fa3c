import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.support.broker import Collector, Mosquitto
from tests.support.feed import PREFIX, command, event, state
from towerwatch.bus.contract import contract_files
from towerwatch.bus.settings import BrokerSettings

ROOT = Path(__file__).parents[3]


def validate(name, payload):
    jsonschema.validate(payload, json.loads((ROOT / "contract" / f"{name}.schema.json").read_text()))


def test_the_published_files_are_current():
    published = {path.name: path.read_text() for path in (ROOT / "contract").iterdir()}
    assert published == contract_files(), "run: python -m towerwatch.bus.contract contract"


def test_a_later_release_may_add_fields():
    payload = state().model_dump(mode="json")
    payload["new"] = payload["sensors"]["camera"]["new"] = 1
    validate("state", payload)


@pytest.mark.parametrize("change", [{"state": "alert"}, {"perclos": 1.5}, {"console": "a/b"}])
def test_the_schema_refuses_a_wrong_state(change):
    with pytest.raises(jsonschema.ValidationError):
        validate("state", state().model_dump(mode="json") | change)


def test_the_command_schema_is_as_strict_as_a_console():
    validate("command", json.loads(command("rating", scale="kss", value=9)))
    with pytest.raises(jsonschema.ValidationError):
        validate("command", json.loads(command(minutes=5)))


def test_the_example_subscriber_distrusts_retained_and_expired_states(tmp_path):
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as console:
        console.publish(PREFIX + "state", state().model_dump_json(), retain=True)
        arguments = [sys.executable, ROOT / "examples/subscriber.py", "127.0.0.1", str(broker.port)]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as example:
            try:
                assert example.stdout.readline() == "local/c1 unknown\n"
                for payload in ("junk", *[event().model_dump_json()] * 2):
                    console.publish(PREFIX + "event", payload)
                assert example.stdout.readline().startswith("local/c1 fatigue raised alarm")
                console.publish(PREFIX + "state", state(valid_for_s=2).model_dump_json())
                assert example.stdout.readline() == "local/c1 normal\n"
                assert example.stdout.readline() == "local/c1 unknown\n"
            finally:
                example.kill()


def test_the_manual_agrees_with_the_contract():
    page = (ROOT / "docs/mqtt.md").read_text()
    examples = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    for name, example in zip(("state", "event", "command"), examples, strict=True):
        validate(name, json.loads(example))
    assert all(f"`{key}`" in page for key in BrokerSettings.model_fields)
