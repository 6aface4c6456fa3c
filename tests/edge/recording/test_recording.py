import json
import resource
import signal
import stat
import struct
import tracemalloc
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import Writer

from tests.support.commands import run
from tests.support.console import Messages, payloads, record_shift
from towerwatch.config import load_console
from towerwatch.errors import InputError
from towerwatch.inputs import Step, TimedCommand
from towerwatch.measures import EyeMeasures, Measures
from towerwatch.recording.entries import FacePicture
from towerwatch.recording.format import decode, encode
from towerwatch.recording.reader import Recording
from towerwatch.recording.writer import Recorder
from towerwatch.runtime.replay import RecordingReplay
from towerwatch.samples import EegBlock, GazeBlock
from towerwatch.simulator.measures import measures
from towerwatch.simulator.shift import Shift

SHIFT = Shift((("rested", 6.0), ("eyes_shut", 4.0), ("rested", 4.0)))
COMMANDS = [
    (2, {"action": "rating", "scale": "kss", "value": 8}),
    (12, {"action": "handover", "controller": "c7"}),
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "shift.mcap"
    return path, record_shift(path, SHIFT, COMMANDS, camera="sim", eeg="sim", gaze="sim")


def test_a_replay_gives_the_same_messages(recorded):
    path, published = recorded
    recording = Recording(path)
    player, replayed = (
        RecordingReplay(load_console(None, None, recording.header.settings), recording),
        Messages(),
    )
    player.pipeline.outputs.append(replayed)
    list(player.play(lambda _: None))
    assert [message.phase for message in replayed if message.topic_name == "event"] == [
        "raised",
        "cleared",
    ]
    assert replayed == published


def test_it_is_private_plain_mcap_with_no_face(recorded):
    path, published = recorded
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with path.open("rb") as file:
        records = [(channel.topic, message.data) for _, channel, message in make_reader(file).iter_messages()]
    assert {topic for topic, _ in records if topic.startswith("/")} == {
        "/measures",
        "/eeg",
        "/gaze",
        "/commands",
        "/windows",
        "/closures",
        "/steps",
    }
    assert len([json.loads(data) for topic, data in records if topic.startswith("towerwatch/")]) == len(
        published
    )


def test_faces_are_stored_on_request(tmp_path):
    record_shift(tmp_path / "faces.mcap", Shift((("rested", 3.0),)), camera="sim", recording={"faces": True})
    pictures = list(Recording(tmp_path / "faces.mcap").read([FacePicture]))
    assert [picture.jpeg[:2] for picture in pictures] == [b"\xff\xd8"] * 3


def test_the_cap_stops_the_recording_and_not_the_monitoring(tmp_path, caplog):
    for _ in range(3):
        messages = record_shift(tmp_path, SHIFT, eeg="sim", gaze="sim", recording={"max_mb": 0.1})
        assert "asleep" in {message.state for message in messages}
    sizes = {path: path.stat().st_size for path in tmp_path.glob("*.mcap")}
    assert sum(sizes.values()) <= 100_000
    assert any(isinstance(entry, EegBlock) for entry in Recording(max(sizes, key=sizes.get)))
    assert "recording.max_mb" in caplog.text


def test_a_restart_records_beside_the_configured_file(tmp_path):
    path = tmp_path / "shift.mcap"
    path.write_bytes(b"the run before")
    record_shift(path, SHIFT, gaze="sim")
    (beside,) = tmp_path.glob("shift-*.mcap")
    assert path.read_bytes() == b"the run before"
    assert any(isinstance(entry, GazeBlock) for entry in Recording(beside))


def test_a_disk_that_takes_no_more_stops_the_recording_and_not_the_monitoring(tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    path = tmp_path / "full.mcap"
    result = run(
        "replay", "--eeg", "sim", "--gaze", "sim", "--record", path, "--json", preexec_fn=limit_file_size
    )
    assert "asleep" in {state["state"] for state in payloads(result.stdout.splitlines(), "state")}
    assert len(result.stderr.splitlines()) == 1
    assert "Monitoring goes on" in result.stderr
    assert any(isinstance(entry, GazeBlock) for entry in Recording(path))


@given(st.floats(0, 1), st.booleans())
def test_a_cut_or_damaged_file_gives_a_true_prefix_or_one_clear_error(recorded, share, cut):
    whole = recorded[0].read_bytes()
    at = int(share * (len(whole) - 1))
    harmed = recorded[0].with_name("harmed.mcap")
    harmed.write_bytes(whole[:at] if cut else whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
    try:
        steps = list(Recording(harmed).read([Step]))
    except InputError:
        assert not cut or share < 0.1
    else:
        assert steps == list(Recording(recorded[0]).read([Step]))[: len(steps)]
        assert len(steps) > 40 * share - 8


def write_format_1(path, version=1):
    """Spelled out, not made by the product's writer: this is what users have stored."""

    def array(*values, shape):
        return msgpack.ExtType(1, msgpack.packb(("<f8", shape, struct.pack(f"<{len(values)}d", *values))))

    eye = {"time_s": 1.0, "picture": "ok", "face": True, "closed": True, "closed_probability": 0.9}
    eye |= {"unobserved": None, "head_down": False, "head_moving": False, "adapted": False}
    eye |= {"face_box_px": [1, 2, 3, 4], "eyes_px": [[1, 2, 3]]}
    times = array(1.0, 1.01, shape=[2])
    eeg = {"times_s": times, "samples_uv": array(5, 6, shape=[1, 2]), "channels": ["Cz"], "rate_hz": 100.0}
    gaze = {"times_s": times, "direction_deg": None, "pupil_mm": array(3, 3, 4, 4, shape=[2, 2])}
    rating = {"action": "rating", "time": "2027-01-01T00:00:00Z", "scale": "kss", "value": 7}
    topics = {
        "/eyes": {"order": 1, **eye},
        "/eeg": {"order": 0, "rail_uv": None, **eeg},
        "/gaze": {"order": 2, "lid_opening": None, "worn": None, **gaze},
        "/commands": {"order": 3, "time_s": 1.1, "command": rating},
        "/steps": {"order": 4, "time_s": 1.2, "wall_time_s": 1.8e9},
    }
    header = {"format_version": version, "towerwatch_version": "0.1.0", "boot_id": "b", "start_s": 1.0}
    header |= {"wall_start_s": 1.8e9, "settings": {"camera": "recorded"}, "feature_names": []}
    with path.open("wb") as file:
        writer = Writer(file, use_chunking=False)
        writer.start()
        writer.add_metadata("towerwatch", {"header": json.dumps(header)})
        for name, row in topics.items():
            writer.add_message(writer.register_channel(name, "msgpack", 0), 0, msgpack.packb([row]), 0)
        writer.finish()
    return path


def test_format_1_opens_whole(tmp_path):
    eeg, eye, gaze, rating, step = Recording(write_format_1(tmp_path / "one.mcap"))
    assert (eeg.channels, eeg.samples_uv.tolist()) == (("Cz",), [[5, 6]])
    assert (eye.time_s, eye.face_box_px, eye.eyes[0][3:]) == (1.0, (1, 2, 3, 4), (1, 2, 3))
    assert np.array_equal(gaze.pupil_mm, [[3, 3], [4, 4]])
    assert isinstance(rating, TimedCommand)
    assert (rating.command.value, step) == (7, Step(1.2, 1.8e9))


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="upgrade"):
        Recording(write_format_1(tmp_path / "three.mcap", version=3))


def test_a_long_recording_needs_no_more_memory(tmp_path):
    config = load_console(None, None, {"camera": "0"})
    held_bytes = []
    tracemalloc.start()
    try:
        with Recorder(config, tmp_path / "long.mcap", "boot", 0.0, 0.0, patient=True) as recorder:
            for second in range(1, 4001):
                recorder.add(Step(second, second))
                if second % 2000 == 0:
                    held_bytes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held_bytes[1] - held_bytes[0] < 200_000


def test_a_field_from_a_later_release_is_passed_over():
    rows = msgpack.unpackb(encode([(0, measures("eyes_shut", 1.0))]))
    rows[0]["pulse_per_min"] = 60
    rows[0]["eyes"][0].append("later")
    assert decode(Measures, msgpack.packb(rows)) == [(0, measures("eyes_shut", 1.0))]


def test_another_criterion_can_be_tried_on_a_camera_recording(tmp_path):
    config = load_console(None, None, {"camera": "0"})
    drooping = {"eyes": (EyeMeasures(-1.0, -5.0),)}
    with Recorder(config, tmp_path / "droop.mcap", "boot", 0.0, 0.0, patient=True) as recorder:
        for tenth in range(50):
            recorder.add(replace(measures("eyes_open", tenth / 10), **drooping))
            recorder.add(Step(tenth / 10, tenth / 10))
    for criterion, state in (("P80", "normal"), ("EM", "asleep")):
        result = run(
            "replay", tmp_path / "droop.mcap", "--json", "--set", f"policy.perclos_criterion={criterion}"
        )
        assert payloads(result.stdout.splitlines(), "state")[-1]["state"] == state
