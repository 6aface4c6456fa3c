"""One line of the speed table."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table


@dataclass(frozen=True)
class Row:
    what: str
    ours: str
    reference: str
    result: str
    target: str


def print_rows(rows: Iterable[Row]) -> None:
    table = Table("What", "towerwatch", "Reference", "Result", "Target", show_lines=True)
    for row in rows:
        table.add_row(row.what, row.ours, row.reference, row.result, row.target)
    Console(markup=False).print(table)
