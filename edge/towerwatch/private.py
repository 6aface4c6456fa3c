"""Files that show a person are for their owner's eyes only."""

from pathlib import Path

_OWNER_ONLY = 0o600


def private(path: Path) -> Path:
    """Call this before anything is written to `path`, which it creates."""
    path.touch(_OWNER_ONLY)
    # A device, such as /dev/stdout, is not ours to change.
    if path.is_file():
        path.chmod(_OWNER_ONLY)
    return path
