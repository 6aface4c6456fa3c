from contextlib import ExitStack
from datetime import UTC, datetime

import edfio
import numpy as np
import pytest

from tests.support.commands import run
from tests.support.signals import cut, eeg, gaze
from towerwatch.config import load_console
from towerwatch.errors import InputError
from towerwatch.inputs import Step, TimedCommand
from towerwatch.messages import Handover, Rating
from towerwatch.recording.writer import Recorder
from towerwatch.sensors.blocks import delayed
from towerwatch.simulator.measures import measures
from towerwatch_training.fusion import recordings
from towerwatch_training.fusion.dataset import state_of_rating
from towerwatch_training.fusion.loading import load_dataset
from towerwatch_training.fusion.manifest import read_manifest

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def handover(controller):
    return Handover(action="handover", time=NOW, controller=controller)


def rating(value, scale="samn_perelli"):
    return Rating(action="rating", time=NOW, scale=scale, value=value)


def record(path, commands, worn_s=((0, 60),)):
    """A recording of gaze glasses that are worn in those spans. `commands` maps seconds to commands."""
    blocks = {
        round(start_s + block.times_s[0]): delayed(block, start_s)
        for start_s, end_s in worn_s
        for block in cut(gaze(end_s - start_s), [100])
    }
    config = load_console(None, None, {"camera": "sim", "gaze": "sim"})
    with ExitStack() as stack:
        recorder = stack.enter_context(Recorder(config, path, "boot", 0.0, 0.0, patient=True))
        for second in range(worn_s[-1][1] + 1):
            if second in commands:
                recorder.add(TimedCommand(second, commands[second]))
            if seated := second in blocks:
                recorder.add(blocks[second])
            for tenth in range(0, 10, 2):
                recorder.add(measures("eyes_open" if seated else "away", second + tenth / 10))
            recorder.add(Step(second + 1, second + 1))
    return path


def labelled(data):
    return list(zip(data.people.tolist(), data.start_s.tolist(), data.labels.tolist(), strict=True))


@pytest.fixture
def manifest(tmp_path):
    for index, name in enumerate(("a.edf", "b.edf")):
        signal = edfio.EdfSignal(
            (1 + index) * eeg(15).samples_uv[8], 250, label="O1", physical_dimension="uV"
        )
        edfio.Edf([signal]).write(tmp_path / name)

    def write(text):
        (tmp_path / "study.csv").write_text(text)
        return tmp_path / "study.csv"

    return write


def test_the_middle_of_each_scale_is_dropped():
    assert [state_of_rating("samn_perelli", n) for n in range(1, 8)] == [0, 0, 0, None, 1, 1, 1]
    assert [state_of_rating("kss", n) for n in range(1, 10)] == [0, 0, 0, 0, 0, None, 1, 1, 1]


def test_a_rating_labels_the_time_before_it_but_never_across_a_hand_over(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "RATED_S", 10)
    monkeypatch.setattr("towerwatch.ratings._CORRECTED_WITHIN_S", 3)
    commands = {0: handover("a"), 20: rating(2), 27: rating(4), 40: handover("b"), 47: rating(8, "kss")}
    data = load_dataset([record(tmp_path / "one.mcap", commands)], baseline_s=0)
    assert labelled(data) == [("a", 10, 0), ("a", 12, 0), ("a", 14, 0), ("b", 40, 1), ("b", 42, 1)]
    assert data.simulated.all()


def test_whoever_sits_down_after_the_seat_was_left_is_not_taken_for_the_last_controller(tmp_path, caplog):
    path = record(tmp_path / "one.mcap", {0: handover("a"), 160: rating(6)}, worn_s=((0, 10), (150, 160)))
    with pytest.raises(InputError, match="add hand-overs"):
        load_dataset([path], baseline_s=0)
    assert "3 rated windows are left out" in caplog.text
    (tmp_path / "study.csv").write_text("person,recording\nb,one.mcap\n")
    assert labelled(load_dataset([tmp_path / "study.csv"], 0)) == [
        ("b", 150, 1),
        ("b", 152, 1),
        ("b", 154, 1),
    ]


def test_the_named_part_of_a_recording_is_used_without_the_rest(tmp_path):
    commands = {0: handover("a"), 9: rating(2), 160: rating(6)}
    path = record(tmp_path / "one.mcap", commands, worn_s=((0, 10), (150, 160)))
    assert labelled(load_dataset([path], 0)) == [("a", 0, 0), ("a", 2, 0), ("a", 4, 0)]


def test_a_correction_replaces_the_slip(tmp_path):
    commands = {0: handover("a"), 40: rating(8, "kss"), 42: rating(2, "kss")}
    assert set(load_dataset([record(tmp_path / "one.mcap", commands)], 0).labels) == {0}


def test_a_copy_of_a_recording_adds_nothing(tmp_path, caplog):
    path = record(tmp_path / "one.mcap", {0: handover("a"), 50: rating(2)})
    once = labelled(load_dataset([path], 0))
    assert run("replay", path, "--record", tmp_path / "copy.mcap").returncode == 0
    assert labelled(load_dataset([tmp_path], 0)) == once
    assert f"{len(once)} windows repeat" in caplog.text


def test_a_session_shares_the_baseline_of_its_first_row_which_is_not_scored(manifest):
    data = load_dataset([manifest("person,eeg,kss\np1,a.edf,3\nP1,b.edf,8\n")], baseline_s=9)
    assert data.start_s.tolist() == [6, 8, 10, 0, 2, 4, 6, 8, 10]
    assert data.names == ["p1"]
    assert data.baselines[:, 2] == pytest.approx(np.median(data.features[3:6, 2]) / 4, rel=0.01)


def test_each_session_has_its_own_baseline_and_a_tired_one_is_pointed_out(manifest, caplog):
    path = manifest("person,eeg,label,session\np1,a.edf,alert,monday\np1,b.edf,fatigued,friday\n")
    assert load_dataset([path], baseline_s=9).start_s.tolist() == [6, 8, 10] * 2
    assert "baseline of p1 was taken while fatigued" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "person,eeg,gaze,label\np1,a.edf,,0\np2,b.edf,-,1\n",
        "\ufeffStudy\r\n\r\nSubject;EEG file;Samn-Perelli\r\np1;a.edf;3,0\r\n;;\r\np2;.\\b.edf;5\r\n",
        "person\teeg\trating\tscale\np1\ta.edf\t5\tKSS\np2\tb.edf\t5\tSamn Perelli\n",
    ],
)
def test_a_manifest_may_be_saved_in_many_ways(manifest, text):
    rows = read_manifest(manifest(text))
    assert [(row.person, row.files["eeg"].name, row.state) for row in rows] == [
        ("p1", "a.edf", 0),
        ("p2", "b.edf", 1),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("person,eeg,label\np1,a.edf,0\np2,c.edf,1\n", r"line 3: eeg file .*c\.edf does not exist"),
        ("person,eeg,label\np1,a.edf,0\np2,a.edf,1\n", "line 3: a.edf is also in line 2"),
        ("person,eeg,label\np1,~nobody-here/a.edf,0\n", "line 2: eeg file .* does not exist"),
        ("person,eeg,label\n,a.edf,0\n", "line 2: the person is missing"),
        ("person,eeg,label\np1,,0\n", "line 2: no file"),
        ("person,eeg,label\np1,a.edf,\n", "line 2: there is no label"),
        ("person,eeg,label\np1,a.edf,tiredish\n", "line 2: the label 'tiredish'"),
        ("person,eeg,rating\np1,a.edf,5\n", "line 2: the rating's scale is unknown"),
        ("person,eeg,samn_perelli\np1,a.edf,8\n", "line 2: '8' is not a samn_perelli rating"),
        ("person,gaze,label\np1,a.edf,0\n", "line 2: .*a.edf"),
        ("person,eeg,label\np1,a.edf,0\n", "no alert window is left after each session's 60 s baseline"),
        ("person,eeg,kss\np1,a.edf,6\n", "no window is both usable and labelled"),
        ("person,eeg,label\n", "no rows"),
        ("name,file\np1,a.edf\n", "header needs the column person"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_line_and_cause(manifest, text, cause):
    with pytest.raises(InputError, match=cause):
        load_dataset([manifest(text)], baseline_s=60)


def test_short_epochs_in_half_precision_give_a_window_each(manifest, tmp_path):
    epochs_uv = eeg(12, channels=("T7", "O1")).samples_uv.reshape(2, 4, 750).swapaxes(0, 1).astype(np.float16)
    arrays = {"eeg_uv": epochs_uv, "channels": ["T3", "O1"], "rate_hz": 250}
    np.savez(tmp_path / "s1.npz", **arrays, drowsy=[True, False, False, True])
    path = manifest("person,eeg\ns1,s1.npz\n")
    data = load_dataset([path], baseline_s=0)
    assert (data.labels.tolist(), len(set(data.records))) == ([1, 0, 0, 1], 4)
    with pytest.raises(InputError, match="--baseline-s 0"):
        load_dataset([path], baseline_s=60)
    np.savez(tmp_path / "s1.npz", **arrays)
    with pytest.raises(InputError, match=r"line 2: .* needs the arrays"):
        load_dataset([path], baseline_s=0)
