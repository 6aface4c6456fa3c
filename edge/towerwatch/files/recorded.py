"""Files and the simulator, read as fast as the caller asks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.detect import read_file
from towerwatch.samples import Frame, Sample, SensorKind
from towerwatch.sensors.blocks import at_most, part
from towerwatch.sensors.settings import SIMULATOR, SourceSettings
from towerwatch.simulator.shift import Shift, nodding_off

# Replay steps through a gap in full, so one wrong time stamp could keep it busy for days.
_LONGEST_GAP_H = 24


@dataclass(frozen=True)
class Recorded:
    """Each iteration starts again from time 0."""

    _contents: Contents
    _label: str
    _block_s: float

    @property
    def duration_s(self) -> float | None:
        return self._contents.duration_s

    def __iter__(self) -> Iterator[Sample]:
        latest_s = 0.0
        for sample in self._contents.read():
            times_s = np.array([sample.time_s]) if isinstance(sample, Frame) else sample.times_s
            if not len(times_s):
                continue
            steps_s = np.diff(times_s, prepend=latest_s)
            if not (sound := (steps_s >= 0) & (steps_s <= _LONGEST_GAP_H * 3600)).all():
                raise InputError(
                    f"{self._label}: after {(times_s - steps_s)[sound.argmin()]:.1f} s its time goes back, "
                    f"or on by over {_LONGEST_GAP_H} hours; cut the file there"
                )
            latest_s = times_s[-1]
            if isinstance(sample, Frame):
                yield sample
            else:
                yield from at_most(sample, self._block_s)  # type: ignore[type-var]


def open_recorded(settings: SourceSettings, shift: Shift | None = None, block_s: float = 0.25) -> Recorded:
    """A file, or one pass of `shift`. Damage further into a file raises InputError when it is reached."""
    if settings.driver == SIMULATOR:
        shift = shift or nodding_off()
        one_pass = partial(_one_pass, settings.kind, shift, block_s)
        return Recorded(Contents(one_pass, shift.duration_s), settings.label, block_s)
    if settings.path is None or settings.label != settings.source:
        raise InputError(
            f"{settings.label} is not a file; give a recording, or give `run` a device's address"
        )
    recorded = Recorded(read_file(settings.path, settings), settings.label, block_s)
    if settings.kind != "camera" and next(iter(recorded), None) is None:
        raise InputError(f"{settings.label} holds no {settings.kind} samples; record it again")
    return recorded


def simulated(kind: SensorKind, shift: Shift, block_s: float) -> Iterator[Sample]:
    """The shift, repeated for ever."""
    if kind == "camera":
        from towerwatch.simulator.camera import frames

        return frames(shift)
    if kind == "eeg":
        from towerwatch.simulator.eeg import eeg_blocks

        return eeg_blocks(shift, block_s=block_s)
    from towerwatch.simulator.gaze import gaze_blocks

    return gaze_blocks(shift, block_s=block_s)


def _one_pass(kind: SensorKind, shift: Shift, block_s: float) -> Iterator[Sample]:
    for sample in simulated(kind, shift, block_s):
        if isinstance(sample, Frame):
            if sample.time_s < shift.duration_s:
                yield sample
        else:
            yield part(sample, sample.times_s < shift.duration_s)  # type: ignore[type-var]
        if sample.time_s >= shift.duration_s:
            return
