import gc
import itertools
import signal
import subprocess
import sys
import time
import weakref

import pytest
from paho.mqtt.client import Client

from tests.support.broker import Collector, Link, Mosquitto, free_port, retained
from tests.support.commands import wait_until
from tests.support.feed import PREFIX, command, event, first_arrivals, publisher, state
from towerwatch.bus import outbox, uplink
from towerwatch.bus.connection import BrokerConnection
from towerwatch.bus.outbox_file import OutboxFile
from towerwatch.bus.settings import BrokerSettings


@pytest.fixture
def patient(monkeypatch):
    """A state stays fresh however slow the machine is."""
    monkeypatch.setattr(uplink, "MAX_STATE_AGE_S", 1000)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


def test_a_run_from_online_to_stopped(url, tmp_path, patient):
    sent = event()
    with Collector(url) as feed:
        with publisher(url, tmp_path) as console:
            wait_until(lambda: console.connected)
            for message in (state(0), sent, state(1, "asleep"), state(2, "unknown")):
                console.publish(message)
        feed.wait_for("availability", "stopped".__eq__)
    assert feed.payloads("availability") == ["online", "stopped"]
    assert [heard["state"] for heard in feed.payloads("state")] == ["normal", "asleep", "unknown"]
    assert feed.payloads("event") == [sent.model_dump(mode="json")]
    left = retained(url)
    assert set(left) == {PREFIX + "availability", PREFIX + "state"}
    assert (left[PREFIX + "availability"], left[PREFIX + "state"]["state"]) == ("stopped", "unknown")


def test_an_event_is_in_the_file_before_it_is_heard(url, tmp_path, monkeypatch):
    write, heard_before_writing = OutboxFile.write, []

    def write_slowly(*arguments):
        console.publish(state())
        time.sleep(0.2)
        heard_before_writing.append(len(feed.payloads("event")))
        write(*arguments)

    monkeypatch.setattr(outbox, "_LONGEST_WAIT_S", 30)
    monkeypatch.setattr(OutboxFile, "write", write_slowly)
    with Collector(url) as feed, publisher(url, tmp_path) as console:
        feed.wait_for("availability")
        console.publish(event())
        feed.wait_for("event")
    assert heard_before_writing[0] == 0


def test_a_crash_ends_in_offline(url, tmp_path):
    with Collector(url) as feed:
        with pytest.raises(ZeroDivisionError), publisher(url, tmp_path):
            feed.wait_for("availability")
            raise ZeroDivisionError
        feed.wait_for("availability", "offline".__eq__)
    assert "stopped" not in feed.payloads("availability")


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_after_an_outage_events_come_in_order_and_only_the_newest_state(
    mosquitto, tmp_path, patient, protocol
):
    with (
        Link(mosquitto.url) as link,
        publisher(link.url, tmp_path, protocol=protocol, keepalive_s=1) as console,
    ):
        console.publish(state(0))
        wait_until(lambda: console.connected)
        mosquitto.kill()
        link.cut()
        wait_until(lambda: not console.connected)
        events = [event(seq) for seq in range(50)]
        for seq, waiting in enumerate(events):
            console.publish(waiting)
            console.publish(state(seq + 1))
        mosquitto.start()
        with Collector(mosquitto.url) as feed:
            link.mend()
            feed.wait_for("event", lambda heard: heard["seq"] == 49)
            assert feed.payloads("event") == [waiting.model_dump(mode="json") for waiting in events]
            assert [heard["seq"] for heard in feed.payloads("state")] == [50]
            assert feed.payloads("availability")[-1] == "online"
            assert console.drops["states"] >= 49


def test_what_a_half_open_connection_swallowed_is_sent_again(mosquitto, tmp_path):
    with (
        Collector(mosquitto.url) as feed,
        Link(mosquitto.url) as link,
        publisher(link.url, tmp_path, keepalive_s=1) as console,
    ):
        wait_until(lambda: console.connected)
        link.cut()
        console.publish(event(0))
        link.mend()
        console.publish(event(1))
        feed.wait_for("event", lambda heard: heard["seq"] == 1)
        assert first_arrivals(feed.payloads("event")) == [0, 1]
        assert retained(mosquitto.url)[PREFIX + "availability"] == "online"


def test_a_half_open_connection_is_left_as_soon_under_a_brokers_longer_keepalive(tmp_path, monkeypatch):
    monkeypatch.setattr(Client, "loop_misc", lambda _: None)
    with (
        Mosquitto(tmp_path) as broker,
        Link(broker.url) as link,
        publisher(link.url, tmp_path, keepalive_s=1) as console,
    ):
        started_s = console._uplinks[0].heard_s
        wait_until(lambda: console.publish(state()) or console._uplinks[0].heard_s > started_s)
        link.cut()
        assert "gone silent" in wait_until(lambda: console.publish(state()) or console.problem)


def test_an_event_that_a_dying_broker_had_acknowledged_is_sent_again(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(uplink, "SETTLE_S", 1000)
    with Link(mosquitto.url) as link, publisher(link.url, tmp_path, keepalive_s=1) as console:
        with Collector(mosquitto.url) as feed:
            console.publish(event(0))
            feed.wait_for("event")
        link.cut()
        mosquitto.kill()
        mosquitto.start()
        with Collector(mosquitto.url) as feed:
            link.mend()
            assert feed.wait_for("event")["seq"] == 0


def test_a_confirmed_event_leaves_the_outbox(url, tmp_path, monkeypatch):
    monkeypatch.setattr(uplink, "SETTLE_S", 0.05)
    with publisher(url, tmp_path) as console:
        console.publish(event(0))
        wait_until(lambda: console.publish(state()) or console.outbox.depth == 0)
    with publisher(url, tmp_path) as console:
        assert console.outbox.depth == 0
        assert [alarm.id for alarm in console.outbox.open_alarms] == ["alarm"]


def test_events_survive_kill_9(url, tmp_path):
    script = f"""
import os, pathlib
from tests.support.feed import event, publisher
from towerwatch.bus import outbox
outbox._LONGEST_WAIT_S = 30
with publisher("mqtt://127.0.0.1:{free_port()}", pathlib.Path({str(tmp_path)!r})) as console:
    console.publish(event(0))
    console.publish(event(1, "escalated"))
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with Collector(url) as feed, publisher(url, tmp_path, boot_id="next") as console:
        assert [alarm.phase for alarm in console.outbox.open_alarms] == ["escalated"]
        feed.wait_for("event", lambda heard: heard["seq"] == 1)
    assert [(heard["boot_id"], heard["seq"]) for heard in feed.payloads("event")] == [
        ("boot", 0),
        ("boot", 1),
    ]


def test_a_hung_loops_last_state_is_not_sent_as_new(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr(uplink, "MAX_STATE_AGE_S", 0.05)
    mosquitto.kill()
    with publisher(mosquitto.url, tmp_path) as console:
        wait_until(lambda: console.problem)
        console.publish(state())
        mosquitto.start()
        with Collector(mosquitto.url) as feed:
            wait_until(lambda: console.connected)
            console.publish(event())
            feed.wait_for("event")
    assert feed.payloads("state") == []


def test_a_late_will_is_corrected(url, tmp_path):
    with Collector(url) as feed, publisher(url, tmp_path):
        feed.wait_for("availability")
        feed.publish(PREFIX + "availability", "offline", retain=True)
        wait_until(lambda: feed.payloads("availability") == ["online", "offline", "online"])
        assert retained(url)[PREFIX + "availability"] == "online"


def test_a_frozen_broker_never_blocks_the_caller(mosquitto, tmp_path):
    with Collector(mosquitto.url) as feed, publisher(mosquitto.url, tmp_path, outbox_events=10) as console:
        wait_until(lambda: console.connected)
        mosquitto.process.send_signal(signal.SIGSTOP)
        # More than any socket buffer holds.
        bulky = state(reasons=("x" * 100_000,))
        for seq in range(300):
            console.publish(bulky)
            console.publish(event(seq))
        assert console.drops["events"] == 290
        mosquitto.process.send_signal(signal.SIGCONT)
        feed.wait_for("event", lambda heard: heard["seq"] == 299)


def test_an_exception_while_reconnecting_does_not_end_delivery(
    mosquitto, tmp_path, patient, monkeypatch, caplog
):
    with publisher(mosquitto.url, tmp_path) as console:
        wait_until(lambda: console.connected)

        def fail_once(_connection):
            del console._uplinks[0]._announce
            raise RuntimeError("in the connect callback")

        console._uplinks[0]._announce = fail_once
        mosquitto.kill()
        for seq in range(3):
            console.publish(state(seq))
        mosquitto.start()
        with Collector(mosquitto.url) as feed:
            assert feed.wait_for("state")["seq"] == 2
    assert "in the connect callback" in caplog.text


def test_an_outage_is_logged_once(tmp_path, mosquitto, caplog):
    mosquitto.kill()
    with Link(mosquitto.url) as link, publisher(link.url, tmp_path):
        wait_until(lambda: link.connections >= 4)
    assert 1 <= len(caplog.records) == len(set(caplog.messages))


def test_two_boxes_with_one_id_are_told_and_stay_connected(url, tmp_path):
    seqs = itertools.count()
    with (
        Collector(url) as feed,
        publisher(url, tmp_path / "a", boot_id="a") as first,
        publisher(url, tmp_path / "b", boot_id="b") as second,
    ):

        def both_know():
            first.publish(state(next(seqs), boot_id="a"))
            second.publish(state(next(seqs), boot_id="b"))
            return first.faults["duplicate_console_id"] and second.faults["duplicate_console_id"]

        wait_until(both_know)
        assert feed.payloads("availability") == ["online", "online"]


def test_a_restart_is_no_twin(url, tmp_path):
    with Collector(url) as feed:
        feed.publish(PREFIX + "state", state(boot_id="earlier").model_dump_json(), retain=True)
        with publisher(url, tmp_path) as console:
            wait_until(lambda: console.connected)
            feed.publish(PREFIX + "state", state(1, boot_id="earlier").model_dump_json())
            feed.publish(PREFIX + "state", "not a state")
            feed.publish(PREFIX + "command", command())
            wait_until(console.commands)
            assert not console.faults["duplicate_console_id"]


def test_a_retained_command_is_ignored(url, tmp_path, caplog):
    with Collector(url) as feed:
        feed.publish(PREFIX + "command", command("shelve"), retain=True)
        with publisher(url, tmp_path) as console:
            assert "retained" in feed.wait_for("receipt")["refused"]
            feed.publish(PREFIX + "command", command("handover"))
            assert [taken.action for taken in wait_until(console.commands)] == ["handover"]
            feed.wait_for("receipt", lambda receipt: receipt["refused"] is None)
    assert "retained" in caplog.text


def test_mqtt_5_lets_the_broker_forget_an_expired_state(mosquitto, tmp_path):
    with Collector(mosquitto.url) as feed, publisher(mosquitto.url, tmp_path, protocol="5") as console:
        console.publish(state(valid_for_s=1))
        feed.wait_for("state")
        wait_until(lambda: PREFIX + "state" not in retained(mosquitto.url))


def test_a_proxy_in_the_environment_is_not_used(url, tmp_path, monkeypatch):
    with Link(url) as proxy:
        for name in ("mqtt_proxy", "all_proxy", "http_proxy"):
            monkeypatch.setenv(name, proxy.url.replace("mqtt", "http"))
        with publisher(url, tmp_path) as console:
            wait_until(lambda: console.connected)
        assert proxy.connections == 0


def test_a_closed_connection_is_freed_without_the_garbage_collector(mosquitto):
    gc.disable()
    try:
        with BrokerConnection(BrokerSettings(url=mosquitto.url), "c1") as connection:
            still_there = weakref.ref(connection)
        del connection
        assert still_there() is None
    finally:
        gc.enable()
