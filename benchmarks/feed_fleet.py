"""A simulated fleet on one Mosquitto, for lost events and late states: `python -m benchmarks.feed_fleet`

A state is late when it arrives after the one before it has expired, so that its console looked stale.
"""

import argparse
import logging
import multiprocessing
import resource
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Mosquitto
from towerwatch.config import load_console
from towerwatch.fleet.simulation import simulated_fleet
from towerwatch.messages import STATE_VALID_FOR_S, Event, Message, State

_DRAIN_S = 2.0
_SPARE_FILES = 100
# The collector, and the simulator's trial of the broker.
_OTHER_CLIENTS = 2


@dataclass
class _Made:
    events: dict[str, list[int]] = field(default_factory=dict)
    states: int = 0
    cpu_s: float = 0.0
    memory_mb: float = 0.0

    def note(self, message: Message) -> None:
        if isinstance(message, Event):
            self.events.setdefault(message.console, []).append(message.seq)
        self.states += isinstance(message, State)


def _play(url: str, consoles: int, seconds: float) -> _Made:
    made = _Made()
    logging.getLogger("towerwatch").setLevel(logging.ERROR)
    with simulated_fleet(load_console(None, None, {"broker": url}), consoles, on_message=made.note) as fleet:
        while fleet.consoles[-1].ticks == 0:
            fleet.run_for(1)
        fleet.run_for(seconds)
    made.cpu_s = time.process_time()
    made.memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return made


def run(consoles: int, seconds: float) -> list[Row]:
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, consoles + _SPARE_FILES), ceiling))
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Collector(broker.url) as feed,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        made = pool.submit(_play, broker.url, consoles, seconds).result()
        time.sleep(_DRAIN_S)
        connections = broker.log().count("New client connected") - _OTHER_CLIENTS

    wall_offset_s = time.time() - time.monotonic()
    events: dict[str, dict[int, None]] = defaultdict(dict)
    arrivals_s: dict[str, list[float]] = defaultdict(list)
    delays_s = []
    for heard in (heard for heard in feed.heard if heard.name in ("state", "event")):
        payload = heard.payload
        made_s = datetime.fromisoformat(payload["time"]).timestamp()
        delays_s.append(heard.received_s + wall_offset_s - made_s)
        if heard.name == "event":
            events[payload["console"]][payload["seq"]] = None
        else:
            arrivals_s[payload["console"]].append(heard.received_s)
    lost = sum(len(set(seqs) - set(events[console])) for console, seqs in made.events.items())
    disordered = sum(list(seqs) != sorted(seqs) for seqs in events.values())
    gaps_s = np.array(
        [later - earlier for times_s in arrivals_s.values() for earlier, later in pairwise(times_s)]
    )
    return [
        Row(
            f"Events of {len(arrivals_s)} consoles in {seconds:g} s",
            f"{sum(map(len, made.events.values()))} made",
            f"{connections} connections",
            f"{lost} lost; {disordered} consoles out of order",
            "none lost",
        ),
        Row(
            "States",
            f"{made.states} made, {sum(map(len, arrivals_s.values()))} heard",
            f"valid for {STATE_VALID_FOR_S:g} s",
            f"{(gaps_s > STATE_VALID_FOR_S).sum()} late; longest gap {gaps_s.max():.2f} s",
            "none late",
        ),
        Row(
            "Made to heard",
            f"simulator: {made.cpu_s:.0f} s of CPU, {made.memory_mb:.0f} MB",
            "",
            f"p99 {1000 * np.percentile(delays_s, 99):.0f} ms, worst {1000 * max(delays_s):.0f} ms",
            "",
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--consoles", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=300)
    print_rows(run(**vars(parser.parse_args())))
