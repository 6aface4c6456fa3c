"""The six invariants of docs/states.md, over random stories of sensors, faults, commands and restarts."""

import math

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support import stories
from tests.support.stories import BOWED, NOBODY, OPEN, SHUT, SILENT, SLUMPED, Story
from towerwatch.inputs import BoxTrouble
from towerwatch.measures import MOVED
from towerwatch.messages import Audit, Event, State
from towerwatch.samples import SensorFault

PEOPLE = ("OPEN", "SHUT", "HIDDEN", "BOWED", "READING", "YAWNING", "DRINKING", "SLUMPED", "BEHIND_HANDS")
VIEWS = (*PEOPLE, "SINKING", "RISING", "NOBODY", "COVERED", "SILENT")
SECONDS = st.sampled_from([0.2, 0.6, 1.2, 2, 4, 12, 35, 70])
# The longest that a yawn or activity can still explain, and then a sleep.
SURELY_ASLEEP_S = 4 + 3.6


class Console(RuleBasedStateMachine):
    has_glasses = False

    @initialize(fps=st.sampled_from([5, 10, 15, 30, 60]))
    def start(self, fps):
        self.story = Story(fps, **({"gaze": "neon:127.0.0.1"} if self.has_glasses else {}))
        self.story.play(1, OPEN)
        self.checked = self.open_frames = 0
        self.alarms, self.numbers = {}, {}
        self.open_frames_at_sleep = 0

    def play(self, seconds, camera, lids=None, **glasses):
        """Returns what was published meanwhile."""
        before = len(self.story.outcomes)
        self.story.play(seconds, camera, lids, **glasses)
        self.open_frames += round(seconds * self.story.fps) * (camera is OPEN or lids == 1)
        return self.story.outcomes[before:]

    @rule(view=st.sampled_from(VIEWS), seconds=SECONDS)
    def anything_is_seen(self, view, seconds):
        """2: vacant means that no person is there."""
        start_s = self.story.now_s
        published = self.play(seconds, getattr(stories, view))
        if view in PEOPLE and seconds >= 2:
            late = [state for state in published if isinstance(state, State)][2:]
            assert "vacant" not in {state.state for state in late}, start_s

    @rule(
        seconds=st.sampled_from([SURELY_ASLEEP_S, 40, 70]), lids=st.sampled_from([None, 0, 0.3, 1, math.nan])
    )
    def someone_sleeps(self, seconds, lids):
        """1, 4 and 5: it is never green, it makes an event, and lifeless glasses cannot overrule it."""
        lids = lids if self.has_glasses else None
        # Nobody sits up without moving, and open eyes that have never stirred are taken for a poster's.
        self.play(0.2, OPEN | {"movement": MOVED}, None if lids is None else 1)
        # Long enough to be a waking even after a slump, whose stillness is bridged for a moment.
        self.play(2, OPEN, None if lids is None else 1)
        events = [event for event in self.play(seconds, SHUT, lids) if isinstance(event, Event)]
        sleeps = [event for event in events if event.subject == "controller" and event.state == "asleep"]
        assert (self.story.last.state, self.story.last.nudge) == ("asleep", True)
        assert len(sleeps) >= 1 + (seconds - SURELY_ASLEEP_S) // 30
        if lids in (0.3, 1) and seconds > SURELY_ASLEEP_S:
            assert "gaze" in {alarm.subject for alarm in self.story.last.equipment_alarms}

    @rule(shut_s=st.sampled_from([0.6, 1.2]), unseen_s=st.sampled_from([0.6, 3, 12]))
    def someone_is_only_ever_seen_shut(self, shut_s, unseen_s):
        """1: however little is observed."""
        self.play(1, OPEN)
        for _ in range(math.ceil(66 / (shut_s + unseen_s))):
            self.play(unseen_s, stories.HIDDEN)
            self.play(shut_s, SHUT)
        assert self.story.last.state != "normal"

    @rule(
        view=st.sampled_from([SHUT, BOWED, SLUMPED]),
        upset=st.sampled_from(["restart", "handover", "close", "gap"]),
    )
    def a_danger_outlasts_an_upset(self, view, upset):
        """3: it is raised anew."""
        self.play(1, OPEN)
        self.play(36, view)
        if upset == "restart":
            self.story.restart()
        elif upset == "gap":
            self.play(12, SILENT)
        else:
            self.story.command(upset)
        events = [event for event in self.play(30, view) if isinstance(event, Event)]
        assert any(event.subject == "controller" and event.phase != "cleared" for event in events)
        assert self.story.last.state in ("fatigued", "asleep")

    @precondition(lambda self: self.has_glasses)
    @rule(view=st.sampled_from([SHUT, BOWED, NOBODY, SILENT]))
    def living_glasses_see_open_eyes(self, view):
        """5: the sensor that shows life wins."""
        self.play(5, OPEN, 1, looking=True)
        states = [state for state in self.play(35, view, 1, looking=True) if isinstance(state, State)]
        assert "asleep" not in {state.state for state in states}

    @rule(action=st.sampled_from(["ack", "activity", "shelve", "handover", "close", "open"]))
    def a_command_comes(self, action):
        """6: nothing is disarmed silently."""
        before = len(self.story.outcomes)
        self.story.command(action).play(1 / self.story.fps, SILENT)
        audits = [audit.action for audit in self.story.outcomes[before:] if isinstance(audit, Audit)]
        assert audits == ([] if action == "activity" else [action])

    @rule(fault=st.sampled_from(["recording_stopped", "wake_failed", "duplicate_console_id"]))
    def the_box_fails(self, fault):
        """6."""
        self.story.command("open").take(BoxTrouble(self.story.now_s, (fault,)))
        self.play(2.5, OPEN)
        assert any(fault in alarm.reasons for alarm in self.story.last.equipment_alarms)
        self.story.take(BoxTrouble(self.story.now_s, ()))

    @rule()
    def the_camera_fails(self):
        self.story.take(SensorFault(self.story.now_s, "camera", "unplugged"))

    @rule(down_s=st.sampled_from([1, 300]))
    def the_service_restarts(self, down_s):
        self.story.restart(down_s)
        self.play(0.4, SILENT)

    @invariant()
    def alarms_live_in_order_and_end_for_a_reason(self):
        """3, and the contract's own promises."""
        for message in self.story.outcomes[self.checked :]:
            if isinstance(message, State | Event | Audit):
                key = (message.boot_id, message.topic_name)
                assert message.seq == self.numbers.get(key, 0)
                self.numbers[key] = message.seq + 1
            if isinstance(message, State):
                listed = {alarm.subject: alarm.id for alarm in message.equipment_alarms}
                assert (
                    listed | ({"controller": message.episode_id} if message.episode_id else {}) == self.alarms
                )
                assert message.state != "asleep" or message.episode_id
            elif isinstance(message, Event):
                self.follow(message)
        self.checked = len(self.story.outcomes)

    def follow(self, event):
        assert self.alarms.get(event.subject) == (None if event.phase == "raised" else event.id)
        self.alarms[event.subject] = event.id
        if event.phase == "cleared":
            del self.alarms[event.subject]
        if event.subject != "controller":
            return
        if event.phase == "raised":
            self.open_frames_at_sleep = self.open_frames
        elif event.reasons == ("recovered",):
            assert (self.open_frames - self.open_frames_at_sleep) / self.story.fps > 20
        elif event.phase == "cleared":
            assert event.reasons[0] in ("handover", "restart", "closed", "acknowledged", "left_seat")


class ConsoleWithGlasses(Console):
    has_glasses = True


TestCamera, TestCameraAndGlasses = Console.TestCase, ConsoleWithGlasses.TestCase
TestCamera.settings = TestCameraAndGlasses.settings = settings(max_examples=25, stateful_step_count=14)
