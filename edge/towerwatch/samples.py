"""What sensors yield. Times are seconds on one monotonic clock; a file's first sample is at 0."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

SensorKind = Literal["camera", "eeg", "gaze"]
SENSOR_KINDS: tuple[SensorKind, ...] = ("camera", "eeg", "gaze")

Floats = NDArray[np.float64]
Image = NDArray[np.uint8]


class Frame:
    """The picture may be given as a function that makes it, so that one nobody looks at is never decoded."""

    __slots__ = ("_image", "time_s")
    kind: ClassVar[SensorKind] = "camera"

    def __init__(self, time_s: float, image: Image | Callable[[], Image]) -> None:
        self.time_s, self._image = time_s, image

    @property
    def image(self) -> Image:
        """Grey (height, width) or BGR (height, width, 3)."""
        if not isinstance(self._image, np.ndarray):
            self._image = self._image()
        return self._image

    def at(self, time_s: float) -> Frame:
        return Frame(time_s, self._image)


@dataclass(frozen=True, slots=True)
class EegBlock:
    """One or more samples. Lost samples show as a jump in `times_s`; they are never filled in."""

    kind: ClassVar[SensorKind] = "eeg"

    times_s: Floats
    samples_uv: Floats
    """(channels, samples), unfiltered."""
    channels: tuple[str, ...]
    """Scalp positions in 10-10 spelling (`Fp1`, `T7`), or `ch1`, `ch2`... where the position is unknown."""
    rate_hz: float
    rail_uv: float | None = None
    """The magnitude at which the amplifier saturates, where known."""

    @property
    def time_s(self) -> float:
        return float(self.times_s[-1])


@dataclass(frozen=True, slots=True)
class GazeBlock:
    """One or more samples. NaN is "not tracked at that moment"; None is "this tracker never reports it"."""

    kind: ClassVar[SensorKind] = "gaze"

    times_s: Floats
    direction_deg: Floats | None
    """(samples, 2): azimuth, positive to the wearer's right, and elevation, positive up."""
    pupil_mm: Floats | None
    """(samples, 2): left and right diameter."""
    lid_opening: Floats | None = None
    """(samples, 2): left and right; 0 is shut and 1 a typical open eye (an aperture of 10 mm)."""
    worn: NDArray[np.bool_] | None = None

    @property
    def time_s(self) -> float:
        return float(self.times_s[-1])


@dataclass(frozen=True, slots=True)
class SensorFault:
    """A sensor cannot deliver. The fault stands until its next sample."""

    time_s: float
    sensor: SensorKind
    detail: str
    """The cause and its fix, free of passwords: it is published."""


Sample = Frame | EegBlock | GazeBlock
