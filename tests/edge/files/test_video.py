import subprocess

import cv2
import numpy as np
import pytest

from benchmarks.camera_clips import judge, measure
from tests.support.commands import assert_refused, run
from tests.support.console import write_clip
from tests.support.fake_files import brain_uv, write_edf, write_video
from towerwatch.errors import InputError
from towerwatch.files.recorded import open_recorded
from towerwatch.sensors.settings import CameraSettings


def frames(path):
    return list(open_recorded(CameraSettings(source=str(path))))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("night 12:30 %d.mp4", "mp4v"), ("a.mkv", "mp4v")]
)
def test_every_frame_comes_with_its_time(tmp_path, name, codec):
    path = write_video(tmp_path / f"made.{name[-3:]}", 30, 12.5, codec).rename(tmp_path / name)
    read = frames(path)
    assert [frame.time_s for frame in read] == pytest.approx(np.arange(30) / 12.5)
    assert read[20].image.mean() == pytest.approx(102, abs=5)
    assert open_recorded(CameraSettings(source=str(path))).duration_s == pytest.approx(2.4)


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v"), ("a.mkv", "MJPG")])
def test_a_cut_video_is_refused(tmp_path, name, codec):
    path = write_video(tmp_path / name, codec=codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        frames(path)


def test_ffmpeg_adds_no_line_to_a_refusal(tmp_path, monkeypatch):
    # In a process of its own, since OpenCV reads the level once.
    path = write_video(tmp_path / "a.mp4", codec="mp4v")
    path.write_bytes(path.read_bytes()[:1000])
    monkeypatch.delenv("OPENCV_FFMPEG_LOGLEVEL", raising=False)
    assert_refused(run("replay", "--camera", path), "cut short")


def test_a_bare_stream_is_not_played_at_a_guessed_rate(tmp_path):
    picture = cv2.imencode(".jpg", np.zeros((48, 64), np.uint8))[1].tobytes()
    (tmp_path / "dump.mjpeg").write_bytes(10 * picture)
    with pytest.raises(InputError, match="holds no times"):
        frames(tmp_path / "dump.mjpeg")


def test_other_files_are_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("not a video\n" * 5000)
    (tmp_path / "empty.avi").touch()
    cv2.imwrite(str(tmp_path / "still.png"), np.zeros((48, 64), np.uint8))
    write_edf(tmp_path / "eeg.edf", ["Cz"], brain_uv(1))
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "missing.avi"]:
        with pytest.raises(InputError, match=path.name):
            frames(path)


def test_real_clips_keep_their_true_times(real_data):
    late_starter = frames(real_data / "video/nir/Phoning_02.avi")
    assert [frame.time_s for frame in late_starter] == pytest.approx(np.arange(43) / 10)
    with_dropped_frames = frames(real_data / "video/zju/000003M_FBN.avi")
    assert with_dropped_frames[5].time_s == pytest.approx(0.2, abs=0.001)


@pytest.mark.parametrize(("stated", "setting"), [("2/1", None), ("1/1", 2)])
def test_a_squeezed_picture_gets_its_shape_back_and_its_sleep_is_seen(tmp_path, stated, setting):
    squeezed = tmp_path / "squeezed.mp4"
    squeeze = ["-vf", f"scale=160:240,setsar={stated}", "-qscale:v", "2", "-c:v", "mpeg4"]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", write_clip(tmp_path / "a.avi"), *squeeze, squeezed], check=True
    )
    read = list(open_recorded(CameraSettings(source=str(squeezed), pixel_aspect=setting)))
    assert read[0].image.shape[:2] == (240, 320)
    assert judge(measure(read)).worst == "asleep"
