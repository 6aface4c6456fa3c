"""The scripts that simulated consoles play, and what their sensors report meanwhile."""

from collections.abc import Iterator
from itertools import cycle, islice, repeat
from typing import Literal

import numpy as np

from towerwatch.evidence import EyeReading
from towerwatch.judgement.observer import Input
from towerwatch.samples import EegBlock, GazeBlock, SensorFault

# Coarse, so that one core can play a thousand consoles. A state changes up to a tick late.
TICK_S = 1.0

Act = Literal[
    "rested",
    "drowsy",
    "eyes_shut",
    "head_down",
    "away",
    "covered",
    "blinded",
    "frozen",
    "camera_unplugged",
    "headset_off",
    "glasses_off",
    "duplicate_id",
    "handover",
    "shelve",
    "hung",
    "crashed",
    "stopped",
]
Scene = tuple[tuple[Act, float], ...]

_HANDOVER: Scene = (("rested", 5), ("handover", TICK_S))
# Each ends as it began, so they play in any order. The first three show all five states.
SCENES: tuple[Scene, ...] = (
    (("eyes_shut", 2), ("rested", 3), ("eyes_shut", 6), *_HANDOVER),
    (("away", 14),),
    (("camera_unplugged", 38), ("rested", 6)),
    (("eyes_shut", 2), ("away", 14), ("rested", 66)),
    (("headset_off", 10), ("rested", 6)),
    (("covered", 10), ("rested", 22)),
    (("head_down", 24), *_HANDOVER),
    (("shelve", TICK_S), ("eyes_shut", 2), ("rested", 3), ("eyes_shut", 5), *_HANDOVER),
    (("blinded", 10), ("rested", 6)),
    (("glasses_off", 10), ("rested", 6)),
    (("drowsy", 45), ("rested", 2), ("away", 125)),
    (("frozen", 10), ("rested", 6)),
    (("duplicate_id", 8), ("rested", 6)),
)
BOX_FAULTS: tuple[Scene, ...] = (
    (("hung", 12),),
    (("eyes_shut", 4), ("crashed", 8)),
    (("stopped", 8),),
)

_SETTLE: Scene = (("rested", 3),)
_FRAMES_PER_TICK = 4
_BLINK_EVERY_FRAMES = 16
_DROWSY_CLOSURE_FRAMES = 4
_DROWSY_EVERY_FRAMES = 12
_EEG_RATE_HZ = 256
_GAZE_RATE_HZ = 100
_EEG_OFFSETS_S = np.linspace(-TICK_S, 0, round(TICK_S * _EEG_RATE_HZ) + 1)[1:]
_GAZE_OFFSETS_S = np.linspace(-TICK_S, 0, round(TICK_S * _GAZE_RATE_HZ) + 1)[1:]
_EEG_SAMPLES_UV = np.zeros((1, len(_EEG_OFFSETS_S)))


def acts(scenes: tuple[Scene, ...], first: int) -> Iterator[Act]:
    """One act for each tick, for ever."""
    for scene in islice(cycle(scenes), first % len(scenes), None):
        for act, length_s in _SETTLE + scene:
            yield from repeat(act, round(length_s / TICK_S))


def samples(act: Act, tick: int) -> Iterator[Input]:
    """What the sensors report in one tick. EEG and gaze only show that they are connected."""
    time_s = tick * TICK_S
    if act == "camera_unplugged":
        yield SensorFault(time_s, "camera", "the camera is unplugged")
    else:
        last = tick * _FRAMES_PER_TICK
        yield from (_reading(act, frame) for frame in range(max(last - _FRAMES_PER_TICK + 1, 0), last + 1))
    if act != "headset_off":
        yield EegBlock(time_s + _EEG_OFFSETS_S, _EEG_SAMPLES_UV, ("Cz",), _EEG_RATE_HZ)
    if act != "glasses_off":
        yield GazeBlock(time_s + _GAZE_OFFSETS_S, direction_deg=None, pupil_mm=None)


def _reading(act: Act, frame: int) -> EyeReading:
    time_s = frame * TICK_S / _FRAMES_PER_TICK
    match act:
        case "covered" | "blinded" | "frozen":
            return EyeReading(time_s, picture=act, adapted=True)
        case "away":
            return EyeReading(time_s, adapted=True)
        case "head_down":
            return EyeReading(time_s, face=True, unobserved="head_down", head_down=True, adapted=True)
        case "drowsy":
            closed = frame % _DROWSY_EVERY_FRAMES < _DROWSY_CLOSURE_FRAMES
        case _:
            closed = act == "eyes_shut" or frame % _BLINK_EVERY_FRAMES == 0
    return EyeReading(time_s, face=True, closed=closed, closed_probability=float(closed), adapted=True)
