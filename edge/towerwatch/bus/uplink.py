"""What a console sends to one broker, and how it knows that an event has really arrived.

An acknowledgement is not enough: under MQTT 3.1.1 a broker acknowledges what its ACL discards, and any
broker can die before it has passed an event on or saved it. So an event counts as confirmed only when the
broker has echoed it and was still alive some seconds later.
"""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from towerwatch.bus.commands import MAX_WAITING, Receipt
from towerwatch.bus.connection import BrokerConnection, BrokerError, Received
from towerwatch.bus.line import BrokerLine
from towerwatch.bus.outbox import Outbox, Waiting
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.settings import BrokerSettings
from towerwatch.messages import STATE_PERIOD_S, Health, Message, State, topic

SETTLE_S = 3.0
# A subscriber trusts a state for 6 s from receipt, so one sent any later could outlive a hung box by 10 s.
MAX_STATE_AGE_S = STATE_PERIOD_S + 1
QOS_BY_SUBSCRIPTION = {"availability": 0, "state": 0, "event": 0, "audit": 0, "command": 1}
"""A console hears its own topics to confirm deliveries, correct a late will and notice a twin."""

_MAX_WAITING_STATES = 16
_MAX_IN_FLIGHT = 10
_FLUSH_S = 0.7
_ECHO_EXPECTED_WITHIN_S = 10.0
_REVIEW_LOGIN_EVERY_S = 10.0


def why_unheard(prefix: str) -> str:
    """The usual causes of a console not hearing its own messages."""
    if "." in prefix:
        return f"RabbitMQ splits a topic at a dot, so rename the ids in {prefix}; or else check the ACL"
    return (
        f"let this login read and write its topics under {prefix} "
        "(with the shipped ACL, the login's name must be the console's id)"
    )


class _Delivery:
    """One topic of the outbox, over one connection."""

    def __init__(self, capacity: int) -> None:
        self.last_sent = self.settled = -1
        self.unechoed: deque[tuple[Waiting, float]] = deque(maxlen=capacity)
        self._echoed: deque[tuple[int, float]] = deque()

    def hear_echo(self, payload: bytes, now_s: float) -> None:
        if self.unechoed and self.unechoed[0][0].payload == payload:
            self._echoed.append((self.unechoed.popleft()[0].number, now_s))

    def settle(self, echoed_before_s: float) -> None:
        while self._echoed and self._echoed[0][1] <= echoed_before_s:
            self.settled, _ = self._echoed.popleft()


class Uplink:
    """The sensing loop gives it messages, and its line's thread does the rest."""

    def __init__(
        self,
        settings: BrokerSettings,
        index: int,
        place: tuple[str, str],
        boot_id: str,
        outbox: Outbox,
        hear: Callable[[str, Received], None],
    ) -> None:
        self._settings, self._index, self._outbox, self._pass_on = settings, index, outbox, hear
        self._prefix, self._log = topic(*place, ""), QuietLog()
        # Two boxes with one console id must not throw each other off the broker.
        client_id = "-".join(("towerwatch", *place, boot_id))
        will = (self._prefix + "availability", "offline")
        self.line = BrokerLine(settings, client_id, self._serve, self._log, will)
        self._states: deque[tuple[State, float]] = deque(maxlen=_MAX_WAITING_STATES)
        self._newest_state: tuple[State, float] | None = None
        self._sent_state: State | None = None
        self._health: Health | None = None
        self._sent_health: Health | None = None
        self._receipts: deque[Receipt] = deque(maxlen=MAX_WAITING)
        self._unsent_states = 0
        self._deliveries: dict[str, _Delivery] = {}
        self._state_unechoed_s: float | None = None
        self._echoes_states = self._crashed = False
        self.connected = self.events_unconfirmed = False
        self.heard_s = time.monotonic()
        """When this broker last passed one of our states back."""

    def start(self) -> None:
        pipe = os.pipe()
        for end in pipe:
            os.set_blocking(end, False)
        self._woken, self._waker = os.fdopen(pipe[0], "rb", 0), os.fdopen(pipe[1], "wb", 0)
        self.line.start()

    def begin_stop(self, crashed: bool) -> None:
        if not self.line.stopping.is_set():
            self._crashed = crashed
            self.line.stopping.set()
            self._wake()

    def close(self, timeout_s: float) -> None:
        self.line.join(timeout_s)
        if not self.line.is_alive():
            self._woken.close()
        self._waker.close()

    def give(self, message: Message | Receipt) -> None:
        """An event or an audit is in the outbox already."""
        if isinstance(message, State):
            self._unsent_states += 1
            self._newest_state = (message, time.monotonic())
            self._states.append(self._newest_state)
        elif isinstance(message, Health):
            self._health = message
        elif isinstance(message, Receipt):
            self._receipts.append(message)
        self._wake()

    @property
    def dropped_states(self) -> int:
        return max(self._unsent_states - len(self._states), 0)

    def _wake(self) -> None:
        if self.connected:
            with suppress(ValueError):
                self._waker.write(b".")

    def _serve(self, connection: BrokerConnection) -> None:
        connection.subscribe({self._prefix + name: qos for name, qos in QOS_BY_SUBSCRIPTION.items()})
        self._deliveries = {name: _Delivery(self._outbox.capacity) for name in ("event", "audit")}
        self._state_unechoed_s, self._echoes_states = None, False
        review_s = time.monotonic() + _REVIEW_LOGIN_EVERY_S
        try:
            self._announce(connection)
            self.connected = True
            while not self.line.stopping.is_set():
                self._send(connection)
                for received in connection.receive(_ECHO_EXPECTED_WITHIN_S, self._woken):
                    self._hear(received, connection)
                self._expect_echoes(now_s := time.monotonic())
                if now_s >= review_s:
                    review_s = now_s + _REVIEW_LOGIN_EVERY_S
                    self.line.review_login()
            self._leave(connection)
        finally:
            self.connected = False

    def _announce(self, connection: BrokerConnection) -> None:
        """Say what a broker that has forgotten everything needs to know."""
        connection.publish(self._prefix + "availability", b"online")
        self._states.clear()
        if self._newest_state:
            self._send_state(connection, *self._newest_state)
        self._sent_health = None

    def _send(self, connection: BrokerConnection) -> None:
        while self._states and not connection.congested:
            state, given_s = self._states.popleft()
            if state is not self._sent_state:
                self._send_state(connection, state, given_s)
        for name, delivery in self._deliveries.items():
            room = max(_MAX_IN_FLIGHT - len(connection.unacknowledged), 0)
            for waiting in self._outbox.unconfirmed(name, self._index, delivery.last_sent, room):
                connection.publish(self._prefix + name, waiting.payload)
                delivery.unechoed.append((waiting, time.monotonic()))
                delivery.last_sent = waiting.number
        while self._receipts and not connection.congested:
            connection.publish(self._prefix + "receipt", self._receipts.popleft().model_dump_json().encode())
        if (health := self._health) and health is not self._sent_health and not connection.congested:
            connection.publish(self._prefix + "health", health.model_dump_json().encode())
            self._sent_health = health

    def _send_state(self, connection: BrokerConnection, state: State, given_s: float) -> None:
        if (now_s := time.monotonic()) - given_s > MAX_STATE_AGE_S:
            return
        payload, expiry_s = state.model_dump_json().encode(), math.ceil(state.valid_for_s)
        connection.publish(self._prefix + "state", payload, expiry_s=expiry_s)
        self._unsent_states -= state is not self._sent_state
        self._sent_state, self._state_unechoed_s = state, self._state_unechoed_s or now_s

    def _hear(self, received: Received, connection: BrokerConnection) -> None:
        name, now_s = received.topic.removeprefix(self._prefix), time.monotonic()
        self._settle(now_s - SETTLE_S)
        self._pass_on(name, received)
        if received.retained:
            return
        if name in self._deliveries:
            self._deliveries[name].hear_echo(received.payload, now_s)
        elif name == "state":
            self.heard_s, self._state_unechoed_s, self._echoes_states = now_s, None, True
        elif name == "availability" and received.payload in (b"offline", b"stopped"):
            # The will of an earlier connection, or a twin's farewell, has overwritten the truth.
            self._announce(connection)

    def _settle(self, echoed_before_s: float) -> None:
        for name, delivery in self._deliveries.items():
            delivery.settle(echoed_before_s)
            self._outbox.confirm(name, self._index, delivery.settled, time.monotonic())

    def _expect_echoes(self, now_s: float) -> None:
        url, sent_s = self._settings.url, {"state": self._state_unechoed_s or now_s}
        # Pings would take far longer to tell, where the broker has raised the keepalive.
        if self._echoes_states and now_s - sent_s["state"] > 2 * self._settings.keepalive_s:
            raise BrokerError(f"broker {url} has gone silent; check it and the network")
        sent_s |= {name: each.unechoed[0][1] for name, each in self._deliveries.items() if each.unechoed}
        overdue = [name for name, since_s in sent_s.items() if now_s - since_s > _ECHO_EXPECTED_WITHIN_S]
        self.events_unconfirmed = "event" in overdue
        for name in overdue:
            cause = f"broker {url} does not confirm {name}s"
            self._log.warn(cause, f"{cause}; {why_unheard(self._prefix)}, then restart")

    def _leave(self, connection: BrokerConnection) -> None:
        deadline_s = time.monotonic() + _FLUSH_S
        self._send(connection)
        # Half of the time is kept for the farewell, which matters more than events that are safe on disk.
        while (left_s := deadline_s - _FLUSH_S / 2 - time.monotonic()) > 0 and (
            connection.unacknowledged or any(delivery.unechoed for delivery in self._deliveries.values())
        ):
            for received in connection.receive(left_s):
                self._hear(received, connection)
            self._send(connection)
        if self._crashed:
            return
        farewell = Received(self._prefix + "availability", b"stopped", False, self._settings.url)
        connection.publish(farewell.topic, farewell.payload)
        if farewell in connection.listen(deadline_s - time.monotonic()):
            self._settle(echoed_before_s=math.inf)
        connection.say_goodbye()
