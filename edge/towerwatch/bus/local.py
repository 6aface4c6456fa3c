"""Commands to a console on this machine, without a broker.

The sender drops a file in the console's folder, and the console takes it by deleting it. File permissions
decide who may send.
"""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from towerwatch.bus.commands import MAX_COMMAND_BYTES, CommandGate
from towerwatch.bus.folder import console_folder, make_folder
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.messages import Command

_INBOX = "commands"
_LOOK_EVERY_S = 0.2
_SENDER_LOOKS_EVERY_S = 0.02
_READABLE_BY_THE_CONSOLE = 0o644


def _inbox(state_dir: Path, site: str, console: str) -> Path:
    return console_folder(state_dir, site, console) / _INBOX


class LocalCommands:
    def __init__(self, state_dir: Path, site: str, console: str) -> None:
        self._inbox = _inbox(state_dir, site, console)
        self._log = QuietLog()
        self._gate = CommandGate(self._log)
        self._next_look_s = 0.0

    def __enter__(self) -> "LocalCommands":
        try:
            make_folder(self._inbox.parent)
            make_folder(self._inbox)
        except OSError as error:
            self._log.warn("no inbox", f"`towerwatch send` needs a broker to reach this console ({error})")
        return self

    def __exit__(self, *_: object) -> None:
        """The folder stays: another process with this id may be using it."""

    def commands(self) -> list[Command]:
        """Fresh, valid commands since the last call. Cheap enough to call for each frame."""
        if (now_s := time.monotonic()) < self._next_look_s:
            return []
        self._next_look_s = now_s + _LOOK_EVERY_S
        with suppress(OSError):
            for path in sorted(self._inbox.iterdir()):
                if path.suffix == ".json" and path.is_file():
                    with path.open("rb") as file:
                        payload = file.read(MAX_COMMAND_BYTES + 1)
                    # Whoever deletes it first has it, so a sender that gave up is never obeyed.
                    path.unlink()
                    self._gate.offer(payload)
        return self._gate.take()


def send_locally(command: Command, state_dir: Path, site: str, console: str, timeout_s: float) -> bool:
    """Whether a running console took the command. If none did, none will."""
    inbox = _inbox(state_dir, site, console)
    if not inbox.is_dir():
        return False
    draft = inbox / f"{time.time_ns()}-{secrets.token_hex(4)}.draft"
    path = draft.with_suffix(".json")
    try:
        draft.write_bytes(command.model_dump_json(exclude_none=True).encode())
        draft.chmod(_READABLE_BY_THE_CONSOLE)
        draft.rename(path)
        deadline_s = time.monotonic() + timeout_s
        while path.exists() and time.monotonic() < deadline_s:
            time.sleep(_SENDER_LOOKS_EVERY_S)
    finally:
        draft.unlink(missing_ok=True)
        try:
            path.unlink()
            taken = False
        except FileNotFoundError:
            taken = True
    return taken


def not_running_here(state_dir: Path, site: str, console: str) -> str:
    """Says so, and names the other consoles that have run on this machine."""
    others = sorted({inbox.parent.name for inbox in (state_dir / site).glob(f"*/{_INBOX}")} - {console})
    seen = f" (seen here: {', '.join(others)})" if others else ""
    return f"no console {console} is running on this machine as this user{seen}"
