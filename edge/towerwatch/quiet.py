"""Keeping native libraries off the user's terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Discard what any thread or C library writes to stderr meanwhile, so keep the block short."""
    sys.stderr.flush()
    saved = os.dup(_STDERR)
    sink = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, _STDERR)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, _STDERR)
        os.close(saved)
        os.close(sink)
