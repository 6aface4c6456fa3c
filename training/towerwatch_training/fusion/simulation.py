"""Rated recordings of simulated controllers, for the bundled model and for trying the commands."""

import heapq
from contextlib import ExitStack
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path

from towerwatch.config import load_console
from towerwatch.files.recorded import open_recorded
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.inputs import TimedCommand
from towerwatch.messages import Handover, Rating
from towerwatch.runtime.models import Models
from towerwatch.runtime.pipeline import Pipeline
from towerwatch.simulator.shift import Shift

_WALL_START = datetime(2026, 1, 1, tzinfo=UTC)
_BLOCK_S = 1.0
_RESTED_RATING, _DROWSY_RATING = 2, 6


def record_shift(path: Path, controller: str, person: int, state_s: float, baseline_s: float) -> None:
    """The controller takes the seat, is rested and then drowsy, and rates each stretch at its end."""
    shift = Shift((("rested", baseline_s + state_s), ("drowsy", state_s)), person)
    ratings = [(baseline_s + state_s, _RESTED_RATING), (shift.duration_s, _DROWSY_RATING)]
    config = load_console(
        None, "simulated", {"eeg": "sim", "gaze": "sim", "recording": {"path": path.absolute()}}
    )
    # A scorer without a model, since these recordings are what the bundled one is made from.
    pipeline = Pipeline(config, Models(fusion=FusionScorer(None, simulated=False)), start_s=0.0)
    sources = [open_recorded(source, shift, _BLOCK_S) for source in config.sources.values()]
    with ExitStack() as stack:
        pipeline.start_recording(stack, _WALL_START.timestamp(), patient=True)
        pipeline.obey(TimedCommand(0.0, Handover(action="handover", time=_WALL_START, controller=controller)))
        for block in heapq.merge(*sources, key=attrgetter("time_s")):
            pipeline.take(block)  # type: ignore[arg-type]
            if ratings and block.time_s > ratings[0][0] - _BLOCK_S:
                rating = Rating(
                    action="rating", time=_WALL_START, scale="samn_perelli", value=ratings.pop(0)[1]
                )
                pipeline.obey(TimedCommand(block.time_s, rating))
            pipeline.step(block.time_s, _WALL_START.timestamp() + block.time_s)
