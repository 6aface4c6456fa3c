"""CPU, memory and start-up of a live console, with every thread counted: `python -m benchmarks.console`."""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.camera_clips import clips, encode
from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Mosquitto
from tests.support.commands import command_line
from tests.support.fake_files import brain_uv
from tests.support.fake_lsl import FakeOutlet
from tests.support.fake_tobii import FakeTobii
from towerwatch.fusion.model import BUNDLED_MODEL

_SETTLE_S, _MEASURE_S = 15, 60
_CHANNELS, _EEG_HZ, _FPS = 32, 512, 30


def _run(what: str, target: str, folder: Path, *options: object) -> Row:
    folder.mkdir()
    with Mosquitto(folder) as broker, Collector(broker.url) as subscriber:
        line = command_line("run", "--broker", broker.url, "--set", f"state_dir={folder}", *options)
        started_s = time.monotonic()
        with psutil.Popen(line, stdout=subprocess.DEVNULL) as console:
            try:
                subscriber.wait_for("state")
                first_state_s = time.monotonic() - started_s
                time.sleep(_SETTLE_S)
                before_s = sum(console.cpu_times()[:4])
                time.sleep(_MEASURE_S)
                share = (sum(console.cpu_times()[:4]) - before_s) / _MEASURE_S
                memory = console.memory_full_info()
                last = subscriber.payloads("state")[-1]
            finally:
                stopping_s = time.monotonic()
                console.terminate()
        stop_s = time.monotonic() - stopping_s
    assert last["perclos"] is not None and last["sensors"]["camera"]["rate_hz"] > _FPS - 1, last
    assert "--eeg" not in options or last["fatigue_probability"] is not None, last
    result = f"first state after {first_state_s:.1f} s, stops in {stop_s:.1f} s"
    return Row(what, f"{share:.1%} of a core, {memory.rss / 1e6:.0f} MB", "", result, target)


def measure() -> list[Row]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        camera = ("--camera", encode(clips("conversation")[0], folder / "face.avi"))
        rows = [_run("A live console: 640×480 MJPEG at 30 fps", "3%", folder / "camera", *camera)]
        samples = brain_uv(_CHANNELS, 2, _EEG_HZ).T.tolist()
        with FakeOutlet("EEG", [{"unit": "uV"}] * _CHANNELS, samples, _EEG_HZ) as eeg, FakeTobii() as gaze:
            more = ("--eeg", eeg.settings().source, "--gaze", gaze.settings().source, "--record", folder)
            model = ("--set", f"models.fusion={BUNDLED_MODEL}")
            what = "The same with 32 channels of LSL, Tobii glasses and a recording"
            rows.append(_run(what, "5%, 200 MB", folder / "whole", *camera, *more, *model))
    return rows


if __name__ == "__main__":
    print_rows(measure())
