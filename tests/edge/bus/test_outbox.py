import json
import resource
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import wait_until
from tests.support.feed import event
from towerwatch.bus.outbox import Outbox
from towerwatch.bus.outbox_file import OutboxFile
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.errors import InputError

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


def opened(path, capacity=100):
    return closing(Outbox(path, capacity, QuietLog()))


def waiting(outbox):
    return [json.loads(entry.payload)["seq"] for entry in outbox.after(-1, 1000)]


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
        assert [entry.payload.decode() for entry in outbox.after(-1, 10)] == [VERSION_1_EVENT]
        assert [alarm.id for alarm in outbox.left_open] == ["b-7"]
        outbox.add(event(8))
    with opened(path) as outbox:
        assert waiting(outbox) == [7, 8]


def test_a_newer_format_is_refused_and_left_alone(path):
    write_database(path, "PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        opened(path)
    assert path.read_bytes() == before


@given(steps=st.lists(st.sampled_from(["add", "add", "add", "deliver", "restart"]), max_size=25))
def test_it_is_a_bounded_queue_across_restarts(tmp_path_factory, steps):
    path, expected = tmp_path_factory.mktemp("outbox") / "outbox.sqlite3", []
    outbox = Outbox(path, 4, QuietLog())
    for seq, step in enumerate(steps):
        if step == "add":
            dropped = outbox.dropped + (len(expected) == 4)
            outbox.add(event(seq))
            expected = [*expected, seq][-4:]
            assert outbox.dropped == dropped
        elif step == "deliver" and expected:
            outbox.remove_through(outbox.after(-1, 1)[0].number)
            del expected[0]
        elif step == "restart":
            outbox.close()
            outbox = Outbox(path, 4, QuietLog())
        assert waiting(outbox) == expected
    outbox.close()


def test_open_alarms_outlive_their_delivery(path):
    with opened(path) as outbox:
        outbox.add(event(0, "raised"))
        outbox.add(event(1, "raised", id="lens", subject="camera", category="equipment"))
        outbox.add(event(2, "escalated"))
        outbox.add(event(3, "cleared", id="lens", subject="camera", category="equipment"))
        outbox.remove_through(3)
    with opened(path) as outbox:
        assert waiting(outbox) == []
        assert [(alarm.id, alarm.phase) for alarm in outbox.left_open] == [("alarm", "escalated")]


@pytest.mark.parametrize("earlier", [[], [0]])
def test_a_full_disk_loses_nothing_and_is_caught_up_with(path, earlier, caplog):
    for seq in earlier:
        with opened(path) as outbox:
            outbox.add(event(seq))
    with full_disk():
        outbox = Outbox(path, 100, QuietLog())
        for seq in range(1, 30):
            outbox.add(event(seq))
        assert waiting(outbox) == [*earlier, *range(1, 30)]
    wait_until(lambda: outbox.after(-1, 100)[-1].row)
    outbox.close()
    assert caplog.text.count("memory only") == 1
    with opened(path) as outbox:
        assert waiting(outbox) == [*earlier, *range(1, 30)]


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
            assert (waiting(second), second.left_open) == ([], [])
            second.add(event(50))
            assert waiting(second) == [50]
        first.add(event(8))
    assert "another process with this console id" in caplog.text
    with opened(path) as outbox:
        assert waiting(outbox) == [*held, 8]


@pytest.mark.parametrize("slow", ["sync", "compact"])
def test_a_slow_disk_never_blocks_the_caller(path, slow, monkeypatch):
    stuck, released, original = threading.Event(), threading.Event(), getattr(OutboxFile, slow)

    def stall(file):
        stuck.set()
        released.wait()
        original(file)

    monkeypatch.setattr(OutboxFile, slow, stall)
    with opened(path) as outbox:
        for seq in range(250):
            outbox.add(event(seq))
        assert stuck.wait(30)
        outbox.add(event(250))
        released.set()
        wait_until(lambda: outbox.after(-1, 100)[-1].row)
    with opened(path) as outbox:
        assert waiting(outbox) == list(range(151, 251))


def test_a_state_folder_that_is_a_file_is_refused(path):
    path.touch()
    with pytest.raises(InputError, match="state_dir"):
        opened(path / "local" / "outbox.sqlite3")
