"""A camera that films a drawn controller through a scripted shift."""

import math
from collections.abc import Iterator
from itertools import count
from typing import cast

import cv2
import numpy as np

from towerwatch.samples import Frame, Image
from towerwatch.simulator.face import Look, Place, Pose, draw_person
from towerwatch.simulator.shift import Shift

_NOISE_LEVELS = 2.0
_HEAD_DOWN_DEG, _HEAD_DOWN_LID = 32.0, 0.2
_HEAD_DEG_PER_S = 120.0
_SWAY, _SWAY_PERIOD_S = 0.012, 9.0
# Left, top, right and bottom as fractions of the picture, and grey level: a door, a shelf and the chair.
_FURNITURE = ((0.04, 0.1, 0.2, 1.0, 85), (0.76, 0.28, 1.0, 0.33, 100), (0.33, 0.55, 0.67, 1.0, 25))
_WALL = 60


class Room:
    """The empty position as a noisy sensor sees it."""

    def __init__(self, size_px: tuple[int, int], seed: int = 0) -> None:
        width, height = size_px
        self._empty = np.full((height, width), _WALL, np.uint8)
        for left, top, right, bottom, grey in _FURNITURE:
            self._empty[int(top * height) : int(bottom * height), int(left * width) : int(right * width)] = (
                grey
            )
        # Each frame takes another stretch of one long run of noise, which is far cheaper than drawing anew.
        self._noise = np.random.default_rng(seed).normal(0, _NOISE_LEVELS, 2 * width * height)
        self._noise = self._noise.round().astype(np.int8)
        self._shots = count()

    def empty(self) -> Image:
        return self._empty.copy()

    def filmed(self, scene: Image) -> Image:
        start = next(self._shots) * (scene.shape[1] + 1) % scene.size
        noise = self._noise[start : start + scene.size].reshape(scene.shape)
        return cast(Image, cv2.add(scene, noise, dtype=cv2.CV_8U))


def look_of(person: int) -> Look:
    traits = np.random.default_rng(person).random(4).tolist()
    return Look(
        skin=round(150 + 45 * traits[0]),
        hair=round(30 + 30 * traits[1]),
        iris=round(50 + 40 * traits[2]),
        eye_height=0.18 + 0.04 * traits[3],
    )


def frames(shift: Shift, fps: float = 15, size_px: tuple[int, int] = (320, 240)) -> Iterator[Frame]:
    """Endless grey frames of that width and height."""
    room, look = Room(size_px, shift.person), look_of(shift.person)
    pitch_deg = 0.0
    for index in count():
        time_s = index / fps
        now = np.array([time_s])
        down = float(shift.doing("head_down", now)[0])
        reach_deg = _HEAD_DEG_PER_S / fps
        pitch_deg += min(max(down * _HEAD_DOWN_DEG - pitch_deg, -reach_deg), reach_deg)
        scene = room.empty()
        if not shift.doing("away", now)[0]:
            lowered = 1 - (1 - _HEAD_DOWN_LID) * pitch_deg / _HEAD_DOWN_DEG
            lid = round(float(shift.lid_opening(now)[0]) * lowered, 1)
            sway = _SWAY * math.sin(2 * math.pi * time_s / _SWAY_PERIOD_S)
            draw_person(scene, look, Pose(lid, lid, pitch_deg=round(pitch_deg)), Place(x=0.5 + sway))
        yield Frame(time_s, room.filmed(scene))
