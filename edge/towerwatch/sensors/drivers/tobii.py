"""`tobii:HOST`: Tobii Pro Glasses 3, over their WebSocket API."""

import json
import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import count
from typing import Any, TypedDict

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from towerwatch.samples import GazeBlock
from towerwatch.sensors.channels.tobii_sample import TobiiSample, as_row, gaze_block
from towerwatch.sensors.driver import DeviceError, host_and_port
from towerwatch.sensors.settings import GazeSettings
from towerwatch.sensors.timeline import Timeline

KINDS = ("gaze",)
PORT = 80

# Each keepalive buys 6 s of signals.
_KEEPALIVE_S = 2.0
_MOST_WAITING = 2000
_STOP_CHECK_S = 0.3
_CLOSE_S = 0.3


class _Signal(TypedDict):
    signal: int
    body: tuple[FiniteFloat, TobiiSample]


class _Refusal(TypedDict):
    error: int
    message: str


class _BatchingSocket(socket.socket):
    """Lets samples gather in the kernel: the client's thread would otherwise wake for each one."""

    def __init__(self, settings: GazeSettings) -> None:
        connected = socket.create_connection(host_and_port(settings, PORT), settings.silence_s)
        super().__init__(fileno=connected.detach())
        self.setblocking(True)
        self._batch_s = settings.batch_s

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        time.sleep(self._batch_s)
        return super().recv(size, flags)


def stream(settings: GazeSettings, stop: threading.Event) -> Generator[GazeBlock]:
    from websockets import ConnectionClosed, InvalidHandshake, Subprotocol
    from websockets.sync.client import connect

    try:
        with connect(
            f"ws://{settings.address.removeprefix('//')}/websocket",
            # With a socket of our own, no proxy is looked for.
            sock=_BatchingSocket(settings),
            subprotocols=[Subprotocol("g3api")],
            compression=None,
            open_timeout=settings.connect_s,
            ping_interval=None,
            close_timeout=_CLOSE_S,
            max_queue=_MOST_WAITING,
        ) as glasses:
            yield from _blocks(glasses, settings, stop)
    except InvalidHandshake as error:
        raise DeviceError("what answers there is not Tobii Pro Glasses 3; check the address") from error
    except ConnectionClosed as error:
        raise DeviceError("the glasses closed the connection; check their battery and network") from error


def _blocks(glasses: Any, settings: GazeSettings, stop: threading.Event) -> Iterator[GazeBlock]:
    parse_signal, parse_refusal = TypeAdapter(_Signal).validate_json, TypeAdapter(_Refusal).validate_json
    timeline: Timeline[GazeBlock] = Timeline()
    ids, keepalive_due_s = count(1), 0.0

    def post(path: str, body: Any) -> None:
        glasses.send(json.dumps({"path": path, "method": "POST", "id": next(ids), "body": body}))

    post("/rudimentary:gaze", None)
    while not stop.is_set():
        if time.monotonic() >= keepalive_due_s:
            post("/rudimentary!keepalive", [])
            keepalive_due_s = time.monotonic() + _KEEPALIVE_S
        rows = []
        for message in _next_batch(glasses):
            try:
                rows.append(as_row(*parse_signal(message)["body"]))
            except ValidationError:
                with suppress(ValidationError):
                    reason = parse_refusal(message)["message"][:100]
                    raise DeviceError(f"the glasses refuse ({reason}); check the head unit's cable") from None
        if rows:
            yield from timeline.place(gaze_block(np.array(rows)), time.monotonic())


def _next_batch(glasses: Any) -> Iterator[bytes]:
    with suppress(TimeoutError):
        yield glasses.recv(timeout=_STOP_CHECK_S, decode=False)
        for _ in range(_MOST_WAITING):
            yield glasses.recv(timeout=0, decode=False)
