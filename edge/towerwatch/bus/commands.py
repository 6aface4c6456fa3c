"""Which commands a console takes, from a broker or from this machine, and its answer to each."""

import hashlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import ClassVar

from pydantic import ConfigDict, Field, ValidationError

from towerwatch.bus.quiet_log import QuietLog, excerpt
from towerwatch.errors import InputError
from towerwatch.messages import COMMAND, Command
from towerwatch.strict import StrictModel, first_problem

MAX_COMMAND_BYTES = 1024
MAX_COMMAND_AGE_S = 30.0
MAX_WAITING = 32
INBOX = "commands"
_REMEMBERED = 256
_OWNER_ONLY = 0o700


class Receipt(StrictModel):
    """A console's answer to one command."""

    # `send` reads the receipts of later releases too.
    model_config = ConfigDict(extra="ignore")
    topic_name: ClassVar[str] = "receipt"

    command_sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """Of the command's bytes as they were sent."""
    refused: str | None
    """Why the command was not obeyed; null when it was."""


Answer = Callable[[Receipt], None]
Objection = Callable[[Command], str | None]
"""Says why the console cannot carry a valid command out."""


def fingerprint(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()


class CommandGate:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._log, self._lock = QuietLog(), threading.Lock()
        self._waiting: deque[tuple[Command, str, float, Answer]] = deque()
        self._seen: dict[str, str] = {}
        self.refused = 0

    def offer(self, payload: bytes, answer: Answer, retained: bool = False, source: str = "") -> None:
        # An empty message is how a retained one is deleted.
        if not payload:
            return
        sha256 = fingerprint(payload)
        refuse = partial(self._refuse, sha256, answer)
        with self._lock:
            if retained:
                refuse("retained", "it was retained; delete it with `mosquitto_pub -r -n`")
            elif len(payload) > MAX_COMMAND_BYTES:
                refuse("oversized", f"{len(payload)} bytes is over the limit of {MAX_COMMAND_BYTES}")
            elif sha256 not in self._seen:
                self._admit(payload, sha256, answer, source)
            # The copy that came through the other broker has been answered on both.
            elif self._seen[sha256] == source:
                refuse("repeated", "the same command has been received already")

    def take(self, objection: Objection | None = None) -> list[Command]:
        commands = []
        while self._waiting:
            command, sha256, stale_at_s, answer = self._waiting.popleft()
            if time.monotonic() > stale_at_s:
                self._refuse(sha256, answer, "stale", "the console was stalled for too long after it arrived")
            elif objection and (why := objection(command)):
                self._refuse(sha256, answer, "unable", why)
            else:
                commands.append(command)
                answer(Receipt(command_sha256=sha256, refused=None))
        return commands

    def _admit(self, payload: bytes, sha256: str, answer: Answer, source: str) -> None:
        refuse = partial(self._refuse, sha256, answer)
        try:
            command = COMMAND.validate_json(payload)
        except ValidationError as error:
            refuse("malformed", excerpt(first_problem(error)))
            return
        age_s = (datetime.now(UTC) - command.time).total_seconds()
        if abs(age_s) > MAX_COMMAND_AGE_S:
            side = "behind" if age_s > 0 else "ahead of"
            refuse("stale", f"its time is {abs(age_s):.0f} s {side} the console's; check both clocks")
        elif len(self._waiting) >= MAX_WAITING:
            refuse("flood", "too many commands at once")
        else:
            self._seen[sha256] = source
            if len(self._seen) > _REMEMBERED:
                del self._seen[next(iter(self._seen))]
            stale_at_s = time.monotonic() + MAX_COMMAND_AGE_S - max(age_s, 0)
            self._waiting.append((command, sha256, stale_at_s, answer))

    def _refuse(self, sha256: str, answer: Answer, kind: str, why: str) -> None:
        self.refused += 1
        self._log.warn(kind, f"refused a command ({kind}): {why}")
        answer(Receipt(command_sha256=sha256, refused=f"{kind}: {why}"))


class LocalCommands:
    """Commands without a broker. File permissions decide who may send.

    The sender drops `X.json` in the inbox. The console claims it as `X.taken`, and then deletes it or renames
    it to `X.refused`. Renaming works on a full disk too.
    """

    def __init__(self, folder: Path) -> None:
        self._inbox, self._gate = folder / INBOX, CommandGate()
        try:
            make_folder(folder)
            make_folder(self._inbox)
        except OSError as error:
            QuietLog().warn("no inbox", f"`towerwatch send` needs a broker to reach this console ({error})")

    def commands(self, objection: Objection | None = None) -> list[Command]:
        """Fresh, valid commands since the last call."""
        with suppress(OSError):
            for path in sorted(self._inbox.iterdir()):
                if path.suffix == ".json" and path.is_file():
                    # A sender that gave up has deleted it, and so is never obeyed.
                    taken = path.rename(path.with_suffix(".taken"))
                    with taken.open("rb") as file:
                        self._gate.offer(file.read(MAX_COMMAND_BYTES + 1), partial(_answer_locally, taken))
        return self._gate.take(objection)


def _answer_locally(taken: Path, receipt: Receipt) -> None:
    with suppress(OSError):
        if receipt.refused is None:
            taken.unlink()
            return
        try:
            taken.write_text(receipt.refused)
        finally:
            taken.rename(taken.with_suffix(".refused"))


def make_folder(folder: Path) -> None:
    """A wrong setting raises InputError. A full or failed disk raises OSError, which monitoring outlives."""
    try:
        folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        usable = os.access(folder, os.W_OK) or bool(os.statvfs(folder).f_flag & os.ST_RDONLY)
    except PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError:
        usable = False
    if not usable:
        raise InputError(f"cannot keep files in {folder}; set state_dir to a folder that this user may write")
