"""How low `drowsiness` stays on awake people, and whether our blinks are the same at 15, 30 and 60 fps."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.camera_clips import Judged, clips, data_folder, decode, judge, measure
from benchmarks.false_alarms import judge_lids
from towerwatch.drowsiness.blinks import BlinkMeter
from towerwatch.drowsiness.gauge import DrowsinessGauge
from towerwatch.drowsiness.model import load_model
from towerwatch.files.recorded import open_recorded
from towerwatch.judgement.camera_lids import combined, lid_shut
from towerwatch.judgement.settings import PolicySettings
from towerwatch.sensors.settings import GazeSettings
from towerwatch.simulator.camera import frames
from towerwatch.simulator.shift import Shift

_SAME_BLINK_S = 0.25


def tracker_lids(pattern: str) -> Iterator[np.ndarray]:
    """Each file's (samples, 2) times and depths."""
    for path in sorted(data_folder().glob(pattern)):
        blocks = open_recorded(GazeSettings(source=str(path)))
        yield np.concatenate([np.c_[block.times_s, -np.fmax(*block.lid_opening.T)] for block in blocks])


def sampled(lids: np.ndarray, fps: int) -> np.ndarray:
    """As a camera at that rate would catch them."""
    return lids[np.searchsorted(lids[:, 0], np.arange(0, lids[-1, 0], 1 / fps))]


def camera_lids(pictures: Iterable) -> np.ndarray:
    seen = [each for each in measure(pictures) if each.eyes]
    return np.array([(each.time_s, lid_shut(combined(each.eyes))) for each in seen])


def blinks_and_values(lids: np.ndarray) -> np.ndarray:
    """For each blink: its time, three measures and the drowsiness after it."""
    meter, gauge, rows = BlinkMeter(), DrowsinessGauge(load_model()), []
    for time_s, depth in lids[np.isfinite(lids[:, 1])].tolist():
        gauge.add(time_s, depth)
        if blink := meter.add(time_s, depth):
            rows.append((time_s, *blink, gauge.value(time_s)))
    return np.array(rows, float).reshape(-1, 5)


def agreement(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[str]:
    """Of the second of each pair of lid signals with the first."""
    counts, matches = np.zeros(2, int), []
    for pair in pairs:
        fast, slow = map(blinks_and_values, pair)
        counts += len(fast), len(slow)
        for blink in fast if len(slow) else ():
            if abs((nearest := slow[abs(slow[:, 0] - blink[0]).argmin()])[0] - blink[0]) < _SAME_BLINK_S:
                matches.append((blink, nearest))
    fast, slow = np.array(matches).swapaxes(0, 1)
    shapes = (
        f"{np.median(slow[:, i] / fast[:, i]):.2f}, r {np.corrcoef(fast[:, i], slow[:, i])[0, 1]:.2f}"
        for i in (1, 2, 3)
    )
    apart = abs(fast[:, 4] - slow[:, 4])
    value = f"{np.nanmean(apart):.3f}" if np.isfinite(apart).any() else "–"
    return [f"{counts[0]}, {counts[1]}, {len(matches)}", *shapes, value]


def agreements() -> Iterator[tuple[str, Iterable]]:
    trackers = {
        "vr_lids": list(tracker_lids("gaze/vr_lids/*.csv")),
        "tobii_lids": list(tracker_lids("gaze/tobii_lids/*blinks*.tsv")),
    }
    for name, files in trackers.items():
        for fps in (30, 15):
            yield f"{name}, {fps} against 60", [(sampled(lids, 60), sampled(lids, fps)) for lids in files]
    for name in ("zju", "conversation"):
        videos = map(decode, clips(name))
        yield f"{name} video, every other frame", ((camera_lids(v), camera_lids(v[::2])) for v in videos)
    shift = Shift((("rested", 120), ("drowsy", 120)))
    drawn = {
        fps: camera_lids(takewhile(lambda frame: frame.time_s < shift.duration_s, frames(shift, fps=fps)))
        for fps in (60, 30, 15)
    }
    for fps in (30, 15):
        yield f"Simulated video, {fps} against 60", [(drawn[60], drawn[fps])]


def lowness(judged: list[Judged]) -> list[str]:
    values = [[s.drowsiness for s in one.states if s.drowsiness is not None] for one in judged]
    every, threshold = np.concatenate(values), PolicySettings().drowsiness_threshold
    minutes = sum(one.seconds for one in judged) / 60
    return [
        f"{sum(map(bool, values))} of {len(values)}",
        f"{minutes * len(every) / sum(len(one.states) for one in judged):.1f} of {minutes:.1f}",
        *(f"{np.quantile(every, share):.2f}" for share in (0.5, 0.95, 1)),
        f"{(every > threshold).mean():.1%}",
    ]


def main() -> None:
    low = Table("Awake", "Files with a value", "Minutes", "Median", "95%", "Highest", "Over the threshold")
    low.add_row("vr_lids", *lowness([judge_lids(path) for path in data_folder().glob("gaze/vr_lids/*.csv")]))
    low.add_row("Conversation", *lowness([judge(measure(decode(path))) for path in clips("conversation")]))
    same = Table("", "Blinks: fast, slow, both", "Amplitude", "Duration", "Opening speed", "Drowsiness apart")
    for name, pairs in agreements():
        same.add_row(name, *agreement(pairs))
    Console(markup=False, width=150).print(low, same)


if __name__ == "__main__":
    main()
