"""The `towerwatch` command."""

import logging
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from towerwatch import __version__
from towerwatch.cli.guard import new_app, run_app
from towerwatch.cli.site import site
from towerwatch.errors import printable

# Each is a function in the module of its name.
_COMMANDS = "demo run check view replay report trial extract features classify_eyes send watch board simulate"


class _CurrentStderr(logging.Handler):
    """A live panel swaps stderr for one that prints above it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(*map(printable, self.format(record).splitlines()), sep="\n", file=sys.stderr, flush=True)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"towerwatch {__version__}")
        raise typer.Exit


def _common_options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    log = logging.getLogger("towerwatch")
    log.addHandler(_CurrentStderr())
    log.setLevel(logging.INFO)


def main() -> None:
    # Before numpy loads. Our matrices are tiny, so a pool of BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app = new_app("Watch a remote-tower console for fatigue, and publish its state over MQTT.")
    app.callback()(_common_options)
    for name in _COMMANDS.split():
        app.command()(getattr(import_module(f"towerwatch.cli.{name}"), name))
    app.add_typer(site, name="site")
    try:
        run_app(app, "towerwatch")
    except SystemExit as leaving:
        # A hung camera read that returns while Python is shutting down aborts the process.
        if threading.active_count() > 1 and isinstance(leaving.code, int):
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(leaving.code)
        raise
