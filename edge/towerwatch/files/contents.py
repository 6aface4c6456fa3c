"""What the reader of a file format returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from towerwatch.samples import Sample


@dataclass(frozen=True)
class Contents:
    read: Callable[[], Iterator[Sample]]
    """Starts at the beginning on each call, with times from 0, in blocks of any length."""
    duration_s: float | None
    """An estimate for text formats, whose end is not read in advance."""
