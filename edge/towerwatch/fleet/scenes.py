"""The scripts that simulated consoles play, and what their sensors report meanwhile."""

from collections.abc import Iterator
from itertools import cycle, islice, repeat
from typing import Literal, get_args

import numpy as np

from towerwatch.inputs import Sensed
from towerwatch.samples import EegBlock, GazeBlock, SensorFault
from towerwatch.simulator.measures import measures

# Coarse, so that one core can play a thousand consoles. A state changes up to a tick late.
TICK_S = 1.0

_Look = Literal["eyes_shut", "head_down", "yawning", "away", "covered", "blinded", "frozen"]
_SensorFault = Literal["camera_unplugged", "headset_off", "glasses_off"]
_BoxFault = Literal["duplicate_id", "hung", "crashed", "stopped"]
_Command = Literal["handover", "shelve", "ack", "close"]
Act = Literal["rested", "drowsy", _Look, _SensorFault, _BoxFault, _Command]
Scene = tuple[tuple[Act, float], ...]

COMMANDS, _LOOKS = get_args(_Command), get_args(_Look)

_NODDING: Scene = (("eyes_shut", 2), ("rested", 2)) * 3
_HANDOVER: Scene = (("rested", 5), ("handover", TICK_S))
# Each ends as it began, so they play in any order. The first three show all five states.
SCENES: tuple[Scene, ...] = (
    (("eyes_shut", 2), ("rested", 2), ("eyes_shut", 5), ("ack", TICK_S), *_HANDOVER),
    (("away", 14),),
    (("camera_unplugged", 38), ("rested", 6)),
    (("rested", 20), ("eyes_shut", 2), ("away", 14), ("rested", 66)),
    (("headset_off", 10), ("rested", 6)),
    (("covered", 10), ("rested", 22)),
    (("head_down", 24), *_HANDOVER),
    (("shelve", TICK_S), *_NODDING, ("eyes_shut", 5), *_HANDOVER),
    (("blinded", 10), ("rested", 6)),
    (("glasses_off", 10), ("rested", 6)),
    (("drowsy", 45), ("rested", 2), ("away", 125)),
    (("frozen", 10), ("rested", 6)),
    (("duplicate_id", 8), ("rested", 6)),
    (("rested", 20), *_NODDING, *_HANDOVER),
    (("yawning", 5), ("rested", 6), ("close", TICK_S), ("covered", 15), ("rested", 6)),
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


def samples(act: Act, tick: int) -> Iterator[Sensed]:
    """What the sensors report in one tick. EEG and gaze only show that they are connected."""
    time_s = tick * TICK_S
    if act == "camera_unplugged":
        yield SensorFault(time_s, "camera", "the camera is unplugged")
    else:
        last = tick * _FRAMES_PER_TICK
        yield from (_measures(act, frame) for frame in range(max(last - _FRAMES_PER_TICK + 1, 0), last + 1))
    if act != "headset_off":
        yield EegBlock(time_s + _EEG_OFFSETS_S, _EEG_SAMPLES_UV, ("Cz",), _EEG_RATE_HZ)
    if act != "glasses_off":
        yield GazeBlock(time_s + _GAZE_OFFSETS_S, direction_deg=None, pupil_mm=None)


def _measures(act: Act, frame: int) -> Sensed:
    time_s = frame * TICK_S / _FRAMES_PER_TICK
    if act in _LOOKS:
        return measures(act, time_s)
    if act == "drowsy":
        closed = frame % _DROWSY_EVERY_FRAMES < _DROWSY_CLOSURE_FRAMES
    else:
        closed = frame % _BLINK_EVERY_FRAMES == 0
    return measures("eyes_shut" if closed else "eyes_open", time_s)
