"""Labelled windows, ready for training."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from towerwatch.errors import InputError
from towerwatch.fusion.baseline import Baseline
from towerwatch.ratings import SCALES, is_drowsy
from towerwatch.samples import Floats
from towerwatch.signals.windows import Window

log = logging.getLogger(__name__)

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

ALERT, FATIGUED = 0, 1
STATE_NAMES = ("alert", "fatigued")

HIGHEST_RATING = {name: scale.highest for name, scale in SCALES.items()}


def state_of_rating(scale: str, value: int) -> int | None:
    return {False: ALERT, True: FATIGUED, None: None}[is_drowsy(scale, value)]


@dataclass(frozen=True)
class Record:
    """One person's windows on one clock: a file, a turn in the seat, or a lone epoch."""

    person: str
    condition: str
    windows: Sequence[Window]
    labels: Sequence[int | None]
    simulated: bool = False


Session = Sequence[Record]
"""Records in the order in which they were made, with the sensors left on. They share one baseline."""


@dataclass(frozen=True)
class Dataset:
    """A row per window. Each person's rows are in the order in which they were recorded."""

    features: NDArray[np.float32]
    baselines: NDArray[np.float32]
    labels: NDArray[np.int64]
    people: NDArray[np.str_]
    conditions: NDArray[np.str_]
    records: NDArray[np.int64]
    start_s: Floats
    simulated: Mask

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Indices | Mask) -> Dataset:
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.people.tolist()))

    @property
    def has_both_states(self) -> bool:
        return 0 < int(self.labels.sum()) < len(self)

    @property
    def paired_names(self) -> list[str]:
        """The people who have windows of both states."""
        return [name for name in self.names if len(set(self.labels[self.people == name].tolist())) > 1]

    def __str__(self) -> str:
        fatigued = int(self.labels.sum())
        kind = "simulated " if self.simulated.any() else ""
        people = "1 person" if len(self.names) == 1 else f"{len(self.names)} people"
        return f"{len(self)} {kind}windows of {people}: {len(self) - fatigued} alert, {fatigued} fatigued"


def build_dataset(sessions: Iterable[Session], baseline_s: float) -> Dataset:
    """Windows that went into a baseline are left out, as the box leaves them out of its alarms."""
    rows = []
    record_number = 0
    states_given: set[int] = set()
    started_tired: set[str] = set()
    first_record_of: dict[bytes, int] = {}
    repeated = 0
    for session in sessions:
        baseline = Baseline(baseline_s)
        for record in session:
            record_number += 1
            for window, label in zip(record.windows, record.labels, strict=True):
                features = baseline.learn(window.features)
                if label is None or not np.isfinite(window.features).any():
                    continue
                # A copy would pass for independent evidence, and could land on both sides of a split.
                if first_record_of.setdefault(window.features.tobytes(), record_number) != record_number:
                    repeated += 1
                    continue
                states_given.add(label)
                if np.isfinite(features).any():
                    about = (record.person, record.condition, record_number, window.start_s, record.simulated)
                    rows.append(
                        (features.astype(np.float32), baseline.values.astype(np.float32), label, *about)
                    )
                elif label == FATIGUED:
                    started_tired.add(record.person)

    if not states_given:
        raise InputError(
            "no window is both usable and labelled; add hand-overs and ratings, and check signal quality"
        )
    if used_up := states_given - {row[2] for row in rows}:
        raise InputError(
            f"no {STATE_NAMES[min(used_up)]} window is left after each session's {baseline_s:g} s baseline; "
            "record for longer, or lower --baseline-s (0 for none)"
        )
    if repeated:
        log.warning("%d windows repeat earlier ones, as in a copied recording, and count once", repeated)
    if started_tired:
        log.warning(
            "The baseline of %s was taken while fatigued. If sessions often start so, try --baseline-s 0",
            ", ".join(sorted(started_tired)),
        )
    return Dataset(*(np.array(column) for column in zip(*rows, strict=True)))


def require_both_states(data: Dataset, whose: str = "the data") -> None:
    if not data.has_both_states:
        present = int(data.labels[0])
        raise InputError(
            f"{whose} has one class only: all {len(data)} usable windows are {STATE_NAMES[present]}; "
            f"add some that are {STATE_NAMES[1 - present]}"
        )
