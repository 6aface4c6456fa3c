"""A console's side of the feed. It speaks to every broker at once, so that losing one costs nothing."""

import math
import time
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from towerwatch.bus.commands import CommandGate, Objection, Receipt
from towerwatch.bus.connection import Received
from towerwatch.bus.outbox import HELD_FOR_OTHER_BROKER_S, Outbox
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.uplink import Uplink
from towerwatch.inputs import BoxFault
from towerwatch.messages import STATE_PERIOD_S, STATE_VALID_FOR_S, Audit, Command, Event, Message

_STOP_TIMEOUT_S = 0.9


class _Sender(BaseModel):
    boot_id: str


class Publisher:
    """A context manager. No call waits for a broker, and no trouble with one is raised."""

    def __init__(
        self, settings: BrokerSettings, site: str, console: str, boot_id: str, outbox: Outbox
    ) -> None:
        self.outbox, self._boot_id, self._place = outbox, boot_id, f"{site}/{console}"
        self._log, self._gate = QuietLog(), CommandGate()
        self._uplinks = [
            Uplink(broker, index, (site, console), boot_id, outbox, self._hear)
            for index, broker in enumerate(settings.brokers)
        ]
        self._twin_since_s = self._twin_heard_s = -math.inf

    def __enter__(self) -> Publisher:
        for uplink in self._uplinks:
            uplink.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.begin_stop(kind is not None and issubclass(kind, Exception) and kind is not BrokenPipeError)
        deadline_s = time.monotonic() + _STOP_TIMEOUT_S
        for uplink in self._uplinks:
            uplink.close(deadline_s - time.monotonic())

    def begin_stop(self, crashed: bool = False) -> None:
        """Start leaving, so that many can do so at once. A crash ends in `offline`, not `stopped`."""
        for uplink in self._uplinks:
            uplink.begin_stop(crashed)

    def publish(self, message: Message | Receipt) -> None:
        if isinstance(message, Event | Audit):
            self.outbox.add(message)
        for uplink in self._uplinks:
            uplink.give(message)

    def commands(self, objection: Objection | None = None) -> list[Command]:
        """Fresh, valid commands since the last call."""
        return self._gate.take(objection)

    @property
    def connected(self) -> bool:
        return any(uplink.connected for uplink in self._uplinks)

    @property
    def problem(self) -> str | None:
        """Why a broker is out of reach, with the fix."""
        return next((uplink.line.problem for uplink in self._uplinks if uplink.line.problem), None)

    @property
    def expiries_s(self) -> dict[str, float]:
        return {what: ends_s for each in self._uplinks for what, ends_s in each.line.expiries_s.items()}

    @property
    def faults(self) -> dict[BoxFault, bool]:
        now_s, uplinks = time.monotonic(), self._uplinks
        away = [now_s - uplink.heard_s > HELD_FOR_OTHER_BROKER_S for uplink in uplinks]
        return {
            "duplicate_console_id": self._has_twin(now_s),
            "login_unusable": any(uplink.line.login_problem for uplink in uplinks),
            "broker_away": len(away) > 1 and any(away),
            "events_unconfirmed": any(uplink.events_unconfirmed for uplink in uplinks),
            "outbox_filling": self.outbox.depth > self.outbox.capacity / 2,
            "disk_failing": self.outbox.unsaved,
        }

    @property
    def drops(self) -> dict[str, int]:
        states = min(uplink.dropped_states for uplink in self._uplinks)
        return self.outbox.drops | {"states": states, "commands": self._gate.refused}

    def _hear(self, name: str, received: Received) -> None:
        if name == "command":
            self._gate.offer(received.payload, self.publish, received.retained, received.broker)
        elif name == "state" and not received.retained:
            with suppress(ValidationError):
                if _Sender.model_validate_json(received.payload).boot_id != self._boot_id:
                    self._hear_twin(time.monotonic())

    def _hear_twin(self, now_s: float) -> None:
        if now_s - self._twin_heard_s > STATE_VALID_FOR_S:
            self._twin_since_s = now_s
        self._twin_heard_s = now_s
        if self._has_twin(now_s):
            self._log.warn("twin", f"another box publishes as {self._place}; give each its own id")

    def _has_twin(self, now_s: float) -> bool:
        # The last states of this box's previous run may arrive late, but they arrive together.
        keeps_talking = self._twin_heard_s - self._twin_since_s >= STATE_PERIOD_S / 2
        return keeps_talking and now_s - self._twin_heard_s <= STATE_VALID_FOR_S
