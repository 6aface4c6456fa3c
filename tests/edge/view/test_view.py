"""The live view in Chromium, on a running console."""

import re
import signal
import stat
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from playwright.sync_api import expect

from tests.support.broker import Collector, Mosquitto
from tests.support.browser import chromium, opened, serving
from tests.support.commands import assert_refused, run
from tests.support.console import running_console, write_clip
from towerwatch.simulator.shift import Shift
from towerwatch.view.setup import assess

GREY_LEVELS_DRAWN = """new Set(
    document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1280, 960).data
).size"""


def test_an_installer_sees_the_picture_runs_the_set_up_and_rates(tmp_path):
    clip = write_clip(tmp_path / "clip.avi", Shift((("rested", 90.0),)))
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as bus, chromium() as browser:
        options = (
            "--camera",
            clip,
            "--eeg",
            "sim",
            "--broker",
            broker.url,
            "--record",
            tmp_path / "shift.mcap",
        )
        with running_console(*options, "--set", "camera.seat=0.2,0,0.8,1") as console:
            console.wait_for("state")
            with serving("view") as view, opened(browser, view.url) as page:
                expect(page.locator("#measures")).to_contain_text(
                    re.compile(r"open, P\(shut\).*Face height\d+ px")
                )
                expect(page.locator("#lost")).to_be_hidden()
                assert page.evaluate(GREY_LEVELS_DRAWN) > 100
                expect(page.locator("#electrodes")).to_contain_text("Fp1")

                page.fill("#screens", "1")
                page.click("#start")
                for prompt in ("screen 1 of 1", "strips", "shut your eyes"):
                    expect(page.locator("#prompt")).to_contain_text(prompt)
                    page.wait_for_timeout(3500)
                    page.click("#skip")
                expect(page.locator("#findings li")).to_contain_text(
                    ["Screen 1: PASS", "Strips: PASS", "a sleep can be missed"]
                )

                page.select_option("#every", "5")
                page.evaluate("const now = Date.now; Date.now = () => now() + 301e3")
                expect(page.locator("#due")).to_be_visible()
                page.get_by_text("7 sleepy").click()
                expect(page.locator("#rated")).to_contain_text("KSS 7 was recorded")
                expect(page.locator("#due")).to_be_hidden()
                assert bus.wait_for("audit")["command"]["value"] == 7

                root = view.url.rsplit("/", 2)[0]
                for request in (
                    Request(f"{root}/"),
                    Request(f"{root}/guess/"),
                    Request(view.url, headers={"Host": "a.example"}),
                ):
                    with pytest.raises(HTTPError, match="403"):
                        build_opener(ProxyHandler({})).open(request)
                socket = tmp_path / "state/towerwatch/local/console-1/view.sock"
                assert stat.S_IMODE(socket.stat().st_mode) == 0o600
                console.end(signal.SIGTERM)
                expect(page.locator("#lost")).to_contain_text("No connection")
                view.terminate()
                assert view.wait(30) == 0
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".jpg", ".png")]


def test_it_names_a_console_that_is_not_running():
    assert_refused(run("view", "--console", "t9"), "no console t9 is running")


def sights(closed, pitch_deg=0, yaw_deg=0, unobserved=None):
    seen = {"face_box_px": (0, 0, 9, 9), "problem": None, "unobserved": unobserved}
    return [seen | {"closed": closed, "pitch_deg": pitch_deg, "yaw_deg": yaw_deg}] * 10


@pytest.mark.parametrize(
    ("task", "seen", "status", "advice"),
    [
        ("screen", sights(False) * 9 + sights(True), "pass", ""),
        ("screen", sights(True, pitch_deg=25), "fail", "30 cm lower"),
        ("screen", sights(None, yaw_deg=55, unobserved="head_turned"), "warn", "controller's left"),
        ("screen", sights(None, unobserved="glare"), "warn", "Glare"),
        ("strips", sights(True), "fail", "activity"),
        ("strips", sights(None, 40, unobserved="head_down"), "pass", ""),
        ("shut", sights(True), "pass", ""),
        ("shut", [], "fail", "No face"),
    ],
)
def test_the_set_up_says_what_is_wrong_and_how_to_move_the_camera(task, seen, status, advice):
    finding = assess("step", task, seen)
    assert finding.status == status
    assert advice in (finding.fix or "")
