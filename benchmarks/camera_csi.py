"""Closures found through the CSI driver and real GStreamer: `python -m benchmarks.camera_csi`.

Each infrared clip is set in the middle of a 1920×1080 picture and played in real time in place of the sensor.
"""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import cv2
import numpy as np
import pytest

from benchmarks.camera_clips import ALARMS, AWAKE_PREFIXES, Judged, clips, decode, judge, measure
from benchmarks.table import Row, print_rows
from tests.support.fake_cameras import FakeCsi
from towerwatch.samples import Frame
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.drivers import csi

_WIDTH, _HEIGHT, _FPS = 1920, 1080, 10


def _through_csi(frames: list[Frame]) -> list[Frame]:
    with TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        raw = Path(scratch) / "sensor.raw"
        with raw.open("wb") as file:
            for frame in frames:
                grey = frame.image if frame.image.ndim == 2 else cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
                fitted = cv2.resize(grey, (2 * (grey.shape[1] * _HEIGHT // len(grey) // 2), _HEIGHT))
                file.write(np.pad(fitted, ((0, 0), ((_WIDTH - fitted.shape[1]) // 2,) * 2)).tobytes())
        source = (
            f"filesrc location={raw} blocksize={_WIDTH * _HEIGHT} ! rawvideoparse format=gray8 "
            f"width={_WIDTH} height={_HEIGHT} framerate={_FPS}/1 ! videoconvert ! identity sync=true"
        )
        delivered: list[Frame] = []
        with suppress(DeviceError):
            delivered.extend(
                csi.stream(FakeCsi(Path(scratch), patch, source=source).settings(fps=_FPS), Event())
            )
    return [Frame(frame.time_s - delivered[0].time_s, frame.image) for frame in delivered]


def main() -> None:
    verdicts: dict[str, dict[str, Judged]] = {"read as a file": {}, "CSI": {}, "CSI, squeezed to 640×480": {}}
    for path in clips("nir"):
        if path.stem.startswith(("eye_closed", *AWAKE_PREFIXES)):
            frames = decode(path)
            delivered = _through_csi(frames)
            squeezed = [Frame(frame.time_s, cv2.resize(frame.image, (640, 480))) for frame in delivered]
            for judged, version in zip(verdicts.values(), (frames, delivered, squeezed), strict=True):
                judged[path.stem] = judge(measure(version))
    rows = []
    for name, judged in verdicts.items():
        awake = [clip for stem, clip in judged.items() if stem.startswith(AWAKE_PREFIXES)]
        shut = [clip for stem, clip in judged.items() if not stem.startswith(AWAKE_PREFIXES)]
        rows.append(
            Row(
                f"Infrared clips, {name}",
                f"{sum(clip.answered for clip in shut)} of {len(shut)} closures answered",
                "",
                f"of {len(awake)} awake clips, {sum(clip.worst in ALARMS for clip in awake)} alarm, "
                f"{sum(clip.nudges > 0 for clip in awake)} nudge, "
                f"{sum(clip.never_judged for clip in awake)} never judged",
                "",
            )
        )
    print_rows(rows)


if __name__ == "__main__":
    main()
