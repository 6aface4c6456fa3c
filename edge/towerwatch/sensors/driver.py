"""What a driver is. To add a sensor, write `drivers/NAME.py`; users then give `NAME:ADDRESS`."""

import pkgutil
import threading
from collections.abc import Generator
from importlib import import_module
from typing import Any, Protocol, cast

from towerwatch.errors import InputError
from towerwatch.samples import Sample, SensorKind
from towerwatch.sensors import drivers
from towerwatch.sensors.settings import SIMULATOR, SourceSettings


class DeviceError(Exception):
    """A device cannot deliver. The message is published: it names the cause and the fix, and no password."""


class Driver(Protocol):
    """A module. It imports its device's library inside `stream`, so that a missing one is only a fault."""

    KINDS: tuple[SensorKind, ...]

    def prepare(self, settings: Any) -> None:
        """Runs once, before any sensor starts. Raises InputError for settings that can never work."""

    def stream(self, settings: Any, stop: threading.Event) -> Generator[Sample, None, None]:
        """Connect and yield samples, timed on `time.monotonic()`, until `stop` is set or the device fails.

        It has a thread of its own and may block. Silence, faults and reconnecting are the caller's job.
        """


def find_driver(settings: SourceSettings) -> Driver:
    names = [module.name for module in pkgutil.iter_modules(drivers.__path__)]
    if settings.driver not in names or settings.kind not in _load(str(settings.driver)).KINDS:
        suitable = ", ".join(f"{name}:" for name in names if settings.kind in _load(name).KINDS)
        raise InputError(
            f"{settings.label} is neither a file nor a source of {settings.kind}; "
            f"give a file, {SIMULATOR} or one of {suitable}"
        )
    driver = _load(str(settings.driver))
    driver.prepare(settings)
    return driver


def _load(name: str) -> Driver:
    return cast(Driver, import_module(f"{drivers.__name__}.{name}"))
