"""A sample of each format that we parse ourselves, and what must hold however it is damaged."""

import gzip

import numpy as np

from tests.support.fake_files import XdfWriter, brain_uv, write_edf, write_neon, write_table, write_tobii
from tests.support.fake_tobii import TRACKED
from towerwatch.errors import InputError
from towerwatch.files.recorded import open_recorded
from towerwatch.sensors.settings import EegSettings, GazeSettings
from towerwatch.signals.windows import windows_of

FORMATS = [
    *("edf", "edf+d", "eeg table", "openbci", "brainflow", "emotiv", "xdf"),
    *("gaze table", "pro lab", "tobii", "tobii unpacked", "neon", "gaze xdf"),
]
PIECES = [
    b"-",
    b"1e300",
    b"1e19",
    b"nan",
    b'"',
    b"\n",
    b",",
    b";",
    b"9" * 20,
    b"\xff" * 8,
    b"0",
    b"\0",
    b" ",
    b".",
]


def make(name, folder, seconds):
    """The settings' class and the file."""
    rate_hz = 250 if name == "brainflow" else 100
    path, brain = folder / name, brain_uv(2, seconds, rate_hz)
    numbers = np.arange(rate_hz * seconds)
    times_s = numbers / rate_hz
    if name.startswith("edf"):
        data = write_edf(path, ["Cz", "O1"], brain, 100).read_bytes()
        path.write_bytes(data.replace(b"EDF+C", b"EDF+D") if name == "edf+d" else data)
    elif name == "eeg table":
        write_table(path, ["time", "Cz", "O1"], [times_s, *brain])
    elif name == "openbci":
        write_table(
            path, [], [numbers % 256, *np.tile(brain, (4, 1))], above="%OpenBCI\n%Sample Rate = 100 Hz\n"
        )
    elif name == "brainflow":
        write_table(
            path, [], [numbers % 256, *np.tile(brain, (11, 1))[:21], 1.7e9 + times_s, 0 * numbers], "\t"
        )
    elif name == "emotiv":
        title = "sampling:100, labels:COUNTER INTERPOLATED AF3 O1, units:emotiv\n"
        write_table(path, [], [numbers % 129, 0 * numbers, *brain], ", ", title)
    elif name == "gaze table":
        stamps = [f"12:{int(time_s // 60):02}:{time_s % 60:05.2f}" for time_s in times_s]
        write_table(path, ["time", "azimuth", "elevation"], [stamps, *brain], ";")
    elif name == "pro lab":
        header = ["Recording timestamp", "Sensor", "Validity left", "Eye openness left"]
        words = [[word] * len(numbers) for word in ("Eye Tracker", "Valid", "8,5")]
        write_table(path, header, [10_000 * numbers, *words], "\t")
    elif name.startswith("tobii"):
        data = write_tobii(path, [TRACKED] * len(times_s)).read_bytes()
        path.write_bytes(data if name == "tobii" else gzip.decompress(data))
    elif name == "neon":
        path = write_neon(path, times_s, brain.T, 8, times_s >= 0) / "gaze ps1.raw"
    else:
        kind, labels = ("EEG", ("Cz", "O1")) if name == "xdf" else ("Gaze", ("azimuth", "elevation"))
        writer = XdfWriter()
        writer.stream(1, "cap", kind, 100, [{"label": label} for label in labels])
        for start in range(0, len(times_s), 50):
            writer.samples(1, [times_s[start]] + [None] * 49, brain.T[start : start + 50])
            writer.boundary()
        writer.clock_offset(1, 0, 0)
        writer.write(path)
    return GazeSettings if FORMATS.index(name) > FORMATS.index("xdf") else EegSettings, path


def parts(path):
    return sorted(path.parent.iterdir()) if path.suffix == ".raw" else [path]


def read_or_refuse(kind, path):
    try:
        blocks = list(open_recorded(kind(source=str(path))))
    except InputError:
        return
    times_s = np.concatenate([block.times_s for block in blocks])
    assert np.isfinite(times_s).all()
    assert times_s[0] >= 0
    assert (np.diff(times_s) > 0).all()
    list(windows_of([blocks]))
