"""The shipped Mosquitto files, with a private authority and real logins."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.broker import Collector, Link, Mosquitto, free_port, retained
from tests.support.certificates import Authority
from tests.support.commands import wait_until
from tests.support.feed import PREFIX, command, event, publisher, state
from towerwatch.bus import subscriber, uplink
from towerwatch.bus.login import read_login
from towerwatch.bus.settings import BrokerSettings
from towerwatch.check.broker import probe_broker
from towerwatch.errors import InputError

SHIPPED = Path(__file__).parents[3] / "systemd"
PASSWORD = "correct horse \N{LATIN SMALL LETTER E WITH ACUTE}"


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.authority = Authority(folder)
        self.authority.issue("broker")
        self.url = None

    def broker_config(self):
        shipped = (SHIPPED / "mosquitto.conf").read_text().replace("listener 8883\n", "")
        shipped = shipped.replace("/etc/mosquitto/towerwatch.acl", str(SHIPPED / "mosquitto.acl"))
        return (
            shipped.replace("/etc/mosquitto/certs", str(self.folder)) + f"persistence_location {self.folder}/"
        )

    def login(self, name, **options):
        certificate, key = self.authority.issue(name, **options)
        return {"ca_file": self.authority.certificate, "cert_file": certificate, "key_file": key}

    def collector(self, name):
        return Collector(
            self.url, prepare=lambda client: client.tls_set(*map(str, self.login(name).values()))
        )

    def probe(self, **settings):
        return probe_broker(BrokerSettings(url=self.url, **settings), "local", "c1")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    with Mosquitto(tmp_path, site.broker_config()) as broker:
        site.url = broker.url.replace("mqtt:", "mqtts:")
        yield site


@pytest.fixture
def password_broker(tmp_path):
    if shutil.which("mosquitto_passwd") is None:
        pytest.skip("Mosquitto is not installed")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "passwd", "c1", PASSWORD], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path / 'passwd'}") as broker:
        yield broker


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_console_has_the_rights_that_it_needs(site, tmp_path, protocol, monkeypatch):
    monkeypatch.setattr(uplink, "SETTLE_S", 0)
    with (
        site.collector("supervisor") as supervisor,
        publisher(site.url, tmp_path, protocol=protocol, **site.login("c1")) as console,
    ):
        console.publish(event())
        supervisor.wait_for("event")
        supervisor.publish(PREFIX + "command", command())
        wait_until(console.commands)
        supervisor.wait_for("receipt")
        wait_until(lambda: console.publish(state()) or console.outbox.depth == 0)


def test_nobody_writes_or_reads_another_consoles_topics(site):
    with (
        site.collector("alarm-system") as alarms,
        site.collector("supervisor") as supervisor,
        site.collector("c1") as own,
        site.collector("c2") as neighbour,
    ):
        for name in ("availability", "state", "event", "health", "receipt", "command"):
            neighbour.publish(PREFIX + name, "{}", retain=True)
            alarms.publish(PREFIX + name, "{}")
            (own if name == "command" else supervisor).publish(PREFIX + name, "{}")
        own.publish(PREFIX + "event", '{"from": "c1"}')
        neighbour.publish("towerwatch/v1/local/c2/event", '{"from": "c2"}')
        for listener in (alarms, neighbour):
            listener.wait_for("event", lambda heard: heard["from"] == "c2")
    assert [heard.payload for heard in alarms.heard] == [{"from": "c1"}, {"from": "c2"}]
    assert [heard.payload for heard in neighbour.heard] == [{"from": "c2"}]


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_events_that_the_acl_discards_stay_in_the_outbox(site, tmp_path, protocol, monkeypatch, caplog):
    monkeypatch.setattr(uplink, "_ECHO_EXPECTED_WITHIN_S", 0.05)
    with publisher(site.url, tmp_path, protocol=protocol, **site.login("c2")) as console:
        console.publish(event())
        wait_until(lambda: console.publish(state()) or "does not confirm events" in caplog.text)
        assert console.faults["events_unconfirmed"]
    with site.collector("alarm-system") as alarms, publisher(site.url, tmp_path, **site.login("c1")):
        assert alarms.wait_for("event")["seq"] == 0


def test_the_probe_passes_a_good_login_unnoticed(site, tmp_path):
    login = site.login("c1")
    with site.collector("alarm-system") as alarms, publisher(site.url, tmp_path, **login):
        alarms.wait_for("availability")
        assert site.probe(**login) == []
        alarms.wait_for("receipt")
        assert [heard.name for heard in alarms.heard] == ["availability", "receipt"]


def test_the_probe_leaves_nothing_retained_and_finds_a_retained_command(url):
    assert probe_broker(BrokerSettings(url=url), "local", "c1") == []
    assert retained(url) == {}
    with Collector(url) as feed:
        feed.publish(PREFIX + "command", command(), retain=True)
        feed.wait_for("command")
    (problem,) = probe_broker(BrokerSettings(url=url), "local", "c1")
    assert "mosquitto_pub -r -n" in problem


def test_the_probe_names_each_fix(site, tmp_path):
    def only_problem(**settings):
        (problem,) = site.probe(**settings)
        return problem

    assert "must be the console's id" in only_problem(**site.login("c2"))
    assert "renew" in only_problem(**site.login("c1", days=5))
    assert "cert_file" in only_problem(ca_file=site.authority.certificate)
    assert "not trusted" in only_problem(ca_file=Authority(tmp_path, "stranger").certificate)
    assert "not trusted" in only_problem()
    site.url = site.url.replace("mqtts:", "mqtt:")
    assert "mqtts://" in only_problem()
    site.url = f"mqtt://127.0.0.1:{free_port()}"
    assert "cannot reach" in only_problem()


@pytest.mark.parametrize(
    ("flaw", "words"), [({"address": "127.0.0.2"}, "mismatch"), ({"days": 5}, "expires on")]
)
def test_the_brokers_certificate_is_checked(tmp_path, flaw, words):
    site = Site(tmp_path)
    site.authority.issue("broker", **flaw)
    with Mosquitto(tmp_path, site.broker_config()) as broker:
        site.url = broker.url.replace("mqtt:", "mqtts:")
        (problem,) = site.probe(**site.login("c1"))
    assert words in problem


@pytest.mark.parametrize("saved_as", ["{}", "{}\n", "\ufeff{}\r\n"])
def test_a_password_from_a_systemd_credential(password_broker, tmp_path, monkeypatch, saved_as):
    (tmp_path / "mqtt").write_bytes(saved_as.format(PASSWORD).encode())
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    settings = BrokerSettings(url=password_broker.url, username="c1", password_credential="mqtt")
    assert probe_broker(settings, "local", "c1") == []
    assert "horse" not in f"{settings!r} {read_login(settings)!r}"


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_wrong_password_is_never_logged_and_its_repair_needs_no_restart(
    password_broker, tmp_path, caplog, protocol
):
    caplog.set_level("DEBUG")
    secret = tmp_path / "secret"
    secret.write_text("wrong horse")
    login = {"username": "c1", "password_file": secret, "protocol": protocol}
    with publisher(password_broker.url, tmp_path, **login) as console:
        assert "refused the login" in wait_until(lambda: console.problem)
        secret.write_bytes(PASSWORD.encode())
        wait_until(lambda: console.connected)
    assert "refused the login" in caplog.text
    assert "horse" not in caplog.text


def test_unusable_files_are_named(tmp_path, monkeypatch):
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    authority = Authority(tmp_path)
    (certificate, key), (_, other_key) = authority.issue("c1"), authority.issue("c2")
    locked = tmp_path / "locked.key"
    subprocess.run(
        ["openssl", "pkey", "-in", key, "-out", locked, "-aes128", "-passout", "pass:word"], check=True
    )
    for settings, words in [
        ({"ca_file": tmp_path / "absent"}, "does not exist"),
        ({"ca_file": key}, "no PEM certificate"),
        ({"cert_file": certificate}, "its key"),
        ({"cert_file": certificate, "key_file": other_key}, "its key"),
        ({"cert_file": certificate, "key_file": locked}, "passphrase"),
        ({"cert_file": certificate, "key_credential": "key"}, "TOWERWATCH_CREDENTIALS"),
        ({"username": "c1", "password_file": key}, "one line"),
    ]:
        with pytest.raises(InputError, match=words):
            read_login(BrokerSettings(url="mqtts://127.0.0.1", **settings))


def test_a_login_without_rights_is_told_why_it_hears_nothing(site, tmp_path, monkeypatch):
    monkeypatch.setattr(subscriber, "STATE_VALID_FOR_S", 0.2)
    with publisher(site.url, tmp_path, **site.login("c1")) as console:
        wait_until(lambda: console.connected)
        with subscriber.Subscriber(BrokerSettings(url=site.url, **site.login("c2")), {"#": 1}) as stranger:
            assert "ACL" in wait_until(lambda: stranger.problem)


def test_the_probe_misses_a_running_console_whose_states_are_discarded(tmp_path, monkeypatch):
    monkeypatch.setattr("towerwatch.check.broker.ANSWER_TIMEOUT_S", 0.5)
    (tmp_path / "acl").write_text("topic readwrite #\ntopic deny " + PREFIX + "state\n")
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}") as broker,
        publisher(broker.url, tmp_path) as console,
    ):
        wait_until(lambda: console.publish(state()) or console.connected)
        (problem,) = probe_broker(BrokerSettings(url=broker.url), "local", "c1", running=True)
    assert PREFIX + "state" in problem


def test_a_broker_that_splits_an_id_at_its_dot_is_named(tmp_path):
    def as_rabbitmq_does(data):
        return data.replace(b"/twr.1/", b"/twr/1/")

    with Mosquitto(tmp_path) as broker, Link(broker.url, as_rabbitmq_does) as link:
        (problem,) = probe_broker(BrokerSettings(url=link.url), "local", "twr.1")
    assert "splits a topic at a dot" in problem
