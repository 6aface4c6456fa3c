"""Files and the simulator, read as fast as the caller asks."""

from collections.abc import Callable, Iterator
from functools import partial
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


class Recorded:
    """Each iteration starts again from time 0, and ends with one log line if the file is damaged."""

    def __init__(self, read: Callable[[Damage], Contents], settings: SourceSettings, block_s: float) -> None:
        self._read, self._settings, self._block_s = read, settings, block_s
        self._started = [self._start()]

    def _start(self) -> tuple[Iterator[Sample], Damage]:
        damage = Damage()
        contents = self._read(damage)
        self.duration_s = contents.duration_s
        samples = from_start(contents.samples, contents.start_s, damage)
        if (first := next(samples, None)) is None:
            cause = f" ({damage})" if str(damage) else ""
            raise InputError(
                f"{self._settings.label} holds no {self._settings.kind} samples{cause}; record it again"
            )
        return chain([first], samples), damage

    def __iter__(self) -> Iterator[Sample]:
        samples, damage = self._started.pop() if self._started else self._start()
        for sample in samples:
            yield from [sample] if isinstance(sample, Frame) else at_most(sample, self._block_s)  # type: ignore[type-var]
        damage.report(self._settings.label)


def open_recorded(settings: SourceSettings, shift: Shift | None = None, block_s: float = 0.25) -> Recorded:
    """A file, or one pass of `shift`. A file that cannot be used raises InputError here."""
    if settings.driver == SIMULATOR:
        return Recorded(partial(_one_pass, settings.kind, shift or nodding_off(), block_s), settings, block_s)
    if settings.path is None or settings.label != settings.source:
        raise InputError(
            f"{settings.label} is not a file; give a recording, or give `run` a device's address"
        )
    return Recorded(partial(read_file, settings.path, settings), settings, block_s)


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


def _one_pass(kind: SensorKind, shift: Shift, block_s: float, _: Damage) -> Contents:
    def samples() -> Iterator[Sample]:
        for sample in simulated(kind, shift, block_s):
            if not isinstance(sample, Frame):
                yield part(sample, sample.times_s < shift.duration_s)  # type: ignore[type-var]
            elif sample.time_s < shift.duration_s:
                yield sample
            if sample.time_s >= shift.duration_s:
                return

    return Contents(samples(), shift.duration_s)
