"""Wall time of the commands as a user calls them, start-up included: `python -m benchmarks.commands`."""

import os
import sys
import time
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory

from benchmarks.signals import write_files
from benchmarks.table import Row, print_rows
from tests.support.commands import command_line

_REPEATS = 3


def _fastest_s(line: list[str]) -> float:
    times_s = []
    for _ in range(_REPEATS):
        started_s = time.monotonic()
        run(line, capture_output=True, check=True)
        times_s.append(time.monotonic() - started_s)
    return min(times_s)


def measure() -> list[Row]:
    data = Path(os.environ["TOWERWATCH_DATA"])
    with TemporaryDirectory() as scratch:
        site, recording = Path(scratch) / "site.toml", Path(scratch) / "short.mcap"
        site.write_text("".join(f'[consoles.c{number}]\neeg = "lsl:{number}"\n' for number in range(1000)))
        run(
            command_line("replay", "--eeg", "sim", "--gaze", "sim", "--record", recording),
            capture_output=True,
            check=True,
        )
        eeg, gaze = write_files(Path(scratch), 3600)
        minute = ("--eeg", data / "devices/eeg_500hz.edf", "--gaze", data / "devices/tobii_g3/gazedata.gz")
        lines = {
            "`--help`": command_line("--help"),
            "`towerwatch-train --help`": command_line("--help", program="towerwatch-train"),
            "`towerwatch-export --help`": command_line("--help", program="towerwatch-export"),
            "`check` of 1,000 consoles": command_line("check", "--config", site),
            "`replay` of a 6 s clip, 960×1280": command_line(
                "replay", "--camera", data / "video/nir/eye_closed_11.avi"
            ),
            "`replay` of a 3-minute recording": command_line("replay", recording),
            "`report` of it": command_line("report", recording),
            "`trial` of it": command_line("trial", scratch, "--json"),
            "`towerwatch-train drowsiness evaluate`": command_line(
                "drowsiness", "evaluate", data / "blinks/rldd.csv", program="towerwatch-train"
            ),
            "`features` of a minute": command_line("features", *minute),
            "`features` of an hour, 32 channels": command_line("features", "--eeg", eeg, "--gaze", gaze),
            "`classify-eyes` of 4,846 crops": command_line("classify-eyes", data / "eyes/cew.zip"),
            "`classify-eyes` of 76,016 crops": command_line("classify-eyes", data / "eyes/mrl.zip"),
        }
        floor_s = _fastest_s([sys.executable, "-c", "import numpy"])
        taken_s = {what: _fastest_s(line) for what, line in lines.items()}
    floor = f"importing NumPy, {floor_s:.2f} s"
    return [
        Row(what, f"{seconds:.2f} s", floor, f"{seconds / floor_s:.0f}×", "")
        for what, seconds in taken_s.items()
    ]


if __name__ == "__main__":
    print_rows(measure())
