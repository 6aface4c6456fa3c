"""A table of blinks, as one session for each person and state."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from towerwatch.drowsiness.model import WINDOW_BLINKS, signs
from towerwatch.errors import InputError
from towerwatch.samples import Floats
from towerwatch.tables.sheet import SheetRow, read_sheet

STATES = ("alert", "low_vigilance", "drowsy")
_MEASURES = ("amplitude_z", "duration_z", "opening_speed_z")
_REQUIRED = ("person", "state", *_MEASURES)


@dataclass(frozen=True)
class Session:
    person: str
    fold: str
    state: str
    blinks: int
    signs: Floats
    """(windows, 3), as the box would have them after each blink."""


def read_sessions(path: Path) -> list[Session]:
    """Without a `fold` column, each person is a fold."""
    columns = {name: (name,) for name in (*_REQUIRED, "fold", "blink")}
    rows: defaultdict[tuple[str, str], list[SheetRow]] = defaultdict(list)
    folds: dict[str, str] = {}
    for row in read_sheet(path, "table of blinks", columns, [_REQUIRED]):
        person, state = row.text("person").casefold(), re.sub(r"[\s-]+", "_", row.text("state").casefold())
        if state not in STATES:
            raise row.problem("state", f"is none of {', '.join(STATES)}")
        fold = row.text("fold") if "fold" in row.cells else person
        if folds.setdefault(person, fold) != fold:
            raise row.problem("fold", f"puts {person} in a second fold; a person belongs to one")
        rows[person, state].append(row)
    if not {"alert", "drowsy"} <= {state for _, state in rows}:
        raise InputError(f"{path} needs both alert and drowsy blinks")
    return [
        Session(person, folds[person], state, len(blinks), _running_signs(blinks))
        for (person, state), blinks in sorted(rows.items())
    ]


def _running_signs(rows: list[SheetRow]) -> Floats:
    if "blink" in rows[0].cells:
        rows = sorted(rows, key=lambda row: row.number("blink"))
    z_scores = np.array([[row.number(name) for name in _MEASURES] for row in rows])
    return signs(sliding_window_view(z_scores, min(WINDOW_BLINKS, len(rows)), axis=0).swapaxes(1, 2))
