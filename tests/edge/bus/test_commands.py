import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import wait_until
from tests.support.feed import command
from towerwatch.bus.commands import CommandGate, LocalCommands
from towerwatch.bus.send import send_locally
from towerwatch.errors import InputError
from towerwatch.messages import COMMAND


def offered(*payloads):
    gate = CommandGate()
    gate.receipts = []
    for payload in payloads:
        gate.offer(payload if isinstance(payload, bytes) else payload.encode(), gate.receipts.append)
    return gate


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: "shelve", "malformed"),
        (lambda: b"\xff\xfe", "malformed"),
        (lambda: "[" * 1000, "malformed"),
        (lambda: '{"action": "shelve"}', "malformed"),
        (lambda: '{"action": "shelve", "time": "2027-01-02T03:04:05"}', "malformed"),
        (lambda: command("mute"), "malformed"),
        (lambda: command(duration_s=86_400), "malformed"),
        (lambda: command(duration_s=float("nan")), "malformed"),
        (lambda: command("rating", scale="samn_perelli", value=8), "malformed"),
        (lambda: command("handover", controller="../../etc/passwd"), "malformed"),
        (lambda: command() + " " * 1024, "oversized"),
        (lambda: command(age_s=31), "stale"),
        (lambda: command(age_s=-600), "stale"),
        (lambda: '{"action": "shelve", "time": "0001-01-01T00:00:00+23:00"}', "stale"),
    ],
)
def test_a_bad_command_is_refused_logged_and_answered(make, kind, caplog):
    gate = offered(make())
    assert gate.take() == []
    assert kind in caplog.text
    assert [receipt.refused.partition(":")[0] for receipt in gate.receipts] == [kind]


def test_a_repeat_is_obeyed_once():
    payload = command("rating", scale="kss", value=9)
    assert [rating.value for rating in offered(payload, payload).take()] == [9]


def test_a_command_goes_stale_while_the_loop_hangs(monkeypatch):
    gate = offered(command())
    later_s = time.monotonic() + 31
    monkeypatch.setattr(time, "monotonic", lambda: later_s)
    assert gate.take() == []


def test_a_flood_fills_neither_the_log_nor_memory(caplog):
    gate = offered(*(command(age_s=100 + index) for index in range(500)), *(command() for _ in range(500)))
    assert len(caplog.records) <= 3
    assert len(gate.take()) == 32
    assert gate.refused == 968


def test_the_log_says_later_how_much_it_left_out(caplog, monkeypatch):
    gate = offered("a", "b", "c")
    later_s = time.monotonic() + 61
    monkeypatch.setattr(time, "monotonic", lambda: later_s)
    gate.offer(b"d", print)
    assert "2 more" in caplog.messages[1]


@given(st.text(max_size=300) | st.just("\x1b[2J\nforged line"))
def test_a_senders_words_cannot_steer_a_terminal(action):
    gate = offered(command(action + "?"))
    assert gate.receipts[0].refused.isprintable()


def test_a_local_command_reaches_only_its_console(tmp_path):
    sent = COMMAND.validate_json(command("handover", controller="p7"))
    mine, other = LocalCommands(tmp_path / "c1"), LocalCommands(tmp_path / "c2")
    with ThreadPoolExecutor() as thread:
        outcome = thread.submit(send_locally, sent, tmp_path / "c1", 30)
        assert wait_until(lambda: other.commands() or mine.commands()) == [sent]
    assert outcome.result() is True


def test_a_local_refusal_comes_back_and_leaves_no_file(tmp_path):
    console = LocalCommands(tmp_path)
    with ThreadPoolExecutor() as thread:
        outcome = thread.submit(send_locally, COMMAND.validate_json(command()), tmp_path, 30)
        wait_until(lambda: console.commands(lambda _: "not today") or outcome.done())
    with pytest.raises(InputError, match="not today"):
        outcome.result()
    assert list((tmp_path / "commands").iterdir()) == []


def test_a_local_command_that_nobody_took_is_withdrawn(tmp_path):
    sent = COMMAND.validate_json(command())
    assert not send_locally(sent, tmp_path, 0)
    console = LocalCommands(tmp_path)
    assert not send_locally(sent, tmp_path, 0)
    assert console.commands() == []
