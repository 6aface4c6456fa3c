"""One run of `evaluate`: which models and protocols the data allows, and their results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from towerwatch_training.fusion.dataset import Dataset
from towerwatch_training.fusion.nets import DESIGNS
from towerwatch_training.fusion.protocols import Result, evaluate, obstacle
from towerwatch_training.fusion.recipe import Architecture, Protocol, Recipe

# The first answers "does it work at all" and the second "can it be trusted", so neither is skipped.
_ESSENTIAL = (Protocol.within_person, Protocol.new_person)


@dataclass(frozen=True)
class Study:
    data: Dataset
    recipe: Recipe
    results: list[Result]
    omissions: list[str]


def run_study(
    data: Dataset,
    recipe: Recipe,
    architectures: Sequence[Architecture] | None,
    protocols: Sequence[Protocol] | None,
) -> Study:
    """None stands for every architecture or protocol that can be used."""
    omissions = []
    if architectures is None:
        measured = np.isfinite(data.features)
        architectures = [
            each for each in Architecture if any(measured[:, c].any() for c in DESIGNS[each].branches)
        ]
        omissions += [
            f"{each.value}: the data lacks its sensor" for each in Architecture if each not in architectures
        ]
    if not protocols:
        protocols = [each for each in Protocol if each in _ESSENTIAL or not obstacle(data, each)]
        omissions += [f"{each.value}: {obstacle(data, each)}" for each in Protocol if each not in protocols]
    results = evaluate(data, recipe, list(dict.fromkeys(architectures)), list(dict.fromkeys(protocols)))
    return Study(data, recipe, results, omissions)
