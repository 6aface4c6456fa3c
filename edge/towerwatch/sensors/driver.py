"""What a driver is. To add a sensor, write `drivers/NAME.py`; users then give `NAME:ADDRESS`."""

import threading
from collections.abc import Generator
from typing import Any, Protocol, cast

from towerwatch.errors import InputError
from towerwatch.samples import Sample, SensorKind
from towerwatch.sensors import drivers
from towerwatch.sensors.settings import SIMULATOR, SourceSettings


class DeviceError(Exception):
    """A device cannot deliver. The message is published: it names the cause and the fix, and no password."""


class Driver(Protocol):
    """A module. It imports its device's library inside `stream`, so that a missing one is only a fault.

    It may also hold `Options`, `PORT`, `RELEASE_S`, `identify`, `is_simulated` and `load` (docs/sensors.md).
    """

    KINDS: tuple[SensorKind, ...]

    def prepare(self, settings: Any) -> None:
        """Runs once, before any sensor starts. Raises InputError for settings that can never work."""

    def stream(self, settings: Any, stop: threading.Event) -> Generator[Sample, None, None]:
        """Connect and yield samples, timed on `time.monotonic()`, until `stop` is set or the device fails.

        It has a thread of its own and may block. Silence, faults and reconnecting are the caller's job.
        """


def find_driver(settings: SourceSettings) -> Driver:
    driver = drivers.load(settings.driver)
    if driver is None or settings.kind not in driver.KINDS:
        suitable = ", ".join(f"{name}:" for name, _ in drivers.of_kind(settings.kind))
        raise InputError(
            f"{settings.label} is neither a file nor a source of {settings.kind}; "
            f"give a file, {SIMULATOR} or one of {suitable}"
        )
    driver.prepare(settings)
    return cast(Driver, driver)


def load_library(settings: SourceSettings) -> None:
    """Raises DeviceError if the software that this source needs is missing. It opens no device."""
    if load := getattr(drivers.load(settings.driver), "load", None):
        load()
