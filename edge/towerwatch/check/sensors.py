"""Listens to each sensor for a few seconds, with someone in the seat, and judges what it delivered."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from towerwatch.check.finding import Finding, failed, judged
from towerwatch.config import ConsoleConfig
from towerwatch.errors import InputError
from towerwatch.judgement.camera import Camera, Sight
from towerwatch.measures import Measures
from towerwatch.runtime.advice import advice
from towerwatch.runtime.models import Models
from towerwatch.runtime.sources import LiveSensors
from towerwatch.samples import Frame, Image, SensorFault, SensorKind
from towerwatch.sensors.reconnector import NO_DATA
from towerwatch.signals.windows import WindowStream

_LISTEN_S: dict[SensorKind, float] = {"camera": 3.0, "eeg": 6.0, "gaze": 6.0}
# Long enough for a driver's retries to show that a first failure was not a passing one.
_FAULT_STANDS_S = 3.0
_POLL_S = 0.1

# The slowest rate at which closures were validated is 10 fps.
_LEAST_FPS = 9.0
# Below this an eye has fewer pixels than the classifier's 24×24 crop can use.
_LEAST_FACE_PX = 60
_FACE_GREY_LEVELS = (35, 220)
_LEAST_SEEN_SHARE = 0.7
_LEAST_GOOD_CHANNELS = 0.75


@dataclass
class Trial:
    windows: WindowStream
    camera: Camera
    first_s: dict[SensorKind, float] = field(default_factory=dict)
    faults: dict[SensorKind, SensorFault] = field(default_factory=dict)
    readings: list[Sight] = field(default_factory=list)
    face_levels: list[float] = field(default_factory=list)
    sight: tuple[Image, Sight] | None = None
    """The newest frame with a face; failing that, the newest frame."""

    def see(self, frame: Frame, seen: Measures) -> None:
        if seen.picture == "unlit":
            return
        self.readings.append(self.camera.see(seen))
        if seen.face or not self.face_levels:
            self.sight = (frame.image, self.readings[-1])
        if seen.face_box_px:
            left, top, right, bottom = (max(round(edge), 0) for edge in seen.face_box_px)
            self.face_levels.append(float(np.median(frame.image[top : bottom + 1 : 4, left : right + 1 : 4])))

    def has_heard(self, kind: SensorKind, give_up_s: float) -> bool:
        now_s = time.monotonic()
        if kind in self.first_s:
            return now_s - self.first_s[kind] >= _LISTEN_S[kind]
        fault = self.faults.get(kind)
        # A headset that is still pairing has as long here as it has in service.
        if fault and not fault.detail.endswith(NO_DATA):
            return now_s >= min(fault.time_s + _FAULT_STANDS_S, give_up_s)
        return now_s >= give_up_s


def listen(config: ConsoleConfig, models: Models) -> Trial:
    start_s = time.monotonic()
    trial = Trial(WindowStream(start_s, config.mains_hz), Camera(config.policy, start_s))
    # Opened one by one, so that a bad source does not hide the state of the others.
    sources = {}
    for kind, source in config.sources.items():
        try:
            LiveSensors({kind: source})
            sources[kind] = source
        except InputError as error:
            trial.faults[kind] = SensorFault(start_s, kind, str(error))
    with LiveSensors(sources) as sensors:
        give_up_s = {kind: start_s + source.connect_s for kind, source in sources.items()}
        while waiting := [kind for kind in sources if not trial.has_heard(kind, give_up_s[kind])]:
            now_s = time.monotonic()
            for sample in sensors.take(_POLL_S):
                if isinstance(sample, SensorFault):
                    trial.faults[sample.sensor] = sample
                elif sample.kind in waiting:
                    trial.first_s.setdefault(sample.kind, now_s)
                    trial.faults.pop(sample.kind, None)
                    if not isinstance(sample, Frame):
                        trial.windows.add(sample)
                    elif models.eyes:
                        trial.see(sample, models.eyes.reader.read(sample))
            trial.windows.take(now_s)
    return trial


def judge_sensors(config: ConsoleConfig, trial: Trial) -> Iterator[Finding]:
    for kind, source in config.sources.items():
        if source.simulated:
            yield Finding(kind, "warn", "it is simulated", "name a real sensor before going into service")
        if kind in trial.first_s and (source.path or kind not in trial.faults):
            found = {"camera": _judge_camera, "eeg": _judge_eeg, "gaze": _judge_gaze}[kind](trial)
            # A test signal has no electrode to reseat.
            yield from (finding for finding in found if finding.status == "pass" or not source.simulated)
        else:
            problem = trial.faults[kind].detail if kind in trial.faults else f"{source.label} sent nothing"
            yield failed(kind, problem, "check its cable and power, and stop any service that is using it")


def _judge_camera(trial: Trial) -> Iterator[Finding]:
    readings = trial.readings
    span_s = readings[-1].measures.time_s - readings[0].measures.time_s
    fps = (len(readings) - 1) / span_s if span_s > 0 else 0.0
    fix = "lower camera.width_px, add light so that exposures are shorter, or use a faster USB port"
    yield judged("camera rate", fps >= _LEAST_FPS, f"{fps:.1f} frames a second", fix)
    if picture := readings[-1].problem:
        yield Finding("exposure", "fail", f"the camera is {picture}", _fix(f"camera_{picture}"))
        return

    widths_px = [box[2] - box[0] for reading in readings if (box := reading.measures.face_box_px)]
    if len(widths_px) < _LEAST_SEEN_SHARE * len(readings):
        detail = f"a face was found in {len(widths_px)} of {len(readings)} frames"
        yield Finding("face size", "fail", detail, "sit at the console, and aim the camera with --snapshot")
        return
    width_px = median(widths_px)
    fix = f"move the camera closer, or raise camera.width_px, until it is {_LEAST_FACE_PX} px"
    yield judged("face size", width_px >= _LEAST_FACE_PX, f"{width_px:.0f} px wide", fix)

    level, (darkest, brightest) = median(trial.face_levels), _FACE_GREY_LEVELS
    is_dark, detail = level < darkest, f"the face's grey level is {level:.0f} of 255"
    fix = "add infrared light or raise the exposure" if is_dark else "dim the lamp or lower the exposure"
    yield judged("exposure", darkest <= level <= brightest, detail, fix)

    hidden = Counter(each.unobserved for each in readings if each.measures.face and each.closed is None)
    observed = 1 - hidden.total() / len(widths_px)
    detail = f"observed in {observed:.0%} of the frames with a face"
    fix = _fix(f"eyes_{max(hidden, key=hidden.__getitem__, default='')}")
    yield judged("eyes", observed >= _LEAST_SEEN_SHARE, detail, fix)


def _judge_eeg(trial: Trial) -> Iterator[Finding]:
    check, quality, electrodes = "electrode contact", trial.windows.quality("eeg"), trial.windows.electrodes()
    if quality is None:
        yield Finding(check, "fail", "too few samples in a row to judge", "check the headset's link")
        return
    bad = ", ".join(f"{channel} {problem}" for channel, problem in electrodes.items() if problem != "good")
    fix = "put the headset on, wet or reseat those electrodes and the reference, and keep the jaw still"
    usable = quality.usable_fraction >= _LEAST_GOOD_CHANNELS
    yield judged(check, not bad, bad or "every channel is good", fix, "warn" if usable else "fail")


def _judge_gaze(trial: Trial) -> Iterator[Finding]:
    quality = trial.windows.quality("gaze")
    valid = quality.usable_fraction if quality else 0.0
    fix = "put the glasses on, clean their eye cameras, try another nose pad, and calibrate them"
    yield judged("gaze validity", valid >= _LEAST_SEEN_SHARE, f"{valid:.0%} of the samples are tracked", fix)


def _fix(reason: str) -> str:
    return advice((reason,))[0].partition(": ")[2].removesuffix(".")
