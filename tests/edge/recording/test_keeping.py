"""A live recorder over days: the cap, retention and new files."""

import os
import time
from contextlib import contextmanager

import pytest

from tests.support.commands import wait_until
from tests.support.console import Messages
from tests.support.feed import state
from towerwatch.config import load_console
from towerwatch.inputs import BoxTrouble, Restart, Step, TimedCommand
from towerwatch.messages import COMMAND
from towerwatch.recording.reader import Recording
from towerwatch.recording.writer import Recorder
from towerwatch.runtime.replay import RecordingReplay

HOUR_S, DAY_S = 3600, 86_400


@contextmanager
def recorder(folder, patient=False, **recording):
    config = load_console(None, "c1", {"camera": "0", "recording": recording})
    with Recorder(config, folder, "boot", 0.0, 1.8e9, patient) as made:
        yield made
    made._thread.join()


def live(made, time_s, *states):
    for message in states:
        made.publish(message)
    made.add(Step(time_s, 1.8e9 + time_s))
    wait_until(made._batches.empty)


def aged(path, days, size_bytes=10):
    path.write_bytes(bytes(size_bytes))
    os.utime(path, (time.time() - days * DAY_S,) * 2)
    return path


def test_it_warns_then_stops_then_resumes_once_there_is_room(tmp_path):
    (tmp_path / "gone.mcap").symlink_to(tmp_path / "nowhere")
    earlier, times_s = aged(tmp_path / "earlier.mcap", 0, 35_000), iter(range(1, 100_000))
    with recorder(tmp_path, max_mb=0.06) as made:
        wait_until(lambda: live(made, next(times_s), state()) or made.nearly_full)
        assert made.stopped_because is None
        wait_until(lambda: live(made, next(times_s), state()) or made.stopped_because)
        earlier.unlink()
        wait_until(lambda: live(made, next(times_s), state()) or not made.stopped_because)
        live(made, last_s := next(times_s), state())
    first, second = (Recording(path) for path in sorted(tmp_path.glob("c1-*")))
    assert next(iter(first)).time_s == 1
    assert list(second)[-1].time_s == last_s
    assert not (made.nearly_full or first.cut_short or second.cut_short)


@pytest.mark.parametrize(
    ("settings", "deletes"),
    [({}, False), ({"retention_days": 7}, True), ({"retention_days": 7, "patient": True}, False)],
)
def test_only_a_consoles_own_old_files_are_deleted_and_only_on_request(tmp_path, settings, deletes):
    old = aged(tmp_path / "c1-20270101T000000Z-ab12.2.mcap", 8)
    kept = [
        aged(tmp_path / "c1-20270103T000000Z-ab12.mcap", 6),
        aged(tmp_path / "c1-b-20270101T000000Z-ab12.mcap", 8),
        aged(tmp_path / "c1-incident.mcap", 8),
    ]
    with recorder(tmp_path, **settings) as made:
        live(made, 1)
    assert old.exists() != deletes
    assert all(path.exists() for path in kept)


def test_with_retention_new_files_begin_at_calm_moments_and_each_replays(tmp_path):
    handover = COMMAND.validate_python({"action": "handover", "time": 0, "controller": "p1"})
    with recorder(tmp_path, retention_days=7) as made:
        made.add(BoxTrouble(0, ("disk_low",)))
        for hour in range(1, 120):
            closed = 55 <= hour < 57
            alarm = "e" if 100 <= hour < 110 else None
            live(
                made,
                hour * HOUR_S,
                state(name="vacant" if closed else "normal", position_closed=closed, episode_id=alarm),
            )
            if hour == 30:
                made.add(TimedCommand(hour * HOUR_S, handover))
    parts = [Recording(path) for path in sorted(tmp_path.glob("*.mcap"))]
    assert [part.header.uptime_s / HOUR_S for part in parts] == [0, 30, 55, 110]
    assert len({part.header.boot_id for part in parts}) == 4
    assert [step.time_s / HOUR_S for part in parts for step in part.read([Step])] == list(range(1, 120))
    assert [type(entry) for entry in parts[1]][:3] == [Restart, BoxTrouble, TimedCommand]
    assert next(iter(parts[2])).position_closed
    for part in parts:
        player, replayed = RecordingReplay(load_console(None, None, part.header.settings), part), Messages()
        player.pipeline.outputs.append(replayed)
        list(player.play(lambda _: None))
        assert any(message.topic_name == "state" for message in replayed)
