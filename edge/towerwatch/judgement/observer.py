"""Everything that the sensors have shown, kept up to date and summed up for the policy."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from towerwatch.config import ConsoleConfig
from towerwatch.evidence import EyeReading, SignalQuality
from towerwatch.judgement.closures import Closure
from towerwatch.judgement.eyes import Eyes
from towerwatch.judgement.policy import Situation
from towerwatch.judgement.seat import Seat
from towerwatch.judgement.sensor_status import SensorWatch
from towerwatch.messages import Sensors, SensorState
from towerwatch.samples import SENSOR_KINDS, EegBlock, GazeBlock, SensorFault, SensorKind

if TYPE_CHECKING:
    from towerwatch.judgement.signal_path import SignalPath

Input = EyeReading | EegBlock | GazeBlock | SensorFault

# Covers a burst of gaze samples or a few dropped frames.
_JUST_SEEN_S = 1.0


class Observer:
    def __init__(
        self,
        config: ConsoleConfig,
        start_s: float,
        signals: "SignalPath | None",
        on_closure: Callable[[Closure], None] | None,
    ) -> None:
        self._settings = config.policy
        self._on_closure = on_closure
        self._judges = config.judges
        self._quality: dict[SensorKind, SignalQuality] = {}
        self.watches = {kind: SensorWatch(start_s) for kind in config.sources}
        self.signals = signals
        self.seat = Seat(start_s)
        self.eyes = Eyes(config.policy, on_closure)
        self._has_lids = False
        self._watched_before_handover_s = -math.inf

    def feed(self, sample: Input) -> None:
        if isinstance(sample, EyeReading):
            camera = self.watches["camera"]
            camera.add(sample.time_s, 1, usable=sample.closed is not None)
            camera.problem = None if sample.picture == "ok" else sample.picture
            if "camera" in self._judges:
                self.seat.add(sample)
                self.eyes.add_frame(sample)
        elif isinstance(sample, SensorFault):
            self.watches[sample.sensor].fail(sample.detail)
        else:
            self.watches[sample.kind].add(sample.time_s, len(sample.times_s))
            if self.signals:
                self.signals.windows.add(sample)
            if isinstance(sample, GazeBlock) and sample.lid_opening is not None and "gaze" in self._judges:
                self._has_lids = True
                self.eyes.add_gaze(sample)

    def hand_over(self, now_s: float, controller: str | None) -> None:
        self._watched_before_handover_s = self.eyes.closures.watched_s
        self.eyes = Eyes(self._settings, self._on_closure)
        self.seat.forget_pose()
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
        camera_works = self._camera_works(now_s)
        if self._is_worn("eeg", now_s) or self._is_worn("gaze", now_s):
            self.seat.occupied(now_s)
        if not camera_works:
            self.seat.blind(now_s)

        closures = self.eyes.closures
        eyes_unwatched_s = now_s - max(closures.watched_s, self._watched_before_handover_s)
        return Situation(
            closure_s=closures.take_longest_s(),
            eyes_open_s=closures.open_s,
            last_seen_shut=closures.last_seen_shut,
            perclos=closures.perclos(now_s),
            # Lids that the glasses see open outrank a bowed head.
            bowed_s=min(self.seat.bowed_for_s(now_s), now_s - self.eyes.lids_open_s),
            fusion_share=fusion_share,
            eyes_unwatched_s=eyes_unwatched_s,
            fusion_silent_s=fusion_silent_s,
            looks_rested=not closures.last_seen_shut and (eyes_unwatched_s < _JUST_SEEN_S or fusion_rested),
            camera_works=camera_works,
            face_lost_s=self.seat.face_lost_for_s(now_s),
            empty_s=self.seat.empty_for_s(now_s),
        )

    def fault(self, kind: SensorKind, now_s: float) -> str | None:
        """A reason code for a sensor that is not delivering usable samples."""
        watch = self.watches[kind]
        status = watch.status(now_s)
        return None if status == "ok" else f"{kind}_{watch.problem if status == 'poor' else status}"

    def is_excused(self, kind: SensorKind, now_s: float) -> bool:
        """Nobody is called for a sensor that is starting, was put down on leaving, or is upset by talking."""
        status, reading = self.watches[kind].status(now_s), self.seat.latest
        if status != "poor" or kind == "camera":
            return status == "starting"
        nobody_seen = self._camera_works(now_s) and reading is not None and not (reading.face or reading.body)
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
            "camera": "camera" in self._judges and not (self.seat.latest and self.seat.latest.adapted),
            "lids": self._has_lids and not self.eyes.lids.learned,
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

    def _advance_signals(self, signals: "SignalPath", now_s: float) -> None:
        signals.advance(now_s)
        for kind, watch in self.watches.items():
            if kind != "camera" and (quality := signals.windows.quality(kind)):
                self._quality[kind], watch.problem = quality, quality.problem

    def _why_not_judging(self, kind: SensorKind, now_s: float) -> str:
        if kind not in self._judges:
            return f"{kind}_simulated"
        if kind == "camera":
            reading = self.seat.latest
            if reading is None or not reading.face:
                return "face_hidden" if reading and reading.body else "no_face"
            return f"eyes_{reading.unobserved or 'unobserved'}" if reading.closed is None else "eyes_glimpsed"
        if kind == "gaze" and self._has_lids:
            return "lids_unobserved"
        return (self.signals and self.signals.score(now_s).note) or "no_model"
