"""How every command ends on bad input."""

import os
import sys

import typer

from towerwatch.errors import InputError

BAD_INPUT = 2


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
    try:
        app(prog_name=name)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; Python would complain again when flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        _refuse(name, str(error))
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        _refuse(name, f"{error.name} is not installed; install towerwatch with its [{extra}] extra")


def _refuse(name: str, message: str) -> None:
    print(f"{name}: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(BAD_INPUT)
