"""Giving a console a command, and hearing whether it was obeyed."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from towerwatch.bus.commands import INBOX, Receipt, fingerprint
from towerwatch.bus.connection import ANSWER_TIMEOUT_S, BrokerConnection, BrokerError, visitor_id
from towerwatch.bus.quiet_log import excerpt
from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError, is_folder
from towerwatch.messages import Command, topic

_LOOK_EVERY_S = 0.02
# The console, which may be another user, writes its refusal into the file. The folder keeps others out.
_WRITABLE_BY_THE_CONSOLE = 0o666


def send_locally(command: Command, folder: Path, timeout_s: float) -> bool:
    """Whether the console with that folder obeyed. If not, it never will. A refusal raises InputError."""
    if not is_folder(folder / INBOX):
        return False
    name = folder / INBOX / f"{time.time_ns()}-{secrets.token_hex(4)}"
    draft, offered, taken, refused = map(name.with_suffix, (".draft", ".json", ".taken", ".refused"))
    try:
        draft.write_bytes(command.model_dump_json(exclude_none=True).encode())
        draft.chmod(_WRITABLE_BY_THE_CONSOLE)
        draft.rename(offered)
        _await_removal(offered, timeout_s)
        with suppress(FileNotFoundError):
            offered.unlink()
            return False
        _await_removal(taken, ANSWER_TIMEOUT_S)
        if taken.exists() or refused.exists():
            why = refused.read_text(errors="replace") if refused.exists() else ""
            raise _refusal(folder.name, why or "see its log")
        return True
    finally:
        for path in (draft, offered, taken, refused):
            path.unlink(missing_ok=True)


def _await_removal(path: Path, timeout_s: float) -> None:
    deadline_s = time.monotonic() + timeout_s
    while path.exists() and time.monotonic() < deadline_s:
        time.sleep(_LOOK_EVERY_S)


def not_running_here(folder: Path) -> str:
    """Says so, and names the other consoles that have run on this machine."""
    others = sorted({inbox.parent.name for inbox in folder.parent.glob(f"*/{INBOX}")} - {folder.name})
    seen = f" (seen here: {', '.join(others)})" if others else ""
    return f"no console {folder.name} is running on this machine as this user{seen}"


def send_through_broker(command: Command, settings: BrokerSettings, site: str, console: str) -> None:
    """Return once the console has obeyed. Otherwise raise InputError, saying why not."""
    payload = command.model_dump_json(exclude_none=True).encode()
    # On every broker at once, so that a dead one delays nothing. The console obeys one copy.
    threads = ThreadPoolExecutor()
    tries = [threads.submit(_send, payload, broker, site, console) for broker in settings.brokers]
    threads.shutdown(wait=False)
    for finished in as_completed(tries):
        if finished.exception() is None:
            if why := finished.result().refused:
                raise _refusal(console, why)
            return
    # A broker that was reached knows more of the console than one that was not.
    min(tries, key=lambda tried: isinstance(tried.exception(), BrokerError)).result()


def _send(payload: bytes, settings: BrokerSettings, site: str, console: str) -> Receipt:
    prefix, availability = topic(site, console, ""), None
    with BrokerConnection(settings, visitor_id("send")) as connection:
        connection.subscribe({prefix + Receipt.topic_name: 0, prefix + "availability": 0})
        connection.publish(prefix + "command", payload)
        for received in connection.listen(ANSWER_TIMEOUT_S):
            if received.topic == prefix + "availability":
                availability = received.payload
            with suppress(ValidationError):
                receipt = Receipt.model_validate_json(received.payload)
                if receipt.command_sha256 == fingerprint(payload):
                    return receipt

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


def _refusal(console: str, why: str) -> InputError:
    return InputError(f"console {console} refused it ({excerpt(why)})")
