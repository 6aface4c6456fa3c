import pytest
from pydantic import ValidationError

from towerwatch.bus.settings import BrokerSettings
from towerwatch.config import load_console
from towerwatch.errors import InputError


@pytest.mark.parametrize(
    ("url", "host", "port"),
    [
        ("mqtt://127.0.0.1", "127.0.0.1", 1883),
        (" MQTT://LocalHost:1900/ ", "localhost", 1900),
        ("mqtt://[::1]:1900", "::1", 1900),
        ("mqtts://broker.example", "broker.example", 8883),
    ],
)
def test_urls(url, host, port):
    settings = BrokerSettings(url=url)
    assert (settings.host, settings.port) == (host, port)


@pytest.mark.parametrize("host", ["192.0.2.1", "broker.example", "localhost.example", "127.0.0.1.example"])
def test_plain_text_off_loopback_must_be_asked_for(host):
    with pytest.raises(ValidationError, match="allow_plaintext"):
        BrokerSettings(url=f"mqtt://{host}")
    assert BrokerSettings(url=f"mqtt://{host}", allow_plaintext=True).host == host


@pytest.mark.parametrize(
    "url", ["", "localhost:1883", "http://localhost", "mqtt://", "mqtt://localhost:99999", "mqtts://a..b"]
)
def test_other_urls_are_refused(url):
    with pytest.raises(ValidationError, match="mqtt://HOST:PORT"):
        BrokerSettings(url=url)


@pytest.mark.parametrize(
    "broker", [{"url": "mqtt://c1:hunter2@localhost"}, {"url": "mqtt://localhost", "password": "hunter2"}]
)
def test_a_password_in_the_settings_is_refused_without_repeating_it(broker):
    with pytest.raises(InputError, match="password_file") as refusal:
        load_console(None, overrides={"broker": broker})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"url": "mqtt://localhost", "ca_file": "ca.pem"}, "use mqtts"),
        ({"key_file": "key.pem"}, "set cert_file"),
        ({"password_file": "password"}, "set username"),
        ({"username": "c1", "password_file": "password", "password_credential": "password"}, "keep one"),
    ],
)
def test_half_a_login_is_refused(settings, fix):
    with pytest.raises(ValidationError, match=fix):
        BrokerSettings(**{"url": "mqtts://localhost", **settings})


@pytest.mark.parametrize("protocol", [5, 5.0, "5"])
def test_the_protocol_needs_no_quotes(protocol):
    assert BrokerSettings(url="mqtt://localhost", protocol=protocol).protocol == "5"


@pytest.mark.parametrize("key", ["site", "console"])
@pytest.mark.parametrize("name", ["a/b", "+", "#", "..", "", "a\n", "$SYS"])
def test_ids_cannot_reach_into_a_topic_or_a_path(key, name):
    with pytest.raises(InputError, match=key):
        load_console(None, overrides={key: name})
