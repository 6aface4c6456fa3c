"""The recorded clips, their spoiled copies, and how the camera path is scored on them."""

import csv
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from towerwatch.config import load_console
from towerwatch.errors import InputError
from towerwatch.evidence import EyeReading
from towerwatch.messages import State
from towerwatch.monitor import Monitor
from towerwatch.samples import Frame, Image
from towerwatch.sensors.recorded import open_recorded
from towerwatch.sensors.settings import CameraSettings
from towerwatch.vision.reader import EyeReader

SEVERITY = ("unknown", "vacant", "normal", "fatigued", "asleep")
ALARMS = ("fatigued", "asleep")
LONG_CLOSURES = tuple(f"eye_closed_{number:02}" for number in (3, 10, 11, 18, 19, 20, 29, 32, 33))
AWAKE_PREFIXES = ("Phoning", "look_sideway")

_SLACK_FRAMES = 2
_RESAMPLED_FPS = 15

Spoiler = Callable[[list[Frame]], list[Frame]]


def clips(name: str) -> list[Path]:
    """`zju` or `nir`."""
    folder = Path(os.environ.get("TOWERWATCH_DATA", "")) / "video" / name
    paths = sorted(path for path in folder.glob("*") if path.suffix in (".avi", ".mp4"))
    if not paths:
        raise InputError(f"no clips in {folder}; set TOWERWATCH_DATA to the folder of real recordings")
    return paths


def decode(path: Path) -> list[Frame]:
    settings = CameraSettings.model_validate({"source": str(path)})
    return [frame for frame in open_recorded(settings) if isinstance(frame, Frame)]


def read_eyes(frames: Iterable[Frame]) -> list[EyeReading]:
    return list(map(EyeReader().read, frames))


def worst_state(readings: Iterable[EyeReading]) -> str:
    """What the default policy makes of the readings, from a cold start."""
    monitor = Monitor(load_console(None, "benchmark", {"camera": "0"}), 0.0, "benchmark")
    states = {"unknown"}
    for reading in readings:
        monitor.feed(reading)
        messages = monitor.step(reading.time_s, reading.time_s)
        states.update(message.state for message in messages if isinstance(message, State))
    return max(states, key=SEVERITY.index)


@dataclass
class BlinkScore:
    matched: int = 0
    missed: int = 0
    spurious: int = 0

    @property
    def f1(self) -> float:
        return 2 * self.matched / (2 * self.matched + self.missed + self.spurious)

    def add(self, readings: Sequence[EyeReading], blink_ids: dict[int, int]) -> None:
        """A run of closed frames that overlaps a labelled blink matches it, one to one."""
        blinks = defaultdict(list)
        for index, blink_id in blink_ids.items():
            if blink_id >= 0:
                blinks[blink_id].append(index)
        unmatched = list(blinks.values())
        closed = np.flatnonzero([bool(reading.closed) for reading in readings])
        for run in np.split(closed, np.flatnonzero(np.diff(closed) > _SLACK_FRAMES + 1) + 1):
            if not len(run) or run[-1] < min(blink_ids) or run[0] > max(blink_ids):
                continue
            first, last = run[0] - _SLACK_FRAMES, run[-1] + _SLACK_FRAMES
            if match := next((blink for blink in unmatched if blink[0] <= last and first <= blink[-1]), None):
                unmatched.remove(match)
                self.matched += 1
            else:
                self.spurious += 1
        self.missed += len(unmatched)


def blink_labels() -> dict[str, dict[int, int]]:
    """For each ZJU clip, the blink that each labelled frame belongs to, or -1."""
    labels: dict[str, dict[int, int]] = defaultdict(dict)
    with (clips("zju")[0].parent / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            labels[Path(row["file"]).stem][int(row["frame"])] = int(row["blink_id"])
    return labels


def _each_image(change: Callable[[Image], Any]) -> Spoiler:
    return lambda frames: [Frame(frame.time_s, change(frame.image)) for frame in frames]


def _exposed(gain: float) -> Spoiler:
    return _each_image(lambda image: cv2.convertScaleAbs(image, alpha=gain))


def _rescaled(scale: float) -> Spoiler:
    return _each_image(lambda image: cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA))


def _noisy(levels: float, frames: list[Frame]) -> list[Frame]:
    height, *row_shape = frames[0].image.shape
    random = np.random.default_rng(0)
    noise = random.normal(0, levels, (2 * height, *row_shape)).round().astype(np.int8)
    return _each_image(
        lambda image: cv2.add(image, noise[random.integers(height) :][:height], dtype=cv2.CV_8U)
    )(frames)


def _resampled(frames: list[Frame]) -> list[Frame]:
    """Frames are dropped or repeated, as a video converter would."""
    times_s = np.arange(0, frames[-1].time_s, 1 / _RESAMPLED_FPS)
    nearest = np.interp(times_s, [frame.time_s for frame in frames], range(len(frames))).round().astype(int)
    return [
        Frame(time_s, frames[index].image) for time_s, index in zip(times_s.tolist(), nearest, strict=True)
    ]


SPOILERS: dict[str, Spoiler] = {
    "darkened to 0.3": _exposed(0.3),
    "overexposed by 1.5": _exposed(1.5),
    "overexposed by 1.8": _exposed(1.8),
    "noise of 8 levels": partial(_noisy, 8),
    "noise of 20 levels": partial(_noisy, 20),
    "mirrored": _each_image(lambda image: cv2.flip(image, 1)),
    "half size": _rescaled(1 / 2),
    "third size": _rescaled(1 / 3),
    "15 fps": _resampled,
}
