"""Files and the simulator, read as fast as the caller asks."""

from collections.abc import Iterable, Iterator
from itertools import chain

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.damage import Damage
from towerwatch.files.detect import read_file
from towerwatch.files.stamps import from_start
from towerwatch.samples import Frame, Sample, SensorKind
from towerwatch.sensors.blocks import at_most, part
from towerwatch.sensors.settings import SIMULATOR, SourceSettings
from towerwatch.simulator.shift import Shift, nodding_off


def open_recorded(settings: SourceSettings, shift: Shift | None = None, block_s: float = 0.25) -> Contents:
    """A file, or one pass of `shift`, from time 0. The samples end with one log line if the file is damaged.

    A file that cannot be used raises InputError here.
    """
    damage = Damage()
    if settings.driver == SIMULATOR:
        shift = shift or nodding_off()
        contents = Contents(
            _until(shift.duration_s, simulated(settings.kind, shift, block_s)), shift.duration_s
        )
    elif settings.path and settings.label == settings.source:
        contents = read_file(settings.path, settings, damage)
    else:
        raise InputError(
            f"{settings.label} is not a file; give a recording, or give `run` a device's address"
        )
    samples = from_start(contents.samples, contents.start_s, damage)
    if (first := next(samples, None)) is None:
        cause = f" ({damage})" if str(damage) else ""
        raise InputError(f"{settings.label} holds no {settings.kind} samples{cause}; record it again")

    def in_short_blocks(samples: Iterable[Sample]) -> Iterator[Sample]:
        for sample in samples:
            yield from [sample] if isinstance(sample, Frame) else at_most(sample, block_s)  # type: ignore[type-var]
        damage.report(settings.label)

    return Contents(in_short_blocks(chain([first], samples)), contents.duration_s)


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


def _until(end_s: float, samples: Iterator[Sample]) -> Iterator[Sample]:
    while (sample := next(samples)).time_s < end_s:
        yield sample
    if not isinstance(sample, Frame):
        yield part(sample, sample.times_s < end_s)  # type: ignore[type-var]
