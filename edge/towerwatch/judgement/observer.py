"""Everything that the sensors have shown, kept up to date and summed up for the policy."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

from towerwatch.drowsiness.model import DrowsinessModel
from towerwatch.evidence import SignalQuality
from towerwatch.inputs import Sensed
from towerwatch.judgement.camera import Camera, Sight
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.eyes import Eyes
from towerwatch.judgement.policy import Situation
from towerwatch.judgement.sensor_status import SensorWatch
from towerwatch.judgement.settings import PolicySettings
from towerwatch.measures import Measures
from towerwatch.messages import Sensors, SensorState
from towerwatch.samples import SENSOR_KINDS, GazeBlock, SensorFault, SensorKind

if TYPE_CHECKING:
    from towerwatch.judgement.signal_path import SignalPath

# Covers a burst of gaze samples or a few dropped frames.
_JUST_SEEN_S = 1.0
# Frames any further apart are glimpses, which cannot tell a blink from a sleep.
_SLOWEST_FPS = 2.5


class Observer:
    def __init__(
        self,
        settings: PolicySettings,
        sensors: Collection[SensorKind],
        judges: Collection[SensorKind],
        start_s: float,
        signals: SignalPath | None,
        drowsiness: DrowsinessModel | None,
    ) -> None:
        self._settings, self._judges, self._drowsiness = settings, judges, drowsiness
        self._quality: dict[SensorKind, SignalQuality] = {}
        self._has_lids = False
        self._watched_s = -math.inf
        self.watches = {kind: SensorWatch(start_s) for kind in sensors}
        self.signals = signals
        self.closures: list[Closure] = []
        """Those that ended or grew, until they are taken."""
        self.camera = Camera(settings, start_s, drowsiness)
        self.eyes = Eyes(settings, self.camera, self.closures, drowsiness)
        self.sight = self.camera.latest

    def feed(self, sample: Sensed) -> None:
        if isinstance(sample, Measures):
            if sample.picture == "unlit":
                self.sight = Sight(sample, unobserved="unlit")
                return
            self.sight = sight = self.camera.see(sample)
            watch = self.watches["camera"]
            watch.add(sample.time_s, 1, usable=sight.closed is not None)
            watch.problem = sight.problem
            if "camera" in self._judges:
                self.eyes.add_frame(sight)
        elif isinstance(sample, SensorFault):
            self.watches[sample.sensor].fail(sample.detail)
        else:
            self.watches[sample.kind].add(sample.time_s, len(sample.times_s))
            if self.signals:
                self.signals.windows.add(sample)
            if isinstance(sample, GazeBlock) and sample.lid_opening is not None and "gaze" in self._judges:
                self._has_lids = True
                self.eyes.add_gaze(sample)

    def forget_evidence(self) -> None:
        """Of the eyes and the head, and of anyone who may lie below the picture."""
        self.camera.forget_person()
        self.camera.seat.exit = None
        self.eyes = Eyes(self._settings, self.camera, self.closures, self._drowsiness)

    def hand_over(self, now_s: float, controller: str | None) -> None:
        self.forget_evidence()
        if self.signals:
            self.signals.hand_over(now_s, controller)

    def situation(self, now_s: float) -> Situation:
        """Sum up. Each call reports the closures since the one before."""
        fusion_share, fusion_silent_s, fusion_rested = 0.0, math.inf, False
        if self.signals:
            self._advance_signals(self.signals, now_s)
            score = self.signals.score(now_s)
            fusion_share = self.signals.share_over_threshold(now_s)
            fusion_silent_s = now_s - self.signals.judged_s
            fusion_rested = score.may_alarm and not score.over_threshold
        camera, eyes, closures = self.camera, self.eyes, self.eyes.closures
        camera_works = self._camera_works(now_s)
        if self._is_worn("eeg", now_s) or self._is_worn("gaze", now_s):
            camera.seat.occupied(now_s)
        if not camera_works:
            camera.seat.blind(now_s)

        self._watched_s = max(self._watched_s, closures.watched_s)
        active = eyes.explanations.is_active(now_s)
        if active and (eyes.explanations.current or (camera.seat.present and camera.head.down)):
            self._watched_s = now_s
        # Work at the desk, or lids that living glasses see open, outrank a bowed head.
        awake_s = max(eyes.explanations.activity_s, eyes.glasses_saw_open_s)
        down_s = max(min(camera.down_for_s(now_s), now_s - awake_s - _JUST_SEEN_S), 0) if camera_works else 0
        if down_s >= self._settings.wake_s:
            closures.open_s = 0.0
        return Situation(
            closure_s=closures.take_longest_s(),
            eyes_open_s=closures.open_s,
            microsleeps=round(closures.microsleeps.total(now_s)),
            slow_closures=round(closures.slow_closures.total(now_s)),
            perclos=closures.perclos(now_s),
            mostly_shut_s=closures.mostly_shut_s(now_s),
            drowsiness=self.drowsiness(now_s),
            active=active,
            head_moving=camera.seat.present and camera.latest.closed is None and camera.head.is_moving(now_s),
            down_s=down_s,
            fusion_share=fusion_share,
            looks_rested=now_s - closures.watched_s < _JUST_SEEN_S or fusion_rested,
            eyes_unwatched_s=now_s - self._watched_s,
            fusion_silent_s=fusion_silent_s,
            camera_works=camera_works,
            camera_froze=eyes.froze_in_blink,
            empty_s=camera.seat.empty_for_s(now_s),
            exit=camera.seat.exit,
        )

    def drowsiness(self, now_s: float) -> float | None:
        """Glasses see a blink in more detail than a camera does."""
        value = self.eyes.glasses.gauge.value(now_s)
        return self.camera.gauge.value(now_s) if value is None and "camera" in self._judges else value

    def sees_someone(self, now_s: float) -> bool:
        if self._camera_works(now_s):
            return self.camera.seat.present and self.camera.seat.empty_for_s(now_s) < _JUST_SEEN_S
        return self._is_worn("eeg", now_s) or self._is_worn("gaze", now_s)

    def is_taking_baseline(self, now_s: float) -> bool:
        return self.signals is not None and self.signals.score(now_s).note == "taking_baseline"

    def fault(self, kind: SensorKind, now_s: float) -> str | None:
        """A reason code for a sensor that is not delivering usable samples."""
        watch = self.watches[kind]
        status = watch.status(now_s)
        return None if status == "ok" else f"{kind}_{watch.problem if status == 'poor' else status}"

    def is_excused(self, kind: SensorKind, now_s: float) -> bool:
        """Nobody is called for a sensor that is starting, was put down on leaving, or is upset by talking."""
        status = self.watches[kind].status(now_s)
        if status != "poor" or kind == "camera":
            return status == "starting"
        nobody_seen = self._camera_works(now_s) and not self.camera.seat.present
        return nobody_seen or self._is_worn(kind, now_s)

    def why_blind(self, now_s: float) -> tuple[str, ...]:
        """For each sensor, what keeps it from judging."""
        reasons = (self.fault(kind, now_s) or self._why_not_judging(kind, now_s) for kind in self.watches)
        return tuple(dict.fromkeys(reasons))

    def sensors(self, now_s: float) -> Sensors:
        states = dict.fromkeys(SENSOR_KINDS, SensorState(status="off"))
        for kind, watch in self.watches.items():
            signal = self._quality.get(kind)
            usable = signal.usable_fraction if signal else None
            states[kind] = watch.describe(now_s, watch.usable_fraction(now_s) if kind == "camera" else usable)
        return Sensors(camera=states["camera"], eeg=states["eeg"], gaze=states["gaze"])

    def baselines_pending(self) -> tuple[str, ...]:
        pending = {
            "camera": "camera" in self._judges and not self.camera.eyes.adapted,
            "lids": self._has_lids and not self.eyes.glasses.learned,
            "blinks": ("camera" in self._judges or self._has_lids)
            and not (self.camera.gauge.has_baseline or self.eyes.glasses.gauge.has_baseline),
            "signals": self.signals is not None and self.signals.scorer.indices is None,
        }
        return tuple(name for name, waiting in pending.items() if waiting)

    def _is_worn(self, kind: SensorKind, now_s: float) -> bool:
        quality = self._quality.get(kind)
        return bool(
            quality and quality.worn and kind in self._judges and self.watches[kind].status(now_s) != "lost"
        )

    def _camera_works(self, now_s: float) -> bool:
        return "camera" in self._judges and self.watches["camera"].status(now_s) == "ok"

    def _advance_signals(self, signals: SignalPath, now_s: float) -> None:
        signals.advance(now_s)
        for kind, watch in self.watches.items():
            if kind != "camera" and (quality := signals.windows.quality(kind)):
                self._quality[kind], watch.problem = quality, quality.problem

    def _why_not_judging(self, kind: SensorKind, now_s: float) -> str:
        if kind not in self._judges:
            return f"{kind}_simulated"
        if kind != "eeg" and (explanation := self.eyes.explanations.current):
            return explanation
        if kind == "camera":
            sight = self.camera.latest
            if (self.watches[kind].rate_hz(now_s) or math.inf) < _SLOWEST_FPS:
                return "camera_slow"
            if not sight.measures.face:
                return "face_hidden" if sight.unobserved else "no_face"
            return f"eyes_{sight.unobserved or 'unobserved'}" if sight.closed is None else "eyes_glimpsed"
        if kind == "gaze" and self._has_lids:
            return "lids_unobserved"
        return (self.signals and self.signals.score(now_s).note) or "no_model"
