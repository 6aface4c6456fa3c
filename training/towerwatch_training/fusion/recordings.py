"""Sessions from the box's own recordings: one for each turn in the seat."""

import logging
from bisect import bisect_left
from dataclasses import dataclass, field

from towerwatch.config import load_console
from towerwatch.errors import InputError
from towerwatch.evidence import FusionScore
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.inputs import TimedCommand
from towerwatch.messages import Rating
from towerwatch.recording.reader import Recording
from towerwatch.runtime.models import Models
from towerwatch.runtime.replay import RecordingReplay
from towerwatch.signals.windows import WINDOW_S, Window
from towerwatch_training.fusion.dataset import Record, Session, state_of_rating

log = logging.getLogger(__name__)

_RATED_S = 600.0
# Nobody's sleepiness changes this quickly, so a second rating corrects a slip.
_CORRECTED_WITHIN_S = 30.0


@dataclass
class _Turn:
    controller: str | None
    windows: list[Window] = field(default_factory=list)
    rating_times_s: list[float] = field(default_factory=list)
    ratings: list[Rating] = field(default_factory=list)

    def rate(self, time_s: float, rating: Rating) -> None:
        corrects = self.ratings and time_s - self.rating_times_s[-1] <= _CORRECTED_WITHIN_S
        if corrects and rating.scale == self.ratings[-1].scale:
            del self.rating_times_s[-1], self.ratings[-1]
        self.rating_times_s.append(time_s)
        self.ratings.append(rating)

    def label(self, window: Window) -> int | None:
        """The state in the first rating after the window, if that came soon enough."""
        following = bisect_left(self.rating_times_s, window.start_s + WINDOW_S)
        if following == len(self.ratings) or self.rating_times_s[following] - window.start_s > _RATED_S:
            return None
        return state_of_rating(self.ratings[following].scale, self.ratings[following].value)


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
    for entry in RecordingReplay(config, recording, Models(fusion=collector)).inputs():
        if isinstance(entry, TimedCommand) and isinstance(entry.command, Rating):
            collector.turns[-1].rate(entry.time_s, entry.command)

    sessions: list[Session] = []
    unnamed = 0
    for turn in collector.turns:
        labels = [turn.label(window) for window in turn.windows]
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
