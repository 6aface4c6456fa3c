"""Tells a console's story in simulated time, through the real core."""

import numpy as np

from towerwatch.config import load_console
from towerwatch.evidence import EyeReading
from towerwatch.messages import COMMAND, Event, State
from towerwatch.monitor import Monitor
from towerwatch.samples import GazeBlock

OPEN = {"face": True, "closed": False, "closed_probability": 0.02}
SHUT = {"face": True, "closed": True, "closed_probability": 0.98}
HIDDEN = {"face": True, "unobserved": "hidden"}
READING = {"face": True, "unobserved": "head_down", "head_down": True, "head_moving": True}
BOWED = {"face": True, "unobserved": "head_down", "head_down": True}
NOBODY = {}
COVERED = {"picture": "covered"}
SILENT = None

START_S = 5000.0


class Story:
    def __init__(self, fps=30, **settings):
        self.config = load_console(None, "test", {"camera": "0", **settings})
        self.monitor = Monitor(self.config, START_S, "boot")
        self.fps = fps
        self.frames = 0
        self.wall_offset_s = 1.8e9
        self.messages = []

    @property
    def now_s(self):
        return START_S + self.frames / self.fps

    def play(self, seconds, camera, lids=None):
        for _ in range(round(seconds * self.fps)):
            if camera is not None:
                self.monitor.feed(EyeReading(self.now_s, **camera))
            if lids is not None:
                times_s = self.now_s + np.arange(-2, 1) / 3 / self.fps
                self.monitor.feed(GazeBlock(times_s, None, None, np.full((3, 2), lids, dtype=float)))
            self.messages += self.monitor.step(self.now_s, self.now_s + self.wall_offset_s)
            self.frames += 1
        return self

    def command(self, action, **fields):
        self.monitor.obey(COMMAND.validate_python({"action": action, "time": 0, **fields}), self.now_s)
        return self

    @property
    def states(self):
        return [message for message in self.messages if isinstance(message, State)]

    @property
    def last(self):
        return self.states[-1]

    @property
    def seen(self):
        """The states in the order of their first appearance."""
        return list(dict.fromkeys(state.state for state in self.states))

    def first_s(self, name):
        return next(state.uptime_s for state in self.states if state.state == name)

    def events(self, subject="controller"):
        return [
            message for message in self.messages if isinstance(message, Event) and message.subject == subject
        ]

    def phases(self, subject="controller"):
        return [event.phase for event in self.events(subject)]
