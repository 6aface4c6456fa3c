"""`tobii:HOST`: Tobii Pro Glasses 3, over their WebSocket API."""

import json
import select
import socket
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from towerwatch.samples import GazeBlock
from towerwatch.sensors.addresses import host_and_port
from towerwatch.sensors.channels.tobii_sample import TobiiSample, gaze_block
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import GazeSettings
from towerwatch.sensors.timeline import Timeline

KINDS = ("gaze",)

_PORT = 80
# Each keepalive buys 6 s of signals.
_KEEPALIVE_S = 2.0
_READ_BYTES = 1 << 20


class _Signal(TypedDict):
    signal: int
    body: tuple[FiniteFloat, TobiiSample]


class _Refusal(TypedDict):
    error: int
    message: str


def prepare(settings: GazeSettings) -> None:
    host_and_port(settings, _PORT)


def stream(settings: GazeSettings, stop: threading.Event) -> Generator[GazeBlock, None, None]:
    parse_signal, parse_refusal = TypeAdapter(_Signal).validate_json, TypeAdapter(_Refusal).validate_json
    timeline: Timeline[GazeBlock] = Timeline()
    with socket.create_connection(host_and_port(settings, _PORT), settings.silence_s) as connection:
        glasses = _Glasses(connection, settings.address.removeprefix("//"))
        glasses.post("/rudimentary:gaze", None)
        keepalive_due_s = 0.0
        while True:
            if time.monotonic() >= keepalive_due_s:
                glasses.post("/rudimentary!keepalive", [])
                keepalive_due_s = time.monotonic() + _KEEPALIVE_S
            if stop.wait(settings.batch_s):
                return
            bodies = []
            for message in glasses.messages():
                try:
                    bodies.append(parse_signal(message)["body"])
                except ValidationError:
                    with suppress(ValidationError):
                        reason = parse_refusal(message)["message"][:100]
                        raise DeviceError(
                            f"the glasses refuse ({reason}); check the head unit's cable"
                        ) from None
            if bodies:
                times_s, samples = zip(*bodies, strict=True)
                yield from timeline.place(gaze_block(times_s, samples), time.monotonic())


class _Glasses:
    """The library's protocol on our own socket: its client would wake a thread for every sample."""

    def __init__(self, connection: socket.socket, host: str) -> None:
        from websockets.client import ClientProtocol
        from websockets.protocol import State
        from websockets.typing import Subprotocol
        from websockets.uri import parse_uri

        self._connection = connection
        self._ids = count(1)
        self._unfinished = b""
        self._protocol = ClientProtocol(
            parse_uri(f"ws://{host}/websocket"), subprotocols=[Subprotocol("g3api")]
        )
        self._protocol.send_request(self._protocol.connect())
        self._send()
        while self._protocol.state is State.CONNECTING and not self._protocol.handshake_exc:
            self._receive()
        if self._protocol.handshake_exc:
            raise DeviceError("what answers there is not Tobii Pro Glasses 3; check the address")

    def post(self, path: str, body: Any) -> None:
        request = {"path": path, "method": "POST", "id": next(self._ids), "body": body}
        self._protocol.send_text(json.dumps(request).encode())
        self._send()

    def messages(self) -> Iterator[bytes]:
        """Those that have arrived."""
        from websockets.frames import Frame, Opcode

        if select.select([self._connection], [], [], 0)[0]:
            self._receive()
        for frame in self._protocol.events_received():
            if isinstance(frame, Frame) and frame.opcode in (Opcode.TEXT, Opcode.CONT):
                self._unfinished += frame.data
                if frame.fin:
                    yield self._unfinished
                    self._unfinished = b""
        if self._protocol.close_expected():
            raise _closed()
        self._send()

    def _receive(self) -> None:
        if not (data := self._connection.recv(_READ_BYTES)):
            raise _closed()
        self._protocol.receive_data(data)

    def _send(self) -> None:
        self._connection.sendall(b"".join(self._protocol.data_to_send()))


def _closed() -> DeviceError:
    return DeviceError("the glasses closed the connection; check their battery and network")
