"""The choices that the eye commands offer. Nothing heavy is imported here."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

SHIPPED = Path("shipped")
"""Stands for the bundled model wherever a command takes a model or a checkpoint."""

UNSTATED_TERMS = "not stated"


class Size(StrEnum):
    slim = "slim"
    medium = "medium"
    paper = "paper"


@dataclass(frozen=True)
class Job:
    """What both stages of training are told."""

    data: Path
    out: Path
    steps: int
    hold_out: str
    terms: str
    seed: int
