"""Which commands a console takes, and the receipt that it gives for each."""

import hashlib
import time
from collections import deque
from datetime import datetime, timezone
from typing import ClassVar

from pydantic import ConfigDict, Field, ValidationError

from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.text import printable
from towerwatch.messages import COMMAND, Command
from towerwatch.strict import StrictModel, first_problem

MAX_COMMAND_BYTES = 1024
MAX_COMMAND_AGE_S = 30.0
_MAX_WAITING = 32
_REMEMBERED = 256


class Receipt(StrictModel):
    """A console's answer to one command."""

    # `send` reads the receipts of later releases too.
    model_config = ConfigDict(extra="ignore")
    topic_name: ClassVar[str] = "receipt"

    command_sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """Of the command's bytes as they were sent."""
    refused: str | None
    """Why the command was not obeyed; null when it was."""


def fingerprint(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()


class CommandGate:
    """One thread may `offer` while another calls `take`."""

    def __init__(self, log: QuietLog) -> None:
        self._log = log
        self._waiting: deque[tuple[Command, str, float]] = deque()
        self._seen: deque[str] = deque(maxlen=_REMEMBERED)
        self.receipts: deque[Receipt] = deque(maxlen=_MAX_WAITING)
        self.refused = 0

    def offer(self, payload: bytes, retained: bool = False) -> None:
        # An empty message is how a retained one is deleted.
        if not payload:
            return
        sha256 = fingerprint(payload)
        if retained:
            self._refuse(sha256, "retained", "it was retained; delete it with `mosquitto_pub -r -n`")
        elif len(payload) > MAX_COMMAND_BYTES:
            self._refuse(
                sha256, "oversized", f"{len(payload)} bytes is over the limit of {MAX_COMMAND_BYTES}"
            )
        elif sha256 in self._seen:
            self._refuse(sha256, "repeated", "the same command has been received already")
        else:
            try:
                self._admit(COMMAND.validate_json(payload), sha256)
            except ValidationError as error:
                self._refuse(sha256, "malformed", printable(first_problem(error)))

    def take(self) -> list[Command]:
        commands = []
        while self._waiting:
            command, sha256, stale_at_s = self._waiting.popleft()
            if time.monotonic() > stale_at_s:
                self._refuse(sha256, "stale", "the console was stalled for too long after it arrived")
            else:
                commands.append(command)
                self.receipts.append(Receipt(command_sha256=sha256, refused=None))
        return commands

    def _admit(self, command: Command, sha256: str) -> None:
        age_s = (datetime.now(timezone.utc) - command.time).total_seconds()
        if abs(age_s) > MAX_COMMAND_AGE_S:
            side = "behind" if age_s > 0 else "ahead of"
            self._refuse(
                sha256, "stale", f"its time is {abs(age_s):.0f} s {side} the console's; check both clocks"
            )
        elif len(self._waiting) >= _MAX_WAITING:
            self._refuse(sha256, "flood", "too many commands at once")
        else:
            self._seen.append(sha256)
            self._waiting.append((command, sha256, time.monotonic() + MAX_COMMAND_AGE_S - max(age_s, 0)))

    def _refuse(self, sha256: str, kind: str, why: str) -> None:
        self.refused += 1
        self._log.warn(f"{kind} command", f"refused a command ({kind}): {why}")
        self.receipts.append(Receipt(command_sha256=sha256, refused=f"{kind}: {why}"))
