"""The tables that the terminal and the report show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS
from towerwatch_training.fusion.dataset import ALERT, FATIGUED, Dataset

if TYPE_CHECKING:
    from towerwatch_training.fusion.protocols import Result

Cells = tuple[Sequence[str], list[list[str]]]
"""A header and its rows."""

# Wider than any table here, so that none is folded when the output is a file.
_WIDTH = 200


def print_table(cells: Cells) -> None:
    table = Table(*cells[0], box=box.SIMPLE_HEAD, show_edge=False)
    for row in cells[1]:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=_WIDTH).print(table)


def people_table(data: Dataset) -> Cells:
    rows = []
    for name in data.names:
        own = data[data.people == name]
        counts = [str(np.count_nonzero(own.labels == state)) for state in (ALERT, FATIGUED)]
        shares = [
            np.isfinite(own.features[:, columns]).any(axis=1).mean() for columns in (EEG_COLUMNS, EYE_COLUMNS)
        ]
        rows.append([name, *counts, *(f"{share:.0%}" for share in shares)])
    return ("Person", "Alert windows", "Fatigued windows", "With EEG", "With gaze"), rows


def results_table(results: Sequence[Result], titles: dict[str, str]) -> Cells:
    """`titles` holds the column heading of each metric to show."""
    rows = [
        [result.trial.title, result.trial.architecture, *(str(result.metrics[name]) for name in titles)]
        for result in results
    ]
    return ("Protocol", "Model", *titles.values()), rows
