"""The published contract, generated from the message models: `python -m towerwatch.bus.contract contract`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from towerwatch.bus.commands import MAX_COMMAND_AGE_S, MAX_COMMAND_BYTES, Receipt
from towerwatch.messages import Audit, Availability, Command, Event, Health, State, topic

Json = dict[str, Any]


@dataclass(frozen=True)
class _Topic:
    name: str
    payload: Any
    qos: int
    retained: bool
    description: str


_TOPICS = (
    _Topic(
        "availability",
        Availability,
        qos=1,
        retained=True,
        description="A bare word, not JSON. `offline` is the last will. `online` does not vouch for a state.",
    ),
    _Topic(
        "state",
        State,
        qos=0,
        retained=True,
        description="Trust a live state for `valid_for_s` from its receipt. Never trust a retained one.",
    ),
    _Topic(
        "event",
        Event,
        qos=1,
        retained=False,
        description="At least once and in order. Skip a `boot_id` and `seq` that you have seen.",
    ),
    _Topic(
        "audit", Audit, qos=1, retained=False, description="Each obeyed command, delivered like an event."
    ),
    _Topic("health", Health, qos=0, retained=True, description="Diagnostics. Nothing here is an alarm."),
    _Topic(
        "command",
        Command,
        qos=1,
        retained=False,
        description=f"To the console. Refused if retained, repeated, over {MAX_COMMAND_BYTES} bytes, "
        f"or more than {MAX_COMMAND_AGE_S:.0f} s from the console's clock.",
    ),
    _Topic("receipt", Receipt, qos=0, retained=False, description="Whether a command was obeyed."),
)


class _Schema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _OutboundSchema(_Schema):
    """A console sends every field, and a later release may add more."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        return True

    def model_schema(self, schema: Any) -> Json:
        described = super().model_schema(schema)
        described.pop("additionalProperties", None)
        return described


def _schema(described: _Topic) -> Json:
    inbound = described.name == "command"
    schema = TypeAdapter(described.payload).json_schema(
        ref_template="#/definitions/{model}",
        mode="validation" if inbound else "serialization",
        schema_generator=_Schema if inbound else _OutboundSchema,
    )
    # Draft 7 is the dialect that AsyncAPI builds on.
    if "$defs" in schema:
        schema["definitions"] = schema.pop("$defs")
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": described.name.title(), **schema}


def _channel(described: _Topic) -> Json:
    return {
        "address": topic("{site}", "{console}", described.name),
        "description": described.description,
        "parameters": {name: {"$ref": f"#/components/parameters/{name}"} for name in ("site", "console")},
        "messages": {
            described.name: {
                "contentType": "text/plain" if described.name == "availability" else "application/json",
                "payload": {"$ref": f"./{described.name}.schema.json"},
            }
        },
    }


def _operation(described: _Topic) -> Json:
    return {
        "action": "receive" if described.name == "command" else "send",
        "channel": {"$ref": f"#/channels/{described.name}"},
        "bindings": {"mqtt": {"qos": described.qos, "retain": described.retained}},
    }


def contract_files() -> dict[str, str]:
    """The text of each file, by name."""
    documents = {f"{described.name}.schema.json": _schema(described) for described in _TOPICS}
    documents["asyncapi.json"] = {
        "asyncapi": "3.0.0",
        "info": {
            "title": "towerwatch console",
            "version": "1",
            "description": "What one console sends and receives over MQTT 3.1.1 or 5. Ignore unknown fields.",
        },
        "channels": {described.name: _channel(described) for described in _TOPICS},
        "operations": {described.name: _operation(described) for described in _TOPICS},
        "components": {
            "parameters": {
                "site": {"description": "The site's id; `local` unless configured."},
                "console": {"description": "The console's id. No id holds `/`, `+` or `#`."},
            }
        },
    }
    return {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


if __name__ == "__main__":
    for file_name, text in contract_files().items():
        Path(sys.argv[1], file_name).write_text(text)
