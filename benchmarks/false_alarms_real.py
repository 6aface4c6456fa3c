"""What the real recordings give: the camera path's runs of error, and the policy's false episodes."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.camera_clips import AWAKE_PREFIXES, LONG_CLOSURES, blink_labels, clips, decode, read_eyes
from towerwatch.config import load_console
from towerwatch.evidence import EyeReading
from towerwatch.messages import Event
from towerwatch.monitor import Monitor
from towerwatch.samples import GazeBlock

OPEN, CLOSED, UNOBSERVED = 0, 1, 2
Verdicts = NDArray[np.int8]

_SLACK_FRAMES = 2
# Errors this close together are kept as one run, so that resampling keeps a flicker whole.
_SAME_RUN_WITHIN_S = 1.0
_LID_BLOCK_SAMPLES = 20


@dataclass(frozen=True)
class ErrorRun:
    verdicts: Verdicts
    frame_s: float


@dataclass
class Errors:
    """The runs of wrong or missing verdicts in `seconds` of video."""

    seconds: float = 0.0
    runs: list[ErrorRun] = field(default_factory=list)

    def add(self, verdicts: Verdicts, right: int, frame_s: float) -> None:
        self.seconds += len(verdicts) * frame_s
        for run in _runs(np.flatnonzero(verdicts != right), round(_SAME_RUN_WITHIN_S / frame_s)):
            self.runs.append(ErrorRun(verdicts[run[0] : run[-1] + 1], frame_s))


@dataclass
class Count:
    hours: float = 0.0
    episodes: list[str] = field(default_factory=list)
    """The recording and the reason of each."""

    def add(self, name: str, sensor: str, samples: Sequence[EyeReading] | Sequence[GazeBlock]) -> None:
        """Replay one recording from a cold start."""
        monitor = Monitor(load_console(None, "benchmark", {sensor: name}), samples[0].time_s, "benchmark")
        for sample in samples:
            monitor.feed(sample)
            for event in fatigue_events(monitor.step(sample.time_s, sample.time_s)):
                if event.phase == "raised":
                    self.episodes.append(f"{Path(name).stem} ({event.reasons[0]})")
        self.hours += (samples[-1].time_s - samples[0].time_s) / 3600


@dataclass
class Measured:
    open_errors: dict[str, Errors] = field(default_factory=lambda: defaultdict(Errors))
    """On open eyes, for each ZJU person."""
    closed_errors: Errors = field(default_factory=Errors)
    """Inside ZJU blinks."""
    infrared_errors: Errors = field(default_factory=Errors)
    """Inside the long infrared closures."""
    blinks_s: list[float] = field(default_factory=list)
    """How long the camera path saw each ZJU blink as closed."""
    pauses_s: list[float] = field(default_factory=list)
    """How long it saw the eyes open between two ZJU blinks."""
    counts: dict[str, Count] = field(default_factory=lambda: defaultdict(Count))


def fatigue_events(messages: Iterable[object]) -> Iterator[Event]:
    return (event for event in messages if isinstance(event, Event) and event.category == "fatigue")


def measure_recordings() -> Measured:
    measured, labels, shut = Measured(), blink_labels(), _fully_closed_frames()
    for path in clips("zju"):
        readings = read_eyes(decode(path))
        measured.counts["ZJU"].add(path.name, "camera", readings)
        _measure_zju_clip(measured, path.stem.partition("_")[0], readings, labels[path.stem], shut[path.stem])
    for path in clips("nir"):
        if path.stem.startswith(AWAKE_PREFIXES):
            measured.counts["awake infrared clips"].add(path.name, "camera", read_eyes(decode(path)))
        elif path.stem in LONG_CLOSURES:
            verdicts, frame_s = _verdicts(read_eyes(decode(path)))
            measured.infrared_errors.add(_closed_span(verdicts), CLOSED, frame_s)
    for path in sorted(clips("zju")[0].parents[2].glob("gaze/vr_lids/*.csv")):
        measured.counts["vr_lids"].add(path.name, "gaze", _lid_blocks(path))
    return measured


def _measure_zju_clip(
    measured: Measured,
    person: str,
    readings: list[EyeReading],
    blink_ids: dict[int, int],
    shut_frames: set[int],
) -> None:
    verdicts, frame_s = _verdicts(readings)
    surely_open = np.zeros(len(verdicts), bool)
    surely_open[min(blink_ids) : max(blink_ids) + 1] = True
    seen_closed = []
    for blink_id in sorted(set(blink_ids.values()) - {-1}):
        frames = [frame for frame, labelled in blink_ids.items() if labelled == blink_id]
        around = slice(max(frames[0] - _SLACK_FRAMES, 0), frames[-1] + _SLACK_FRAMES + 1)
        surely_open[around] = False
        seen = verdicts[around]
        # A blink that was missed is an error only in the frames where the lids really met.
        truly_shut = verdicts[[frame for frame in frames if frame in shut_frames]]
        measured.closed_errors.add(_closed_span(seen) if CLOSED in seen else truly_shut, CLOSED, frame_s)
        measured.blinks_s.append(float((seen == CLOSED).sum() * frame_s))
        if CLOSED in verdicts[frames]:
            seen_closed.append([frame for frame in frames if verdicts[frame] == CLOSED])
    measured.pauses_s += [(later[0] - earlier[-1] - 1) * frame_s for earlier, later in pairwise(seen_closed)]
    for stretch in _runs(np.flatnonzero(surely_open), 1):
        measured.open_errors[person].add(verdicts[stretch], OPEN, frame_s)


def _fully_closed_frames() -> dict[str, set[int]]:
    frames: dict[str, set[int]] = defaultdict(set)
    with (clips("zju")[0].parent / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            if row["left_closed"] == row["right_closed"] == "1":
                frames[Path(row["file"]).stem].add(int(row["frame"]))
    return frames


def _verdicts(readings: list[EyeReading]) -> tuple[Verdicts, float]:
    verdicts = [UNOBSERVED if reading.closed is None else int(reading.closed) for reading in readings]
    return np.array(verdicts, np.int8), float(np.median(np.diff([reading.time_s for reading in readings])))


def _closed_span(verdicts: Verdicts) -> Verdicts:
    """From the first closed verdict to the last; all of it where there is none."""
    closed = np.flatnonzero(verdicts == CLOSED)
    return verdicts[closed[0] : closed[-1] + 1] if len(closed) else verdicts


def _runs(indices: NDArray[np.intp], max_step: int) -> list[NDArray[np.intp]]:
    return np.split(indices, np.flatnonzero(np.diff(indices) > max_step) + 1) if len(indices) else []


def _lid_blocks(path: Path) -> list[GazeBlock]:
    with path.open() as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    times_s = np.array(
        [datetime.strptime(row["Timestamp"], "%Y-%m-%d %H:%M:%S.%f").timestamp() for row in rows]
    )
    opening = np.array([(row["openness_L"], row["openness_R"]) for row in rows], float)
    opening[opening < 0] = np.nan
    blocks = (slice(start, start + _LID_BLOCK_SAMPLES) for start in range(0, len(rows), _LID_BLOCK_SAMPLES))
    return [GazeBlock(times_s[block] - times_s[0], None, None, opening[block]) for block in blocks]
