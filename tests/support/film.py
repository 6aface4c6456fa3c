"""Films drawn scenes, and plays them through the real cascade, DFNN and policy."""

import math

import cv2

from tests.support.stories import Story
from towerwatch.samples import Frame
from towerwatch.simulator.camera import Room
from towerwatch.simulator.face import Look, Place, Pose, draw_person
from towerwatch.vision.reader import FrameReader
from towerwatch.vision.skimmer import Skimmer

PLAIN = Look()


def person(lid=1.0, look=PLAIN, yaw_deg=0, pitch_deg=0, right_lid=None, mouth=0, **place):
    """A painter of one person. Each value but `look` may be a function of the time into the shot."""

    def paint(scene, time_s):
        def now(value):
            return value(time_s) if callable(value) else value

        lids = now(lid), now(lid if right_lid is None else right_lid)
        pose = Pose(*lids, round(now(yaw_deg)), round(now(pitch_deg)), now(mouth))
        draw_person(scene, look, pose, Place(**{name: now(value) for name, value in place.items()}))

    return paint


def patch(x, y, width, height, grey):
    """A painter of an oval, such as a hand or a phone, in fractions of the picture."""

    def paint(scene, _):
        rows, columns = scene.shape
        cv2.ellipse(scene, ((x * columns, y * rows), (width * columns, height * rows), 0), grey, -1)

    return paint


def ramp(start, end, over_s):
    return lambda time_s: start + (end - start) * min(time_s / over_s, 1)


def breathing(level):
    return lambda time_s: level + 0.008 * math.sin(1.5 * time_s)


def blinking(open_lid=1.0, every_s=2.0):
    return lambda time_s: 0.0 if time_s % every_s > every_s - 0.25 else open_lid


class Film(Story):
    def __init__(self, fps=10, size_px=(320, 240), **settings):
        super().__init__(fps, **settings)
        self.room = Room(size_px)
        self.reader = FrameReader(seat=self.config.camera.seat)
        self._skimmer = Skimmer(self.reader)
        self.readings = []
        """Of the latest shot."""

    def shoot(self, seconds, *painters, spoil=None):
        """`spoil` changes each finished image, as a faulty camera would."""
        self.readings = []
        for index in range(round(seconds * self.fps)):
            scene = self.room.empty()
            for paint in painters:
                paint(scene, index / self.fps)
            image = self.room.filmed(scene)
            self._see(Frame(self.now_s, spoil(image) if spoil else image))
            self.end_frame()
        self._see(None)
        return self

    def _see(self, frame):
        for _, seen in self._skimmer.take(frame):
            self.readings.append(self.take(seen).monitor.sight)

    @property
    def verdicts(self):
        return {reading.closed for reading in self.readings}
