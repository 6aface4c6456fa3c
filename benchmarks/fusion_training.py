"""CPU for one training run at the paper's size: `python -m benchmarks.fusion_training`."""

import time

import numpy as np

from benchmarks.table import Row, print_rows
from tests.support.fusion import made_up
from towerwatch_training.fusion.fitting import fit
from towerwatch_training.fusion.recipe import Recipe

_WINDOWS, _PEOPLE = 7242, 30


def measure() -> list[Row]:
    recipe = Recipe()
    data = made_up(_PEOPLE, windows=135, effect=0.8, baseline_s=recipe.baseline_s)[np.arange(_WINDOWS)]
    epoch_ends_s: list[float] = []
    started_s = time.process_time()
    fit(data, recipe, on_epoch=lambda _: epoch_ends_s.append(time.process_time()))
    total_s = time.process_time() - started_s
    skipped_s = (recipe.epochs - len(epoch_ends_s)) * np.diff(epoch_ends_s).mean()
    return [
        Row(
            f"Training GEEF-Net on {_WINDOWS:,} made-up windows, one thread",
            f"{total_s:.0f} s, stopping after {len(epoch_ends_s)} epochs",
            f"all {recipe.epochs} epochs would take {total_s + skipped_s:.0f} s",
            f"{total_s:.0f} s",
            "under 60 s",
        )
    ]


if __name__ == "__main__":
    print_rows(measure())
