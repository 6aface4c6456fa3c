import json

import cv2
import pytest

from tests.support.commands import assert_refused, run
from tests.support.console import payloads, write_clip


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "sleep.avi")


def states(result):
    assert result.returncode == 0, result.stderr
    return list(dict.fromkeys(state["state"] for state in payloads(result.stdout.splitlines(), "state")))


def test_a_clip_gives_states_frames_a_video_and_a_recording(clip, tmp_path):
    frames, video, recording = (tmp_path / name for name in ("frames.jsonl", "seen.mp4", "clip.mcap"))
    result = run(
        "replay", "--camera", clip, "--json", "--frames", frames, "--video", video, "--record", recording
    )
    assert states(result) == ["unknown", "normal", "asleep"]

    lines = [json.loads(line) for line in frames.read_text().splitlines()]
    assert [line["index"] for line in lines] == list(range(60))
    assert (lines[5]["face"], lines[5]["closed"], lines[50]["closed"]) == (True, False, True)

    film = cv2.VideoCapture(str(video))
    assert film.get(cv2.CAP_PROP_FRAME_COUNT) / film.get(cv2.CAP_PROP_FPS) == pytest.approx(6, abs=0.1)
    film.set(cv2.CAP_PROP_POS_FRAMES, 170)
    blue, _, red = film.read()[1][:28].reshape(-1, 3).sum(axis=0)
    assert red > 2 * blue, "the banner of a sleep is red"

    assert video.stat().st_mode & 0o077 == 0

    assert run("replay", recording, "--json").stdout == result.stdout
    assert_refused(run("replay", recording, "--set", "models.eyes=other.tflite"), "holds no frames")
    assert states(run("replay", recording, "--json", "--set", "policy.sleep_s=9"))[-1] == "fatigued"


def test_a_consoles_config_lends_thresholds_but_not_devices(clip, tmp_path):
    config = tmp_path / "console.toml"
    config.write_text('eeg = "lsl:absent"\npolicy.sleep_s = 9\nrecording.path = "shift.mcap"')
    result = run("replay", "--camera", clip, "--config", config)
    assert result.stdout.endswith("States seen: unknown, normal, fatigued. Fatigue episodes: 1. Nudges: 1.\n")
    assert not (tmp_path / "shift.mcap").exists()


def test_bad_input_is_one_line(clip):
    assert_refused(run("replay"), "--camera")
    assert_refused(run("replay", clip), "not a whole towerwatch recording")
    assert_refused(run("replay", "--camera", clip, "--frames", clip), "also an input")
    assert_refused(run("replay", "--gaze", "sim", "--video", "out.mp4"), "--camera")


def test_real_lids_of_awake_people_raise_at_most_one_episode(real_data):
    from tests.support.console import Messages
    from towerwatch.config import load_console
    from towerwatch.runtime.replay import FileReplay

    messages = Messages()
    for path in sorted((real_data / "gaze/vr_lids").glob("*.csv")):
        player = FileReplay(load_console(None, None, {"gaze": str(path)}))
        player.pipeline.outputs.append(messages)
        list(player.play(lambda _: None))
    raised = [
        m for m in messages if m.topic_name == "event" and (m.category, m.phase) == ("fatigue", "raised")
    ]
    assert len(raised) <= 1
    assert sum(message.state == "normal" for message in messages) > 0.9 * 65 * 30
