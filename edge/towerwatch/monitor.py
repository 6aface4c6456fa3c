"""The core: inputs in, messages out. It does no I/O, loads no model and reads no clock."""

import math
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig
from towerwatch.drowsiness.model import DrowsinessModel
from towerwatch.inputs import BoxTrouble, Calibration, Input, Restart, Sensed, Step, TimedCommand
from towerwatch.judgement.alarms import AlarmChange
from towerwatch.judgement.announcer import Announcer
from towerwatch.judgement.camera import Sight
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.equipment import Equipment
from towerwatch.judgement.notice import Notice
from towerwatch.judgement.observer import Observer
from towerwatch.judgement.policy import Policy, Verdict
from towerwatch.judgement.position import Position
from towerwatch.judgement.signal_path import SignalPath
from towerwatch.messages import (
    STATE_PERIOD_S,
    Ack,
    Activity,
    Audit,
    Close,
    Event,
    Handover,
    Open,
    OpenAlarm,
    Sensors,
    Shelve,
    State,
)
from towerwatch.signals.windows import Window

if TYPE_CHECKING:
    from towerwatch.fusion.scorer import FusionScorer

# Only closures need a verdict on every frame; all other timers run for seconds.
_VERDICT_PERIOD_S = 0.25


Outcome = State | Event | Audit | Notice | Closure | Window


class Monitor:
    def __init__(
        self,
        config: ConsoleConfig,
        start_s: float,
        boot_id: str,
        scorer: FusionScorer | None = None,
        drowsiness: DrowsinessModel | None = None,
    ) -> None:
        limits, sources, judges = config.policy, config.sources, config.judges
        may_judge = all(kind in judges for kind in sources if kind != "camera")
        signals = SignalPath(limits, config.mains_hz, start_s, scorer, may_judge) if scorer else None
        self._limits, self._start_s = limits, start_s
        self._observer = Observer(limits, sources, judges, start_s, signals, drowsiness)
        self._policy = Policy(limits, start_s)
        self._equipment = Equipment(limits, self._observer)
        self._position = Position(limits.vacant_s, limits.handover_s)
        self._changes: list[AlarmChange] = []
        self._notices: list[Notice] = []
        self._to_audit: list[TimedCommand] = []
        self._left_open: list[Event] = []
        self._verdict_due_s = self._state_due_s = start_s
        self._shown: tuple[object, ...] = ()
        self._seat_given_up = self._shelved = False

        self.announcer = Announcer(config.console, boot_id, config.simulated, start_s)
        self.seated_since_s: float | None = None

    def take(self, happened: Input) -> list[Outcome]:
        """The one way in. Only a `Step` has outcomes."""
        if isinstance(happened, Sensed):
            self._observer.feed(happened)
        elif isinstance(happened, Step):
            return self._step(happened)
        else:
            self._verdict_due_s = happened.time_s
            if isinstance(happened, TimedCommand):
                self._obey(happened)
            elif isinstance(happened, Restart):
                self._resume(happened)
            elif isinstance(happened, BoxTrouble):
                self._equipment.box_faults = happened.faults
            else:
                self._calibrate(happened)
        return []

    def is_due(self, now_s: float) -> bool:
        """Whether a step now is needed. More of them do no harm."""
        closure_s = self._observer.eyes.closures.longest_s
        return now_s >= self._verdict_due_s or closure_s >= self._limits.microsleep_s

    @property
    def is_closing(self) -> bool:
        """A closure is under way."""
        return self._observer.eyes.closures.ongoing_s > 0

    @property
    def sight(self) -> Sight:
        """The verdict on the newest frame."""
        return self._observer.sight

    def sensors(self, now_s: float) -> Sensors:
        return self._observer.sensors(now_s)

    def electrodes(self, now_s: float) -> dict[str, str]:
        signals, watch = self._observer.signals, self._observer.watches.get("eeg")
        delivers = signals and watch and watch.status(now_s) != "lost" and signals.windows.quality("eeg")
        return signals.windows.electrodes() if signals and delivers else {}

    def _obey(self, obeyed: TimedCommand) -> None:
        command, now_s = obeyed.command, obeyed.time_s
        if isinstance(command, Activity):
            self._observer.eyes.explanations.activity_s = now_s
            return
        self._to_audit.append(obeyed)
        self._state_due_s = now_s
        if isinstance(command, Handover):
            self._hand_over(now_s, "handover", command.controller)
            # Whoever was named may not have sat down yet, and the vacancy must not then forget them.
            self._seat_given_up = True
        elif isinstance(command, Shelve):
            self._policy.shelved_until_s = now_s + command.duration_s
            self._notice(
                now_s, f"Fatigue events are shelved for {command.duration_s:g} s; sleep still alarms"
            )
        elif isinstance(command, Ack):
            self._acknowledge(command.id)
        elif isinstance(command, Close):
            self._position.close(now_s)
            self._policy.acknowledge()
            self._hand_over(now_s, "closed", None)
            self._notice(now_s, "The position is closed: no alarm until someone is seen there")
        elif isinstance(command, Open):
            self._open(now_s, "on command")

    def _acknowledge(self, only_id: str | None) -> None:
        for subject, alarm_id in self.announcer.alarm_ids.items():
            if only_id in (None, alarm_id):
                if subject == "controller":
                    self._policy.acknowledge()
                elif subject in self._equipment.alarms:
                    self._equipment.alarms[subject].acknowledged = True

    def _resume(self, restart: Restart) -> None:
        """What was seen before a restart is gone. A danger that lasts raises a new alarm."""
        self._left_open = list(restart.open_alarms)
        for event in restart.open_alarms:
            self.announcer.alarm_ids[event.subject] = event.id
            self._changes.append(AlarmChange(event.subject, "cleared", ("restart",)))
        if restart.position_closed:
            self._position.close(-math.inf)
            self._notice(restart.time_s, "The position is still closed: no alarm until someone is seen there")

    def _calibrate(self, calibration: Calibration) -> None:
        if signals := self._observer.signals:
            signals.scorer.calibrate(calibration.model, calibration.unusable)
            outcome = (
                "is in use"
                if calibration.model
                else "is unusable"
                if calibration.unusable
                else "does not exist"
            )
            self._notice(calibration.time_s, f"The calibration for {calibration.controller} {outcome}")

    def _hand_over(self, now_s: float, reason: str, controller: str | None) -> None:
        signals = self._observer.signals
        if signals and (calibrated := signals.scorer.calibrated_for) not in (None, controller):
            self._notice(
                now_s,
                f"The calibration for {calibrated} is dropped ({reason}); "
                "GEEF-Net cannot alarm until a hand-over names a controller who has one",
            )
        self._changes += self._policy.end_episode(now_s, reason)
        self._policy.shelved_until_s = -math.inf
        self._observer.hand_over(now_s, controller)
        self.seated_since_s = None

    def _open(self, now_s: float, why: str) -> None:
        if self._position.closed:
            self._position.closed = False
            self._notice(now_s, f"The position is open again, {why}")

    def _notice(self, now_s: float, text: str) -> None:
        self._notices.append(Notice(now_s, text))

    def _step(self, step: Step) -> list[Outcome]:
        now_s, observer = step.time_s, self._observer
        self._verdict_due_s = now_s + _VERDICT_PERIOD_S
        audits = [self.announcer.audit(step, obeyed) for obeyed in self._to_audit]
        self._suspect_earlier_sleep(step)
        verdict = Verdict("unknown", ("stopped",)) if step.last else self._judge(now_s)
        outcomes: list[Outcome] = [*self._notices, *observer.closures, *audits]
        if observer.signals:
            outcomes += observer.signals.scored
            observer.signals.scored.clear()
        outcomes += [self.announcer.event(step, change, verdict.state) for change in self._changes]
        statuses = (watch.status(now_s) for watch in observer.watches.values())
        shown = (verdict.state, verdict.reasons, verdict.nudge, self._position.closed, *statuses)
        if step.last or self._changes or shown != self._shown or now_s >= self._state_due_s:
            self._shown = shown
            # On a fixed grid, so that the period does not drift with the frame rate.
            periods = math.floor((now_s - self._start_s) / STATE_PERIOD_S) + 1
            self._state_due_s = self._start_s + periods * STATE_PERIOD_S
            outcomes.append(self._state(step, verdict))
        for taken in (self._notices, observer.closures, self._to_audit, self._changes, self._left_open):
            taken.clear()
        return outcomes

    def _suspect_earlier_sleep(self, step: Step) -> None:
        """A sleep that the last run was still announcing has not been seen to end."""
        for event in self._left_open:
            recent = step.wall_time_s - event.time.timestamp() < self._limits.handover_s
            if event.subject == "controller" and event.state == "asleep" and recent:
                self._policy.suspect_sleep(step.time_s, below_the_picture="slump" in event.reasons)

    def _judge(self, now_s: float) -> Verdict:
        observer, policy, position = self._observer, self._policy, self._position
        seen = observer.situation(now_s)
        self._seat_given_up = self._seat_given_up and not observer.sees_someone(now_s)
        if policy.may_end_unseen(seen):
            self._changes += policy.end_episode(now_s, "acknowledged")
            observer.forget_evidence()
            seen = observer.situation(now_s)
        elif policy.has_left(seen) and not self._seat_given_up:
            self._seat_given_up = True
            self._hand_over(now_s, "left_seat", None)
            seen = observer.situation(now_s)

        shelved = now_s < policy.shelved_until_s
        if self._shelved and not shelved:
            self._notice(now_s, "Fatigue events are no longer shelved")
        self._shelved = shelved

        someone_is_seen = observer.sees_someone(now_s)
        if position.is_back_in_use(now_s, someone_is_seen):
            self._open(now_s, "because someone is there")
        if position.closed and not someone_is_seen:
            self._changes += policy.end_episode(now_s, "closed") + self._equipment.stand_down(now_s)
            return Verdict("vacant", ("position_closed",))
        verdict, changes = policy.step(now_s, seen)
        if policy.episode:
            self._open(now_s, "because someone there shows fatigue")
        blind = verdict.blind and not observer.is_taking_baseline(now_s)
        self._changes += changes
        self._changes += (
            self._equipment.stand_down(now_s) if position.closed else self._equipment.step(now_s, blind)
        )
        if self.seated_since_s is None and verdict.state not in ("unknown", "vacant"):
            self.seated_since_s = now_s
        return verdict

    def _state(self, step: Step, verdict: Verdict) -> State:
        episode, ids = self._policy.episode, self.announcer.alarm_ids
        return self.announcer.state(
            step,
            verdict,
            self._observer,
            acknowledged=bool(episode and episode.acknowledged),
            equipment_alarms=tuple(
                OpenAlarm(
                    id=ids[subject], subject=subject, reasons=alarm.reasons, acknowledged=alarm.acknowledged
                )
                for subject, alarm in self._equipment.alarms.items()
                if alarm.reasons
            ),
            position_closed=self._position.closed,
            shelved_for_s=round(self._policy.shelved_until_s - step.time_s, 1) if self._shelved else None,
        )
