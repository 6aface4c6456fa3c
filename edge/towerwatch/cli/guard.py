"""How every command ends on bad input."""

import os
import sys
from typing import Any

import typer

from towerwatch.errors import InputError, printable

BAD_INPUT = 2
_MOST_PICTURE_PIXELS = 2**25
# typer exports only this subclass of the error that its parser raises.
_UsageError: Any = typer.BadParameter.__base__


def new_app(summary: str) -> typer.Typer:
    # Plain help prints in a fraction of the time that the rich renderer takes to import.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def run_app(app: typer.Typer, name: str, extra: str | None = None) -> None:
    """Run a command line. Bad input, or a missing library of `extra`, is one line on stderr and exit 2."""
    # A small file can unpack to a vast picture. OpenCV reads its limit once, when it loads.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(_MOST_PICTURE_PIXELS))
    try:
        sys.exit(app(prog_name=name, standalone_mode=False) or 0)
    except _UsageError as error:
        message = error.format_message()
        if message.startswith("Usage:"):
            print(message, file=sys.stderr)
            sys.exit(BAD_INPUT)
        _refuse(name, f"{message.removesuffix('.')}; see --help")
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; Python would complain again when flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        _refuse(name, str(error))
    except OSError as error:
        about_a_file = f"{error.filename}: {error.strerror}; check the path and its permissions"
        _refuse(name, about_a_file if error.filename else str(error))
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        _refuse(name, f"{error.name} is not installed; install towerwatch with its [{extra}] extra")


def _refuse(name: str, message: str) -> None:
    print(f"{name}: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)
