import json
import resource
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import wait_until
from tests.support.feed import event
from towerwatch.bus.outbox import HELD_FOR_OTHER_BROKER_S, Outbox
from towerwatch.bus.outbox_file import OutboxFile
from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError
from towerwatch.messages import Audit

# Files in the field have this form. It must stay readable, whatever later versions write.
VERSION_1_EVENT = (
    '{"console":"c1","boot_id":"b","seq":7,"time":"2027-01-02T03:04:05Z","uptime_s":9.5,"simulated":false,'
    '"id":"b-7","category":"fatigue","phase":"raised","state":"asleep","reasons":["sleep"],'
    '"subject":"controller"}'
)
VERSION_1 = f"""
    CREATE TABLE waiting (position INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL);
    CREATE TABLE open_alarms (event TEXT NOT NULL);
    INSERT INTO waiting VALUES (41, '{VERSION_1_EVENT}');
    INSERT INTO open_alarms VALUES ('{VERSION_1_EVENT}');
    PRAGMA user_version = 1;
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.sqlite3"


def opened(path, capacity=100, **broker):
    return Outbox(BrokerSettings(url="mqtt://localhost", outbox_events=capacity, **broker), path.parent)


def entries(outbox, broker=0, name="event"):
    return outbox.unconfirmed(name, broker, -1, 1000)


def waiting(outbox, **which):
    return [json.loads(entry.payload)["seq"] for entry in entries(outbox, **which)]


def write_database(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Enough for the warnings that pytest captures in a file, and less than one page of the database.
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_format_version_1_is_read(path):
    write_database(path, VERSION_1)
    with opened(path) as outbox:
        assert [entry.payload.decode() for entry in entries(outbox)] == [VERSION_1_EVENT]
        assert [alarm.id for alarm in outbox.open_alarms] == ["b-7"]
        outbox.add(event(8))
    with opened(path) as outbox:
        assert waiting(outbox) == [7, 8]


def test_a_newer_format_is_refused_and_left_alone(path):
    write_database(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"format 2.*upgrade"), opened(path):
        pass
    assert path.read_bytes() == before


@settings(max_examples=15)
@given(steps=st.lists(st.sampled_from(["add", "add", "add", "deliver", "restart"]), min_size=10, max_size=40))
def test_it_is_a_bounded_queue_across_restarts(tmp_path_factory, steps):
    path, expected = tmp_path_factory.mktemp("outbox") / "outbox.sqlite3", []
    outbox = opened(path, 10).__enter__()
    for seq, step in enumerate(steps):
        if step == "add":
            dropped = outbox.drops["events"] + (len(expected) == 10)
            outbox.add(event(seq))
            expected = [*expected, seq][-10:]
            assert outbox.drops["events"] == dropped
        elif step == "deliver" and expected:
            outbox.confirm("event", 0, entries(outbox)[0].number, 0)
            del expected[0]
        elif step == "restart":
            outbox.__exit__()
            outbox = opened(path, 10).__enter__()
        assert waiting(outbox) == expected
    outbox.__exit__()


def test_open_alarms_outlive_their_delivery(path):
    with opened(path) as outbox:
        outbox.add(event(0, "raised"))
        outbox.add(event(1, "raised", id="lens", subject="camera", category="equipment"))
        outbox.add(event(2, "escalated"))
        outbox.add(event(3, "cleared", id="lens", subject="camera", category="equipment"))
        outbox.confirm("event", 0, 3, 0)
    with opened(path) as outbox:
        assert waiting(outbox) == []
        assert [(alarm.id, alarm.phase) for alarm in outbox.open_alarms] == [("alarm", "escalated")]


@pytest.mark.parametrize("earlier", [[], [0]])
def test_a_full_disk_loses_nothing_and_is_caught_up_with(path, earlier, caplog):
    for seq in earlier:
        with opened(path) as outbox:
            outbox.add(event(seq))
    with full_disk():
        outbox = opened(path).__enter__()
        for seq in range(1, 30):
            outbox.add(event(seq))
        assert waiting(outbox) == [*earlier, *range(1, 30)]
        wait_until(lambda: outbox.unsaved)
    wait_until(lambda: not outbox.unsaved)
    outbox.__exit__()
    assert caplog.text.count("memory only") == 1
    with opened(path) as outbox:
        assert waiting(outbox) == [*earlier, *range(1, 30)]


def test_events_that_could_not_be_read_stay_for_the_next_start(path, monkeypatch):
    def fail(_file):
        raise sqlite3.OperationalError("disk I/O error")

    write_database(path, VERSION_1)
    with monkeypatch.context() as patch:
        patch.setattr(OutboxFile, "read", fail)
        with opened(path) as outbox:
            outbox.add(event(8))
            wait_until(lambda: not outbox.unsaved)
            outbox.confirm("event", 0, entries(outbox)[0].number, 0)
            outbox.add(event(9))
    with opened(path) as outbox:
        assert waiting(outbox) == [7, 9]


@pytest.mark.parametrize("damage", [lambda _: b"not a database" * 100, lambda whole: whole[:5000]])
def test_a_damaged_file_is_set_aside(path, damage, caplog):
    write_database(path, VERSION_1)
    path.write_bytes(damage(path.read_bytes()))
    with opened(path) as outbox:
        outbox.add(event(1))
    assert "damaged" in caplog.text
    assert path.with_suffix(".damaged").exists()
    with opened(path) as outbox:
        assert waiting(outbox) == [1]


@pytest.mark.parametrize("restarted", [False, True])
def test_a_second_user_neither_takes_nor_changes_it(path, restarted, caplog):
    if restarted:
        write_database(path, VERSION_1)
        with opened(path):
            pass
    with opened(path) as first:
        held = waiting(first)
        with opened(path) as second:
            assert (waiting(second), second.open_alarms) == ([], ())
            second.add(event(50))
            assert waiting(second) == [50]
        first.add(event(8))
    assert "another process with this console id" in caplog.text
    with opened(path) as outbox:
        assert waiting(outbox) == [*held, 8]


@pytest.mark.parametrize("slow", ["sync", "write"])
def test_a_slow_disk_never_blocks_the_caller(path, slow, monkeypatch):
    stuck, released, original = threading.Event(), threading.Event(), getattr(OutboxFile, slow)

    def stall(*arguments):
        stuck.set()
        released.wait()
        return original(*arguments)

    monkeypatch.setattr(OutboxFile, slow, stall)
    with opened(path) as outbox:
        for seq in range(250):
            outbox.add(event(seq))
        assert stuck.wait(30)
        outbox.add(event(250))
        released.set()
    with opened(path) as outbox:
        assert waiting(outbox) == list(range(151, 251))


def test_a_state_folder_that_is_a_file_is_refused(path):
    path.touch()
    with pytest.raises(InputError, match="state_dir"), opened(path / "local" / "outbox.sqlite3"):
        pass


def test_audits_have_a_queue_of_their_own_in_a_file_that_keeps_its_format(path):
    write_database(path, VERSION_1)
    sent = event(3).model_dump(include={"console", "boot_id", "seq", "time", "simulated"})
    with opened(path) as outbox:
        outbox.add(Audit(**sent, action="ack", by=None, channel="local", command={}, alarm_ids=()))
    with opened(path) as outbox:
        assert (waiting(outbox), waiting(outbox, name="audit")) == ([7], [3])
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)


def test_an_event_waits_a_while_for_the_second_broker_but_is_no_loss_after_that(path):
    with opened(path, 10, second_url="mqtt://localhost:1884") as outbox:
        for seq in range(12):
            outbox.add(event(seq))
            outbox.confirm("event", 0, seq, now_s=seq)
        assert (waiting(outbox), waiting(outbox, broker=1)) == ([], list(range(2, 12)))
        outbox.confirm("event", 1, 3, now_s=12)
        assert waiting(outbox, broker=1) == list(range(4, 12))
        outbox.confirm("event", 0, 11, now_s=HELD_FOR_OTHER_BROKER_S + 8.5)
        assert waiting(outbox, broker=1) == [9, 10, 11]
        assert (outbox.depth, outbox.drops["events"]) == (0, 0)
