import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.broker import Collector, running_broker
from tests.support.commands import assert_refused, command_line, run, wait_until
from tests.support.feed import PREFIX, publisher
from towerwatch.bus import commands
from towerwatch.bus import send as send_module
from towerwatch.bus.commands import LocalCommands
from towerwatch.cli.send import send
from towerwatch.errors import InputError


@pytest.fixture
def url(tmp_path):
    with running_broker("embedded", tmp_path) as url:
        yield url


def taken_by(console, *arguments):
    """The command that arrived, and what the user was told."""
    with subprocess.Popen(command_line("send", *arguments), stdout=subprocess.PIPE, text=True) as sender:
        (command,) = wait_until(console.commands)
        told = sender.stdout.read()
    assert sender.returncode == 0
    return command, told


def test_a_rating_reaches_a_console_on_this_machine(tmp_path):
    console = LocalCommands(tmp_path / "state/towerwatch/local/console-1")
    rating, told = taken_by(console, "rating", 6, "--scale", "Samn-Perelli")
    assert (rating.scale, rating.value) == ("samn_perelli", 6)
    assert told.startswith("console-1 took the rating 6 on Samn-Perelli")


def test_a_shelving_goes_through_the_broker(url, tmp_path):
    with publisher(url, tmp_path) as console:
        wait_until(lambda: console.connected)
        shelve, told = taken_by(console, "shelve", 2.5, "--broker", url, "--console", "c1")
    assert shelve.duration_s == 150
    assert "2.5 min" in told


def test_every_console_that_is_named_gets_it_and_one_that_does_not_is_told(
    url, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(send_module, "ANSWER_TIMEOUT_S", 2)
    (tmp_path / "site.toml").write_text(f'broker = "{url}"\n[consoles.c1]\n[consoles.c2]\n[consoles.c3]')
    with publisher(url, tmp_path) as first, publisher(url, tmp_path, console="c3") as third:
        wait_until(lambda: first.connected and third.connected)
        with ThreadPoolExecutor() as thread:
            for chosen, problem in (
                ({"console": ["c1", "c3"]}, "None"),
                ({"everyone": True}, "no console c2"),
            ):
                sent = thread.submit(send, "close", config=tmp_path / "site.toml", **chosen)
                assert [wait_until(each.commands)[0].action for each in (first, third)] == ["close"] * 2
                assert problem in str(sent.exception())
    assert capsys.readouterr().out.count("took the closing") == 4


def test_a_refusal_comes_back_to_the_sender(url, tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "MAX_COMMAND_AGE_S", 0)
    with publisher(url, tmp_path) as console:
        wait_until(lambda: console.connected)
        with pytest.raises(InputError, match=r"refused.*both clocks"):
            send("handover", "p7", console=["c1"], broker=url)


@pytest.mark.parametrize(
    ("availability", "words"),
    [(None, "no console c1"), ("offline", "is offline"), ("online", "did not confirm")],
)
def test_silence_is_not_success(url, availability, words, monkeypatch):
    monkeypatch.setattr(send_module, "ANSWER_TIMEOUT_S", 1)
    with Collector(url) as feed:
        if availability:
            feed.publish(PREFIX + "availability", availability, retain=True)
            feed.wait_for("availability")
        with pytest.raises(InputError, match=words):
            send("handover", console=["c1"], broker=url)


def test_without_a_console_the_user_is_told():
    assert_refused(run("send", "handover"), "not delivered", "--broker")


@pytest.mark.parametrize(
    ("action", "value", "scale", "words"),
    [
        ("rating", "5", None, "--scale"),
        ("rating", "8", "samn-perelli", "1..7"),
        ("rating", None, "kss", "1..9"),
        ("handover", "Jane Doe", None, "PSEUDONYM"),
        ("shelve", "61", None, "0 to 60"),
        ("shelve", "nan", None, "0 to 60"),
        ("mute", None, None, "open, rating or shelve"),
    ],
)
def test_a_wrong_command_is_explained(action, value, scale, words):
    with pytest.raises(InputError, match=words):
        send(action, value, scale)
