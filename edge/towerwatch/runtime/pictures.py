"""Frames for people to look at. None is ever stored unless asked for."""

from pathlib import Path

import cv2
import numpy as np

from towerwatch.errors import InputError
from towerwatch.judgement.camera import Sight
from towerwatch.messages import StateName
from towerwatch.private import private
from towerwatch.samples import Frame, Image

_FACE_SIDE_PX = 128
_SHORT_SIDE_PX = 480
_BANNER_PX = 56
_VIDEO_FPS = 30.0
_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_WHITE, _GREEN, _AMBER, _RED, _GREY = (255,) * 3, (90, 200, 60), (0, 170, 255), (60, 60, 240), (170,) * 3
_STATE_BGR = {"normal": _GREEN, "fatigued": _AMBER, "asleep": _RED, "vacant": _GREY, "unknown": _GREY}


def face_jpeg(image: Image, box_px: tuple[float, float, float, float]) -> bytes:
    left, top, right, bottom = box_px
    side_px = max(round(max(right - left, bottom - top)), 1)
    face = cv2.getRectSubPix(image, (side_px, side_px), ((left + right) / 2, (top + bottom) / 2))
    small = cv2.resize(face, (_FACE_SIDE_PX, _FACE_SIDE_PX), interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small)[1].tobytes()


def small_jpeg(image: Image) -> bytes:
    scale = min(_SHORT_SIDE_PX / min(image.shape[:2]), 1)
    return cv2.imencode(".jpg", cv2.resize(image, None, fx=scale, fy=scale))[1].tobytes()


def annotate(image: Image, sight: Sight, headline: str, headline_bgr: tuple[int, int, int] = _WHITE) -> Image:
    """The frame at a readable size with its face and chosen eyes boxed, under a banner."""
    scale = _SHORT_SIDE_PX / min(image.shape[:2])
    # Video encoders need even sides.
    size_px = [2 * round(side * scale / 2) for side in image.shape[1::-1]]
    picture = cv2.resize(image, size_px, interpolation=cv2.INTER_AREA)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    boxes = [(box, _WHITE)] if (box := sight.measures.face_box_px) else []
    for *_, x, y, side in sight.eyes:
        boxes.append(
            ((x - side / 2, y - side / 2, x + side / 2, y + side / 2), _RED if sight.closed else _GREEN)
        )
    for edges, colour in boxes:
        left, top, right, bottom = (round(edge * scale) for edge in edges)
        cv2.rectangle(picture, (left, top), (right, bottom), colour, 2)

    picture = cv2.copyMakeBorder(picture, _BANNER_PX, 0, 0, 0, cv2.BORDER_CONSTANT)
    lines = ((headline, headline_bgr, _BANNER_PX // 2), (_describe(sight), _WHITE, _BANNER_PX))
    for text, colour, y_px in lines:
        cv2.putText(picture, text, (8, y_px - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA)
    return np.asarray(picture, dtype=np.uint8)


def save_snapshot(path: Path, image: Image, sight: Sight, headline: str) -> None:
    private(path).write_bytes(cv2.imencode(path.suffix, annotate(image, sight, headline))[1].tobytes())


def _describe(sight: Sight) -> str:
    if sight.problem:
        return f"camera {sight.problem}"
    if not sight.measures.face:
        return "a person, but no face" if sight.measures.person_share and sight.unobserved else "no face"
    if sight.closed is None:
        return f"eyes not observed: {sight.unobserved}"
    return f"eyes {'closed' if sight.closed else 'open'}, P(closed) {sight.closed_probability:.2f}"


class AnnotatedVideo:
    """A video at a fixed rate. Frames are repeated or skipped so that it keeps the source's timing."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in _CODECS:
            raise InputError(f"video {path} must end in {' or '.join(_CODECS)}")
        self._path = path
        self._writer: cv2.VideoWriter | None = None
        self._written = 0

    def add(self, frame: Frame, sight: Sight, state: StateName, reasons: tuple[str, ...]) -> None:
        headline = f"{frame.time_s:.1f} s  {state.upper()}  {', '.join(reasons)}"
        picture = annotate(frame.image, sight, headline, _STATE_BGR[state])
        if self._writer is None:
            codec = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
            self._writer = cv2.VideoWriter(str(private(self._path)), codec, _VIDEO_FPS, picture.shape[1::-1])
            if not self._writer.isOpened():
                raise InputError(f"video {self._path} cannot be written; check its folder")
        while self._written <= round(frame.time_s * _VIDEO_FPS):
            self._writer.write(picture)
            self._written += 1

    def close(self) -> None:
        if self._writer:
            self._writer.release()
