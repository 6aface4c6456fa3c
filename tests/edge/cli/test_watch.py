import signal
import subprocess

import pytest

from tests.support.broker import Collector, Mosquitto, free_port
from tests.support.commands import assert_refused, command_line, run, wait_until
from tests.support.feed import PREFIX, event, state
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.subscriber import Subscriber
from towerwatch.cli.watch import watch
from towerwatch.errors import InputError


def test_it_follows_the_consoles_of_a_sites_config(tmp_path):
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as console:
        config = tmp_path / "site.toml"
        config.write_text(f'broker = "{broker.url}"\n[consoles.c1]\n[consoles.c2]\n')
        with subprocess.Popen(
            command_line("watch", "--config", config), stdout=subprocess.PIPE, text=True
        ) as table:
            try:
                assert [table.stdout.readline() for _ in range(2)] == ["local/c1 stale\n", "local/c2 stale\n"]
                console.publish(PREFIX + "state", state(name="asleep", reasons=("sleep",)).model_dump_json())
                assert table.stdout.readline() == "local/c1 asleep sleep, simulated\n"
                console.publish(PREFIX + "event", event().model_dump_json())
                assert "c1 fatigue raised: microsleep" in table.stdout.readline()
            finally:
                table.send_signal(signal.SIGINT)
                table.communicate(timeout=30)
        assert table.returncode == 0


def test_its_subscription_returns_with_the_broker(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(BrokerSettings(url=broker.url), {"#": 1}) as subscriber:
        subscriber.require_broker()
        broker.kill()
        wait_until(lambda: subscriber.problem)
        broker.start()
        with Collector(broker.url) as console:
            console.publish(PREFIX + "availability", "online", retain=True)
        assert wait_until(subscriber.take)[0].payload == b"online"
        assert subscriber.problem is None


def test_an_absent_broker_is_one_line():
    assert_refused(run("watch", "--broker", f"mqtt://127.0.0.1:{free_port()}"), "cannot reach")
    with pytest.raises(InputError, match="--broker"):
        watch()
