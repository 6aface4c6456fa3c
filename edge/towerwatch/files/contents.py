"""What the reader of a file format returns."""

from collections.abc import Iterator
from typing import NamedTuple

from towerwatch.samples import Sample


class Contents(NamedTuple):
    samples: Iterator[Sample]
    """With times from 0, in blocks of any length."""
    duration_s: float | None
    """An estimate for text formats, whose end is not read in advance."""
