"""What each live driver costs with its default settings, and how soon it reports a loss.

The fake device runs in this process and the driver in another, which is the one measured.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.table import Row, print_rows
from towerwatch.runtime.sources import LiveSensors
from towerwatch.samples import SensorFault
from towerwatch.sensors.settings import EegSettings, GazeSettings

MEASURED_S = 10


def _listen(kind: str, given: str) -> None:
    settings = (EegSettings if kind == "eeg" else GazeSettings)(**json.loads(given))
    with LiveSensors({settings.kind: settings}) as sensors:

        def until(fault: bool) -> None:
            while not any(isinstance(item, SensorFault) == fault for item in sensors.take(1)):
                pass

        until(fault=False)
        start_s, start_cpu_s = time.monotonic(), time.process_time()
        while time.monotonic() < start_s + MEASURED_S:
            sensors.take(1)
        load = (time.process_time() - start_cpu_s) / (time.monotonic() - start_s)
        print(load, psutil.Process().memory_info().rss / 2**20, flush=True)
        until(fault=True)
        print(flush=True)


def main() -> None:
    from tests.support.fake_lsl import FakeOutlet
    from tests.support.fake_neon import FakeNeon
    from tests.support.fake_serial import FakeCyton, FakeSerialTracker
    from tests.support.fake_tobii import FakeTobii

    devices = {
        "BrainFlow Cyton, 250 Hz": lambda folder: FakeCyton(folder, burst=5),
        "LSL, 32 channels at 512 Hz": lambda folder: FakeOutlet(
            "EEG", [{"unit": "uV"}] * 32, [[1] * 32], 512
        ),
        "Tobii, 100 Hz": lambda folder: FakeTobii(),
        "Neon, 200 Hz": lambda folder: FakeNeon(),
        "Serial, 100 Hz": FakeSerialTracker,
    }
    rows = []
    for name, make in devices.items():
        with tempfile.TemporaryDirectory() as folder, make(Path(folder)) as device:
            settings = device.settings()
            given = settings.model_dump_json(include={"source", "serial_port"})
            command = [sys.executable, "-m", __spec__.name, settings.kind, given]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as listener:
                load, memory_mb = map(float, listener.stdout.readline().split())
                device.drop()
                dropped_s = time.monotonic()
                listener.stdout.readline()
                result = f"loss reported after {time.monotonic() - dropped_s:.1f} s"
        rows.append(Row(name, f"{load:.1%} of a core, {memory_mb:.0f} MB", "", result, "5 s"))
    print_rows(rows)


if __name__ == "__main__":
    _listen(*sys.argv[1:]) if sys.argv[1:] else main()
