import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from tests.support.feed import event, state
from towerwatch.bus.connection import Received
from towerwatch.fleet.roster import Roster
from towerwatch.fleet.view import fleet_view


def hear(roster, console, message, now_s=0, retained=False):
    name, text = (
        ("availability", message)
        if isinstance(message, str)
        else (message.topic_name, message.model_dump_json())
    )
    return roster.hear(Received(f"towerwatch/v1/local/{console}/{name}", text.encode(), retained), now_s)


def statuses(roster, now_s=0):
    return [(row.console, row.status) for row in roster.rows(now_s)]


def screen(roster, height=24):
    terminal = Console(width=120, color_system=None)
    with terminal.capture() as captured:
        terminal.print(fleet_view(roster.rows(0), roster.events, None, height))
    return captured.get()


def test_worst_first():
    roster = Roster(expected=[("local", "never-heard")])
    for name in ("normal", "vacant", "unknown", "fatigued", "asleep"):
        hear(roster, name, state(name=name))
    for word in ("stopped", "offline"):
        hear(roster, word, state())
        hear(roster, word, word)
    order = [status for _, status in statuses(roster)]
    assert order == ["asleep", "fatigued", "offline", "stale", "unknown", "stopped", "vacant", "normal"]


@pytest.mark.parametrize("valid_for_s", [6, 1e9])
def test_a_silent_console_goes_stale(valid_for_s):
    roster = Roster()
    hear(roster, "c1", state(valid_for_s=valid_for_s), now_s=100)
    assert statuses(roster, 105.9) == [("c1", "normal")]
    assert statuses(roster, 106.1) == [("c1", "stale")]


def test_a_retained_state_is_stale_until_a_live_one_follows():
    roster = Roster()
    hear(roster, "c1", "online", retained=True)
    hear(roster, "c1", state(), retained=True)
    assert statuses(roster) == [("c1", "stale")]
    hear(roster, "c1", state())
    assert statuses(roster) == [("c1", "normal")]


def test_a_box_that_dies_during_an_alarm_stays_on_top():
    roster = Roster()
    hear(roster, "a", state(name="fatigued"))
    hear(roster, "b", state(name="asleep", episode_id="alarm"))
    hear(roster, "b", "offline")
    assert statuses(roster) == [("b", "offline"), ("a", "fatigued")]
    assert "ALARM OPEN, last said asleep" in screen(roster)


def test_a_twin_cannot_hide_an_alarm():
    roster = Roster()
    hear(roster, "c1", state(name="asleep", boot_id="a"))
    hear(roster, "c1", state(boot_id="b"))
    assert statuses(roster) == [("c1", "asleep")]
    assert "TWO BOXES" in screen(roster)


def test_a_repeated_or_misattributed_event_is_not_news():
    roster, raised = Roster(), event()
    assert hear(roster, "c2", raised) is None
    assert hear(roster, "c1", raised).phase == "raised"
    assert hear(roster, "c1", raised) is None


def test_text_from_the_bus_stays_text():
    roster = Roster()
    hear(roster, "[red]c1", state(reasons=("[/bold]", "\x1b[2J\n:smile:")))
    hear(roster, "c1", event(reasons=("[link=x]y\x1b]0;title\x07",)))
    shown = screen(roster)
    assert "[red]c1" in shown
    assert r"[/bold], \x1b[2J :smile:" in shown
    assert r"[link=x]y\x1b]0;title\x07" in shown


def test_a_console_that_is_stopped_during_a_sleep_stays_on_top():
    roster = Roster()
    for index in range(50):
        hear(roster, f"c{index}", state(name="unknown"))
    for message in (state(name="asleep", episode_id="e"), state(1, "unknown", episode_id="e"), "stopped"):
        hear(roster, "z", message)
    summary, _, _, first, *_ = screen(roster).splitlines()
    assert "1 asleep" in summary
    assert first.split()[:2] == ["local/z", "stopped"] and "ALARM OPEN" in first


def test_a_large_fleet_fits_the_terminal():
    roster = Roster()
    for index in range(100):
        hear(roster, f"c{index}", state(name="asleep" if index == 99 else "normal"))
        hear(roster, "c1", event(index))
    lines = screen(roster, height=20).splitlines()
    assert len(lines) <= 20
    assert "1 asleep  99 normal" in lines[0]
    assert lines[3].startswith("local/c99")


@given(
    field=st.sampled_from(sorted(state().model_dump())),
    value=st.none() | st.floats() | st.integers() | st.text() | st.lists(st.text()) | st.just({}),
)
def test_no_payload_breaks_the_table(field, value):
    roster = Roster(expected=[("local", "c1")])
    payload = json.dumps(state(name="asleep").model_dump(mode="json") | {field: value}).encode()
    for name in ("state", "event"):
        roster.hear(Received(f"towerwatch/v1/local/c1/{name}", payload, retained=False), 0)
    assert statuses(roster)[0][1] in ("asleep", "stale")
    assert "local/c1" in screen(roster)
