"""Lends what a running console sees to `towerwatch view`, through a socket that only its user can open.

While nobody looks, it is a thread that sleeps.
"""

import json
import logging
import os
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from towerwatch.judgement.camera import Sight
from towerwatch.messages import Message, State
from towerwatch.samples import Frame, Image

log = logging.getLogger(__name__)

_SOCKET = "view.sock"
_PERIOD_S = 0.1
_MOST_VIEWERS = 4
_WAITING_SIGHTS = 60
_VERDICTS = ("closed", "closed_probability", "unobserved", "problem")


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path may be only 107 bytes long, and the folder's can be longer."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_SOCKET}"
    finally:
        os.close(descriptor)


def connect(folder: Path) -> Connection:
    """Gives JSON and a JPEG by turns. Raises OSError if no console listens there, or it is another user's."""
    with _address(folder) as address:
        return Client(address)


class Viewport:
    def __init__(self, folder: Path, facts: dict[str, Any]) -> None:
        self._folder = folder
        self._listener = socket.socket(socket.AF_UNIX)
        self._viewers: dict[Connection, deque[Sight]] = {}
        self._newest: tuple[Image, Sight] | None = None
        self._state: State | None = None
        self.facts = facts
        """What a viewer is told beside the picture and the state."""

    def __enter__(self) -> Viewport:
        try:
            with suppress(OSError), connect(self._folder):
                # Another process with this console's id has it.
                return self
            (self._folder / _SOCKET).unlink(missing_ok=True)
            with _address(self._folder) as address:
                self._listener.bind(address)
            (self._folder / _SOCKET).chmod(0o600)
            self._listener.listen()
        except OSError as error:
            log.warning("`towerwatch view` cannot reach this console (%s)", error)
        else:
            threading.Thread(target=self._accept, name="viewport", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    @property
    def is_open(self) -> bool:
        return bool(self._viewers)

    def publish(self, message: Message) -> None:
        if isinstance(message, State):
            self._state = message

    def offer(self, frame: Frame, sight: Sight) -> None:
        if self._viewers and sight.measures.picture != "unlit":
            self._newest = (frame.image, sight)
            for sights in list(self._viewers.values()):
                sights.append(sight)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                viewer = Connection(self._listener.accept()[0].detach())
                if len(self._viewers) < _MOST_VIEWERS:
                    self._viewers[viewer] = deque(maxlen=_WAITING_SIGHTS)
                    threading.Thread(target=self._serve, args=(viewer,), name="viewer", daemon=True).start()
                else:
                    viewer.close()

    def _serve(self, viewer: Connection) -> None:
        sights = self._viewers[viewer]
        try:
            with viewer, suppress(OSError):
                while self._listener.fileno() >= 0:
                    self._send(viewer, [sights.popleft() for _ in range(len(sights))])
                    time.sleep(_PERIOD_S)
        finally:
            del self._viewers[viewer]
            self._newest = None

    def _send(self, viewer: Connection, sights: list[Sight]) -> None:
        news = {**self.facts, "state": self._state and self._state.model_dump(mode="json"), "sights": []}
        jpeg = b""
        if sights and (newest := self._newest):
            from towerwatch.runtime.pictures import small_jpeg

            jpeg, news["size_px"] = small_jpeg(newest[0]), newest[0].shape[1::-1]
            news["sights"] = [
                asdict(sight.measures) | {name: getattr(sight, name) for name in _VERDICTS}
                for sight in sights
            ]
        viewer.send_bytes(json.dumps(news).encode())
        viewer.send_bytes(jpeg)
