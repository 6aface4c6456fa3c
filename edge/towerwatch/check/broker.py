"""An installer's check of the broker, which a running console and its subscribers do not notice."""

import secrets

from towerwatch.bus.commands import Receipt, fingerprint
from towerwatch.bus.connection import ANSWER_TIMEOUT_S, BrokerConnection, visitor_id
from towerwatch.bus.login import due_for_renewal, read_login
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.uplink import QOS_BY_SUBSCRIPTION, why_unheard
from towerwatch.check.finding import Finding, failed
from towerwatch.config import ConsoleConfig
from towerwatch.errors import InputError
from towerwatch.messages import topic


def check_login(config: ConsoleConfig) -> list[Finding]:
    """Its files, without touching the network."""
    try:
        if config.broker:
            read_login(config.broker)
    except InputError as error:
        return [failed("login", str(error))]
    return []


def check_brokers(config: ConsoleConfig, running: bool) -> list[Finding]:
    if config.broker is None:
        return [Finding("broker", "warn", "none is set, so no alarm leaves this box", "set broker.url")]
    findings = []
    for check, broker in zip(("broker", "second broker"), config.broker.brokers, strict=False):
        checked = "rights and certificates" if broker.tls else "rights"
        problems = probe_broker(broker, config.site, config.console, running)
        findings += [failed(check, problem) for problem in problems] or [
            Finding(check, "pass", f"{broker.url}: {checked} are in order")
        ]
    return findings


def probe_broker(settings: BrokerSettings, site: str, console: str, running: bool = False) -> list[str]:
    """One line for each problem, with its fix. A console that is `running` must also be heard."""
    problems: list[str] = []
    try:
        problems += due_for_renewal(read_login(settings).expiries_s)
        with BrokerConnection(settings, visitor_id("probe")) as connection:
            problems += due_for_renewal(connection.expiry_s)
            problems += _check_rights(connection, topic(site, console, ""), running)
    except InputError as error:
        problems.append(str(error))
    return problems


def _check_rights(connection: BrokerConnection, prefix: str, running: bool) -> list[str]:
    receipts = prefix + Receipt.topic_name
    refused = connection.subscribe({**{prefix + name: 0 for name in QOS_BY_SUBSCRIPTION}, receipts: 0})
    problems = [f"this login may not subscribe to {name}; allow it in the broker's ACL" for name in refused]

    # A trial state or event would reach the alarm system. A receipt that answers no command is ignored.
    trial = Receipt(command_sha256=fingerprint(secrets.token_bytes()), refused="self-check")
    connection.publish(receipts, trial.model_dump_json().encode())
    # Mosquitto refuses no subscription, so only a message that arrives proves a right.
    unheard = {receipts, *[prefix + "availability", prefix + "state"] * running}
    has_retained_command = False
    for received in connection.listen(ANSWER_TIMEOUT_S * (2 if running else 0.5)):
        has_retained_command |= received.retained and received.topic == prefix + "command"
        if not (received.retained and received.topic == prefix + "state"):
            unheard.discard(received.topic)
        if not unheard:
            break
    else:
        problems.append(f"the broker does not pass messages on {min(unheard)}; {why_unheard(prefix)}")
    if has_retained_command:
        problems.append(
            f"a command is retained, and refused at each connection; "
            f"delete it with `mosquitto_pub -r -n -t {prefix}command`"
        )
    return problems
