"""Real brokers on loopback, a subscriber that collects, and a link that can be cut."""

import getpass
import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from paho.mqtt import client as paho

from tests.support.commands import wait_until
from towerwatch.bus.embedded import embedded_broker

HOST = "127.0.0.1"
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
BROKER_KINDS = ("embedded", "mosquitto")


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


class Mosquitto:
    """Runs while entered; `kill` and `start` make an outage. Skips the test where it is not installed."""

    def __init__(self, folder, config="allow_anonymous true"):
        if MOSQUITTO is None:
            pytest.skip("Mosquitto is not installed")
        self._folder = folder
        self._config = config
        self._choose_port()

    def __enter__(self):
        # Another test can take the port between our choosing and binding it.
        while not self._try_to_start():
            assert "Address already in use" in self.log(), self.log()
            self._choose_port()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        wait_until(self._try_to_start)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log_path.read_text()

    def _choose_port(self):
        self.port = free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self._log_path = self._folder / f"mosquitto-{self.port}.log"

    def _try_to_start(self):
        path = self._log_path.with_suffix(".conf")
        path.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nlistener {self.port} {HOST}\n{self._config}\n"
        )
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", path], stdout=log, stderr=log)
        wait_until(lambda: " running" in self.log() or self.process.poll() is not None)
        return self.process.poll() is None


@contextmanager
def running_broker(kind, folder):
    """Yield the URL of a broker of one of `BROKER_KINDS`."""
    if kind == "embedded":
        with embedded_broker() as url:
            yield url
    else:
        with Mosquitto(folder) as broker:
            yield broker.url


@dataclass(frozen=True)
class Heard:
    topic: str
    raw: bytes
    retained: bool
    received_s: float

    @property
    def name(self):
        return self.topic.rpartition("/")[2]

    @property
    def payload(self):
        return self.raw.decode() if self.name == "availability" else json.loads(self.raw)


class Collector:
    """A plain paho subscriber, independent of the product's code. Subscribed once entered.

    With a `session` name the broker keeps its events while it is away. `prepare(client)` sets a login.
    """

    def __init__(self, url, topics="towerwatch/#", session="", prepare=lambda client: None):
        self.heard = []
        self._address = urlsplit(url)
        self._subscribed = threading.Event()
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, session, clean_session=not session)
        self._client.reconnect_delay_set(0.05, 0.2)
        self._client.on_connect = lambda client, *_: client.subscribe(topics, qos=1)
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_message = self._keep
        prepare(self._client)

    def __enter__(self):
        self._client.connect(self._address.hostname, self._address.port)
        self._client.loop_start()
        wait_until(self._subscribed.is_set)
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def payloads(self, name):
        """What came on topics that end in `name`: words for `availability`, else parsed JSON."""
        return [heard.payload for heard in list(self.heard) if heard.name == name and heard.raw]

    def wait_for(self, name, matches=lambda payload: True, timeout_s=30):
        return wait_until(lambda: next(filter(matches, self.payloads(name)), None), timeout_s)

    def publish(self, topic, payload, retain=False):
        text = json.dumps(payload) if isinstance(payload, dict) else payload
        self._client.publish(topic, text, qos=1, retain=retain).wait_for_publish(30)

    def _keep(self, _client, _data, message):
        self.heard.append(Heard(message.topic, message.payload, bool(message.retain), time.monotonic()))


def retained(url, **options):
    """What a newcomer is told, as {topic: payload}."""
    marker = "towerwatch/end-of-retained"
    with Collector(url, **options) as newcomer:
        newcomer.publish(marker, "{}")
        wait_until(lambda: any(heard.topic == marker for heard in newcomer.heard))
        return {heard.topic: heard.payload for heard in newcomer.heard if heard.retained}


class Link:
    """A TCP relay to a broker. Once cut, its connections stay open at both ends but carry nothing."""

    def __init__(self, broker_url, rewrite=lambda data: data):
        self._rewrite = rewrite
        self._broker = (HOST, urlsplit(broker_url).port)
        self._listener = socket.create_server((HOST, 0))
        self.url = f"mqtt://{HOST}:{self._listener.getsockname()[1]}"
        self._sockets = [self._listener]
        self._dead = threading.Event()
        self.connections = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for stream in self._sockets:
            _hang_up(stream)
            stream.close()

    def cut(self):
        self._dead.set()

    def mend(self):
        """New connections work again; those that were cut stay half open."""
        if self._dead.is_set():
            self._dead = threading.Event()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self._sockets.append(near)
                self.connections += 1
                try:
                    far = socket.create_connection(self._broker)
                except OSError:
                    _hang_up(near)
                    continue
                self._sockets.append(far)
                for ends in ((near, far), (far, near)):
                    threading.Thread(
                        target=_relay, args=(*ends, self._dead, self._rewrite), daemon=True
                    ).start()


def _relay(source, destination, dead, rewrite):
    with suppress(OSError):
        while data := source.recv(65536):
            if not dead.is_set():
                destination.sendall(rewrite(data))
    if not dead.is_set():
        _hang_up(destination)


def _hang_up(stream):
    with suppress(OSError):
        stream.shutdown(socket.SHUT_RDWR)
