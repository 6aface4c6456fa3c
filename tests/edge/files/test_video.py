import subprocess

import av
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


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)
    return arguments[-1]


def ramp(folder, *options, name="ramp.mkv", dtype="u1", top=255):
    """A second of a picture that is black on the left and `top` on the right."""
    np.tile(np.linspace(0, top, 64).round().astype(dtype), (10, 48, 1)).tofile(folder / "raw")
    form = "gray" if dtype == "u1" else "gray16le"
    raw = ["-f", "rawvideo", "-pix_fmt", form, "-s", "64x48", "-r", 10, "-i", folder / "raw"]
    return ffmpeg(*raw, *options, folder / name)


@pytest.mark.parametrize(
    ("options", "source"),
    [
        ("-c:v libx264 -qp 0 -pix_fmt yuv420p", {}),
        ("-c:v libx264 -qp 0 -pix_fmt yuvj420p", {}),
        ("-c:v libx264 -qp 0 -pix_fmt yuv420p10le", {}),
        ("-c:v ffv1 -vf scale=out_range=full -color_range pc -pix_fmt yuv422p", {}),
        ("-c:v ffv1 -pix_fmt yuv444p16le", {}),
        ("-c:v ffv1 -pix_fmt gray", {}),
        ("-c:v mjpeg -q:v 1 -pix_fmt yuvj422p", {}),
        ("-c:v mjpeg -q:v 1 -pix_fmt yuv420p -color_range tv -strict unofficial", {}),
        ("-c:v ffv1 -pix_fmt bgr0", {}),
        ("-c:v rawvideo -pix_fmt yuyv422", {}),
        ("-c:v ffv1", {"dtype": "<u2", "top": 1023}),
        ("-c:v png", {"dtype": "<u2", "top": 4095}),
        ("-c:v ffv1", {"dtype": "<u2", "top": 65535}),
    ],
)
def test_every_range_and_depth_gives_the_same_full_range_grey(tmp_path, options, source):
    image = frames(ramp(tmp_path, *options.split(), **source))[5].image
    assert (image.shape, image.dtype) == ((48, 64), np.uint8)
    np.testing.assert_allclose(image[20], np.linspace(0, 255, 64), atol=3)


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_a_phones_video_is_turned_as_a_player_turns_it(tmp_path, turn_deg):
    flat = ramp(tmp_path, "-pix_fmt", "yuv420p", name="flat.mp4")
    with av.open(str(flat)) as source, av.open(str(turned := tmp_path / "turned.mp4"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(turn_deg)
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    shown = cv2.imread(
        str(ffmpeg("-i", turned, "-frames:v", 1, tmp_path / "shown.png")), cv2.IMREAD_GRAYSCALE
    )
    assert not np.array_equal(frames(turned)[0].image, frames(flat)[0].image)
    np.testing.assert_allclose(frames(turned)[0].image.astype(int), shown, atol=3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_trimmed_late_and_outlasted_videos_are_whole(tmp_path, suffix, caplog):
    whole = ffmpeg("-i", write_video(tmp_path / "a.avi"), "-pix_fmt", "yuv420p", "-g", 20, tmp_path / "a.mp4")
    for options, counts in (
        (["-ss", 3, "-i", whole], (20, 30)),
        (["-i", whole, "-output_ts_offset", 100], (50,)),
        (["-i", whole, "-f", "lavfi", "-i", "sine=d=12", "-c:a", "aac"], (50,)),
    ):
        times_s = [
            frame.time_s for frame in frames(ffmpeg(*options, "-c:v", "copy", tmp_path / f"b.{suffix}"))
        ]
        assert len(times_s) in counts
        assert times_s == pytest.approx(np.arange(len(times_s)) / 10)
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mov"])
def test_a_cut_video_is_read_up_to_the_cut(tmp_path, name, caplog):
    av.logging.set_level(av.logging.ERROR)
    path = ffmpeg(
        "-i", write_video(tmp_path / "whole.avi"), "-c", "copy", "-movflags", "faststart", tmp_path / name
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    times_s = [frame.time_s for frame in frames(path)]
    assert 20 < len(times_s) < 35
    assert times_s == pytest.approx(np.arange(len(times_s)) / 10)
    assert len(caplog.messages) == 1
    assert "its end is cut off" in caplog.text


def test_an_avi_whose_frames_are_stored_out_of_order_keeps_its_times(tmp_path, caplog):
    path = ffmpeg("-f", "lavfi", "-i", "testsrc=d=2:r=25:s=64x48", "-c:v", "libx264", tmp_path / "a.avi")
    assert [frame.time_s for frame in frames(path)] == pytest.approx(np.arange(50) / 25)
    assert not caplog.text


def test_a_title_in_another_encoding_does_no_harm(tmp_path):
    path = ramp(tmp_path, "-metadata", "title=tower", name="a.avi")
    path.write_bytes(path.read_bytes().replace(b"tower", b"t\xf6wer"))
    assert len(frames(path)) == 10


def test_joined_videos_follow_each_other(tmp_path, caplog):
    path = ramp(tmp_path, "-c:v", "libx264", "-pix_fmt", "yuv420p", name="a.ts")
    path.write_bytes(2 * path.read_bytes())
    assert [frame.time_s for frame in frames(path)] == pytest.approx(np.arange(20) / 10)
    assert "jumps of its clock" in caplog.text


def test_ffmpeg_adds_no_line_to_a_refusal(tmp_path):
    path = write_video(tmp_path / "a.mp4", codec="mp4v")
    path.write_bytes(path.read_bytes()[:1000])
    assert_refused(run("replay", "--camera", path), "cut short")


@pytest.mark.parametrize("options", ["-f mjpeg", "-f h264 -pix_fmt yuv420p"])
def test_a_bare_stream_is_not_played_at_a_guessed_rate_and_the_advice_works(tmp_path, options):
    bare = ramp(tmp_path, *options.split(), name="dump")
    with pytest.raises(InputError, match="holds no times") as refusal:
        frames(bare)
    advised = {"FPS": 5, "FILE": bare, "clip.mp4": tmp_path / "clip.mp4"}
    timed = ffmpeg(*(advised.get(word, word) for word in str(refusal.value).split("`")[1].split()[1:]))
    assert [frame.time_s for frame in frames(timed)] == pytest.approx(np.arange(10) / 5, abs=0.001)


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


@pytest.mark.parametrize(("stated", "setting", "codec"), [("2/1", None, "mjpeg"), ("1/1", 2, "mpeg4")])
def test_a_squeezed_picture_gets_its_shape_back_and_its_sleep_is_seen(tmp_path, stated, setting, codec):
    squeezed = tmp_path / "squeezed.mp4"
    squeeze = ["-vf", f"scale=160:240,setsar={stated}", "-qscale:v", "2", "-c:v", codec]
    ffmpeg("-i", write_clip(tmp_path / "a.avi"), *squeeze, squeezed)
    read = list(open_recorded(CameraSettings(source=str(squeezed), pixel_aspect=setting)))
    assert read[0].image.shape == read[-1].image.shape == (240, 320)
    assert judge(measure(read)).worst == "asleep"
