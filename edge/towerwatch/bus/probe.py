"""An installer's check of the broker, which a running console and its subscribers do not notice."""

import secrets
import ssl
import time
from typing import Any

from towerwatch.bus.commands import Receipt, fingerprint
from towerwatch.bus.connection import ANSWER_TIMEOUT_S, Connection, Received, visitor_id
from towerwatch.bus.login import read_login
from towerwatch.bus.publisher import QOS_BY_SUBSCRIPTION
from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError
from towerwatch.messages import topic

_DAY_S = 86_400
_RENEW_WITHIN_DAYS = 30


def probe_broker(settings: BrokerSettings, site: str, console: str) -> list[str]:
    """One line for each problem, with its fix. Empty when this console can use the broker."""
    problems: list[str] = []
    try:
        problems += _check_own_certificates(settings)
        with Connection(settings, visitor_id("probe")) as connection:
            if certificate := connection.broker_certificate:
                problems += _check_expiry(certificate, "the broker's certificate")
            problems += _check_rights(connection, topic(site, console, ""))
            connection.say_goodbye()
    except InputError as error:
        problems.append(str(error))
    return problems


def _check_rights(connection: Connection, prefix: str) -> list[str]:
    receipts = prefix + Receipt.topic_name
    refused = connection.subscribe({**{prefix + name: 0 for name in QOS_BY_SUBSCRIPTION}, receipts: 0})
    problems = [f"this login may not subscribe to {name}; allow it in the broker's ACL" for name in refused]

    # A trial state or event would reach the alarm system. A receipt that answers no command is ignored.
    trial = Receipt(command_sha256=fingerprint(secrets.token_bytes()), refused="self-check")
    echo = Received(receipts, trial.model_dump_json().encode(), retained=False)
    connection.publish(echo.topic, echo.payload, qos=1)
    heard: list[Received] = []
    deadline_s = time.monotonic() + ANSWER_TIMEOUT_S / 2
    while echo not in heard and (left_s := deadline_s - time.monotonic()) > 0:
        heard += connection.receive(left_s)

    if echo not in heard:
        problems.append(
            f"the broker does not pass this login's messages on {receipts}; let it read and write its "
            f"topics under {prefix} (with the shipped ACL, the login's name must be the console's id)"
        )
    if any(received.topic == prefix + "command" and received.retained for received in heard):
        problems.append(
            f"a command is retained, and refused at each connection; "
            f"delete it with `mosquitto_pub -r -n -t {prefix}command`"
        )
    return problems


def _check_own_certificates(settings: BrokerSettings) -> list[str]:
    context = read_login(settings).tls
    problems = []
    if context and settings.ca_file and (authorities := context.get_ca_certs()):
        # A file may hold the outgoing authority beside its successor.
        problems += _check_expiry(max(authorities, key=_expiry_s), f"ca_file {settings.ca_file}")
    if settings.cert_file:
        # The standard library has no public way to read a certificate that is not an authority's.
        certificate = ssl._ssl._test_decode_cert(settings.cert_file)  # type: ignore[attr-defined]
        problems += _check_expiry(certificate, f"cert_file {settings.cert_file}")
    return problems


def _expiry_s(certificate: dict[str, Any]) -> float:
    return ssl.cert_time_to_seconds(certificate["notAfter"])


def _check_expiry(certificate: dict[str, Any], what: str) -> list[str]:
    left_s = _expiry_s(certificate) - time.time()
    if left_s > _RENEW_WITHIN_DAYS * _DAY_S:
        return []
    day = time.strftime("%Y-%m-%d", time.gmtime(_expiry_s(certificate)))
    return [f"{what} {'expires' if left_s > 0 else 'expired'} on {day}; renew it"]
