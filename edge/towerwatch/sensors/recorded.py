"""Files and the simulator, read as fast as the caller asks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from towerwatch.errors import InputError
from towerwatch.samples import Frame, Sample, SensorKind
from towerwatch.sensors.blocks import at_most, part
from towerwatch.sensors.formats.contents import Contents
from towerwatch.sensors.formats.detect import read_file
from towerwatch.sensors.settings import SIMULATOR, SourceSettings
from towerwatch.simulator.shift import Shift, nodding_off


@dataclass(frozen=True)
class Recorded:
    """Each iteration starts again from time 0."""

    _contents: Contents
    _block_s: float

    @property
    def duration_s(self) -> float | None:
        return self._contents.duration_s

    def __iter__(self) -> Iterator[Sample]:
        for sample in self._contents.read():
            if isinstance(sample, Frame):
                yield sample
            elif len(sample.times_s):
                yield from at_most(sample, self._block_s)  # type: ignore[type-var]


def open_recorded(settings: SourceSettings, shift: Shift | None = None, block_s: float = 0.25) -> Recorded:
    """A file, or one pass of `shift`. Damage further into a file raises InputError when it is reached."""
    if settings.driver == SIMULATOR:
        shift = shift or nodding_off()
        one_pass = partial(_one_pass, settings.kind, shift, block_s)
        return Recorded(Contents(one_pass, shift.duration_s), block_s)
    if settings.path is None or settings.label != settings.source:
        raise InputError(
            f"{settings.label} is not a file; give a recording, or give `run` a device's address"
        )
    recorded = Recorded(read_file(settings.path, settings), block_s)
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
