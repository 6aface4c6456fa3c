"""The paper's four ways to validate. Folds run through joblib, under whatever back end is configured."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from towerwatch.errors import InputError
from towerwatch.progress import progress_bar
from towerwatch_training.fusion.dataset import STATE_NAMES, Dataset, Indices, Mask, require_both_states
from towerwatch_training.fusion.detector import Scores
from towerwatch_training.fusion.fitting import calibrate, fit
from towerwatch_training.fusion.metrics import Estimate, measure
from towerwatch_training.fusion.recipe import Architecture, Protocol, Recipe
from towerwatch_training.fusion.splits import Split, early_and_late, time_blocks

CALIBRATION_FRACTIONS = (0.1, 0.2, 0.3, 0.4)
_TIME_BLOCKS = 4
_LEAST_PEOPLE = 3


@dataclass(frozen=True)
class Trial:
    architecture: Architecture
    protocol: Protocol
    calibration_fraction: float = 0.0

    @property
    def title(self) -> str:
        share = f" {self.calibration_fraction:.0%}" if self.calibration_fraction else ""
        return self.protocol + share


@dataclass(frozen=True)
class Result:
    trial: Trial
    data: Dataset
    """The windows that were scored, none of them by a model that had learnt from it."""
    scores: Scores
    metrics: dict[str, Estimate]


_Part = tuple[Trial, Indices, Scores]


def obstacle(data: Dataset, protocol: Protocol) -> str | None:
    """Why the data cannot be validated that way."""
    if protocol is Protocol.within_person:
        return None
    if len(data.names) < _LEAST_PEOPLE:
        return f"too few people: {protocol} needs {_LEAST_PEOPLE} and the data has {len(data.names)}"
    for state, state_name in enumerate(STATE_NAMES):
        if len(names := data[data.labels == state].names) == 1:
            return f"too few people: only {names[0]} has {state_name} windows, so nobody else can teach them"
    needed = {Protocol.paired_people: _LEAST_PEOPLE, Protocol.calibration: 1}.get(protocol, 0)
    if (paired := len(data.paired_names)) < needed:
        return f"too few people with both states: {protocol} needs {needed} and the data has {paired}"
    return None


def evaluate(
    data: Dataset, recipe: Recipe, architectures: Sequence[Architecture], protocols: Sequence[Protocol]
) -> list[Result]:
    require_both_states(data)
    for protocol in protocols:
        if reason := obstacle(data, protocol):
            raise InputError(f"{reason}; record more people, or choose --protocol within_person")
    recipes = [replace(recipe, architecture=architecture) for architecture in architectures]
    folds = [fold for each in recipes for fold in _folds(data, each, protocols)]
    parts: defaultdict[Trial, list[tuple[Indices, Scores]]] = defaultdict(list)
    with progress_bar("Validating", len(folds)) as on_progress:
        for done, finished in enumerate(Parallel(return_as="generator")(folds), start=1):
            for trial, rows, scores in finished:
                parts[trial].append((rows, scores))
            on_progress(done)

    results = []
    for trial in sorted(
        parts, key=lambda trial: (protocols.index(trial.protocol), trial.calibration_fraction)
    ):
        rows = np.concatenate([rows for rows, _ in parts[trial]])
        scores = Scores(
            *(
                np.concatenate([getattr(part, field.name) for _, part in parts[trial]])
                for field in fields(Scores)
            )
        )
        results.append(Result(trial, data[rows], scores, measure(data[rows], scores, recipe.seed)))
    return results


def _folds(data: Dataset, recipe: Recipe, protocols: Sequence[Protocol]) -> Iterator[Any]:
    if Protocol.within_person in protocols:
        yield from (delayed(_within_person)(data, recipe, split) for split in time_blocks(data, _TIME_BLOCKS))

    # One model per person left out serves every protocol that trains on the same people.
    shared = [protocol for protocol in protocols if protocol is not Protocol.within_person]
    if Protocol.paired_people in shared and (paired := data.paired_names) != data.names:
        shared.remove(Protocol.paired_people)
        pool = np.isin(data.people, paired)
        yield from (delayed(_left_out)(data, recipe, pool, name, [Protocol.paired_people]) for name in paired)
    if shared:
        everyone = np.ones(len(data), dtype=bool)
        yield from (delayed(_left_out)(data, recipe, everyone, name, shared) for name in data.names)


def _within_person(data: Dataset, recipe: Recipe, split: Split) -> list[_Part]:
    learning, scored = split
    if not data[learning].has_both_states or not scored.any():
        raise InputError(f"there is too little to cut into time blocks ({data}); record for longer")
    scores = fit(data[learning], recipe, for_new_people=False).score(data[scored])
    return [(Trial(recipe.architecture, Protocol.within_person), np.flatnonzero(scored), scores)]


def _left_out(
    data: Dataset, recipe: Recipe, pool: Mask, name: str, protocols: Sequence[Protocol]
) -> list[_Part]:
    rows = np.flatnonzero(data.people == name)
    own = data[rows]
    site = fit(data[pool & (data.people != name)], recipe)
    parts = [
        (Trial(recipe.architecture, protocol), rows, site.score(own))
        for protocol in protocols
        if protocol is not Protocol.calibration
    ]
    if Protocol.calibration in protocols and own.has_both_states:
        for fraction in CALIBRATION_FRACTIONS:
            early, late = early_and_late(own, fraction)
            if late.any():
                trial = Trial(recipe.architecture, Protocol.calibration, fraction)
                parts.append((trial, rows[late], calibrate(site, own[early]).score(own[late])))
    return parts
