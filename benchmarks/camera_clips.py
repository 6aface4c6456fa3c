"""The recorded clips, their spoiled copies, and how the camera path is scored on them."""

import csv
import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from towerwatch.config import load_console
from towerwatch.drowsiness.model import load_model
from towerwatch.errors import InputError
from towerwatch.files.recorded import open_recorded
from towerwatch.inputs import Step
from towerwatch.judgement.camera import Sight
from towerwatch.measures import Measures
from towerwatch.messages import State
from towerwatch.monitor import Monitor
from towerwatch.samples import Frame, Image
from towerwatch.sensors.settings import CameraSettings
from towerwatch.vision.reader import FrameReader
from towerwatch.vision.skimmer import Skimmer

SEVERITY = ("unknown", "vacant", "normal", "fatigued", "asleep")
ALARMS = ("fatigued", "asleep")
LONG_CLOSURES = tuple(f"eye_closed_{number:02}" for number in (3, 10, 11, 18, 19, 20, 29, 32, 33))
AWAKE_PREFIXES = ("Phoning", "look_sideway")

_SLACK_FRAMES = 2
_RESAMPLED_FPS = 15

Spoiler = Callable[[list[Frame]], list[Frame]]


def data_folder() -> Path:
    return Path(os.environ.get("TOWERWATCH_DATA", ""))


def clips(name: str) -> list[Path]:
    """A folder of `video`, such as `zju` or `nir`."""
    folder = data_folder() / "video" / name
    paths = sorted(path for path in folder.glob("*") if path.suffix in (".avi", ".mp4"))
    if not paths:
        raise InputError(f"no clips in {folder}; set TOWERWATCH_DATA to the folder of real recordings")
    return paths


def decode(path: Path) -> list[Frame]:
    settings = CameraSettings.model_validate({"source": str(path)})
    return [Frame(frame.time_s, frame.image) for frame in open_recorded(settings) if isinstance(frame, Frame)]


def encode(source: Path, out: Path) -> Path:
    """With a sensor's noise, at 30 fps: an `.avi` as a USB camera's 640×480 MJPEG, else as 1080p H.264."""
    usb = ("scale=640:480", "-c:v mjpeg -q:v 4 -pix_fmt yuvj422p")
    scale, codec = (
        usb if out.suffix == ".avi" else ("scale=1350:1080,pad=1920:1080:-1", "-preset veryfast -b:v 4M")
    )
    filters = f"setpts=N/30/TB,{scale},setsar=1,noise=c0s=4:c0f=t"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", source, "-an", "-vf", filters, "-r", "30", *codec.split(), out],
        check=True,
    )
    return out


def measure(frames: Iterable[Frame]) -> list[Measures]:
    skimmer = Skimmer(FrameReader())
    return [seen for frame in chain(frames, [None]) for _, seen in skimmer.take(frame)]


@dataclass
class Judged:
    """What the default policy made of a clip, from a cold start."""

    states: list[State] = field(default_factory=list)
    sights: list[Sight] = field(default_factory=list)

    @property
    def worst(self) -> str:
        return max((state.state for state in self.states), key=SEVERITY.index)

    @property
    def nudges(self) -> int:
        return sum(now.nudge and not before.nudge for before, now in pairwise(self.states))

    @property
    def answered(self) -> bool:
        return bool(self.nudges) or self.worst in ALARMS

    @property
    def never_judged(self) -> bool:
        return self.worst in ("unknown", "vacant") and not self.nudges

    @property
    def yawns(self) -> int:
        return max(state.yawns or 0 for state in self.states)

    @property
    def seconds(self) -> float:
        return self.sights[-1].measures.time_s if self.sights else self.states[-1].uptime_s

    @property
    def unknown_s(self) -> float:
        ends_s = [*(state.uptime_s for state in self.states[1:]), self.seconds]
        return sum(
            end_s - s.uptime_s for s, end_s in zip(self.states, ends_s, strict=True) if s.state == "unknown"
        )


def judge(measures: Sequence[Measures]) -> Judged:
    config, judged = load_console(None, "benchmark", {"camera": "0"}), Judged()
    monitor = Monitor(config, 0.0, "benchmark", drowsiness=load_model())
    for seen in measures:
        monitor.take(seen)
        judged.sights.append(monitor.sight)
        if monitor.is_due(seen.time_s):
            outcomes = monitor.take(Step(seen.time_s, seen.time_s))
            judged.states += [outcome for outcome in outcomes if isinstance(outcome, State)]
    return judged


@dataclass
class BlinkScore:
    matched: int = 0
    missed: int = 0
    spurious: int = 0

    @property
    def f1(self) -> float:
        return 2 * self.matched / (2 * self.matched + self.missed + self.spurious)

    def add(self, shut: Iterable[object], blink_ids: dict[int, int]) -> None:
        """A run of closed frames that overlaps a labelled blink matches it, one to one."""
        blinks = defaultdict(list)
        for index, blink_id in blink_ids.items():
            if blink_id >= 0:
                blinks[blink_id].append(index)
        unmatched = list(blinks.values())
        closed = np.flatnonzero(list(map(bool, shut)))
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


def noisy(levels: float, frames: list[Frame], seed: int = 0) -> list[Frame]:
    height, *row_shape = frames[0].image.shape
    random = np.random.default_rng(seed)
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


def _flashed(frames: list[Frame]) -> list[Frame]:
    """As an infrared camera that lights every other frame sees a dark room."""
    dark = noisy(2, _exposed(0.01)(frames))
    return [(frames, dark)[index % 2][index] for index in range(len(frames))]


SPOILERS: dict[str, Spoiler] = {
    "darkened to 0.3": _exposed(0.3),
    "overexposed by 1.5": _exposed(1.5),
    "overexposed by 1.8": _exposed(1.8),
    "noise of 8 levels": partial(noisy, 8),
    "noise of 20 levels": partial(noisy, 20),
    "mirrored": _each_image(lambda image: cv2.flip(image, 1)),
    "half size": _rescaled(1 / 2),
    "third size": _rescaled(1 / 3),
    "15 fps": _resampled,
    "lit every other frame": _flashed,
}
