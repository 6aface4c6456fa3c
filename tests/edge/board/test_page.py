"""The board in Chromium, against Mosquitto and a console that is the real core and publisher."""

import csv
import io
import re
import signal
import threading
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.broker import Collector, Mosquitto
from tests.support.browser import chromium, opened, serving
from tests.support.feed import event, state
from towerwatch.config import load_console
from towerwatch.fleet.simulation import SimulatedConsole


class Console:
    """Plays `act` in simulated time, ten times faster than life."""

    def __init__(self, url, name):
        self.act, self._stop = "rested", threading.Event()
        config = load_console(None, name, {"camera": "sim", "eeg": "sim", "gaze": "sim", "broker": url})
        self._console = SimulatedConsole(config, iter(lambda: self.act, None), lambda _: None)
        self._thread = threading.Thread(target=self._play)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self._console.close()

    def _play(self):
        while not self._stop.wait(0.1):
            self._console.step()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@contextmanager
def board(browser, broker):
    with (
        serving("board", "--broker", broker.url, "--port", 0) as process,
        opened(browser, process.url) as page,
    ):
        expect(page.locator("#dead")).to_be_hidden()
        page.process = process
        yield page


def tile(page, name):
    return page.locator(f'.tile[data-key="local/{name}"]')


def expect_sound(page, severity):
    expect(page.locator("body")).to_have_attribute("data-sound", severity)


def test_a_sleep_comes_first_sounds_until_acknowledged_and_can_be_judged(browser, broker):
    with Console(broker.url, "a"), Console(broker.url, "b") as sleeper, board(browser, broker) as page:
        expect(page.locator(".tile .word")).to_have_text(["● NORMAL"] * 2)
        expect_sound(page, "")
        sleeper.act = "eyes_shut"
        expect(page.locator(".tile").first).to_contain_text(re.compile("b.*ASLEEP.*sleep"))
        expect_sound(page, "asleep")

        page.fill("#by", "night watch")
        tile(page, "b").get_by_text("Acknowledge").click()
        expect(page.locator("#receipt")).to_contain_text("b took the acknowledgement")
        expect(tile(page, "b")).to_contain_text(re.compile("ASLEEP.*acknowledged"))
        expect_sound(page, "")

        page.click("#show-history")
        expect(page.locator("tbody")).to_contain_text(re.compile("command: ack.*night watch"))
        page.get_by_text("Mark").last.click()
        page.fill("[name=note]", "=reading strips")
        page.get_by_text("False alarm").click()
        expect(page.locator("tbody")).to_contain_text("false: =reading strips")
        page.fill("[name=console]", "b")
        page.select_option("[name=kind]", "event")
        page.get_by_role("button", name="Filter").click()
        expect(page.locator("#shift .totals")).to_contain_text("asleep")
        expect(page.locator("tbody")).not_to_contain_text("command")
        with page.expect_download() as download:
            page.click("#export")
        *_, first = csv.DictReader(io.StringIO(download.value.path().read_text()))
        assert [first[key] for key in ("console", "what", "verdict", "note")] == [
            "b",
            "raised",
            "false",
            "'=reading strips",
        ]


def test_every_command_works_from_the_keyboard(browser, broker):
    with Collector(broker.url) as bus, Console(broker.url, "a") as console, board(browser, broker) as page:
        console.act = "eyes_shut"
        expect_sound(page, "asleep")
        page.keyboard.press("ArrowRight")
        page.keyboard.press("a")
        expect_sound(page, "")
        console.act = "rested"
        page.keyboard.press("Enter")
        for control, receipt in (
            ("#shelve button", "shelve"),
            ("#handover input", "handover"),
            ("#close-position", "close"),
            ("#open-position", "open"),
        ):
            page.focus(control)
            page.keyboard.type("c7" * (receipt == "handover") + "\n")
            expect(page.locator("#receipt")).to_contain_text(f"a took the {receipt} command")
        page.keyboard.press("Escape")
        expect(page.locator("#panel")).to_be_hidden()
        bus.wait_for("audit", lambda audit: audit["action"] == "open")
    audits = bus.payloads("audit")
    assert [audit["action"] for audit in audits] == ["ack", "shelve", "handover", "close", "open"]
    assert (audits[2]["command"]["controller"], audits[2]["by"]) == ("c7", "supervisor")


@pytest.mark.parametrize("fate", ["crashed", "stopped", "hung"])
def test_an_open_alarm_outlasts_its_box_and_can_still_be_silenced(browser, broker, fate):
    with Console(broker.url, "a"), Console(broker.url, "z") as sleeper, board(browser, broker) as page:
        sleeper.act = "eyes_shut"
        expect_sound(page, "asleep")
        sleeper.act = fate
        expect(page.locator(".tile").first).to_contain_text(re.compile("z.*ASLEEP.*alarm open"))
        tile(page, "z").get_by_text("Acknowledge").click()
        expect(page.locator("#receipt")).to_contain_text("on this board only")
        expect_sound(page, "")
        expect(page.locator(".tile").first).to_contain_text("alarm open")


def test_a_dead_box_broker_or_board_is_never_green(browser, tmp_path):
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        first, _ = (stack.enter_context(Console(broker.url, name)) for name in "ab")
        page = stack.enter_context(board(browser, broker))
        expect(page.locator(".tile.normal")).to_have_count(2)
        first.act = "crashed"
        expect(tile(page, "a")).to_contain_text("OFFLINE")
        expect_sound(page, "fault")
        first.act = "rested"
        expect(page.locator(".tile.normal")).to_have_count(2)
        expect_sound(page, "")

        page.process.send_signal(signal.SIGSTOP)
        expect(page.locator("#dead")).to_contain_text("THE BOARD IS NOT ANSWERING")
        expect(page.locator(".tile.normal")).to_have_count(0)
        expect_sound(page, "fault")
        page.process.send_signal(signal.SIGCONT)
        expect(page.locator(".tile.normal")).to_have_count(2)

        broker.kill()
        expect(page.locator("#dead")).to_contain_text("NO BROKER")
        expect(page.locator(".tile.normal")).to_have_count(0)
        expect_sound(page, "fault")
        page.click("#hush")
        expect_sound(page, "")


def test_what_comes_from_the_bus_stays_text(browser, broker):
    markup = '<img src=x onerror="document.title=1">'
    with Collector(broker.url) as bus, board(browser, broker) as page:
        said = state(name="asleep", reasons=(markup,), episode_id=markup).model_dump_json()
        bus.publish("towerwatch/v1/local/<b>c1/state", said)
        bus.publish("towerwatch/v1/local/c1/event", event(reasons=(markup,), id=markup).model_dump_json())
        expect(tile(page, "<b>c1")).to_contain_text(markup)
        tile(page, "<b>c1").locator(".name").click()
        page.click("#show-history")
        expect(page.locator("tbody")).to_contain_text(markup)
        expect(page.locator("#waiting")).to_contain_text("unacknowledged alarm out of view")
        assert page.locator("main img, main b").count() == 0


def test_it_says_so_when_the_browser_blocks_sound(browser, broker):
    with serving("board", "--broker", broker.url, "--port", 0) as process:
        page = browser.new_page()
        # Under automation every page counts as clicked on, so its audio is held back as a browser would.
        page.add_init_script(
            "AudioContext = class extends AudioContext { constructor() { super(); this.suspend(); } }"
        )
        page.goto(process.url)
        expect(page.locator("#muted")).to_contain_text("NO SOUND")
        expect(page.locator("#muted")).to_be_visible()
        page.click("h1")
        expect(page.locator("#muted")).to_be_hidden()
        page.close()


def test_a_tile_gives_its_drowsiness_and_marks_a_high_one_without_a_sound(browser, broker):
    with Collector(broker.url) as bus, board(browser, broker) as page:
        for name, drowsiness in (("low", 0.12), ("high", 0.93), ("new", None)):
            said = state(drowsiness=drowsiness).model_copy(update={"console": name}).model_dump_json()
            bus.publish(f"towerwatch/v1/local/{name}/state", said)
        expect(tile(page, "low")).to_contain_text("drowsiness 0.1")
        expect(page.locator(".drowsy")).to_have_text(["drowsiness 0.9"])
        expect(tile(page, "new").locator(".why")).to_have_text("")
        expect_sound(page, "")
