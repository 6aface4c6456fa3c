"""Random faults against a console and Mosquitto, up to three at once: `python -m benchmarks.feed_faults`.

The broker saves as the shipped configuration does, and the subscriber keeps a session. A full disk is a file
size limit of 0 on the console's process; a clock step shifts what `time.time` returns there.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Link, Mosquitto, retained
from tests.support.commands import wait_until
from tests.support.feed import PREFIX

_SHIPPED_CONFIG = Path(__file__).parents[1] / "systemd/mosquitto.conf"
_KINDS = ("broker kill", "half-open", "process kill", "full disk", "clock step")
_HOLD_S = (0.1, 3.0)
_LONGEST_CALM_S = 4.0
_DAY_S = 86_400
_RECOVERY_LIMIT_S = 15.0
_DRAIN_S = 2.0

Key = tuple[str, int]


def _key(message: dict[str, Any]) -> Key:
    return message["boot_id"], message["seq"]


class _Box:
    """The console's process, and what it says that it has published."""

    def __init__(self, url: str, folder: Path) -> None:
        self._arguments = [sys.executable, "-m", "benchmarks.feed_faults_box", url, str(folder)]
        self.events: list[dict[str, Any]] = []
        self.unsaveable: set[Key] = set()
        """Made while the disk was full, by a process that was killed before it had room again."""
        self.start()

    def start(self) -> None:
        self.state: dict[str, Any] | None = None
        self._full_since: int | None = None
        self.process = subprocess.Popen(
            self._arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        wait_until(lambda: self.state)

    def end(self, kill: bool) -> None:
        self.process.kill() if kill else self.process.terminate()
        self._reader.join()
        self.process.wait()
        if self._full_since is not None:
            self.unsaveable |= set(map(_key, self.events[self._full_since :]))

    def set_disk_full(self, full: bool) -> None:
        if self.process.poll() is None:
            self._full_since = len(self.events) if full else None
            limit = 0 if full else resource.RLIM_INFINITY
            resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    def step_clock(self, seconds: float) -> None:
        if self.process.poll() is None:
            print(seconds, file=self.process.stdin, flush=True)

    def _read(self) -> None:
        for line in self.process.stdout or ():
            name, _, text = line.partition(" ")
            if name == "event":
                self.events.append(json.loads(text))
            elif name == "state":
                self.state = json.loads(text)


def _seconds_until_right(broker: Mosquitto, box: _Box) -> float | None:
    """Until a newcomer is told `online`, and a state no older than the console's newest at the start."""
    assert box.state is not None
    (boot_id, seq), start_s = _key(box.state), time.monotonic()
    while time.monotonic() - start_s < _RECOVERY_LIMIT_S:
        told = retained(broker.url)
        state = told.get(PREFIX + "state", {})
        if (
            told.get(PREFIX + "availability") == "online"
            and state.get("boot_id") == boot_id
            and state["seq"] >= seq
        ):
            return time.monotonic() - start_s
        time.sleep(_HOLD_S[0])
    return None


def _mistreat(kinds: list[str], broker: Mosquitto, link: Link, box: _Box, chance: random.Random) -> None:
    actions: dict[str, tuple[Callable[[], None], Callable[[], None]]] = {
        "broker kill": (broker.kill, broker.start),
        "half-open": (link.cut, link.mend),
        "process kill": (lambda: box.end(kill=True), box.start),
        "full disk": (lambda: box.set_disk_full(True), lambda: box.set_disk_full(False)),
        "clock step": (lambda: box.step_clock(chance.uniform(-_DAY_S, _DAY_S)), lambda: None),
    }
    for kind in kinds:
        actions[kind][0]()
        time.sleep(chance.uniform(*_HOLD_S))
    for kind in chance.sample(kinds, len(kinds)):
        actions[kind][1]()


def run(faults: int, seed: int) -> list[Row]:
    chance, tally, recoveries_s = random.Random(seed), Counter[str](), []
    saving = [
        line
        for line in _SHIPPED_CONFIG.read_text().splitlines()
        if line.startswith(("persist", "autosave", "max_"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        config = "\n".join(["allow_anonymous true", f"persistence_location {folder}/", *saving])
        with (
            Mosquitto(Path(folder), config) as broker,
            Collector(broker.url, session="alarm-system") as feed,
            Link(broker.url) as link,
        ):
            box = _Box(link.url, Path(folder))
            try:
                while (left := faults - tally.total()) > 0:
                    time.sleep(chance.uniform(0, _LONGEST_CALM_S))
                    kinds = chance.sample(_KINDS, min(chance.randint(1, 3), left))
                    tally.update(kinds)
                    _mistreat(kinds, broker, link, box, chance)
                    recoveries_s.append(_seconds_until_right(broker, box))
                time.sleep(_DRAIN_S)
            finally:
                box.end(kill=False)
            time.sleep(_DRAIN_S)
            left_behind = retained(broker.url)

    arrived = {_key(event): event for event in feed.payloads("event")}
    made = {_key(event): event for event in box.events}
    missing = {key for key, event in made.items() if arrived.get(key) != event}
    in_order = [key for key in arrived if key in made] == [key for key in made if key in arrived]
    unclosed = {event["id"] for event in arrived.values()} - {
        event["id"] for event in arrived.values() if event["phase"] == "cleared"
    }
    unsaveable_ids = {made[key]["id"] for key in box.unsaveable}
    final = (left_behind[PREFIX + "availability"], left_behind[PREFIX + "state"]["state"])
    wrong = recoveries_s.count(None) + (final != ("stopped", "unknown"))
    return [
        Row(
            f"Events through {faults} faults",
            f"{len(made)} made, {len(feed.payloads('event')) - len(arrived)} repeated",
            ", ".join(f"{tally[kind]} {kind}" for kind in _KINDS),
            f"{len(missing - box.unsaveable)} lost; {len(missing & box.unsaveable)} killed on a full disk; "
            + ("in order" if in_order else "OUT OF ORDER"),
            "none lost that the disk could hold",
        ),
        Row(
            "Alarms never cleared",
            f"{len({event['id'] for event in made.values()})} raised",
            "",
            f"{len(unclosed - unsaveable_ids)}, and {len(unclosed & unsaveable_ids)} killed on a full disk",
            "",
        ),
        Row(
            "Retained state afterwards",
            f"{len(recoveries_s) + 1} checks",
            "",
            f"{wrong} wrong; right again within {max(filter(None, recoveries_s), default=0):.1f} s",
            "none wrong",
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    print_rows(run(**vars(parser.parse_args())))
