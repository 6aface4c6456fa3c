"""What a driver is. To add a sensor, write `drivers/NAME.py`; users then give `NAME:ADDRESS`.

The module holds `KINDS` and `stream(settings, stop)`, which connects and yields samples, timed on
`time.monotonic()`, until `stop` is set or the device fails. That has a thread of its own and may block;
silence, faults and reconnecting are the caller's job. It imports its device's library only when called, so
that a missing one is only a fault. docs/sensors.md lists what else the module may hold.
"""

from types import ModuleType
from urllib.parse import urlsplit

from towerwatch.errors import InputError
from towerwatch.sensors import drivers
from towerwatch.sensors.settings import SIMULATOR, SourceSettings


class DeviceError(InputError):
    """A device cannot deliver. The message is published: it names the cause and the fix, and no password."""


def find_driver(settings: SourceSettings) -> ModuleType:
    """Raises InputError for settings that can never work."""
    driver = drivers.load(settings.driver)
    if driver is None or settings.kind not in driver.KINDS:
        suitable = ", ".join(f"{name}:" for name, _ in drivers.of_kind(settings.kind))
        raise InputError(
            f"{settings.label} is neither a file nor a source of {settings.kind}; "
            f"give a file, {SIMULATOR} or one of {suitable}"
        )
    if hasattr(driver, "PORT"):
        host_and_port(settings, driver.PORT)
    if hasattr(driver, "prepare"):
        driver.prepare(settings)
    return driver


def load_library(settings: SourceSettings) -> None:
    """Raises DeviceError if the software that this source needs is missing. It opens no device."""
    if load := getattr(drivers.load(settings.driver), "load", None):
        load()


def host_and_port(settings: SourceSettings, default_port: int) -> tuple[str, int]:
    """Of `DRIVER:HOST`, `DRIVER:HOST:PORT` or a URL."""
    try:
        address = urlsplit(f"//{settings.address.removeprefix('//')}")
        host, port = address.hostname, address.port
    except ValueError:
        host = port = None
    if not host:
        raise InputError(
            f"{settings.label} names no host and port; write {settings.driver}://HOST or {settings.driver}://HOST:PORT"
            ", with any / ? # in a password percent-encoded"
        )
    if host.removesuffix(".").endswith(".local"):
        raise InputError(
            f"{settings.label} would be looked up by multicast (mDNS); give the device's IP address"
        )
    return host, port or default_port
