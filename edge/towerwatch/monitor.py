"""The core: samples and commands in, messages out. It does no I/O and reads no clock."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

from towerwatch.config import ConsoleConfig
from towerwatch.evidence import FusionScore
from towerwatch.judgement.alarms import AlarmChange, EquipmentAlarm
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.observer import Input, Observer
from towerwatch.judgement.policy import Policy, Verdict
from towerwatch.messages import (
    STATE_PERIOD_S,
    Command,
    Event,
    Gate,
    Handover,
    Sensors,
    Shelve,
    State,
    Subject,
)

if TYPE_CHECKING:
    from towerwatch.judgement.signal_path import SignalPath

log = logging.getLogger(__name__)

# Only closures need a verdict on every frame; all other timers run for seconds.
_VERDICT_PERIOD_S = 0.25
# With the time that a fault takes to show, this keeps its event within 10 s.
_FAULT_ALARM_AFTER_S = 3.0


class Monitor:
    def __init__(
        self,
        config: ConsoleConfig,
        start_s: float,
        boot_id: str,
        signals: "SignalPath | None" = None,
        on_closure: Callable[[Closure], None] | None = None,
    ) -> None:
        simulated = any(source.simulated for source in config.sources.values())
        self._settings = config.policy
        self._start_s = start_s
        self._boot_id = boot_id
        self._identity = {"console": config.console, "boot_id": boot_id, "simulated": simulated}
        self._observer = Observer(config, start_s, signals, on_closure)
        self._policy = Policy(config.policy, start_s)
        self._sensor_alarms = {kind: EquipmentAlarm(kind, _FAULT_ALARM_AFTER_S) for kind in config.sources}
        self._blind_alarm = EquipmentAlarm("monitoring", config.policy.unknown_alarm_s)
        self._conflict_alarm = EquipmentAlarm("console_id", 0.0)
        self._alarm_ids: dict[Subject, str] = {}
        self._changes: list[AlarmChange] = []
        self._sent: Counter[str] = Counter()
        self._verdict_due_s = self._state_due_s = start_s
        self._shown: tuple[object, ...] = ()
        self._seat_given_up = self._shelved = False

        self.id_conflict = False
        """Set from outside while another box publishes under this console's id."""
        self.handovers = 0
        self.seated_since_s: float | None = None

    def feed(self, sample: Input) -> None:
        self._observer.feed(sample)

    def obey(self, command: Command, now_s: float) -> None:
        if isinstance(command, Handover):
            self._hand_over(now_s, "handover", command.controller)
        elif isinstance(command, Shelve):
            self._policy.shelved_until_s = now_s + command.duration_s
            log.info("Fatigue events are shelved for %g s; sleep still alarms", command.duration_s)
        self._verdict_due_s = self._state_due_s = now_s

    def close_alarms_of_last_run(self, open_events: Iterable[Event]) -> None:
        """What was seen before a restart is gone. A danger that lasts raises a new alarm within seconds."""
        for event in open_events:
            self._alarm_ids[event.subject] = event.id
            self._changes.append(AlarmChange(event.subject, "cleared", ("restart",)))

    def is_due(self, now_s: float) -> bool:
        """Whether a step now would do anything."""
        closure_s = self._observer.eyes.closures.longest_s
        return now_s >= self._verdict_due_s or closure_s >= self._settings.microsleep_s

    def step(self, now_s: float, wall_time_s: float) -> list[State | Event]:
        """Call after every frame, and at least four times a second."""
        observer = self._observer
        if not self.is_due(now_s):
            return []
        self._verdict_due_s = now_s + _VERDICT_PERIOD_S

        verdict = self._judge(now_s)
        changes, self._changes = self._changes + verdict.alarms + self._equipment_changes(now_s, verdict), []
        messages: list[State | Event] = [
            self._event(change, verdict, now_s, wall_time_s) for change in changes
        ]
        shown = (
            verdict.state,
            verdict.reasons,
            *(watch.status(now_s) for watch in observer.watches.values()),
        )
        if changes or shown != self._shown or now_s >= self._state_due_s:
            self._shown = shown
            # On a fixed grid, so that the period does not drift with the frame rate.
            periods = math.floor((now_s - self._start_s) / STATE_PERIOD_S) + 1
            self._state_due_s = self._start_s + periods * STATE_PERIOD_S
            messages.append(self._state(verdict, now_s, wall_time_s))
        return messages

    def farewell(self, now_s: float, wall_time_s: float) -> State:
        """The last state of a clean stop."""
        stopped = Verdict("unknown", ("stopped",), blind=True, alarms=[])
        return self._state(stopped, now_s, wall_time_s)

    def sensors(self, now_s: float) -> Sensors:
        return self._observer.sensors(now_s)

    def envelope(self, topic_name: str, now_s: float, wall_time_s: float) -> dict[str, Any]:
        """The fields that every message carries."""
        self._sent[topic_name] += 1
        return {
            **self._identity,
            "seq": self._sent[topic_name] - 1,
            "time": datetime.fromtimestamp(wall_time_s, timezone.utc),
            "uptime_s": round(now_s - self._start_s, 3),
        }

    def _judge(self, now_s: float) -> Verdict:
        seen = self._observer.situation(now_s)
        has_left = self._policy.has_left(seen)
        if has_left and not self._seat_given_up:
            self._hand_over(now_s, "left_seat", None)
            seen = self._observer.situation(now_s)
        self._seat_given_up = has_left

        shelved = now_s < self._policy.shelved_until_s
        if self._shelved and not shelved:
            log.info("Fatigue events are no longer shelved")
        self._shelved = shelved

        verdict = self._policy.step(now_s, seen)
        if self.seated_since_s is None and verdict.state not in ("unknown", "vacant"):
            self.seated_since_s = now_s
        return verdict

    def _hand_over(self, now_s: float, reason: str, controller: str | None) -> None:
        self._changes += self._policy.hand_over(reason)
        self._observer.hand_over(now_s, controller)
        self.handovers += 1
        self.seated_since_s = None

    def _equipment_changes(self, now_s: float, verdict: Verdict) -> list[AlarmChange]:
        observer, changes = self._observer, []
        for kind, alarm in self._sensor_alarms.items():
            fault = None if observer.is_excused(kind, now_s) else observer.fault(kind, now_s)
            changes += alarm.step(now_s, (fault,) if fault else ())
        changes += self._blind_alarm.step(now_s, observer.why_blind(now_s) if verdict.blind else ())
        return changes + self._conflict_alarm.step(
            now_s, ("duplicate_console_id",) if self.id_conflict else ()
        )

    def _event(self, change: AlarmChange, verdict: Verdict, now_s: float, wall_time_s: float) -> Event:
        envelope = self.envelope(Event.topic_name, now_s, wall_time_s)
        if change.phase == "raised":
            self._alarm_ids[change.subject] = f"{self._boot_id}-{envelope['seq']}"
        alarm_id = self._alarm_ids[change.subject]
        if change.phase == "cleared":
            del self._alarm_ids[change.subject]
        return Event(
            **envelope,
            id=alarm_id,
            category="fatigue" if change.subject == "controller" else "equipment",
            phase=change.phase,
            state=verdict.state,
            reasons=change.reasons,
            subject=change.subject,
        )

    def _state(self, verdict: Verdict, now_s: float, wall_time_s: float) -> State:
        observer, signals = self._observer, self._observer.signals
        eyes = observer.eyes.closures.statistics(now_s)
        score = signals.score(now_s) if signals else FusionScore(None, note="no_signals")
        indices = signals.scorer.indices if signals and score.note != "no_window" else None
        return State(
            **self.envelope(State.topic_name, now_s, wall_time_s),
            state=verdict.state,
            reasons=verdict.reasons or (observer.why_blind(now_s) if verdict.blind else ()),
            episode_id=self._alarm_ids.get("controller"),
            shelved_for_s=round(self._policy.shelved_until_s - now_s, 1) if self._shelved else None,
            perclos=_rounded(eyes.perclos),
            perclos_coverage=_rounded(eyes.coverage),
            blinks_per_min=_rounded(eyes.blinks_per_min),
            blink_duration_s=_rounded(eyes.blink_duration_s),
            long_closures=eyes.long_closures,
            fatigue_probability=_rounded(score.probability),
            fusion_note=score.note,
            gate=score.gate and Gate(eeg=round(score.gate[0], 3), gaze=round(score.gate[1], 3)),
            indices=indices and {name: round(ratio, 3) for name, ratio in indices.items()},
            baseline_pending=observer.baselines_pending(),
            sensors=observer.sensors(now_s),
        )


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)
