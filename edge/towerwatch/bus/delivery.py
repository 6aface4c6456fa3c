"""Moving the outbox over one connection, and deciding when an event has really arrived.

An acknowledgement is not enough: under MQTT 3.1.1 a broker acknowledges what its ACL discards, and any
broker can die before it has passed an event on or saved it. So an event leaves the outbox only when the
broker has echoed it and was still alive some seconds later.
"""

from collections import deque
from dataclasses import dataclass

from towerwatch.bus.connection import Connection
from towerwatch.bus.outbox import Outbox, Waiting

SETTLE_S = 3.0
_MAX_IN_FLIGHT = 10


@dataclass(slots=True)
class _Sent:
    event: Waiting
    sent_s: float


class Delivery:
    def __init__(self, outbox: Outbox, connection: Connection, topic: str, capacity: int) -> None:
        self._outbox = outbox
        self._connection = connection
        self._topic = topic
        self._last_sent = -1
        self._unechoed: deque[_Sent] = deque(maxlen=capacity)
        self._echoed: deque[tuple[int, float]] = deque()

    @property
    def finished(self) -> bool:
        return not self._unechoed and not self._outbox.after(self._last_sent, 1)

    def unechoed_for_s(self, now_s: float) -> float:
        return now_s - self._unechoed[0].sent_s if self._unechoed else 0.0

    def send(self, now_s: float) -> None:
        room = max(_MAX_IN_FLIGHT - len(self._connection.unacknowledged), 0)
        for event in self._outbox.after(self._last_sent, room):
            self._connection.publish(self._topic, event.payload, qos=1)
            self._unechoed.append(_Sent(event, now_s))
            self._last_sent = event.number

    def hear_echo(self, payload: bytes, now_s: float) -> None:
        if self._unechoed and self._unechoed[0].event.payload == payload:
            self._echoed.append((self._unechoed.popleft().event.number, now_s))

    def settle(self, echoed_before_s: float) -> None:
        settled = None
        while self._echoed and self._echoed[0][1] <= echoed_before_s:
            settled, _ = self._echoed.popleft()
        if settled is not None:
            self._outbox.remove_through(settled)
