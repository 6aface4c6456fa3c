"""Words the core's decisions as the contract's messages, and numbers them."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from towerwatch.evidence import FusionScore
from towerwatch.inputs import Step, TimedCommand
from towerwatch.judgement.alarms import AlarmChange
from towerwatch.judgement.observer import Observer
from towerwatch.judgement.policy import Verdict
from towerwatch.measures import Measures
from towerwatch.messages import Audit, Event, Gate, State, StateName, Subject


class Announcer:
    def __init__(self, console: str, boot_id: str, simulated: bool, start_s: float) -> None:
        self._identity = {"console": console, "boot_id": boot_id, "simulated": simulated}
        self._start_s = start_s
        self._sent: Counter[str] = Counter()
        self.alarm_ids: dict[Subject, str] = {}

    def envelope(self, topic_name: str, step: Step) -> dict[str, Any]:
        """The fields that every message carries."""
        self._sent[topic_name] += 1
        return {
            **self._identity,
            "seq": self._sent[topic_name] - 1,
            "time": datetime.fromtimestamp(step.wall_time_s, UTC),
            "uptime_s": round(step.time_s - self._start_s, 3),
        }

    def event(self, step: Step, change: AlarmChange, state: StateName) -> Event:
        envelope = self.envelope(Event.topic_name, step)
        if change.phase == "raised":
            self.alarm_ids[change.subject] = f"{envelope['boot_id']}-{envelope['seq']}"
        alarm_id = self.alarm_ids[change.subject]
        if change.phase == "cleared":
            del self.alarm_ids[change.subject]
        return Event(
            **envelope,
            id=alarm_id,
            category="fatigue" if change.subject == "controller" else "equipment",
            phase=change.phase,
            state=state,
            reasons=change.reasons,
            subject=change.subject,
        )

    def audit(self, step: Step, obeyed: TimedCommand) -> Audit:
        return Audit(
            **self.envelope(Audit.topic_name, step),
            action=obeyed.command.action,
            by=obeyed.command.by,
            channel=obeyed.channel,
            command=obeyed.command.model_dump(mode="json"),
            alarm_ids=tuple(self.alarm_ids.values()),
        )

    def state(self, step: Step, verdict: Verdict, observer: Observer, **alarms: Any) -> State:
        now_s, signals, camera = step.time_s, observer.signals, observer.camera
        eyes = observer.eyes.closures.statistics(now_s)
        score = signals.score(now_s) if signals else FusionScore(None, note="no_signals")
        indices = signals.scorer.indices if signals and score.note != "no_window" else None
        sensors = observer.sensors(now_s)
        seen = camera.latest.measures if sensors.camera.status == "ok" else Measures(now_s)
        return State(
            **self.envelope(State.topic_name, step),
            **alarms,
            state=verdict.state,
            reasons=verdict.reasons or (observer.why_blind(now_s) if verdict.state == "unknown" else ()),
            nudge=verdict.nudge,
            episode_id=self.alarm_ids.get("controller"),
            perclos=_rounded(eyes.perclos),
            perclos_coverage=_rounded(eyes.coverage),
            blinks_per_min=_rounded(eyes.blinks_per_min),
            blink_duration_s=_rounded(eyes.blink_duration_s),
            long_closures=eyes.long_closures,
            drowsiness=_rounded(observer.drowsiness(now_s)),
            microsleeps=round(observer.eyes.closures.microsleeps.total(now_s)),
            yawns=round(camera.mouth.yawns.total(now_s)) if "camera" in observer.watches else None,
            head_pitch_deg=_rounded(seen.pitch_deg, 0),
            head_yaw_deg=_rounded(seen.yaw_deg, 0),
            fatigue_probability=_rounded(score.probability),
            fusion_note=score.note,
            gate=score.gate and Gate(eeg=round(score.gate[0], 3), gaze=round(score.gate[1], 3)),
            indices=indices and {name: round(ratio, 3) for name, ratio in indices.items()},
            baseline_pending=observer.baselines_pending(),
            sensors=sensors,
        )


def _rounded(value: float | None, digits: int = 3) -> float | None:
    return None if value is None else round(value, digits)
