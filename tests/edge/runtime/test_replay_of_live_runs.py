"""A replay gives a live run's messages, whatever befell that run."""

import json
import signal
import time
from contextlib import ExitStack

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import stories
from tests.support.broker import Collector, Mosquitto
from tests.support.commands import run
from tests.support.console import Messages, payloads, running_console, write_clip
from tests.support.feed import PREFIX, command, state
from tests.support.stories import START_S, Story
from towerwatch.config import load_console
from towerwatch.inputs import BoxTrouble
from towerwatch.recording.reader import Recording
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Pipeline
from towerwatch.runtime.replay import RecordingReplay
from towerwatch.samples import SensorFault
from towerwatch.simulator.shift import Shift

VIEWS = ("OPEN", "SHUT", "BOWED", "YAWNING", "SLUMPED", "NOBODY", "COVERED", "SILENT")
SCENES = st.tuples(st.sampled_from(VIEWS), st.sampled_from([0.4, 2, 5, 35]), st.sampled_from([None, 0, 1]))
UPSETS = st.sampled_from(["ack", "activity", "close", "handover", "shelve", "twin", "unplugged"])


class RecordedStory(Story):
    def take(self, happened):
        self.pipeline.take(happened)
        return self


@settings(max_examples=20)
@given(st.lists(st.lists(SCENES | UPSETS, min_size=2, max_size=8), min_size=2, max_size=3))
def test_random_runs_with_faults_and_restarts(tmp_path_factory, runs):
    story = RecordedStory(5, gaze="neon:127.0.0.1", recording={"path": tmp_path_factory.mktemp("runs")})
    story.outcomes = Messages()
    for happenings in runs:
        story.pipeline = pipeline = Pipeline(
            story.config, load_models(story.config, reads_frames=False), story.now_s
        )
        pipeline.outputs.append(story.outcomes)
        before = len(story.outcomes)
        with ExitStack() as stack:
            pipeline.start_recording(stack, story.wall_offset_s + START_S, patient=True)
            story.restart().monitor = pipeline.monitor
            for happening in (*happenings, ("OPEN", 0.4, 1)):
                if happening == "twin":
                    story.take(BoxTrouble(story.now_s, ("duplicate_console_id",)))
                elif happening == "unplugged":
                    story.take(SensorFault(story.now_s, "camera", "unplugged"))
                elif isinstance(happening, str):
                    story.command(happening)
                else:
                    story.play(happening[1], getattr(stories, happening[0]), happening[2])
        recording, replayed = Recording(pipeline.recorder.path), Messages()
        player = RecordingReplay(load_console(None, None, recording.header.settings), recording)
        player.pipeline.outputs.append(replayed)
        list(player.play(lambda _: None))
        assert replayed == story.outcomes[before:]


def test_a_real_console_that_restarts_in_an_alarm_meets_a_twin_and_is_acknowledged(tmp_path):
    clip = write_clip(tmp_path / "sleep.avi", Shift((("rested", 0.5), ("eyes_shut", 40.0))))
    with Mosquitto(tmp_path) as broker, Collector(broker.url) as feed:
        options = ("--camera", clip, "--console", "c1", "--broker", broker.url)
        with running_console(*options):
            feed.wait_for("event", lambda event: event["state"] == "asleep", timeout_s=60)
        with running_console(*options, "--record", tmp_path / "second.mcap") as console:
            console.wait_for("state", lambda state: state["state"] == "asleep")
            feed.publish(PREFIX + "command", command("ack", by="supervisor"))
            run("send", "shelve", "--console", "c1", "--by", "installer", check=True)
            for seq in range(100):
                feed.publish(PREFIX + "state", state(seq).model_dump_json())
                time.sleep(0.2)
                if any(event["subject"] == "console_id" for event in feed.payloads("event")):
                    break
            feed.wait_for("audit", lambda audit: audit["action"] == "shelve")
            console.end(signal.SIGTERM)
    audits = {(audit["action"], audit["by"], audit["channel"]) for audit in feed.payloads("audit")}
    assert audits == {("ack", "supervisor", "broker"), ("shelve", "installer", "local")}
    assert {event["subject"] for event in payloads(console.lines, "event")} == {"controller", "console_id"}
    live = [
        line
        for line in map(json.loads, console.lines)
        if not line["topic"].endswith(("health", "availability"))
    ]
    assert (
        list(map(json.loads, run("replay", tmp_path / "second.mcap", "--json").stdout.splitlines())) == live
    )
