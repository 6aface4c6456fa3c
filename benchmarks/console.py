"""CPU, memory and start-up of a whole live console: `python -m benchmarks.console`."""

import json
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import psutil

from benchmarks.camera_clips import clips, decode
from benchmarks.signals import write_files
from benchmarks.table import Row, print_rows
from tests.support.broker import Collector, Mosquitto
from towerwatch.fusion.model import BUNDLED_MODEL

_SIZE_PX, _FPS = (640, 480), 30
_SETTLE_S, _MEASURE_S = 10, 60
# `towerwatch run`, which also tells which of its threads decode the files.
_RUN = f"""
import json, sys, threading
from towerwatch.cli.main import main
def tell():
    players = [thread.native_id for thread in threading.enumerate() if thread.name.endswith("player")]
    print(json.dumps(players), file=sys.stderr)
threading.Timer({_SETTLE_S / 2}, tell).start()
main()
"""


def _write_video(path: Path) -> Path:
    """A real face, played forwards and backwards so that it never jumps."""
    images = [cv2.resize(frame.image, _SIZE_PX) for frame in decode(clips("zju")[-1])]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), _FPS, _SIZE_PX, images[0].ndim == 3)
    for image in islice(cycle(images + images[-2:0:-1]), (2 * _SETTLE_S + _MEASURE_S) * _FPS):
        writer.write(image)
    writer.release()
    return path


def _cpu_s(process: psutil.Process, source_threads: list[int]) -> tuple[float, float]:
    """Of everything but the sources' decoding, and of that."""
    sources_s = sum(
        user_s + system_s for number, user_s, system_s in process.threads() if number in source_threads
    )
    return sum(process.cpu_times()[:4]) - sources_s, sources_s


def measure() -> list[Row]:
    with (
        TemporaryDirectory() as scratch,
        Mosquitto(Path(scratch)) as broker,
        Collector(broker.url) as subscriber,
    ):
        eeg, gaze = write_files(Path(scratch), 180)
        line = [sys.executable, "-c", _RUN, "run", "--broker", broker.url, "--eeg", eeg, "--gaze", gaze]
        line += ["--camera", _write_video(Path(scratch) / "face.avi")]
        line += ["--set", f"models.fusion={BUNDLED_MODEL}", "--set", f"state_dir={scratch}"]
        started_s = time.monotonic()
        with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as console:
            try:
                subscriber.wait_for("state")
                first_state_s = time.monotonic() - started_s
                source_threads = json.loads(console.stderr.readline())
                time.sleep(_SETTLE_S / 2)
                before = _cpu_s(console, source_threads)
                time.sleep(_MEASURE_S)
                after = _cpu_s(console, source_threads)
                pss_mb = sum(each.memory_full_info().pss for each in (console, *console.children(True))) / 1e6
                last = subscriber.payloads("state")[-1]
            finally:
                stopping_s = time.monotonic()
                console.terminate()
        stop_s = time.monotonic() - stopping_s
    assert last["perclos"] is not None and last["fatigue_probability"] is not None, last
    assert last["sensors"]["camera"]["rate_hz"] > _FPS - 1, last
    ours, sources = ((late - early) / _MEASURE_S for early, late in zip(before, after, strict=True))
    return [
        Row(
            "A live console: 640×480 at 30 fps, 32 channels at 512 Hz, gaze at 100 Hz, MQTT",
            f"{ours:.1%} of a core",
            f"decoding the files takes another {sources:.1%}",
            f"{pss_mb:.0f} MB PSS, first state after {first_state_s:.1f} s, stops in {stop_s:.1f} s",
            "5%, 200 MB, 2 s, 2 s",
        )
    ]


if __name__ == "__main__":
    print_rows(measure())
