"""Where a console keeps its files."""

import os
from pathlib import Path

from towerwatch.errors import InputError

_OWNER_ONLY = 0o700


def console_folder(state_dir: Path, site: str, console: str) -> Path:
    return state_dir / site / console


def make_folder(folder: Path) -> None:
    """A wrong setting raises InputError. A full or failed disk raises OSError, which monitoring outlives."""
    try:
        folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        usable = os.access(folder, os.W_OK) or bool(os.statvfs(folder).f_flag & os.ST_RDONLY)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError):
        usable = False
    if not usable:
        raise InputError(f"cannot keep files in {folder}; set state_dir to a folder that this user may write")
