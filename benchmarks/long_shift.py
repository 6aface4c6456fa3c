"""Hours or days of one simulated console, made cheaply by repeating a few minutes of samples."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

import numpy as np

from towerwatch.runtime.pipeline import Pipeline
from towerwatch.simulator.eeg import MONTAGE, eeg_blocks
from towerwatch.simulator.gaze import gaze_blocks
from towerwatch.simulator.measures import measures
from towerwatch.simulator.shift import Shift

SHIFT = Shift((("rested", 900), ("drowsy", 115), ("eyes_shut", 5), ("rested", 630), ("away", 150)))
WALL_START_S = 1.8e9


def play_seconds(pipeline: Pipeline, fps: int, eeg_hz: int, channels: int) -> Iterator[int]:
    """Feed the pipeline for ever, yielding the seconds so far. Eyes arrive as measures, not frames."""
    length_s = round(SHIFT.duration_s)
    blocks = list(
        islice(
            zip(eeg_blocks(SHIFT, 1, eeg_hz, MONTAGE[:channels]), gaze_blocks(SHIFT, 1), strict=True),
            length_s,
        )
    )
    frame_times_s = np.arange(length_s * fps) / fps
    closed = (SHIFT.lid_opening(frame_times_s) < 0.2).tolist()
    present = (SHIFT.doing("away", frame_times_s) == 0).tolist()
    for second in count():
        within_s = second % length_s
        for block in blocks[within_s]:
            pipeline.take(replace(block, times_s=block.times_s + (second - within_s)))
        for index in range(within_s * fps, (within_s + 1) * fps):
            now_s = second - within_s + index / fps
            look = "away" if not present[index] else "eyes_shut" if closed[index] else "eyes_open"
            pipeline.take(measures(look, now_s))
            pipeline.step(now_s, WALL_START_S + now_s)
        yield second + 1
