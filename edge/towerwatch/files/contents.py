"""What the reader of a file format returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from towerwatch.samples import Floats, Sample
from towerwatch.tables.numbers import LARGEST_NUMBER

Chunks = Iterator[Floats]
"""A few thousand rows at a time. A row is a time stamp in seconds, then values."""

_HEAD_ROWS = 4096


@dataclass(frozen=True)
class Contents:
    samples: Iterator[Sample]
    """They can be read once. A reader gives them in blocks of any length, on the file's own clock."""
    duration_s: float | None
    """An estimate for text formats, whose end is not read in advance."""
    start_s: float = 0.0
    """The time to give the first sample."""

    def __iter__(self) -> Iterator[Sample]:
        return self.samples


@np.errstate(invalid="ignore")
def as_rows(stamps_s: ArrayLike, values: ArrayLike) -> Floats:
    """Damaged bytes can spell numbers that would overflow in any sum. They become NaN."""
    rows = np.column_stack([stamps_s, values])
    return np.where(np.abs(rows) < LARGEST_NUMBER, rows, np.nan)


def peek(chunks: Chunks, width: int) -> tuple[Floats, Chunks]:
    """Enough of the first rows to judge the rate and the units by, and all the chunks again."""
    head: Floats = np.empty((0, width))
    while len(head) < _HEAD_ROWS and (chunk := next(chunks, None)) is not None:
        head = np.concatenate([head, chunk])
    return head, chain([head], chunks)
