"""One MQTT connection, driven by the thread that opened it.

paho's own loop is not used: it replays its queue after a reconnect, dies of a callback's exception and
fails past 1,024 open files. A connection here is never reopened, so nothing old can come back.
"""

import os
import secrets
import select
import socket
import ssl
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from towerwatch.bus.login import Login, expiry_s, read_login
from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError
from towerwatch.messages import QOS, RETAINED

ANSWER_TIMEOUT_S = 4.0
_CHECKS_PER_KEEPALIVE = 4
_SESSION_KEPT_S = 14 * 86_400
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class BrokerError(InputError):
    """The broker cannot be reached, refuses us or has gone."""


class Received(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    broker: str = ""


class BrokerConnection:
    """Connects or raises InputError. With a `will`, leaving its block without `say_goodbye` triggers that."""

    def __init__(
        self,
        settings: BrokerSettings,
        client_id: str,
        will: tuple[str, str] | None = None,
        kept: bool = False,
        login: Login | None = None,
    ) -> None:
        """The broker holds a `kept` session's messages from before it connects until `confirm` is called."""
        self._settings, self._kept, self._has_will = settings, kept, bool(will)
        self._unconfirmed: list[int] = []
        self._version_5 = settings.protocol == "5"
        self._answer: list[ReasonCode] = []
        self._received: list[Received] = []
        self._sent_s = self._heard_s = time.monotonic()
        self.unacknowledged: set[int] = set()
        """The ids of QoS 1 messages that the broker has yet to answer."""

        login = login or read_login(settings)
        # paho would go through this proxy, and has no setting against it.
        for name in ("mqtt_proxy", "MQTT_PROXY"):
            os.environ.pop(name, None)
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=paho.MQTTv5 if self._version_5 else paho.MQTTv311,
            clean_session=None if self._version_5 else not kept,
            reconnect_on_failure=False,
            manual_ack=kept,
        )
        client.connect_timeout = ANSWER_TIMEOUT_S
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answer.append(reason)
        client.on_subscribe = lambda _client, _data, _id, reasons, _properties: self._answer.extend(reasons)
        client.on_publish = lambda _client, _data, message_id, *_: self.unacknowledged.discard(message_id)
        client.on_socket_open = _send_without_delay
        client.on_message = self._on_message
        if settings.username:
            client.username_pw_set(settings.username, login.password)  # type: ignore[arg-type]
        if login.tls:
            client.tls_set_context(login.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._log_in()
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> BrokerConnection:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._has_will:
            self.say_goodbye()
        # These refer back to us, so each attempt of a long outage would lie about until a full collection.
        client = self._client
        client.on_connect = client.on_subscribe = client.on_publish = client.on_message = None
        if isinstance(stream := client.socket(), socket.socket):
            # Otherwise the kernel would go on trying to deliver states that are old by now.
            with suppress(OSError):
                stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            stream.close()

    @property
    def congested(self) -> bool:
        return self._client.want_write()

    @property
    def expiry_s(self) -> dict[str, float]:
        """That of the broker's certificate, if it has one."""
        stream = self._client.socket()
        certificate = stream.getpeercert() if isinstance(stream, ssl.SSLSocket) else None
        what = f"the certificate of broker {self._settings.url}"
        return {what: expiry_s(certificate)} if certificate else {}

    def subscribe(self, qos_by_topic: Mapping[str, int]) -> list[str]:
        """Wait for the broker's answer, and return the topics that it refused."""
        self._answer.clear()
        self._client.subscribe(list(qos_by_topic.items()))
        self._await_answer()
        return [name for name, reason in zip(qos_by_topic, self._answer, strict=False) if reason.is_failure]

    def publish(self, topic: str, payload: bytes, expiry_s: int | None = None) -> None:
        """With the QoS and the retain flag that the contract gives this topic."""
        name = topic.rpartition("/")[2]
        properties = None
        if self._version_5 and expiry_s:
            properties = Properties(PacketTypes.PUBLISH)
            properties.MessageExpiryInterval = expiry_s
        message_id = self._client.publish(topic, payload, QOS[name], name in RETAINED, properties).mid
        self._sent_s = time.monotonic()
        if QOS[name]:
            self.unacknowledged.add(message_id)

    def receive(self, timeout_s: float, woken: BinaryIO | None = None) -> list[Received]:
        """Do the network's work; return early once anything happened, or the pipe `woken` was written to."""
        self._exchange(0 if self._received else timeout_s, woken)
        received, self._received = self._received, []
        return received

    def listen(self, seconds: float) -> Iterator[Received]:
        deadline_s = time.monotonic() + seconds
        while (left_s := deadline_s - time.monotonic()) > 0:
            yield from self.receive(left_s)

    def confirm(self) -> None:
        """What `receive` has returned is safe, so the broker may forget it."""
        for message_id in self._unconfirmed:
            self._client.ack(message_id, qos=1)
        self._unconfirmed.clear()

    def say_goodbye(self) -> None:
        self._client.disconnect()

    def _log_in(self) -> None:
        settings = self._settings
        session: dict[str, Any] = {}
        if self._kept and self._version_5:
            session = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
            session["properties"].SessionExpiryInterval = _SESSION_KEPT_S
        try:
            self._client.connect(settings.host, settings.port, settings.keepalive_s, **session)
        except OSError as error:
            raise BrokerError(_explain(error, settings)) from None
        # A broker that refuses the login hangs up too.
        with suppress(BrokerError):
            self._await_answer()
        if not self._answer:
            raise BrokerError(
                f"{settings.url} took the connection but did not accept MQTT {settings.protocol}; check "
                + ("cert_file and protocol" if settings.tls else "the port, protocol, and mqtts:// for TLS")
            )
        if self._answer[0].is_failure:
            raise BrokerError(
                f"broker {settings.url} refused the login ({self._answer[0]}); "
                "check username, password, cert_file and protocol"
            )

    def _await_answer(self) -> None:
        deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
        while not self._answer:
            if (left_s := deadline_s - time.monotonic()) <= 0:
                raise BrokerError(f"broker {self._settings.url} does not answer; check it and the network")
            self._exchange(left_s)

    def _exchange(self, timeout_s: float, woken: BinaryIO | None = None) -> None:
        client = self._client
        if (stream := client.socket()) is not None:
            # TLS may hold bytes that it has decrypted already, which poll cannot see.
            buffered = isinstance(stream, ssl.SSLSocket) and stream.pending() > 0
            waiting = select.poll()
            waiting.register(stream, select.POLLIN | (select.POLLOUT if client.want_write() else 0))
            if woken:
                waiting.register(woken, select.POLLIN)
            timeout_s = min(max(timeout_s, 0), self._until_keepalive_check_s())
            ready = dict(waiting.poll(0 if buffered else timeout_s * 1000))
            if woken and woken.fileno() in ready:
                woken.read(select.PIPE_BUF)
            if buffered or stream.fileno() in ready:
                client.loop_read()
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        if client.socket() is None:
            raise BrokerError(f"lost the connection to broker {self._settings.url}; check it and the network")

    def _until_keepalive_check_s(self) -> float:
        """No ping is due while messages flow both ways."""
        keepalive_s = self._client.keepalive or self._settings.keepalive_s
        ping_due_s = min(self._sent_s, self._heard_s) + keepalive_s
        return max(ping_due_s - time.monotonic(), keepalive_s / _CHECKS_PER_KEEPALIVE)

    def _on_message(self, _client: paho.Client, _data: object, message: paho.MQTTMessage) -> None:
        self._heard_s = time.monotonic()
        if self._kept and message.qos:
            self._unconfirmed.append(message.mid)
        payload, retained = bytes(message.payload), bool(message.retain)
        self._received.append(Received(message.topic, payload, retained, self._settings.url))


def _send_without_delay(_client: paho.Client, _data: object, stream: Any) -> None:
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _explain(error: OSError, settings: BrokerSettings) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the certificate of broker {settings.url} is not trusted ({error.verify_message.rstrip('.')}); "
            "check ca_file, that the URL's host is named in the certificate, and this machine's clock"
        )
    if isinstance(error, socket.gaierror):
        return f"broker host {settings.host} is not known; check its spelling, or use its address"
    if isinstance(error, ssl.SSLError) or (settings.tls and isinstance(error, ConnectionResetError)):
        return f"TLS with broker {settings.url} failed; check that this port serves TLS, and cert_file"
    cause = error.strerror or "timed out"
    return f"cannot reach broker {settings.url} ({cause}); check that it runs, its port and the network"


def visitor_id(purpose: str) -> str:
    """A client id that cannot displace another client."""
    return f"towerwatch-{purpose}-{secrets.token_hex(6)}"
