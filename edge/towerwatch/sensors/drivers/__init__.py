"""One module for each kind of device. `sensors/driver.py` says what such a module holds."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType


def _names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def load(name: str | None) -> ModuleType | None:
    return import_module(f"{__name__}.{name}") if name and name in _names() else None


def of_kind(kind: str, first: str | None = None) -> Iterator[tuple[str, ModuleType]]:
    """Each is imported only when its turn comes."""
    for name in sorted(_names(), key=lambda name: name != first):
        if (driver := load(name)) and kind in driver.KINDS:
            yield name, driver


def spelled_out(source: str) -> str:
    """A camera may be given by its number or its device alone."""
    if source.isdecimal():
        return f"v4l2:/dev/video{int(source)}"
    return f"v4l2:{source}" if source.startswith(("/dev/video", "/dev/v4l/")) else source
