"""A console's side of the feed. The sensing loop hands messages over; one thread does the networking."""

import math
import os
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from towerwatch.bus.commands import CommandGate, Receipt
from towerwatch.bus.connection import Connection, Received
from towerwatch.bus.delivery import SETTLE_S, Delivery
from towerwatch.bus.folder import console_folder
from towerwatch.bus.login import read_login
from towerwatch.bus.outbox import Outbox
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.reconnect import Reconnector
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.twin import Twin
from towerwatch.messages import STATE_PERIOD_S, Audit, Command, Event, Health, Message, State, topic

# A subscriber trusts a state for 6 s from receipt, so one sent any later could outlive a hung box by 10 s.
MAX_STATE_AGE_S = STATE_PERIOD_S + 1
_MAX_WAITING_STATES = 16
# Each has its own queue, so that a broker that refuses audits holds up no event.
_OUTBOX_FILES = {"event": "outbox.sqlite3", "audit": "audit.sqlite3"}
_FLUSH_S = 0.7
_STOP_TIMEOUT_S = 0.9
_ECHO_EXPECTED_WITHIN_S = 10.0
_PIPE_BYTES = 4096

QOS_BY_SUBSCRIPTION = {"availability": 0, "state": 0, "event": 0, "audit": 0, "command": 1}
"""A console hears its own topics to confirm deliveries, correct a late will and notice a twin."""


class _Given(NamedTuple):
    number: int
    state: State
    time_s: float


class Publisher:
    """A context manager. Entering raises InputError for unusable files; no call waits for the broker."""

    def __init__(
        self,
        settings: BrokerSettings,
        site: str,
        console: str,
        boot_id: str,
        state_dir: Path,
        durable: bool = True,
    ) -> None:
        """An outbox that is not `durable` never waits for the disk, and so may not survive a crash."""
        self._durable = durable
        self._settings = settings
        self._prefix = topic(site, console, "")
        # Two boxes with one console id must not throw each other off the broker.
        self._client_id = f"towerwatch-{site}-{console}-{boot_id}"
        self._folder = console_folder(state_dir, site, console)
        self._log = QuietLog()
        self._gate = CommandGate(self._log)
        self._reconnector = Reconnector(self._log)
        self._twin = Twin(boot_id)
        self._states: deque[_Given] = deque(maxlen=_MAX_WAITING_STATES)
        self._newest_state: _Given | None = None
        self._health: Health | None = None
        self._sent_health: Health | None = None
        self._states_given = self._states_sent = 0
        self._last_state_sent = 0
        self._crashed = False
        self.connected = False

    def __enter__(self) -> "Publisher":
        read_login(self._settings)
        self._outboxes = {
            name: Outbox(self._folder / file, self._settings.outbox_events, self._log, self._durable)
            for name, file in _OUTBOX_FILES.items()
        }
        read_fd, write_fd = os.pipe()
        os.set_blocking(read_fd, False)
        os.set_blocking(write_fd, False)
        self._woken, self._waker = os.fdopen(read_fd, "rb", 0), os.fdopen(write_fd, "wb", 0)
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.begin_stop(
            crashed=kind is not None and issubclass(kind, Exception) and kind is not BrokenPipeError
        )
        self._thread.join(_STOP_TIMEOUT_S)
        for outbox in self._outboxes.values():
            outbox.close()
        self._waker.close()

    def begin_stop(self, crashed: bool = False) -> None:
        """Start leaving, so that many can do so at once. A crash ends in `offline`, not `stopped`."""
        self._crashed = crashed
        self._reconnector.stopping.set()
        self._wake()

    def publish(self, message: Message) -> None:
        if isinstance(message, Event | Audit):
            self._outboxes[message.topic_name].add(message)
        elif isinstance(message, State):
            self._states_given += 1
            self._newest_state = _Given(self._states_given, message, time.monotonic())
            self._states.append(self._newest_state)
        else:
            self._health = message
        self._wake()

    def commands(self) -> list[Command]:
        """Fresh, valid commands since the last call."""
        commands = self._gate.take()
        if commands:
            self._wake()
        return commands

    def open_events(self) -> list[Event]:
        """The last event of each alarm that the previous run left open."""
        return self._outboxes["event"].left_open

    @property
    def id_conflict(self) -> bool:
        """Another running box publishes under this console's id."""
        return self._twin.is_running(time.monotonic())

    @property
    def problem(self) -> str | None:
        """Why the broker is out of reach, with the fix."""
        return self._reconnector.problem

    @property
    def waiting_events(self) -> int:
        return len(self._outboxes["event"])

    @property
    def drops(self) -> dict[str, int]:
        return {
            "events": self._outboxes["event"].dropped,
            "audits": self._outboxes["audit"].dropped,
            "states": max(self._states_given - self._states_sent - len(self._states), 0),
            "commands": self._gate.refused,
        }

    def _wake(self) -> None:
        with suppress(BrokenPipeError):
            self._waker.write(b".")

    def _run(self) -> None:
        will = (self._prefix + "availability", "offline")
        with self._woken:
            self._reconnector.run(lambda: Connection(self._settings, self._client_id, will), self._serve)

    def _serve(self, connection: Connection) -> None:
        connection.subscribe({self._prefix + name: qos for name, qos in QOS_BY_SUBSCRIPTION.items()})
        deliveries = {
            self._prefix + name: Delivery(
                outbox, connection, self._prefix + name, self._settings.outbox_events
            )
            for name, outbox in self._outboxes.items()
        }
        try:
            self._announce(connection)
            self.connected = True
            while not self._reconnector.stopping.is_set():
                self._send(connection, deliveries)
                for received in connection.receive(_ECHO_EXPECTED_WITHIN_S, self._woken.fileno()):
                    self._hear(received, connection, deliveries)
                self._woken.read(_PIPE_BYTES)
            self._leave(connection, deliveries)
        finally:
            self.connected = False

    def _announce(self, connection: Connection) -> None:
        """Say what a broker that has forgotten everything needs to know."""
        connection.publish(self._prefix + "availability", b"online", qos=1, retain=True)
        self._states.clear()
        if self._newest_state:
            self._send_state(connection, self._newest_state)
        self._sent_health = None

    def _send(self, connection: Connection, deliveries: dict[str, Delivery]) -> None:
        now_s = time.monotonic()
        while self._states and not connection.congested:
            if (given := self._states.popleft()).number > self._last_state_sent:
                self._send_state(connection, given)
        for name, delivery in deliveries.items():
            delivery.send(now_s)
            if delivery.unechoed_for_s(now_s) > _ECHO_EXPECTED_WITHIN_S:
                self._log.warn(
                    f"no echo of {name}",
                    f"the broker does not confirm {name.removeprefix(self._prefix)}s, so they stay in the "
                    f"outbox; let this login read and write {name}, then restart",
                )
        while self._gate.receipts and not connection.congested:
            receipt = self._gate.receipts.popleft().model_dump_json().encode()
            connection.publish(self._prefix + Receipt.topic_name, receipt, qos=0)
        if (health := self._health) and health is not self._sent_health and not connection.congested:
            connection.publish(self._prefix + "health", health.model_dump_json().encode(), qos=0, retain=True)
            self._sent_health = health

    def _send_state(self, connection: Connection, given: _Given) -> None:
        if time.monotonic() - given.time_s > MAX_STATE_AGE_S:
            return
        # At QoS 0 no broker queues states for an absent subscriber, who would take them for live ones.
        payload = given.state.model_dump_json().encode()
        expiry_s = math.ceil(given.state.valid_for_s)
        connection.publish(self._prefix + "state", payload, qos=0, retain=True, expiry_s=expiry_s)
        self._states_sent += given.number > self._last_state_sent
        self._last_state_sent = given.number

    def _hear(self, received: Received, connection: Connection, deliveries: dict[str, Delivery]) -> None:
        name, now_s = received.topic.removeprefix(self._prefix), time.monotonic()
        for delivery in deliveries.values():
            delivery.settle(echoed_before_s=now_s - SETTLE_S)
        if name == "command":
            self._gate.offer(received.payload, received.retained)
        elif received.retained:
            return
        elif received.topic in deliveries:
            deliveries[received.topic].hear_echo(received.payload, now_s)
        elif name == "state":
            self._twin.hear_state(received.payload, now_s)
            if self._twin.is_running(now_s):
                self._log.warn("twin", f"another box publishes as {self._prefix[:-1]}; give each its own id")
        elif name == "availability" and received.payload in (b"offline", b"stopped"):
            # The will of an earlier connection, or a twin's farewell, has overwritten the truth.
            self._announce(connection)

    def _leave(self, connection: Connection, deliveries: dict[str, Delivery]) -> None:
        deadline_s = time.monotonic() + _FLUSH_S
        self._send(connection, deliveries)
        # Half of the time is kept for the farewell, which matters more than events that are safe on disk.
        while (left_s := deadline_s - _FLUSH_S / 2 - time.monotonic()) > 0:
            if all(delivery.finished for delivery in deliveries.values()):
                break
            for received in connection.receive(left_s):
                if received.topic in deliveries:
                    deliveries[received.topic].hear_echo(received.payload, time.monotonic())
            self._send(connection, deliveries)
        if self._crashed:
            return
        farewell = Received(self._prefix + "availability", b"stopped", retained=False)
        connection.publish(farewell.topic, farewell.payload, qos=1, retain=True)
        while (left_s := deadline_s - time.monotonic()) > 0:
            if farewell in connection.receive(left_s):
                for delivery in deliveries.values():
                    delivery.settle(echoed_before_s=math.inf)
                break
        connection.say_goodbye()
