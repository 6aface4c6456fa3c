"""Tells a console's story in simulated time, through the real core."""

import numpy as np

from towerwatch.config import load_console
from towerwatch.drowsiness.model import load_model
from towerwatch.inputs import Restart, Step, TimedCommand
from towerwatch.judgement.notice import Notice
from towerwatch.measures import MOVED, EyeMeasures, Measures
from towerwatch.messages import COMMAND, Audit, Event, State
from towerwatch.monitor import Monitor
from towerwatch.samples import GazeBlock
from towerwatch.simulator.measures import LOOKS

OPEN, SHUT, BOWED, READING, YAWNING = (
    LOOKS[name] for name in ("eyes_open", "eyes_shut", "head_down", "reading", "yawning")
)
NOBODY, COVERED = LOOKS["away"], LOOKS["covered"]
HIDDEN = OPEN | {"eyes": (EyeMeasures(0, 0, "hidden"),)}
LAUGHING = SHUT | {"mouth_opening": 0.1, "mouth_movement": 0.12}
DRINKING = SHUT | {"mouth_likeness": 0.1}
SLUMPED = {"person_share": 0.5, "head_log_odds": 0.0, "outline_likeness": 0.2, "head_px": (160, 140)}
BEHIND_HANDS = SLUMPED | {"outline_likeness": 0.8, "head_px": (160, 110)}
SINKING = SLUMPED | {"head_px": (160, 220), "movement": MOVED}
RISING = BEHIND_HANDS | {"head_px": (160, 20), "movement": MOVED}
SILENT = None

START_S = 5000.0


class Story:
    def __init__(self, fps=30, **settings):
        self.config = load_console(None, "test", {"camera": "0", **settings})
        self.monitor = Monitor(self.config, START_S, "boot", drowsiness=load_model())
        self.fps = fps
        self.frames = self.boots = 0
        self.wall_offset_s = 1.8e9
        self.outcomes = []

    @property
    def now_s(self):
        return START_S + self.frames / self.fps

    def take(self, happened):
        self.outcomes += self.monitor.take(happened)
        return self

    def play(self, seconds, camera, lids=None, looking=False, pupil_mm=None):
        """`looking` glasses report a gaze that jumps three times a second."""
        for _ in range(round(seconds * self.fps)):
            if camera is not None:
                # Nobody sits as still as a poster.
                breath = {"movement": 0.005 * (self.now_s % 4 > 2)} if "face_box_px" in camera else {}
                self.take(Measures(self.now_s, **breath | camera))
            if lids is not None:
                samples = max(3, 60 // self.fps)
                times_s = self.now_s + np.arange(1 - samples, 1) / samples / self.fps
                direction_deg = np.outer(times_s * 3 % 2 > 1, (8.0, 0)) if looking else None
                pupils_mm = pupil_mm and np.full((samples, 2), pupil_mm)
                opening = lids((samples, 2)) if callable(lids) else np.full((samples, 2), lids, dtype=float)
                self.take(GazeBlock(times_s, direction_deg, pupils_mm, opening))
            self.end_frame()
        return self

    def end_frame(self):
        if self.monitor.is_due(self.now_s):
            self.take(Step(self.now_s, self.now_s + self.wall_offset_s))
        self.frames += 1

    def command(self, action, **fields):
        return self.take(
            TimedCommand(self.now_s, COMMAND.validate_python({"action": action, "time": 0, **fields}))
        )

    def restart(self, down_s=3):
        """As after a kill: the outbox keeps the open alarms, and the state folder a closed position."""
        latest = {event.subject: event for event in self.messages if isinstance(event, Event)}
        left_open = tuple(event for event in latest.values() if event.phase != "cleared")
        closed = bool(self.states) and self.last.position_closed
        self.frames, self.boots = self.frames + down_s * self.fps, self.boots + 1
        self.monitor = Monitor(self.config, self.now_s, f"boot{self.boots}", drowsiness=load_model())
        return self.take(Restart(self.now_s, left_open, closed))

    @property
    def messages(self):
        return [outcome for outcome in self.outcomes if isinstance(outcome, State | Event | Audit)]

    @property
    def states(self):
        return [message for message in self.outcomes if isinstance(message, State)]

    @property
    def last(self):
        return next(message for message in reversed(self.outcomes) if isinstance(message, State))

    @property
    def notices(self):
        return [outcome.text for outcome in self.outcomes if isinstance(outcome, Notice)]

    @property
    def alarmed(self):
        return bool({"fatigued", "asleep"} & set(self.seen))

    @property
    def first_nudge_s(self):
        return next((state.uptime_s for state in self.states if state.nudge), None)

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
