"""Listening to the feed, on every broker at once."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

from towerwatch.bus.connection import BrokerConnection, BrokerError, Received, visitor_id
from towerwatch.bus.line import BrokerLine
from towerwatch.bus.settings import BrokerSettings
from towerwatch.messages import STATE_VALID_FOR_S

_MAX_WAITING = 50_000
_STOP_CHECK_S = 0.25
_FIRST_ANSWER_CHECK_S = 0.01


class Subscriber:
    """A context manager. What arrives waits for `take`, or goes to `deliver` from each broker's thread."""

    def __init__(
        self,
        settings: BrokerSettings,
        qos_by_topic: Mapping[str, int],
        deliver: Callable[[list[Received]], None] | None = None,
        session: str | None = None,
    ) -> None:
        """A broker keeps a named `session`'s messages until `deliver` has returned."""
        self._qos_by_topic = qos_by_topic
        self._waiting: deque[Received] = deque(maxlen=_MAX_WAITING)
        self._deliver = deliver or self._waiting.extend
        self._subscribed_s: dict[str, float | None] = {broker.url: None for broker in settings.brokers}
        self._has_spoken: set[str] = set()
        client_id = session or visitor_id("watch")
        self._lines = {
            broker.url: BrokerLine(broker, client_id, partial(self._listen, broker.url), kept=bool(session))
            for broker in settings.brokers
        }

    def __enter__(self) -> Subscriber:
        for line in self._lines.values():
            line.start()
        return self

    def __exit__(self, *_: object) -> None:
        for line in self._lines.values():
            line.stopping.set()
        for line in self._lines.values():
            line.join(2 * _STOP_CHECK_S)

    def require_broker(self) -> None:
        """Return once one broker has taken the subscription, or raise InputError when all have failed."""
        while self.listening_since_s is None:
            if all(problems := [line.problem for line in self._lines.values()]):
                raise BrokerError(problems[0])
            time.sleep(_FIRST_ANSWER_CHECK_S)

    @property
    def listening_since_s(self) -> float | None:
        """None while no broker is heard."""
        return min(filter(None, self._subscribed_s.values()), default=None)

    @property
    def problem(self) -> str | None:
        """What is wrong with a broker, though another may be heard."""
        for url, line in self._lines.items():
            if line.problem:
                return line.problem
            # Mosquitto refuses no subscription: it withholds the messages.
            since_s = self._subscribed_s[url]
            if since_s and url not in self._has_spoken and time.monotonic() - since_s > STATE_VALID_FOR_S:
                return (
                    f"broker {url} sends nothing; start a console, or check the site's name, "
                    "and that the broker's ACL lets this login read its topics"
                )
        return None

    def take(self) -> list[Received]:
        """What has arrived since the last call."""
        return [self._waiting.popleft() for _ in range(len(self._waiting))]

    def _listen(self, url: str, connection: BrokerConnection) -> None:
        if refused := connection.subscribe(self._qos_by_topic):
            raise BrokerError(f"broker {url} does not let this login read {refused[0]}; check its ACL")
        self._has_spoken.discard(url)
        self._subscribed_s[url] = time.monotonic()
        try:
            while not self._lines[url].stopping.is_set():
                if batch := connection.receive(_STOP_CHECK_S):
                    self._has_spoken.add(url)
                    self._deliver(batch)
                    connection.confirm()
        finally:
            self._subscribed_s[url] = None
