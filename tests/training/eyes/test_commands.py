import itertools

import cv2
import pytest
import torch
from typer.testing import CliRunner

from tests.support.eye_crops import mrl_name, sorted_names, write_crops
from towerwatch.errors import InputError
from towerwatch.simulator.camera import frames
from towerwatch.simulator.shift import nodding_off
from towerwatch_training.eyes.checkpoint import load_checkpoint
from towerwatch_training.eyes.commands import app
from towerwatch_training.eyes.dataset import load_eyes
from towerwatch_training.eyes.evaluation import evaluate_model
from towerwatch_training.eyes.settings import SHIPPED


def train(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def site(tmp_path):
    return write_crops(tmp_path / "site", sorted_names(["c1", "c2", "c3"]))


def changed_layers(before, after):
    old, new = before.network.state_dict(), after.network.state_dict()
    return {".".join(name.split(".")[:2]) for name in old if not torch.equal(old[name], new[name])}


def test_fine_tuning_changes_only_the_heads_and_remembers_whom_it_saw(site, tmp_path):
    out = tmp_path / "new" / "site.safetensors"
    printed = train("fine-tune", site, "--out", out, "--steps", 3, "--hold-out", "c3", "--terms", "consented")
    assert "DFNN before" in printed
    tuned = load_checkpoint(out)
    assert changed_layers(load_checkpoint(SHIPPED), tuned) == {"dcnn.head", "dnn.head"}
    stage = tuned.history[-1]
    assert (stage.people, stage.held_out, stage.terms) == (["c1", "c2"], ["c3"], "consented")
    assert str(tmp_path) not in stage.command

    assert evaluate_model(site, out, None).eyes.everyone == {"c3"}
    with pytest.raises(InputError, match="trained on 'c1'"):
        evaluate_model(site, out, "c1,c3")


def test_pretraining_from_nothing_learns_and_a_pupil_inherits_its_teachers_people(site, tmp_path):
    out = tmp_path / "pupil.safetensors"
    train("pretrain", site, "--out", out, "--steps", 50, "--hold-out", "c3", "--teacher", "shipped")
    assert {each.auc for each in evaluate_model(site, out, None).summary().values()} == {1}
    assert load_checkpoint(out).seen_people == {"c1", "c2"} | load_checkpoint(SHIPPED).seen_people


def test_mrls_test_people_are_never_trained_on_and_are_the_ones_scored(tmp_path):
    names = [mrl_name(person, closed, closed) for person in (1, 2, 99) for closed in (False, True)]
    data, out = write_crops(tmp_path / "mrl", names), tmp_path / "out.safetensors"
    train("pretrain", data, "--out", out, "--steps", 1, "--hold-out", "s0099")
    assert load_checkpoint(out).seen_people == {"s0001"}
    assert evaluate_model(data, out, None).eyes.everyone == {"s0002"}


def test_data_with_one_class_is_refused_before_training(tmp_path):
    with pytest.raises(InputError, match="no closed eyes"):
        train("fine-tune", write_crops(tmp_path, ["open/a.png", "open/b.png"]), "--out", tmp_path / "out")


def test_the_report_shows_a_mislabelled_crop_as_a_worst_mistake(site, tmp_path):
    write_crops(site, ["closed/<c4>_L.png"], closed_if=lambda name: False)
    printed = train("evaluate", site, "--report", tmp_path / "report.html")
    assert "| DFNN int8 | 7 | 6 | 85.71 " in " ".join(printed.split())
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "closed/&lt;c4&gt;_L.png" in page
    assert page.count("data:image/png") == 3


def test_crops_cut_from_a_video_load_once_they_are_sorted(tmp_path):
    video, out = tmp_path / "monday.avi", tmp_path / "crops"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 5, (320, 240), isColor=False)
    for frame in itertools.islice(frames(nodding_off(seconds=12), fps=5), 60):
        writer.write(frame.image)
    writer.release()

    train("cut", video, "--out", out, "--person", "c7", "--every", 1)
    assert {crop.stat().st_mode & 0o077 for crop in out.rglob("*.png")} == {0}
    for state in ("open", "closed"):
        crops = list((out / "unsorted" / f"looks-{state}").iterdir())
        assert 2 <= len(crops) <= 24
        for crop in crops:
            crop.rename(out / state / crop.name)
    assert load_eyes(out).everyone == {"c7"}


@pytest.mark.parametrize("swapped", ["everyone", "c2"])
def test_swapped_folders_are_refused(tmp_path, swapped):
    people = ["c1", "c2", "c3"]
    names = [f"{state}/{who}/{n}.png" for state in ("open", "closed") for who in people for n in range(6)]
    write_crops(
        tmp_path, names, lambda name: ("closed" in name) != (swapped == "everyone" or swapped in name)
    )
    with pytest.raises(InputError, match=f"for {swapped}, .* swap them back"):
        train("fine-tune", tmp_path, "--out", tmp_path / "site.safetensors", "--hold-out", "0%")


def test_labels_that_are_only_the_models_guesses_are_called_out(site, tmp_path):
    printed = train("fine-tune", site, "--out", tmp_path / "site.safetensors", "--steps", 1)
    assert "guess in 0 of 8 crops. If nobody has checked" in printed
