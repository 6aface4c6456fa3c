"""Video files, through FFmpeg."""

from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import av

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.damage import CLOCK_JUMPS, CUT_END, Damage
from towerwatch.files.stamps import LONGEST_GAP_S
from towerwatch.samples import Frame
from towerwatch.sensors.decoding import Grey, video_stream
from towerwatch.sensors.settings import CameraSettings

# FFmpeg will also show a still, and draw a text file as if on a terminal.
_NOT_VIDEO = ("image2", "_pipe", "tty", "bin", "adf", "idf")
# These hold no times. FFmpeg takes them for 25 fps, which would mistime every closure.
_BARE_STREAMS = ("h264", "hevc", "mjpeg", "jpeg_pipe")
_FALLBACK_FPS = 30
# Containers round their length.
_END_SLACK_S = 1.0


def read(path: Path, settings: CameraSettings, damage: Damage) -> Contents:
    refusal = InputError(
        f"{path} is not a video, or is cut short; give a whole video file such as MP4 or AVI"
    )
    try:
        with video_stream(str(path.resolve())) as stream:
            kind, duration = stream.container.format.name, stream.container.duration
    except (av.FFmpegError, LookupError, ValueError, AttributeError) as error:
        raise refusal from error
    if kind in _BARE_STREAMS:
        raise InputError(
            f"{path} is a bare stream that holds no times; "
            "give it its frame rate with `ffmpeg -r FPS -i FILE -crf 15 clip.mp4`"
        )
    if kind.endswith(_NOT_VIDEO):
        raise refusal
    return Contents(_frames(path, settings.pixel_aspect, damage), duration and duration / av.time_base)


def _frames(path: Path, aspect: float | None, damage: Damage) -> Iterator[Frame]:
    with video_stream(str(path.resolve())) as stream:
        grey, period_s = Grey(stream, aspect), 1 / float(stream.guessed_rate or _FALLBACK_FPS)
        time_s, before_s = -period_s, None
        frames: Iterator[Any] = chain(_decoded(stream, damage), [None])
        for frame, following in pairwise(frames):
            stamp_s, after_s = frame.time or 0.0, (following or frame).time or 0.0
            if following and before_s is not None and before_s < after_s and not before_s < stamp_s < after_s:
                stamp_s = (before_s + after_s) / 2
            step_s = period_s if before_s is None else stamp_s - before_s
            if not 0 < step_s <= LONGEST_GAP_S:
                damage.note(CLOCK_JUMPS, 1, f"from {time_s:.1f} s")
                step_s = period_s
            time_s, before_s = round(time_s + step_s, 9), stamp_s
            yield Frame(time_s, grey(frame))


def _decoded(stream: Any, damage: Damage) -> Iterator[Any]:
    container, reached_s = stream.container, 0.0
    try:
        # Every track is walked, since sound may outlast the picture.
        for packet in container.demux():
            if packet.pts is not None:
                reached_s = max(reached_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            try:
                yield from packet.decode() if packet.stream is stream else ()
            except av.FFmpegError:
                damage.note("damaged frames left out", 1)
    except (av.FFmpegError, IndexError):
        damage.note(CUT_END)
    start_s, stated_s = ((value or 0) / av.time_base for value in (container.start_time, container.duration))
    if container.format.name == "avi":
        stated_s = float(stream.frames * stream.time_base)
    # Some containers count their length from 0, and others from their first frame.
    if min(abs(stated_s - reached_s), start_s + stated_s - reached_s) > _END_SLACK_S:
        damage.note(CUT_END, place=f"after {reached_s - start_s:.1f} of {stated_s:.1f} s")
