"""Growth in memory and drift in timing over a long run: `python -m benchmarks.soak`."""

import subprocess
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import typer

from benchmarks.long_shift import SHIFT, play_seconds
from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Link, Mosquitto
from tests.support.commands import command_line
from tests.support.fake_serial import FakeCyton, FakeSerialTracker
from towerwatch.config import load_console
from towerwatch.messages import STATE_PERIOD_S, Message
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Pipeline

_DAY_S = 86_400
_FAULT_S, _CALM_S = 10, 20
_LIDS_OPEN, _LIDS_SHUT = "10.5,-2,3.4,3.6,0.9,0.8,1", "10.5,-2,3.4,3.6,0.02,0.02,1"


def _own_mb(process: psutil.Process) -> float:
    """Without libraries' pages, which the kernel takes back as it likes and which would hide a leak."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


class _SleepTimes:
    """When in the repeating script the first and the latest sleep were announced."""

    first_s: float | None = None
    latest_s = 0.0
    sleeps = 0

    def publish(self, message: Message) -> None:
        if message.topic_name == "event" and message.phase == "escalated":
            self.latest_s = message.uptime_s % SHIFT.duration_s
            self.first_s = self.first_s or self.latest_s
            self.sleeps += 1


def simulated_days(days: float) -> Row:
    config = load_console(None, None, {"camera": "sim", "eeg": "sim", "gaze": "sim"})
    pipeline, sleeps, process = (
        Pipeline(config, load_models(config, reads_frames=False), 0.0),
        _SleepTimes(),
        psutil.Process(),
    )
    pipeline.outputs.append(sleeps)
    marks = [
        (_own_mb(process), time.process_time())
        for second in islice(play_seconds(pipeline, fps=10, eeg_hz=125, channels=4), round(days * _DAY_S))
        if second % 3600 == 0
    ]
    (_, start_s), (_, early_s), *_, (_, before_s), (late_mb, late_s) = marks
    # Against the lowest hour: memory freed after the set-up must not hide a leak.
    least_mb = min(memory_mb for memory_mb, _ in marks[1:])
    return Row(
        f"{days:g} simulated days of eye readings, EEG and gaze, with {sleeps.sleeps} sleeps",
        f"{late_mb:.1f} MB and {late_s - before_s:.1f} s of CPU in the last hour",
        f"{least_mb:.1f} MB at least, and {early_s - start_s:.1f} s in the second hour",
        f"{late_mb - least_mb:+.1f} MB; sleep is timed {sleeps.latest_s - sleeps.first_s:+.3f} s later",
        "under 2 MB, no drift",
    )


def real_minutes(minutes: float) -> Row:
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch) / name for name in ("broker", "eeg", "gaze")]
        for folder in folders:
            folder.mkdir()
        with (
            Mosquitto(folders[0]) as broker,
            Link(broker.url) as link,
            FakeCyton(folders[1]) as headset,
            FakeSerialTracker(folders[2]) as glasses,
            Collector(broker.url) as subscriber,
        ):
            faults = [
                (broker.kill, broker.start),
                (headset.drop, headset.restore),
                (
                    lambda: setattr(glasses, "rest_of_line", _LIDS_SHUT),
                    lambda: setattr(glasses, "rest_of_line", _LIDS_OPEN),
                ),
                (link.cut, link.mend),
                (glasses.drop, glasses.restore),
            ]
            line = command_line(
                "run", "--camera", "sim", "--eeg", "brainflow:cyton", "--gaze", f"serial:{glasses.port}"
            )
            line += ["--set", f"eeg.serial_port={headset.port}", "--set", f"state_dir={scratch}"]
            line += ["--broker", link.url, "--record", scratch]
            marks = []
            with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as console:
                try:
                    time.sleep(_CALM_S)
                    for begin, end in islice(cycle(faults), round(60 * minutes / (_FAULT_S + _CALM_S))):
                        begin()
                        time.sleep(_FAULT_S)
                        end()
                        time.sleep(_CALM_S)
                        marks.append((_own_mb(console), console.num_threads(), console.num_fds()))
                    states = subscriber.payloads("state")
                finally:
                    console.terminate()
    # Each kind of fault loads code the first time, so growth counts from the end of the first round.
    early, late = marks[len(faults) - 1], marks[-1]
    early_s, late_s = (
        min(state["uptime_s"] % STATE_PERIOD_S for state in part) for part in (states[5:35], states[-30:])
    )
    describe = "{:.1f} MB, {} threads, {} descriptors".format
    return Row(
        f"{minutes:g} real minutes of `run --record` with {len(marks)} faults of broker, link and sensors",
        describe(*late),
        describe(*early) + " after the first round",
        f"{late[0] - early[0]:+.1f} MB; the 2 s beat has moved {late_s - early_s:+.3f} s",
        "under 2 MB, no drift",
    )


def main(days: float = 7, minutes: float = 30) -> None:
    """Either part is skipped with 0."""
    print_rows(part(length) for part, length in ((simulated_days, days), (real_minutes, minutes)) if length)


if __name__ == "__main__":
    typer.run(main)
