"""How fast each file format is read, and in how much memory, at ten minutes and at eight hours.

The files are generated into the temporary folder, one at a time; the largest takes 1 GB.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.table import Row, print_rows
from towerwatch.files.recorded import open_recorded
from towerwatch.sensors.settings import EegSettings, GazeSettings

SHORT_S, LONG_S = 600, 8 * 3600
_NOISE = np.random.default_rng(0).normal


def _edf(path: Path, seconds: int) -> None:
    from tests.support.fake_files import brain_uv, write_edf

    data = write_edf(path, [f"EEG {number}" for number in range(32)], brain_uv(32, 1, 512), 512).read_bytes()
    header_bytes = int(data[184:192])
    with path.open("wb") as file:
        file.write(data[:236] + b"%-8d" % seconds + data[244:header_bytes])
        file.writelines(data[header_bytes:] for _ in range(seconds))


def _xdf(path: Path, seconds: int) -> None:
    from tests.support.fake_files import XdfWriter

    xdf, values = XdfWriter(), _NOISE(0, 20, (250, 8))
    xdf.stream(1, "cap", "EEG", 250, [{"unit": "uV"}] * 8)
    with path.open("wb") as file:
        for second in range(seconds):
            xdf.samples(1, [second] + [None] * 249, values)
            file.write(xdf.data)
            xdf.data.clear()


def _table(
    header: str, rate_hz: int, stamp: Callable[[float], str], ends: list[str]
) -> Callable[[Path, int], None]:
    def write(path: Path, seconds: int) -> None:
        with gzip.open(path, "wt", 1) if not header else path.open("w") as file:
            file.write(header)
            file.writelines(stamp(row / rate_hz) + ends[row % len(ends)] for row in range(seconds * rate_hz))

    return write


def _numbers(count: int, middle: float, spread: float, delimiter: str = ",") -> list[str]:
    return [
        "".join(f"{delimiter}{value:.3f}" for value in row) + "\n"
        for row in _NOISE(middle, spread, (997, count))
    ]


def _clock(time_s: float) -> str:
    return f"2024-03-01 {time_s // 3600:02.0f}:{time_s % 3600 // 60:02.0f}:{time_s % 60:06.3f}"


def _mind_monitor() -> Callable[[Path, int], None]:
    bands = [
        f"{band}_{place}"
        for band in ("Delta", "Theta", "Alpha", "Beta", "Gamma", "RAW")
        for place in ("TP9", "AF7", "AF8", "TP10")
    ]
    header = ",".join(["TimeStamp", *bands, *(f"Other_{number}" for number in range(13)), "Elements\n"])
    ends = _numbers(37, 800, 20)
    ends[500] += "," * 38 + "/muse/elements/blink\n"
    return _table(header, 256, _clock, ends)


def _tobii_ends() -> list[str]:
    def eye() -> dict[str, object]:
        return {
            "gazeorigin": [*_NOISE(0, 30, 3)],
            "gazedirection": [*_NOISE(0, 1, 3)],
            "pupildiameter": _NOISE(4, 0.2),
        }

    samples = (
        {
            "gaze2d": [*_NOISE(0.5, 0.1, 2)],
            "gaze3d": [*_NOISE(500, 50, 3)],
            "eyeleft": eye(),
            "eyeright": eye(),
        }
        for _ in range(997)
    )
    return [f',"data":{json.dumps(sample)}}}\n' for sample in samples]


def _pro_lab() -> Callable[[Path, int], None]:
    measures = (
        "Gaze direction {} X",
        "Gaze direction {} Y",
        "Gaze direction {} Z",
        "Pupil diameter {}",
        "Eye openness {}",
    )
    names = [measure.format(eye) for eye in ("left", "right") for measure in measures]
    header = ["Recording timestamp", "Sensor", "Validity left", "Validity right", *names, *"abcdefghijklmno"]
    ends = ["\tEye Tracker\tValid\tValid" + end.replace(".", ",") for end in _numbers(25, 4, 0.2, "\t")]
    ends[400:420] = ["\tEye Tracker\tInvalid\tInvalid" + "\t" * 25 + "\n"] * 20
    return _table("\t".join(header) + "\n", 120, lambda time_s: f"{time_s * 1e6:.0f}", ends)


def _neon(path: Path, seconds: int) -> None:
    from tests.support.fake_files import write_neon

    times_s = np.arange(200 * seconds) / 200
    write_neon(path, times_s, _NOISE(600, 100, (len(times_s), 2)), 8, times_s >= 0)


def _formats() -> list[tuple[str, str, Callable[[Path, int], None]]]:
    return [
        ("EDF, 32 channels at 512 Hz", "eeg", _edf),
        ("XDF, 8 channels at 250 Hz", "eeg", _xdf),
        (
            "Table, 8 channels at 250 Hz",
            "eeg",
            _table("time,Fp1,Fp2,C3,C4,P7,P8,O1,O2\n", 250, "{:.3f}".format, _numbers(8, 0, 20)),
        ),
        ("Mind Monitor, 39 columns at 256 Hz", "eeg", _mind_monitor()),
        (
            "Tobii, 100 Hz",
            "gaze",
            _table("", 100, '{{"type":"gaze","timestamp":{:.6f}'.format, _tobii_ends()),
        ),
        ("Neon, 200 Hz", "gaze", _neon),
        ("Tobii Pro Lab, 29 columns at 120 Hz", "gaze", _pro_lab()),
        (
            "Lid table with dates, 100 Hz",
            "gaze",
            _table("time;lid_left;lid_right\n", 100, _clock, _numbers(2, 0.8, 0.05, ";")),
        ),
    ]


def _read(kind: str, path: str) -> None:
    """Runs in a process of its own; prints CPU seconds and peak megabytes."""
    recorded = open_recorded((EegSettings if kind == "eeg" else GazeSettings)(source=path))
    start_s = time.process_time()
    for _ in recorded:
        pass
    peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(time.process_time() - start_s, int(peak_kb) / 1024)


def _trial(kind: str, write: Callable[[Path, int], None], seconds: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / "recording", seconds)
        cpu_s, peak_mb = subprocess.check_output([sys.executable, "-m", __spec__.name, kind, path]).split()
    return seconds / float(cpu_s), float(peak_mb)


def main() -> None:
    rows = []
    for name, kind, write in _formats():
        (_, short_mb), (speed, long_mb) = (_trial(kind, write, seconds) for seconds in (SHORT_S, LONG_S))
        rows.append(
            Row(
                name,
                f"8 h: {long_mb:.0f} MB",
                f"10 min: {short_mb:.0f} MB",
                f"{speed:,.0f}× real time",
                "500×",
            )
        )
    print_rows(rows)


if __name__ == "__main__":
    _read(*sys.argv[1:]) if sys.argv[1:] else main()
