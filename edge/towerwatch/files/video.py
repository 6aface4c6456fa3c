"""Video files, through OpenCV's FFmpeg."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.samples import Frame
from towerwatch.sensors.opencv import capture, pixel_aspect, with_square_pixels

# FFmpeg will also draw a text file as if on a terminal.
_TEXT_CODECS = (b"ansi", b"bint", b"xbin")
# Bare H.264, H.265 and MJPEG hold no times. FFmpeg takes them for 25 fps, which would mistime every closure.
_BARE_STREAM_STARTS = (b"\0\0\0\1", b"\xff\xd8")
_FALLBACK_FPS = 30.0
_DAMAGED_FRAMES_IN_A_ROW = 100
# Containers round their length, and a sound track may outlast the picture.
_END_SLACK_S = 1.0
_END_SLACK_FRACTION = 0.1


def read(path: Path, aspect: float | None = None) -> Contents:
    with path.open("rb") as file:
        head = file.read(8)
    _require_whole_riff(path, head)
    with capture(str(path.resolve()), cv2.CAP_FFMPEG) as video:
        codec = (int(video.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little")
        fps = video.get(cv2.CAP_PROP_FPS)
        fps = fps if fps > 0 else _FALLBACK_FPS
        stated_s = max(video.get(cv2.CAP_PROP_FRAME_COUNT), 0) / fps
        first_times_s = [] if codec in _TEXT_CODECS else list(islice(_grabs(video, fps), 2))
    if len(first_times_s) < 2:
        raise InputError(
            f"{path} is not a video, or is cut short; give a whole video file such as MP4 or AVI"
        )
    if head.startswith(_BARE_STREAM_STARTS):
        raise InputError(
            f"{path} is a bare stream that holds no times; "
            "give it its frame rate with `ffmpeg -r FPS -i FILE -c copy clip.mp4`"
        )
    start_s = first_times_s[0]

    def frames() -> Iterator[Frame]:
        time_s = start_s
        with capture(str(path.resolve()), cv2.CAP_FFMPEG) as video:
            stated_aspect = pixel_aspect(video)
            for time_s in _grabs(video, fps):
                decoded, image = video.retrieve()
                if decoded:
                    yield Frame(time_s - start_s, with_square_pixels(image, aspect or stated_aspect))
        if stated_s - time_s > max(_END_SLACK_S, _END_SLACK_FRACTION * stated_s):
            raise InputError(f"{path} is cut short at {time_s:.1f} of its {stated_s:.1f} s; copy it again")

    return Contents(frames, stated_s - start_s if stated_s > start_s else None)


def _grabs(video: cv2.VideoCapture, fps: float) -> Iterator[float]:
    """Step through the frames that decode, and yield the time of each."""
    time_s: float | None = None
    # A damaged frame looks just like the end of the file, except that another frame follows it.
    while any(video.grab() for _ in range(_DAMAGED_FRAMES_IN_A_ROW)):
        stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        time_s = stamp_s if time_s is None or stamp_s > time_s else time_s + 1 / fps
        yield time_s


def _require_whole_riff(path: Path, head: bytes) -> None:
    """An AVI file states its size, so it need not be played to the end to find it cut."""
    magic, size = head[:4], int.from_bytes(head[4:], "little")
    written_to_a_pipe = size == 2**32 - 1
    if magic == b"RIFF" and not written_to_a_pipe and path.stat().st_size < size:
        raise InputError(f"{path} is cut short at {path.stat().st_size} of its {size} bytes; copy it again")
