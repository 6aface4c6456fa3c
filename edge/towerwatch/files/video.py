"""Video files, through FFmpeg."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from math import nan
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import Contents
from towerwatch.files.damage import CLOCK_JUMPS, CUT_END, Damage
from towerwatch.files.stamps import LONGEST_GAP_S
from towerwatch.samples import Frame, Image
from towerwatch.sensors.decoding import Grey, video_stream
from towerwatch.sensors.jpeg import JpegDecoder
from towerwatch.sensors.settings import CameraSettings

# FFmpeg will also show a still, and draw a text file as if on a terminal.
_NOT_VIDEO = ("image2", "_pipe", "tty", "bin", "adf", "idf")
# These hold no times. FFmpeg takes them for 25 fps, which would mistime every closure.
_BARE_STREAMS = ("h264", "hevc", "mjpeg", "jpeg_pipe")
_FALLBACK_FPS = 30
_JPEG_START, _JPEG_END, _JPEG_PADDING = b"\xff\xd8", b"\xff\xd9", 1024
_ROUNDING_LEVELS = 2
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
        period_s = 1 / float(stream.guessed_rate or _FALLBACK_FPS)
        time_s, before_s = -period_s, nan
        pictures = chain(_pictures(stream, Grey(stream, aspect), damage), [Frame(nan, np.empty(0, np.uint8))])
        for frame, following in pairwise(pictures):
            stamp_s, after_s = frame.time_s, following.time_s
            if before_s < after_s and not before_s < stamp_s < after_s:
                stamp_s = (before_s + after_s) / 2
            step_s = stamp_s - before_s
            if step_s <= 0 or step_s > LONGEST_GAP_S:
                damage.note(CLOCK_JUMPS, 1, f"from {time_s:.1f} s")
            time_s += step_s if 0 < step_s <= LONGEST_GAP_S else period_s
            before_s = stamp_s
            yield frame.at(round(time_s, 9))


def _pictures(stream: Any, grey: Grey, damage: Damage) -> Iterator[Frame]:
    """With the file's own stamps, or NaN."""
    # AVI holds only the order of decoding, from which FFmpeg guesses wrongly when each frame is shown.
    tick, tick_s = "dts" if stream.container.format.name == "avi" else "pts", float(stream.time_base)
    jpeg, tried = None, stream.codec_context.name != "mjpeg"

    def stamp_s(item: Any) -> float:
        return nan if (ticks := getattr(item, tick)) is None else float(ticks * tick_s)

    for packet in _packets(stream, damage):
        if jpeg and (data := bytes(packet)).startswith(_JPEG_START) and _JPEG_END in data[-_JPEG_PADDING:]:
            yield Frame(stamp_s(packet), partial(jpeg, data))
            continue
        try:
            frames = packet.decode()
        except av.FFmpegError:
            damage.note("damaged frames left out", 1)
            continue
        if frames and not tried:
            jpeg, tried = _faster_decoder(packet, frames[0], grey), True
        yield from (grey.frame(stamp_s(frame), frame) for frame in frames)


def _faster_decoder(packet: Any, frame: Any, grey: Grey) -> Callable[[bytes], Image] | None:
    """libjpeg knows nothing of interlacing or of limited range, so it must give FFmpeg's picture."""
    expected, jpeg = grey.frame(nan, frame).image, JpegDecoder(frame.height, frame.width)
    image = grey.shaped(jpeg(bytes(packet)))
    agrees = image.shape == expected.shape and cv2.norm(image, expected, cv2.NORM_INF) <= _ROUNDING_LEVELS
    return (lambda data: grey.shaped(jpeg(data))) if agrees else None


def _packets(stream: Any, damage: Damage) -> Iterator[Any]:
    container, reached_s = stream.container, 0.0
    try:
        # Every track is walked, since sound may outlast the picture.
        for packet in container.demux():
            if packet.pts is not None:
                base = packet.time_base
                reached_s = max(
                    reached_s, (packet.pts + (packet.duration or 0)) * base.numerator / base.denominator
                )
            if packet.stream is stream:
                yield packet
    except av.FFmpegError, IndexError:
        damage.note(CUT_END)
    start_s, stated_s = ((value or 0) / av.time_base for value in (container.start_time, container.duration))
    if container.format.name == "avi":
        stated_s = float(stream.frames * stream.time_base)
    # Some containers count their length from 0, and others from their first frame.
    if min(abs(stated_s - reached_s), start_s + stated_s - reached_s) > _END_SLACK_S:
        damage.note(CUT_END, place=f"after {reached_s - start_s:.1f} of {stated_s:.1f} s")
