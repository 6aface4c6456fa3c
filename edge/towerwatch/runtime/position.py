"""Remembers a closed position through a restart, or a reboot at night would raise an alarm."""

from contextlib import suppress
from pathlib import Path

from towerwatch.messages import Message, State


class PositionMarker:
    def __init__(self, folder: Path) -> None:
        self._marker = folder / "position-closed"
        self.closed = False
        with suppress(OSError):
            self.closed = self._marker.exists()

    def publish(self, message: Message) -> None:
        if isinstance(message, State) and message.position_closed != self.closed:
            self.closed = message.position_closed
            # A disk that fails here costs an alarm at the next start, which is the safe side.
            with suppress(OSError):
                self._marker.touch() if self.closed else self._marker.unlink()
