"""Scenes staged from stills and single frames: looking down, a held slump, an empty seat, a covered face."""

import re
import zipfile
from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.camera_clips import clips, data_folder, decode
from towerwatch.samples import Frame, Image
from towerwatch.vision.patches import grey

FPS = 10
# The pitch that shows most of the crown, model-labelled.
LOWEST_S = dict(zip((f"head_drop_0{n}" for n in range(1, 7)), (5.0, 4.5, 6.0, 8.0, 9.0, 4.0), strict=True))
# Thresholds were chosen on the other people of Pointing'04.
PEOPLE_SET_ASIDE = 4

_NOISE_LEVELS = 2.5


def stills(name: str) -> dict[str, Image]:
    with zipfile.ZipFile(data_folder() / "stills" / f"{name}.zip") as archive:
        return {
            path: cv2.imdecode(np.frombuffer(archive.read(path), np.uint8), cv2.IMREAD_GRAYSCALE)
            for path in sorted(archive.namelist())
            if path.lower().endswith((".jpg", ".png"))
        }


def held(image: Image, seconds: float, start_s: float = 0, sway_px: float = 0) -> Iterator[Frame]:
    """One picture as a camera would film it."""
    height, width = image.shape
    random = np.random.default_rng(0)
    noise = random.normal(0, _NOISE_LEVELS, (2 * height, width)).round().astype(np.int8)
    for index in range(round(seconds * FPS)):
        time_s, swayed = start_s + index / FPS, image
        if sway_px:
            shift = np.array([[1, 0, sway_px * np.sin(1.3 * time_s)], [0, 1, sway_px * np.sin(0.9 * time_s)]])
            swayed = cv2.warpAffine(image, shift, (width, height), borderMode=cv2.BORDER_REPLICATE)
        yield Frame(time_s, cv2.add(swayed, noise[random.integers(height) :][:height], dtype=cv2.CV_8U))


def poses() -> dict[tuple[str, int, int], Image]:
    """Pointing'04 by person and sitting, tilt and pan."""
    named = (
        (re.match(r"person(\d{3})\d\d([+-]\d+)([+-]\d+)", name), image)
        for name, image in stills("pointing04").items()
    )
    return {(name[1], int(name[2]), int(name[3])): image for name, image in named if name}


def looking_down() -> Iterator[tuple[tuple[str, int, int], list[Frame]]]:
    """Level for 8 s, and then tilted for 15 s."""
    pictures = poses()
    for (sitting, tilt, pan), image in pictures.items():
        if tilt in (-30, -60) and abs(pan) <= 45:
            frames = [*held(pictures[sitting, 0, 0], 8, sway_px=1.5), *held(image, 15, 8, sway_px=1.5)]
            yield (sitting, tilt, pan), frames


def head_drops() -> Iterator[tuple[str, list[Frame], Image]]:
    """Each acted drop up to its lowest frame, and that frame."""
    for path in clips("acted"):
        if path.stem in LOWEST_S:
            frames = [frame for frame in decode(path) if frame.time_s <= LOWEST_S[path.stem]]
            yield path.stem, frames, grey(frames[-1].image)


def hard_faces() -> Iterator[tuple[str, Image]]:
    """Bowed, turned and half-covered faces."""
    for name, _, lowest in head_drops():
        yield f"bowed {name}", lowest
    for (sitting, tilt, pan), image in poses().items():
        if tilt == -90 or (tilt, abs(pan)) == (-60, 90):
            yield f"bowed {sitting} {tilt} {pan}", image
        elif (tilt, abs(pan)) == (0, 90):
            yield f"turned {sitting} {pan}", image
        elif (tilt, pan) == (0, 0):
            height, width = image.shape
            for part, middle in (("mouth", 0.68), ("face", 0.55)):
                oval = ((width / 2, middle * height), (0.33 * width, (1.65 - 2 * middle) * height), 0)
                yield f"covered {sitting} {part}", cv2.ellipse(image.copy(), oval, 190, -1)
