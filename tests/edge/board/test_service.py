"""The board as other programs meet it."""

import csv
import io
import json
import sqlite3
import stat
import time
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.broker import Collector, Mosquitto
from tests.support.browser import serving
from tests.support.commands import assert_refused, run, wait_until
from tests.support.feed import PREFIX, event, state
from towerwatch.board.history import Entry, History
from towerwatch.errors import InputError


def get(url, data=None, **headers):
    with build_opener(ProxyHandler({})).open(Request(url, data, headers)) as response:
        return response.read().decode()


def metrics(url):
    families = text_string_to_metric_families(get(url + "metrics"))
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def exported(url):
    return list(csv.DictReader(io.StringIO(get(url + "history.csv"))))


def wait_for_broker(board):
    wait_until(lambda: metrics(board.url)["towerwatch_broker_connected",])


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_killed_board_loses_no_event_and_forgets_no_open_alarm(tmp_path, protocol):
    history = tmp_path / "history.sqlite3"
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as bus:
        options = (
            "board",
            "--broker",
            broker.url,
            "--port",
            0,
            "--history",
            history,
            "--set",
            f"broker.protocol={protocol}",
        )
        with serving(*options) as board:
            wait_for_broker(board)
            bus.publish("towerwatch/v1/local/c2/event", event(console="c2", state="asleep").model_dump_json())
            wait_until(lambda: metrics(board.url)["towerwatch_open_alarms", "false", "asleep"])
            assert_refused(run(*options), "another board")
            time.sleep(0.3)
            for seq in range(30):
                bus.publish(PREFIX + "event", event(seq).model_dump_json())
        for seq in range(29, 100):
            bus.publish(PREFIX + "event", event(seq).model_dump_json())
        with serving(*options) as board:
            wait_until(lambda: len(exported(board.url)) >= 101)
            assert len(exported(board.url)) == 101
            assert metrics(board.url)["towerwatch_open_alarms", "false", "asleep"] == 1
    assert stat.S_IMODE(history.stat().st_mode) == 0o600


def test_it_serves_only_its_own_page_on_loopback_and_stops_cleanly(tmp_path):
    with (
        Mosquitto(tmp_path) as broker,
        Collector(broker.url) as bus,
        serving("board", "--broker", broker.url, "--port", 0) as board,
    ):
        wait_for_broker(board)
        bus.publish(PREFIX + "state", state(perclos=0.05).model_dump_json())
        wait_until(lambda: metrics(board.url).get(("towerwatch_perclos_ratio", "c1", "local")) == 0.05)
        listening = [c.laddr.ip for c in psutil.Process(board.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        order = json.dumps({"site": "local", "console": "c1", "by": "x", "action": "close"}).encode()
        for path, data in (("", None), ("history.csv", None), ("metrics", None), ("command", order)):
            for header in ({"Host": "board.example"}, {"Origin": "http://board.example"}, {"Origin": "null"}):
                with pytest.raises(HTTPError, match="403"):
                    get(board.url + path, data, **header)
        with pytest.raises(InvalidStatus, match="403"):
            connect(board.url.replace("http", "ws") + "live", origin="http://board.example", proxy=None)
        for path, data in (
            ("history?since=soon", None),
            ("command", b"{}"),
            ("command", b" " * 20_000),
            ("timeline", None),
        ):
            with pytest.raises(HTTPError, match="400"):
                get(board.url + path, data)
        assert not bus.payloads("command")
        board.terminate()
        assert board.wait(30) == 0


def test_the_history_pages_filters_and_forgets(tmp_path):
    with closing(History(tmp_path / "h", retention_days=1)) as history:
        history.add(
            Entry(n // 2, "s", f"c{n % 2}", "event", "raised", f"a{n}", detail="Sleep" * (n == 4))
            for n in range(9)
        )
        last = list(history.entries({}, limit=4))[-1]
        older = history.entries({"to_s": last["time_s"], "before_id": last["id"]})
        assert [entry["alarm_id"] for entry in older] == ["a4", "a3", "a2", "a1", "a0"]
        assert [entry["alarm_id"] for entry in history.entries({"console": "c0", "text": "sleep"})] == ["a4"]
        history.forget_old()
        assert len(list(history.entries({}))) == 9, "a box's wrong clock must not cost its events"
    with closing(History(tmp_path / "h", retention_days=1e-9)) as history:
        history.forget_old()
        assert list(history.entries({})) == []


def test_a_newer_history_and_another_programs_file_are_refused(tmp_path):
    History(tmp_path / "newer", 1).close()
    for name, statement, cause in (
        ("newer", "PRAGMA user_version = 2", "upgrade"),
        ("other", "CREATE TABLE t (x)", "not a board"),
    ):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
        with pytest.raises(InputError, match=cause):
            History(tmp_path / name, 1)


def test_a_simulated_fleet_needs_no_broker():
    with serving("board", "--simulate", 3, "--port", 0) as board:
        wait_until(lambda: metrics(board.url)["towerwatch_consoles", "normal"])
    assert_refused(run("board"), "--broker")
