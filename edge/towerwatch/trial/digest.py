"""One recording, boiled down to what a trial needs of it. This is the work that runs in parallel."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

from towerwatch.config import ConsoleConfig, Table
from towerwatch.errors import InputError
from towerwatch.inputs import Step, TimedCommand
from towerwatch.judgement.notice import Notice
from towerwatch.messages import Close, Command, Handover, Rating
from towerwatch.recording.format import INPUTS, Header
from towerwatch.recording.reader import Batch, Recording
from towerwatch.report.alarms import LoggedAlarm
from towerwatch.runtime.replay import RecordingReplay, recorded_config
from towerwatch.trial import traces
from towerwatch.trial.log import Log, LogKeeper

# A batch is at least 0.75 s long.
_BATCHES_IN_A_TRACE = math.ceil((traces.BEFORE_S + traces.AFTER_S + 5) / 0.75)


@dataclass
class Digest:
    path: Path
    header: Header
    config: ConsoleConfig
    logs: list[Log] = field(default_factory=list)
    """What the console said, and then what it would have said under each of the sweep's settings."""
    commands: list[tuple[float, Command]] = field(default_factory=list)
    notices: list[tuple[float, str]] = field(default_factory=list)
    traces_by_alarm: dict[str, list[traces.Trace]] = field(default_factory=dict)
    damage: str | None = None

    @property
    def simulated(self) -> bool:
        return self.config.simulated


def digest(path: Path, sweep: Sequence[Table] = ()) -> Digest:
    """Damage costs only what comes after it. The logs are empty if nothing came before."""
    recording = Recording(path)
    result = Digest(path, recording.header, recorded_config(recording))
    said, tracer = LogKeeper(result.config.policy), _Tracer(recording)
    replays = [RecordingReplay(recorded_config(recording, changes), recording) for changes in sweep]
    keepers = [LogKeeper(replay.pipeline.config.policy) for replay in replays]
    for replay, keeper in zip(replays, keepers, strict=True):
        replay.pipeline.outputs.append(keeper)
    noted: list[TimedCommand | Notice] = []
    try:
        for batch in recording.batches():
            tracer.recent.append(batch)
            for name, payload in recording.messages(batch):
                said.add(name, payload)
                tracer.follow(name, payload, said.alarms)
            noted += filter(_matters, recording.entries(batch, (TimedCommand, Notice)))
            for happened in recording.entries(batch, INPUTS) if replays else ():
                for replay in replays:
                    replay.feed(happened)
        result.damage = (
            "was cut short, as by a crash, or is still being written" * recording.cut_short or None
        )
    except InputError:
        result.damage = f"is damaged near byte {recording.read_bytes:,}"
    tracer.finish()
    result.traces_by_alarm = tracer.by_alarm
    if said.is_empty:
        return result

    header = recording.header
    steps = recording.entries([part for batch in tracer.recent for part in batch], (Step,))
    length_s = max((step.time_s for step in steps), default=0) - header.start_s
    result.logs = [said.log(header.uptime_s + length_s), *(keeper.log(length_s) for keeper in keepers)]
    times_s = said.wall_times_s(entry.time_s - header.start_s + header.uptime_s for entry in noted)
    # Commands that were taken together keep their order: a rating, and then the hand-over.
    times_s = list(accumulate(times_s, lambda before_s, time_s: max(time_s, before_s + 1e-4)))
    for time_s, entry in zip(times_s, noted, strict=True):
        if isinstance(entry, Notice):
            result.notices.append((time_s, entry.text))
        else:
            result.commands.append((time_s, entry.command))
    return result


def _matters(entry: TimedCommand | Notice) -> bool:
    return isinstance(entry, Notice) or isinstance(entry.command, Handover | Rating | Close)


class _Tracer:
    """Keeps the last batches undecoded, so that only those around an alarm cost anything."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._due: deque[tuple[float, str, LoggedAlarm]] = deque()
        self._traced: set[tuple[str, str]] = set()
        self.by_alarm: dict[str, list[traces.Trace]] = {}
        self.recent: deque[Batch] = deque(maxlen=_BATCHES_IN_A_TRACE)

    def follow(self, name: str, said: dict[str, Any], alarms: dict[str, LoggedAlarm]) -> None:
        """An alarm is traced when it is raised, and again at its first sleep if that comes later."""
        if name == "event" and said["category"] == "fatigue" and said["phase"] != "cleared":
            alarm = alarms.get(said["id"])
            if alarm and (key := (alarm.id, "asleep" if alarm.asleep else "fatigued")) not in self._traced:
                self._traced.add(key)
                if not any(due[2] is alarm for due in self._due):
                    self._due.append((said["uptime_s"], key[1], alarm))
        elif name == "state" and self._due:
            self.finish(before_s=said["uptime_s"] - traces.AFTER_S)

    def finish(self, before_s: float = math.inf) -> None:
        while self._due and self._due[0][0] < before_s:
            uptime_s, what, alarm = self._due.popleft()
            entries = self._recording.entries([part for batch in self.recent for part in batch], traces.KINDS)
            at_s = self._recording.header.clock_s(uptime_s)
            self.by_alarm.setdefault(alarm.id, []).append(traces.trace(what, at_s, entries))
