"""How soon a sleep is on the board and at the wake output, and how the board bears a fleet and a year.

`python -m benchmarks.board [FOLDER]` also saves screenshots there.
"""

import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Mosquitto
from tests.support.browser import chromium, opened, serving
from tests.support.commands import command_line, wait_until
from tests.support.feed import state
from towerwatch.board.history import Entry, History
from towerwatch.runtime.wake import WakeOutput

_SLEEPS = 30
_SCREENS_PX = ((1920, 1080), (1024, 768))
_AIMS_MS = {1: 250, 40: 250, 1000: 1000}
_YEAR_S, _YEAR_ENTRIES = 365 * 86_400, 500_000
# Resolves in the frame after the one that painted the probe's tile as asleep.
_PAINTED = """() => { window.painted = new Promise(done => { const look = () =>
    document.querySelector('.tile.asleep[data-key="local/a-probe"]')
    ? requestAnimationFrame(() => done(Date.now())) : requestAnimationFrame(look); look(); }); }"""


def _fleet(folder: Path, consoles: int, pictures: Path | None) -> Row:
    with (
        Mosquitto(folder, "allow_anonymous true\nmax_queued_messages 100000") as broker,
        chromium() as browser,
    ):
        simulate = command_line("simulate", "--consoles", consoles, "--broker", broker.url, "--box-faults")
        options = ("--broker", broker.url, "--port", 0, "--history", folder / f"{consoles}.sqlite3")
        with (
            serving("board", *options) as board,
            subprocess.Popen(simulate, stdout=subprocess.DEVNULL) as fleet,
            Collector(broker.url, "towerwatch/v1/local/a-probe/#") as probe,
            opened(browser, board.url, _SCREENS_PX[0]) as page,
        ):
            page.locator(".tile").nth(consoles - 1).wait_for(state="attached", timeout=180_000)
            page.wait_for_timeout(20_000)
            for width, height in reversed(_SCREENS_PX * bool(pictures)):
                page.set_viewport_size({"width": width, "height": height})
                page.wait_for_timeout(500)
                page.screenshot(path=f"{pictures}/board-{consoles}-{width}.png")
            shown_ms, bare_ms, process = [], [], psutil.Process(board.pid)
            process.cpu_percent()
            for seq in range(_SLEEPS):
                probe.publish("towerwatch/v1/local/a-probe/state", state(seq).model_dump_json())
                page.locator('.tile.normal[data-key="local/a-probe"]').wait_for(state="attached")
                page.evaluate(_PAINTED)
                time.sleep(random.uniform(0.2, 0.6))
                sent_s = time.time()
                probe.publish(
                    "towerwatch/v1/local/a-probe/state",
                    state(seq, "asleep", episode_id="x").model_dump_json(),
                )
                bare_ms.append(1000 * (time.time() - sent_s))
                shown_ms.append(page.evaluate("painted") - 1000 * sent_s)
            cost = f"{process.memory_info().rss / 1e6:.0f} MB, {process.cpu_percent():.0f}% of a core"
            fleet.terminate()
    return Row(
        f"A sleep, from the bus to the screen, {consoles} consoles",
        f"median {np.median(shown_ms):.0f} ms, worst of {_SLEEPS} {max(shown_ms):.0f} ms",
        f"a bare MQTT round trip, {np.median(bare_ms):.1f} ms",
        cost,
        f"{_AIMS_MS[consoles]} ms, 300 MB",
    )


def _year(folder: Path) -> Row:
    path, start_s = folder / "year.sqlite3", time.time() - _YEAR_S
    with closing(History(path, 400)) as history:
        for first in range(0, _YEAR_ENTRIES, 10_000):
            times_s = {n: start_s + _YEAR_S * n / _YEAR_ENTRIES for n in range(first, first + 10_000)}
            history.add(
                Entry(t, "s", f"c{n % 40}", "event", "raised", f"a{n}", message=str(n))
                for n, t in times_s.items()
            )
    taken_ms = {}
    with (
        Mosquitto(folder) as broker,
        serving("board", "--broker", broker.url, "--port", 0, "--history", path) as board,
        chromium() as browser,
        opened(browser, board.url) as page,
    ):
        for name, console, text in (
            ("the newest", "", ""),
            ("one console", "c7", ""),
            ("a word that is nowhere", "", "zz"),
        ):
            page.evaluate("document.querySelector('tbody').replaceChildren()")
            page.evaluate(
                "([c, t]) => { const f = document.forms.filter; f.console.value = c; f.text.value = t; }",
                [console, text],
            )
            started_s = time.monotonic()
            page.click("#show-history")
            page.locator("tbody tr").first.wait_for()
            taken_ms[name] = 1000 * (time.monotonic() - started_s)
    times = "; ".join(f"{name} {ms:.0f} ms" for name, ms in taken_ms.items())
    return Row(
        f"A page of a year's history, {_YEAR_ENTRIES:,} events",
        times,
        "",
        f"{path.stat().st_size / 1e6:.0f} MB",
        "1 s",
    )


def _wake(folder: Path) -> Row:
    log, delays_ms = folder / "woken", []
    with WakeOutput(["sh", "-c", f'date +%s.%N > "{log}-$0"']) as output:
        for seq in range(_SLEEPS):
            for name, signal in (("asleep", "alarm"), ("normal", "off")):
                time.sleep(0.05)
                stamp = Path(f"{log}-{signal}")
                stamp.write_text("")
                sent_s = time.time()
                output.publish(state(seq, name))
                delays_ms.append(1000 * (float(wait_until(stamp.read_text)) - sent_s))
    return Row(
        "From a state to the wake command's first act",
        f"worst of {len(delays_ms)} {max(delays_ms):.0f} ms",
        "",
        "",
        "100 ms",
    )


def measure(pictures: Path | None = None) -> list[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return [*(_fleet(folder, consoles, pictures) for consoles in _AIMS_MS), _year(folder), _wake(folder)]


if __name__ == "__main__":
    print_rows(measure(*map(Path, sys.argv[1:])))
