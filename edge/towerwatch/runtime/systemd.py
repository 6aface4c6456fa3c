"""systemd's notify protocol: ready, still advancing, stopping."""

import os
import socket
from contextlib import suppress

# Twice as often as systemd advises, so that one slow frame cannot trip the watchdog.
_FEEDS_PER_TIMEOUT = 4


class ServiceManager:
    """Does nothing outside a `Type=notify` service."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._feed_period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / _FEEDS_PER_TIMEOUT
        self._feed_due_s = 0.0

    def notify(self, news: str) -> None:
        if not self._address:
            return
        # A manager that does not listen restarts us in its own time; that is no reason to stop sensing.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(news.encode(), socket.MSG_DONTWAIT, self._address)

    def feed_watchdog(self, now_s: float) -> None:
        if self._feed_period_s and now_s >= self._feed_due_s:
            self._feed_due_s = now_s + self._feed_period_s
            self.notify("WATCHDOG=1")
