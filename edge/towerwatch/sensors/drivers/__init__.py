"""One module for each kind of device. `sensors/driver.py` says what such a module holds."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def load(name: str | None) -> ModuleType | None:
    return import_module(f".{name}", __name__) if name and find_spec(f".{name}", __name__) else None


def of_kind(kind: str, first: str | None = None) -> Iterator[tuple[str, ModuleType]]:
    """Each is imported only when its turn comes."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    for name in sorted(names, key=lambda name: name != first):
        if (driver := load(name)) and kind in driver.KINDS:
            yield name, driver


def spelled_out(source: str) -> str:
    """A camera may be given by its number or its device alone."""
    if source.isdecimal():
        return f"v4l2:/dev/video{int(source)}"
    return f"v4l2:{source}" if source.startswith(("/dev/video", "/dev/v4l/")) else source
