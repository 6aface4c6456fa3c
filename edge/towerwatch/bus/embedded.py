"""A broker inside this process, for trying the product out. It listens on loopback and speaks MQTT 3.1.1."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from paho.mqtt.client import topic_matches_sub

from towerwatch.errors import InputError
from towerwatch.loopback import HOST, listen

_STOP_TIMEOUT_S = 1.0
_SETTINGS = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


@contextmanager
def embedded_broker(port: int = 0) -> Iterator[str]:
    """Yield the broker's URL. Port 0 is any free one."""
    try:
        from amqtt.broker import Broker
    except ModuleNotFoundError:
        raise InputError("the embedded broker is not installed; install towerwatch[demo]") from None

    retained: dict[str, bytes] = {}

    class DiscreetBroker(Broker):
        """Keeps the retained messages itself: amqtt would send a newcomer those of anyone's subscriptions."""

        async def retain_message(
            self, source_session: Any, topic_name: str, data: Any, qos: int | None = None
        ) -> None:
            retained[topic_name] = bytes(data or b"")

        async def add_subscription(self, subscription: tuple[str, int], session: Any) -> int:
            granted: int = await super().add_subscription(subscription, session)
            _, handler = self.sessions[session.client_id]
            for name in [name for name in retained if topic_matches_sub(subscription[0], name)]:
                if retained[name]:
                    await handler.mqtt_publish(name, retained[name], 0, retain=True)
            return granted

    listener = listen(port)
    # amqtt logs a traceback for each client that leaves abruptly.
    for library in ("amqtt", "transitions"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    stop: Future[None] = Future()
    clients: list[asyncio.StreamWriter] = []

    async def serve() -> None:
        async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            clients.append(writer)
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await broker.stream_connected(reader, writer, "default")

        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        broker = DiscreetBroker(_SETTINGS)
        await broker.start()
        server = await asyncio.start_server(accept, sock=listener)
        await asyncio.wrap_future(stop)
        server.close()
        for client in clients:
            client.transport.abort()
        with suppress(TimeoutError):
            await asyncio.wait_for(broker.shutdown(), _STOP_TIMEOUT_S)

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    try:
        # A client that comes before the broker has started waits in the listener's queue.
        yield f"mqtt://{HOST}:{listener.getsockname()[1]}"
    finally:
        stop.set_result(None)
        thread.join(_STOP_TIMEOUT_S)
