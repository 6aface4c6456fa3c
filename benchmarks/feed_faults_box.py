"""The console that `feed_faults` mistreats: the real policy and publisher, with an episode every second.

It prints each message once the publisher has it. A number on stdin steps its wall clock by that many seconds.
"""

import logging
import os
import select
import sys
import time
from itertools import cycle
from unittest.mock import patch

from towerwatch.bus.outbox import Outbox
from towerwatch.config import load_console
from towerwatch.fleet.scenes import TICK_S, Act
from towerwatch.fleet.simulation import SimulatedConsole
from towerwatch.messages import Message
from towerwatch.runtime.live import stop_on_signals

_SCRIPT: tuple[Act, ...] = ("eyes_shut", "eyes_shut", "rested", "rested")
_QUICK_POLICY = {
    "microsleep_s": 0.5,
    "sleep_s": 1.5,
    "wake_s": 0.25,
    "recovery_s": 0.25,
    "perclos_threshold": 0.99,
}
_SPEED = 4


def _report(message: Message) -> None:
    # One write, so that a kill cannot leave half a line.
    os.write(sys.stdout.fileno(), f"{message.topic_name} {message.model_dump_json()}\n".encode())


def main(url: str, state_dir: str) -> None:
    logging.getLogger("towerwatch").setLevel(logging.ERROR)
    sensors = dict.fromkeys(("camera", "eeg", "gaze"), "sim")
    config = load_console(
        None, "c1", {**sensors, "broker": url, "state_dir": state_dir, "policy": _QUICK_POLICY}
    )
    offset_s, true_time = 0.0, time.time
    with (
        Outbox(config.broker, config.folder) as outbox,
        stop_on_signals() as stop,
        patch("time.time", lambda: true_time() + offset_s),
    ):
        console = SimulatedConsole(config, cycle(_SCRIPT), _report, outbox)
        while not stop.is_set():
            console.step()
            if select.select([sys.stdin], [], [], TICK_S / _SPEED)[0]:
                offset_s += float(sys.stdin.readline())
        console.begin_stop()
        console.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
