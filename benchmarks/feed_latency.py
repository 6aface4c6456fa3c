"""From the camera frame that completes 3 s of closure to a subscriber: `python -m benchmarks.feed_latency`.

Whole consoles run in their own processes on the simulated camera, so the time covers the face and eye
models, the policy, the outbox and Mosquitto. Only the recovery timers are shortened, to fit in more sleeps.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Mosquitto
from towerwatch.config import load_console
from towerwatch.inputs import Input
from towerwatch.judgement.closures import Closures
from towerwatch.measures import Measures
from towerwatch.monitor import Monitor, Outcome
from towerwatch.runtime.live import LiveConsole, Stop
from towerwatch.simulator.shift import Shift

_SHIFT = Shift((("rested", 1.7), ("eyes_shut", 3.4)))
_QUICK_RECOVERY = {"wake_s": 0.25, "recovery_s": 0.25, "perclos_threshold": 0.99, "microsleep_window_s": 1}
_CONSOLES = 3
_ROUND_TRIPS = 300
_ROUND_TRIP_PAUSE_S = 0.01


def _crossing_times_s(url: str, name: str, folder: Path, seconds: float) -> list[float]:
    """Run a console, and return when each frame that completed a sleep was taken."""
    settings = {"camera": "sim", "broker": url, "state_dir": folder, "policy": _QUICK_RECOVERY}
    config = load_console(None, name, settings)
    verdicts: list[tuple[float, bool | None]] = []
    take = Monitor.take

    def take_and_note(monitor: Monitor, happened: Input) -> list[Outcome]:
        outcomes = take(monitor, happened)
        if isinstance(happened, Measures):
            verdicts.append((happened.time_s, monitor.sight.closed))
        return outcomes

    stop = Stop()
    console = LiveConsole(config, _SHIFT)
    threading.Timer(seconds, stop.set).start()
    with patch.object(Monitor, "take", take_and_note):
        console.run(stop)

    closures, crossings_s, asleep = Closures(config.policy, []), [], False
    for time_s, closed in verdicts:
        closures.longest_s = 0.0
        closures.add(time_s, closed)
        if closed:
            was_asleep, asleep = asleep, closures.longest_s >= config.policy.sleep_s
            if asleep and not was_asleep:
                crossings_s.append(time_s)
    return crossings_s


def _latencies_s(feed: Collector, name: str, crossings_s: list[float]) -> list[float]:
    """Until both the state and the event have arrived. A sleep that went unreported takes for ever."""
    arrivals_s = [
        [
            heard.received_s
            for heard in feed.heard
            if heard.topic.endswith(f"/{name}/{topic}") and heard.payload["state"] == "asleep"
        ]
        for topic in ("state", "event")
    ]
    return [
        max(next((time_s for time_s in times_s if time_s >= crossing_s), np.inf) for times_s in arrivals_s)
        - crossing_s
        for crossing_s in crossings_s
    ]


def _bare_round_trips_s(feed: Collector) -> list[float]:
    durations_s = []
    for _ in range(_ROUND_TRIPS):
        start_s = time.monotonic()
        feed.publish("reference", "{}")
        durations_s.append(time.monotonic() - start_s)
        time.sleep(_ROUND_TRIP_PAUSE_S)
    return durations_s


def measure(sleeps: int = 60) -> list[Row]:
    names = [f"c{index}" for index in range(_CONSOLES)]
    seconds = sleeps / _CONSOLES * _SHIFT.duration_s + 1
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as broker,
        Collector(broker.url) as feed,
        ProcessPoolExecutor(_CONSOLES, multiprocessing.get_context("spawn")) as pool,
    ):
        runs = {
            name: pool.submit(_crossing_times_s, broker.url, name, Path(folder), seconds) for name in names
        }
        crossings_s = {name: run.result() for name, run in runs.items()}
        bare_ms = 1000 * np.percentile(_bare_round_trips_s(feed), 99)
    latencies_ms = 1000 * np.concatenate([_latencies_s(feed, name, crossings_s[name]) for name in names])
    median_ms, p99_ms, worst_ms = np.percentile(latencies_ms, [50, 99, 100], method="higher")
    return [
        Row(
            f"Frame that completes a sleep to subscriber ({len(latencies_ms)} sleeps)",
            f"median {median_ms:.1f} ms, worst {worst_ms:.1f} ms",
            f"bare MQTT round trip, p99 {bare_ms:.1f} ms",
            f"p99 {p99_ms:.1f} ms",
            "p99 under 50 ms",
        )
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sleeps", type=int, default=300)
    print_rows(measure(parser.parse_args().sleeps))
