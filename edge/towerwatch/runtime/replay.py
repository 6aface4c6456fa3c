"""The same pipeline over files or a recording, as fast as it will go."""

import heapq
import time
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig, Table, load_console, merge
from towerwatch.errors import InputError
from towerwatch.files.recorded import open_recorded
from towerwatch.inputs import Calibration, Input, Step, TimedCommand
from towerwatch.judgement.camera import Sight
from towerwatch.measures import Measures
from towerwatch.runtime.models import Models, load_models
from towerwatch.runtime.pipeline import Pipeline
from towerwatch.samples import SENSOR_KINDS, Frame
from towerwatch.simulator.shift import Shift

if TYPE_CHECKING:
    from towerwatch.recording.reader import Recording

_STEP_PERIOD_S = 0.25
# By then every timer has run out, and a file with a wild timestamp must not take years to replay.
_LONGEST_STEPPED_GAP_S = 600.0


class FileReplay:
    """Sensors' own files, which all start at the same instant."""

    def __init__(
        self, config: ConsoleConfig, shift: Shift | None = None, wall_start_s: float | None = None
    ) -> None:
        self._sources = [open_recorded(source, shift) for source in config.sources.values()]
        self.pipeline = Pipeline(config, load_models(config), start_s=0.0)
        self.dated = wall_start_s is not None
        self.wall_start_s = wall_start_s or time.time()
        self.total = max((source.duration_s or 0 for source in self._sources), default=0) or None

    def play(self, on_progress: Callable[[float], None]) -> Iterator[tuple[Frame, Sight]]:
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
                sights = pipeline.see(sample)
            else:
                sights = []
                pipeline.take(sample)
            pipeline.step(now_s, self.wall_start_s + now_s)
            step_due_s = now_s + _STEP_PERIOD_S
            on_progress(now_s)
            yield from sights
        yield from pipeline.see(None)


def recorded_config(
    recording: Recording, changes: Table | None = None, file: Path | None = None, console: str | None = None
) -> ConsoleConfig:
    """The recording's settings, or those of a config `file`, with `changes`. Its sensors always stand."""
    recorded = recording.header.settings
    sensors = {kind: recorded.get(kind, False) for kind in SENSOR_KINDS}
    chosen = load_console(file, console, merge({} if file else recorded, changes or {}) | sensors)
    if (eyes := chosen.models.eyes) and not _is_as_recorded(recording, "eyes", eyes):
        raise InputError(
            f"a recording holds no frames for models.eyes ({eyes}) to read; "
            "replay a video with --camera, or leave that setting out"
        )
    return chosen


def _is_as_recorded(recording: Recording, model: str, path: Path | None) -> bool:
    return bool(recording.header.settings.get("models", {}).get(model) == (path and str(path.absolute())))


class RecordingReplay:
    """A recording holds each input and each step in order, so unchanged settings give the same messages."""

    def __init__(self, config: ConsoleConfig, recording: Recording, models: Models | None = None) -> None:
        self._recording, header = recording, recording.header
        models = models or load_models(config, reads_frames=False)
        self.pipeline = Pipeline(config, models, header.start_s, header.boot_id)
        self.wall_start_s, self.dated = header.wall_start_s, header.dated
        self.total = recording.size_bytes
        same_folder = _is_as_recorded(recording, "calibrations", config.models.calibrations)
        # Format 1 does not say which calibration was loaded, and a user may be trying others.
        self._as_recorded = header.format_version > 1 and same_folder

    def feed(self, happened: Input) -> None:
        pipeline, calibrations = self.pipeline, self.pipeline.models.calibrations
        if isinstance(happened, Calibration):
            if self._as_recorded and calibrations:
                pipeline.take(calibrations.as_recorded(happened))
        elif isinstance(happened, TimedCommand) and not self._as_recorded:
            pipeline.obey(happened)
        else:
            pipeline.take(happened)

    def play(self, on_progress: Callable[[float], None]) -> Iterator[tuple[None, Sight]]:
        for happened in self._recording:
            self.feed(happened)
            if isinstance(happened, Step):
                on_progress(self._recording.read_bytes)
            elif isinstance(happened, Measures):
                yield None, self.pipeline.monitor.sight
