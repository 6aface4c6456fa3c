"""Listening to the feed."""

import queue
import threading
from contextlib import suppress

from towerwatch.bus.connection import BrokerError, Connection, Received, visitor_id
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.reconnect import Reconnector
from towerwatch.bus.settings import BrokerSettings
from towerwatch.messages import topic

_MAX_WAITING = 50_000
_STOP_CHECK_S = 0.1
_STOP_TIMEOUT_S = 0.5


class Subscriber:
    """Subscribed once entered (or raises InputError), and reconnects by itself after that."""

    def __init__(self, settings: BrokerSettings, site: str = "+", console: str = "+") -> None:
        self._settings = settings
        self._topics = topic(site, console, "+")
        self._client_id = visitor_id("watch")
        self._waiting: queue.Queue[Received] = queue.Queue(_MAX_WAITING)
        self._reconnector = Reconnector(QuietLog())
        self.dropped = 0

    def __enter__(self) -> "Subscriber":
        first = [self._connect()]
        self._thread = threading.Thread(
            target=self._reconnector.run,
            args=(lambda: first.pop() if first else self._connect(), self._listen),
            name="subscriber",
            daemon=True,
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._reconnector.stopping.set()
        self._thread.join(_STOP_TIMEOUT_S)

    @property
    def problem(self) -> str | None:
        """Why the broker is out of reach; None while connected."""
        return self._reconnector.problem

    def take(self, timeout_s: float) -> list[Received]:
        """What has arrived since the last call, waiting up to `timeout_s` for the first of it."""
        with suppress(queue.Empty):
            first = self._waiting.get(timeout=timeout_s)
            return [first, *(self._waiting.get() for _ in range(self._waiting.qsize()))]
        return []

    def _connect(self) -> Connection:
        connection = Connection(self._settings, self._client_id)
        if connection.subscribe({self._topics: 1}):
            connection.say_goodbye()
            raise BrokerError(f"the broker does not let this login read {self._topics}; check its ACL")
        return connection

    def _listen(self, connection: Connection) -> None:
        while not self._reconnector.stopping.is_set():
            for received in connection.receive(_STOP_CHECK_S):
                try:
                    self._waiting.put_nowait(received)
                except queue.Full:
                    self.dropped += 1
        connection.say_goodbye()
