"""The same pipeline over files or a recording, as fast as it will go."""

import heapq
import time
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig
from towerwatch.evidence import EyeReading
from towerwatch.judgement.observer import Input
from towerwatch.recording.entries import Step, TimedCommand
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Pipeline
from towerwatch.samples import Frame
from towerwatch.sensors.recorded import open_recorded
from towerwatch.simulator.shift import Shift

if TYPE_CHECKING:
    from towerwatch.recording.reader import Recording

_STEP_PERIOD_S = 0.25
# By then every timer has run out, and a file with a wild timestamp must not take years to replay.
_LONGEST_STEPPED_GAP_S = 600.0

Sight = tuple[Frame | None, EyeReading]


class FileReplay:
    """Sensors' own files, which all start at the same instant."""

    def __init__(self, config: ConsoleConfig, shift: Shift | None = None) -> None:
        self._sources = [open_recorded(source, shift) for source in config.sources.values()]
        self.pipeline = Pipeline(config, load_models(config), start_s=0.0)
        self.wall_start_s = time.time()
        self.total = max((source.duration_s or 0 for source in self._sources), default=0) or None

    def play(self, on_progress: Callable[[float], None]) -> Iterator[Sight]:
        """Yields each frame's result once the core has acted on it."""
        pipeline, step_due_s = self.pipeline, 0.0
        for sample in heapq.merge(*self._sources, key=attrgetter("time_s")):
            now_s = sample.time_s
            # A live loop keeps stepping while its sensors are silent.
            silence_ends_s = min(now_s - _STEP_PERIOD_S, step_due_s + _LONGEST_STEPPED_GAP_S)
            while step_due_s < silence_ends_s:
                pipeline.step(step_due_s, self.wall_start_s + step_due_s)
                step_due_s += _STEP_PERIOD_S
            if isinstance(sample, Frame):
                sight = (sample, pipeline.see(sample))
            else:
                sight = None
                pipeline.feed(sample)
            pipeline.step(now_s, self.wall_start_s + now_s)
            step_due_s = now_s + _STEP_PERIOD_S
            on_progress(now_s)
            if sight:
                yield sight


class RecordingReplay:
    """A recording holds each input and each step in order, so unchanged settings give the same messages."""

    def __init__(self, config: ConsoleConfig, recording: "Recording") -> None:
        header = recording.header
        self._recording = recording
        self.pipeline = Pipeline(
            config, load_models(config, reads_frames=False), header.start_s, header.boot_id
        )
        self.wall_start_s = header.wall_start_s
        self.total = recording.size_bytes

    def play(self, on_progress: Callable[[float], None]) -> Iterator[Sight]:
        for entry in self._recording:
            if isinstance(entry, Step):
                self.pipeline.step(entry.time_s, entry.wall_time_s)
                on_progress(self._recording.read_bytes)
            elif isinstance(entry, TimedCommand):
                self.pipeline.obey(entry.command, entry.time_s)
            elif isinstance(entry, Input):
                self.pipeline.feed(entry)
            if isinstance(entry, EyeReading):
                yield None, entry
