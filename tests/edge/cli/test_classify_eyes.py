import csv

import numpy as np

from tests.support.commands import assert_refused, run
from tests.support.eye_crops import eye_picture, write_crops, write_picture


def test_crops_of_any_size_in_any_subfolder_get_a_row_each(tmp_path):
    crops = {"a/small, shut.png": (True, 20), "b/c/large.jpg": (False, 300), "=1+1.png": (False, 24)}
    for name, (closed, side_px) in crops.items():
        write_picture(tmp_path / name, eye_picture(closed, side_px=side_px))
    result = run("classify-eyes", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    header, *rows = csv.reader(result.stdout.splitlines())
    assert header == ["file", "closed_probability"]
    verdicts = {name: float(probability) > 0.5 for name, probability in rows}
    assert verdicts == {"'=1+1.png": False, "a/small, shut.png": True, "b/c/large.jpg": False}


def test_a_damaged_picture_leaves_no_half_table(tmp_path):
    write_crops(tmp_path, ["a.png"])
    (tmp_path / "b.png").write_text("not a picture")
    result = run("classify-eyes", tmp_path)
    assert_refused(result, "b.png")
    assert result.stdout == ""


def test_a_small_file_of_a_vast_picture_is_not_unpacked(tmp_path):
    write_picture(tmp_path / "vast.png", np.zeros((6000, 6000), np.uint8))
    assert_refused(run("classify-eyes", tmp_path), "vast.png", "megapixels")


def test_names_cannot_command_the_terminal(tmp_path):
    write_crops(tmp_path, ["\x1b[31m\x9ba.png"])
    assert "\\x1b[31m\\x9ba.png" in run("classify-eyes", tmp_path).stdout
    (tmp_path / "\x1b]0;b\x07.png").touch()
    assert_refused(run("classify-eyes", tmp_path), "\\x1b]0;b\\x07.png")
