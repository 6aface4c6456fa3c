import shutil
import zipfile
from contextlib import suppress

import cv2
import numpy as np
import pytest

from tests.support.eye_crops import eye_picture, write_crops, write_picture
from towerwatch.errors import InputError
from towerwatch.vision.crop_files import read_pictures


def test_a_folder_and_its_zip_give_the_same_pictures_and_no_litter(tmp_path):
    folder = write_crops(tmp_path / "crops", ["b/deep/one.PNG", "a.jpg", "é ye.bmp"])
    (folder / "._a.jpg").write_bytes(b"macOS metadata")
    (folder / "notes.txt").write_text("sorted on Monday")
    shutil.make_archive(tmp_path / "crops", "zip", folder)
    loose, zipped = dict(read_pictures(folder)), dict(read_pictures(tmp_path / "crops.zip"))
    assert list(loose) == list(zipped) == ["a.jpg", "b/deep/one.PNG", "é ye.bmp"]
    assert all(np.array_equal(loose[name], zipped[name]) for name in loose)


@pytest.mark.parametrize(
    "save_as",
    [
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
        lambda grey: grey.astype(np.uint16) * 4,
    ],
    ids=["colour", "alpha", "ten bits"],
)
def test_other_pixel_formats_become_the_same_grey(tmp_path, save_as):
    grey = eye_picture(closed=False)
    grey[0, 0] = 255
    write_picture(tmp_path / "eye.png", save_as(grey))
    assert np.array_equal(dict(read_pictures(tmp_path))["eye.png"], grey)


@pytest.mark.parametrize("name", ["eye.png", "eye.jpg"])
@pytest.mark.parametrize("kept_share", [0, 0.1, 0.8])
def test_a_truncated_picture_is_named(tmp_path, capfd, name, kept_share):
    whole = (write_crops(tmp_path, [name]) / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(len(whole) * kept_share)])
    with pytest.raises(InputError, match=name):
        list(read_pictures(tmp_path))
    assert capfd.readouterr().err == ""


def test_sources_without_pictures_are_refused(tmp_path):
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04 and no more")
    for name, words in (("", "no pictures"), ("absent", "does not exist"), ("cut.zip", "whole")):
        with pytest.raises(InputError, match=words):
            list(read_pictures(tmp_path / name))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_a_zip_with_any_byte_changed_is_read_rightly_or_refused(tmp_path, method):
    picture, path = eye_picture(closed=False, side_px=8), tmp_path / "crops.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("a.png", cv2.imencode(".png", picture)[1].tobytes())
    whole = path.read_bytes()
    assert np.array_equal(dict(read_pictures(path))["a.png"], picture)
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xC1]) + whole[at + 1 :])
        with suppress(InputError):
            assert all(np.array_equal(read, picture) for _, read in read_pictures(path))
