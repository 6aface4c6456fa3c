"""The one error that users see."""

from collections.abc import Iterable
from pathlib import Path


class InputError(Exception):
    """Something the user gave is unusable. The message is one line that names the cause and the fix."""


def printable(text: str) -> str:
    """One line in which a user's text cannot command the terminal: control characters are spelt out."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in " ".join(text.split()))


def is_there(path: Path) -> bool:
    """Raises if a folder on the way may not be entered. `Path.exists` would call the path missing."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    return True


def is_folder(path: Path) -> bool:
    return is_there(path) and path.is_dir()


def require_file(path: Path, what: str) -> Path:
    """Return `path` if it is a file with something in it. `what` is its role, such as "EEG file"."""
    if not is_there(path):
        raise InputError(f"{what} {path} does not exist; check the path")
    if path.is_dir():
        raise InputError(f"{what} {path} is a folder; name a file in it")
    if path.stat().st_size == 0:
        raise InputError(f"{what} {path} is empty; copy or record it again")
    return path


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is also an input; write to another file")
