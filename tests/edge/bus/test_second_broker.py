"""Two real brokers, either of which may fail."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.broker import Collector, Link, Mosquitto
from tests.support.commands import wait_until
from tests.support.feed import PREFIX, command, event, first_arrivals, publisher, state
from towerwatch.board.feed import Feed
from towerwatch.board.history import History
from towerwatch.bus import publisher as publisher_module
from towerwatch.bus import uplink
from towerwatch.bus.connection import Received
from towerwatch.bus.send import send_through_broker
from towerwatch.bus.settings import BrokerSettings
from towerwatch.fleet.roster import Roster
from towerwatch.messages import COMMAND


@pytest.fixture
def brokers(tmp_path):
    with Mosquitto(tmp_path) as first, Mosquitto(tmp_path) as second:
        yield first, second


@pytest.mark.parametrize("lost", [0, 1])
def test_each_broker_gets_every_event_though_one_is_away(brokers, tmp_path, lost, monkeypatch):
    monkeypatch.setattr(uplink, "SETTLE_S", 0)
    with (
        Link(brokers[0].url) as first,
        Link(brokers[1].url) as second,
        Collector(brokers[lost].url) as cut_off,
        Collector(brokers[1 - lost].url) as other,
        publisher(first.url, tmp_path, second_url=second.url, keepalive_s=1) as console,
    ):
        cut_off.wait_for("availability")
        (first, second)[lost].cut()
        for seq in range(30):
            console.publish(event(seq))
        wait_until(lambda: console.publish(state()) or console.outbox.depth == 0)
        assert cut_off.payloads("event") == []
        monkeypatch.setattr(publisher_module, "HELD_FOR_OTHER_BROKER_S", 0)
        assert console.faults["broker_away"]
        (first, second)[lost].mend()
        for feed in (other, cut_off):
            feed.wait_for("event", lambda heard: heard["seq"] == 29)
            assert first_arrivals(feed.payloads("event")) == list(range(30))


def test_a_command_is_obeyed_once_through_both_brokers_or_either(brokers, tmp_path, caplog):
    settings = BrokerSettings(url=brokers[0].url, second_url=brokers[1].url)
    with (
        Collector(settings.url) as first,
        Collector(settings.second_url) as second,
        publisher(settings.url, tmp_path, second_url=settings.second_url) as console,
        ThreadPoolExecutor() as thread,
    ):
        assert first.wait_for("availability") == second.wait_for("availability")
        for action in ("handover", "close"):
            sent = thread.submit(
                send_through_broker, COMMAND.validate_json(command(action)), settings, "local", "c1"
            )
            assert [taken.action for taken in wait_until(console.commands)] == [action]
            sent.result()
            brokers[0].kill()
        assert (console.commands(), console.drops["commands"]) == ([], 0)


def test_the_board_goes_on_with_one_broker_and_says_so(brokers, tmp_path):
    settings = BrokerSettings(url=brokers[0].url, second_url=brokers[1].url)
    with (
        closing(History(tmp_path / "board.sqlite3", 1)) as history,
        Feed(settings, "local", [], history) as board,
        publisher(settings.url, tmp_path, second_url=settings.second_url) as console,
    ):

        def shows(name):
            console.publish(state(name=name, uptime_s=time.monotonic()))
            return [row.status for row in board.picture.rows] == [name]

        wait_until(lambda: shows("normal"))
        console.publish(event(0))
        brokers[0].kill()
        wait_until(lambda: shows("asleep") and settings.url in (board.picture.notice or ""))
        console.publish(event(1, "escalated"))
        wait_until(lambda: board.events["fatigue", "escalated"])
        assert board.picture.broker_problem is None
        assert board.events["fatigue", "escalated"] == 1


def test_one_brokers_will_or_lag_changes_nothing_while_the_other_hears_the_console():
    def hear(broker, name, payload, retained=False):
        roster.hear(Received(PREFIX + name, payload.encode(), retained, broker), 0)
        return [(row.status, row.shared_id, len(row.alarms)) for row in roster.rows(1)]

    roster, asleep = Roster(), [("asleep", False, 1)]
    earlier = state(uptime_s=1).model_dump_json()
    assert hear("b", "state", state(1, "asleep", uptime_s=2, episode_id="e").model_dump_json()) == asleep
    assert hear("a", "state", earlier) == hear("a", "state", earlier, retained=True) == asleep
    assert hear("a", "availability", "offline") == hear("a", "availability", "") == asleep
    assert hear("b", "availability", "offline") == [("offline", False, 1)]
    assert hear("b", "availability", "") == []


@pytest.mark.parametrize(
    ("second", "words"), [("mqtt://LOCALHOST:1883/", "same broker"), ("mqtt://b.example", "unencrypted")]
)
def test_the_second_broker_meets_the_rules_of_the_first(second, words):
    with pytest.raises(ValueError, match=words):
        BrokerSettings(url="mqtt://localhost", second_url=second)
