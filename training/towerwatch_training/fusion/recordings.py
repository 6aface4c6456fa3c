"""Sessions from the box's own recordings: one for each turn in the seat."""

import logging
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field

from towerwatch.config import load_console
from towerwatch.errors import InputError
from towerwatch.evidence import FusionScore
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.inputs import TimedCommand
from towerwatch.messages import Rating
from towerwatch.ratings import RATED_S, TimedRating, corrected
from towerwatch.recording.reader import Recording
from towerwatch.runtime.models import Models
from towerwatch.runtime.replay import RecordingReplay
from towerwatch.signals.windows import WINDOW_S, Window
from towerwatch_training.fusion.dataset import Record, Session, state_of_rating

log = logging.getLogger(__name__)


@dataclass
class _Turn:
    controller: str | None
    windows: list[Window] = field(default_factory=list)
    ratings: list[TimedRating] = field(default_factory=list)

    def labels(self) -> Iterator[int | None]:
        """For each window, the state in the first rating after it, if that came soon enough."""
        ratings = corrected(self.ratings)
        for window in self.windows:
            following = bisect_left(ratings, (window.start_s + WINDOW_S,))
            rating = ratings[following] if following < len(ratings) else None
            in_time = rating and rating.time_s - window.start_s <= RATED_S
            yield state_of_rating(rating.scale, rating.value) if rating and in_time else None


class _Collector(FusionScorer):
    """Sits where the box's scorer does, and so gets the same windows and hand-overs, commanded or not."""

    def __init__(self) -> None:
        self.turns: list[_Turn] = []
        super().__init__(None, simulated=False)

    def hand_over(self, controller: str | None) -> None:
        super().hand_over(controller)
        self.turns.append(_Turn(controller))

    def score(self, window: Window) -> FusionScore:
        self.turns[-1].windows.append(window)
        return FusionScore(None)


def recorded_sessions(recording: Recording, person: str | None = None, condition: str = "") -> list[Session]:
    """`person` stands in for any turn whose hand-over named nobody."""
    config = load_console(None, None, {**recording.header.settings, "models": {}})
    sources = [source for source in (config.eeg, config.gaze) if source]
    if not sources:
        raise InputError(f"recording {recording.path} has neither EEG nor gaze; leave it out")
    collector = _Collector()
    replay = RecordingReplay(config, recording, Models(fusion=collector))
    for entry in recording:
        replay.feed(entry)
        if isinstance(entry, TimedCommand) and isinstance(entry.command, Rating):
            collector.turns[-1].ratings.append(
                TimedRating(entry.time_s, entry.command.scale, entry.command.value)
            )

    sessions: list[Session] = []
    unnamed = 0
    for turn in collector.turns:
        labels = list(turn.labels())
        if all(label is None for label in labels):
            continue
        # Guessing who it was could put one person on both sides of a split.
        if name := turn.controller or person:
            simulated = any(source.simulated for source in sources)
            sessions.append([Record(name, condition, turn.windows, labels, simulated)])
        else:
            unnamed += sum(label is not None for label in labels)
    if unnamed:
        log.warning(
            "Recording %s: %d rated windows are left out, having no hand-over that says whose they are. "
            "To use them, list it in a manifest with the columns person and recording",
            recording.path,
            unnamed,
        )
    return sessions
