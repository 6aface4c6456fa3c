"""The published contract, generated from the message models: `python -m towerwatch.bus.contract contract`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from towerwatch.bus.commands import MAX_COMMAND_AGE_S, MAX_COMMAND_BYTES, Receipt
from towerwatch.messages import QOS, RETAINED, Audit, Availability, Command, Event, Health, State, topic

Json = dict[str, Any]

_TOPICS: dict[str, tuple[Any, str]] = {
    "availability": (
        Availability,
        "A bare word, not JSON. `offline` is the last will. `online` does not vouch for a state.",
    ),
    "state": (State, "Trust a live state for `valid_for_s` from its receipt. Never trust a retained one."),
    "event": (Event, "At least once and in order. Skip a `boot_id` and `seq` that you have seen."),
    "audit": (Audit, "Each obeyed command, delivered like an event."),
    "health": (Health, "Diagnostics. Nothing here is an alarm."),
    "command": (
        Command,
        f"To the console. Refused if retained, repeated, over {MAX_COMMAND_BYTES} bytes, "
        f"or more than {MAX_COMMAND_AGE_S:.0f} s from the console's clock.",
    ),
    "receipt": (Receipt, "Whether a command was obeyed."),
}
"""The payload and the description of each."""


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


def _schema(name: str, payload: Any) -> Json:
    inbound = name == "command"
    schema = TypeAdapter(payload).json_schema(
        ref_template="#/definitions/{model}",
        mode="validation" if inbound else "serialization",
        schema_generator=_Schema if inbound else _OutboundSchema,
    )
    # Draft 7 is the dialect that AsyncAPI builds on.
    if "$defs" in schema:
        schema["definitions"] = schema.pop("$defs")
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": name.title(), **schema}


def _channel(name: str, description: str) -> Json:
    return {
        "address": topic("{site}", "{console}", name),
        "description": description,
        "parameters": {part: {"$ref": f"#/components/parameters/{part}"} for part in ("site", "console")},
        "messages": {
            name: {
                "contentType": "text/plain" if name == "availability" else "application/json",
                "payload": {"$ref": f"./{name}.schema.json"},
            }
        },
    }


def _operation(name: str) -> Json:
    return {
        "action": "receive" if name == "command" else "send",
        "channel": {"$ref": f"#/channels/{name}"},
        "bindings": {"mqtt": {"qos": QOS[name], "retain": name in RETAINED}},
    }


def contract_files() -> dict[str, str]:
    """The text of each file, by name."""
    documents = {f"{name}.schema.json": _schema(name, payload) for name, (payload, _) in _TOPICS.items()}
    documents["asyncapi.json"] = {
        "asyncapi": "3.0.0",
        "info": {
            "title": "towerwatch console",
            "version": "1",
            "description": "What one console sends and receives over MQTT 3.1.1 or 5. Ignore unknown fields.",
        },
        "channels": {name: _channel(name, description) for name, (_, description) in _TOPICS.items()},
        "operations": {name: _operation(name) for name in _TOPICS},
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
