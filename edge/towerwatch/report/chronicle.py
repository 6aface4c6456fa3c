"""What a report shows, gathered in one pass over a recording. Times are seconds from its start."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from towerwatch.inputs import TimedCommand
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.notice import Notice
from towerwatch.messages import Activity, Command
from towerwatch.recording.entries import FacePicture
from towerwatch.recording.reader import Published, Recording
from towerwatch.report.alarms import LoggedAlarm, follow_alarm
from towerwatch.samples import Floats
from towerwatch.signals.windows import WINDOW_S, Window

Payload = dict[str, Any]


@dataclass
class Chronicle:
    feature_names: tuple[str, ...]
    states: list[Payload] = field(default_factory=list)
    alarms: dict[str, LoggedAlarm] = field(default_factory=dict)
    faces: dict[str, bytes] = field(default_factory=dict)
    """At each alarm, by its id."""
    closures_s: dict[float, float] = field(default_factory=dict)
    """Duration by start; a long closure is recorded several times as it grows."""
    commands: list[tuple[float, Command]] = field(default_factory=list)
    notices: list[tuple[float, str]] = field(default_factory=list)
    windows: list[tuple[float, Floats]] = field(default_factory=list)
    """The middle of each, and its features."""

    @property
    def duration_s(self) -> float:
        ends_s = (start_s + length_s for start_s, length_s in self.closures_s.items())
        return float(max(1.0, *(state["uptime_s"] for state in self.states[-1:]), *ends_s, 0))

    def feature(self, name: str) -> tuple[Floats, Floats]:
        column = self.feature_names.index(name)
        times_s = np.array([time_s for time_s, _ in self.windows])
        return times_s, np.array([features[column] for _, features in self.windows])

    def state_field(self, *keys: str) -> tuple[Floats, Floats]:
        """A number from each state message, NaN where it was null."""
        values: list[Any] = self.states
        for key in keys:
            values = [value and value.get(key) for value in values]
        return np.array([state["uptime_s"] for state in self.states]), np.array(values, dtype=float)

    def state_runs(self) -> list[tuple[float, float, str]]:
        """Start, end and name of each stretch in one state."""
        firsts = [next(run) for _, run in groupby(self.states, itemgetter("state"))]
        edges = pairwise([*firsts, {"uptime_s": self.duration_s}])
        return [(first["uptime_s"], following["uptime_s"], first["state"]) for first, following in edges]


def read_chronicle(recording: Recording, on_progress: Callable[[float], None]) -> Chronicle:
    start_s, chronicle, face = recording.header.start_s, Chronicle(recording.header.feature_names), None
    for entry in recording.read((Window, Closure, TimedCommand, Notice, FacePicture), messages=True):
        if isinstance(entry, Window):
            chronicle.windows.append((entry.start_s + WINDOW_S / 2 - start_s, entry.features))
        elif isinstance(entry, Closure):
            chronicle.closures_s[entry.start_s - start_s] = entry.duration_s
        elif isinstance(entry, Notice):
            chronicle.notices.append((entry.time_s - start_s, entry.text))
        elif isinstance(entry, TimedCommand) and not isinstance(entry.command, Activity):
            chronicle.commands.append((entry.time_s - start_s, entry.command))
        elif isinstance(entry, FacePicture):
            face = entry.jpeg
        elif isinstance(entry, Published) and entry.name in ("state", "event"):
            said = entry.payload | {"uptime_s": entry.payload["uptime_s"] - recording.header.uptime_s}
            if entry.name == "state":
                chronicle.states.append(said)
                on_progress(recording.read_bytes)
            elif (alarm := follow_alarm(chronicle.alarms, said["uptime_s"], said)) and face:
                chronicle.faces.setdefault(alarm.id, face)
    return chronicle
