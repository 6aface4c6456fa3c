"""Cut eye crops from a site's video, for someone to sort."""

import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2

from towerwatch.errors import InputError, require_file
from towerwatch.files.recorded import open_recorded
from towerwatch.private import private
from towerwatch.progress import progress_bar
from towerwatch.samples import Frame
from towerwatch.sensors.settings import CameraSettings
from towerwatch.vision.crops import eye_crops
from towerwatch_training.eyes.scores import THRESHOLD

# The model's guess only saves the sorter time. Training ignores these folders: it would learn its
# own errors.
LOOKS_OPEN, LOOKS_CLOSED = "unsorted/looks-open", "unsorted/looks-closed"
_TAGGED_BYTES = 2**20


def cut_crops(video: Path, out: Path, person: str, every_s: float) -> Counter[str]:
    """Write crops under `out` and count them by folder.

    Each eye gives at most one crop per `every_s` of each look, so a short blink is still kept.
    """
    if not person or person.startswith(".") or "/" in person:
        raise InputError(
            f"{person!r} cannot start a file's name; give --person a name without '/' or a leading dot"
        )
    with require_file(video, "video").open("rb") as file:
        # Keeps the crops of a person's several videos from replacing each other.
        tag = f"{zlib.crc32(file.read(_TAGGED_BYTES)):08x}"
    recorded = open_recorded(CameraSettings(source=str(video.absolute())))
    now_s = 0.0

    def frames() -> Iterator[Frame]:
        nonlocal now_s
        with progress_bar(f"Cutting {video.name}", recorded.duration_s) as done:
            for frame in recorded:
                assert isinstance(frame, Frame)
                now_s = frame.time_s
                done(now_s)
                yield frame

    due_s: dict[tuple[str, str], float] = {}
    counts: Counter[str] = Counter()
    for index, side, crop, closed_probability in eye_crops(frames()):
        folder = LOOKS_CLOSED if closed_probability >= THRESHOLD else LOOKS_OPEN
        if now_s < due_s.get((side, folder), now_s):
            continue
        due_s[side, folder] = now_s + every_s
        (out / folder).mkdir(parents=True, exist_ok=True)
        private(out / folder / f"{person}_frame{index:06}-{tag}_{side}.png").write_bytes(
            cv2.imencode(".png", crop)[1].tobytes()
        )
        counts[folder] += 1
    if not counts:
        raise InputError(f"no eyes were found in {video}; record one face, upright and well lit")
    for state in ("open", "closed"):
        (out / state).mkdir(exist_ok=True)
    return counts
