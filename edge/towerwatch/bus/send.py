"""Giving a console a command through the broker, and hearing whether it was obeyed."""

import time
from contextlib import suppress

from pydantic import ValidationError

from towerwatch.bus.commands import Receipt, fingerprint
from towerwatch.bus.connection import ANSWER_TIMEOUT_S, Connection, visitor_id
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.text import printable
from towerwatch.errors import InputError
from towerwatch.messages import Command, topic


def send_through_broker(command: Command, settings: BrokerSettings, site: str, console: str) -> None:
    """Return once the console has obeyed. Otherwise raise InputError, saying why not."""
    prefix = topic(site, console, "")
    payload = command.model_dump_json(exclude_none=True).encode()
    availability = None
    with Connection(settings, visitor_id("send")) as connection:
        connection.subscribe({prefix + Receipt.topic_name: 0, prefix + "availability": 0})
        connection.publish(prefix + "command", payload, qos=1)
        deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            for received in connection.receive(left_s):
                if received.topic == prefix + "availability":
                    availability = received.payload
                elif receipt := _receipt_for(payload, received.payload):
                    connection.say_goodbye()
                    if receipt.refused:
                        raise InputError(f"console {console} refused it ({printable(receipt.refused)})")
                    return
        connection.say_goodbye()

    if availability == b"online":
        raise InputError(
            f"console {console} is online but did not confirm; check that this login may write "
            f"{prefix}command, and that the console is not hung"
        )
    if availability in (b"offline", b"stopped"):
        raise InputError(f"not delivered: console {console} is {availability.decode()}; start it")
    raise InputError(
        f"not delivered: {settings.url} shows no console {console} at site {site}; check --console, "
        "the site and this login's rights (`towerwatch watch` lists the consoles)"
    )


def _receipt_for(command: bytes, heard: bytes) -> Receipt | None:
    with suppress(ValidationError):
        receipt = Receipt.model_validate_json(heard)
        if receipt.command_sha256 == fingerprint(command):
            return receipt
    return None
