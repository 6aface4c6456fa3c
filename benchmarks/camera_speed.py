"""CPU of the camera path against MediaPipe FaceMesh, from a decoded frame and from a camera's bytes."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from benchmarks.camera_clips import clips, decode, encode
from benchmarks.camera_peer import facemesh
from benchmarks.table import Row, print_rows
from tests.support.commands import command_line
from towerwatch.config import load_console
from towerwatch.drowsiness.model import load_model
from towerwatch.judgement.camera import Camera
from towerwatch.runtime.replay import FileReplay
from towerwatch.samples import Frame
from towerwatch.simulator.camera import Room
from towerwatch.simulator.face import Look, Place, Pose, draw_person
from towerwatch.vision.reader import FrameReader
from towerwatch.vision.skimmer import Skimmer

SIZE_PX, FPS, SCENE_S = (640, 480), 30, 20
ARRIVALS = 20
WALK_PX_PER_FRAME = 5


@contextmanager
def one_core() -> Iterator[None]:
    """FaceMesh has no setting for its threads, so both contestants are held to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def cpu_s(frames: Iterable[Frame]) -> float:
    """From a cold start, with the models loaded."""
    config = load_console(None, None, {"camera": "0"})
    skimmer, camera, total_s = Skimmer(FrameReader()), Camera(config.policy, 0.0, load_model()), 0.0
    for frame in chain(frames, [None]):
        start_s = time.process_time()
        for _, seen in skimmer.take(frame):
            camera.see(seen)
        total_s += time.process_time() - start_s
    return total_s


def replay_cpu_s(video: Path) -> float:
    """All of a replay, from the file's bytes to the states, with the models loaded."""
    player = FileReplay(load_console(None, None, {"camera": str(video)}))
    start_s = time.process_time()
    for _ in player.play(lambda _: None):
        pass
    return time.process_time() - start_s


def race(ask: Callable, videos: list[Path], decoded: bool, what: str, target: str) -> Row:
    """The two take turns clip by clip, so that other load on the machine hits both alike."""
    ours_s = peer_s = count = 0.0
    for video in videos:
        answer = ask(video)
        peer_s += answer["mesh_s" if decoded else "total_s"]
        ours_s += cpu_s(decode(video)) if decoded else replay_cpu_s(video)
        count += len(answer["ratios"])
    reference = f"FaceMesh {milliseconds(peer_s / count)}"
    return Row(what, milliseconds(ours_s / count), reference, f"{peer_s / ours_s:.1f}× less", target)


def against_ffmpeg(video: Path) -> Row:
    """Whole commands, start-up included."""

    def command_cpu_s(*line: object) -> float:
        before = os.times()
        subprocess.run(list(map(str, line)), check=True, stdout=subprocess.DEVNULL)
        return sum(os.times()[2:4]) - sum(before[2:4])

    ffmpeg_s = command_cpu_s("ffmpeg", "-v", "error", "-threads", 1, "-i", video, "-f", "null", "-")
    ours_s = command_cpu_s(*command_line("replay", "--camera", video))
    what, result = "`replay` of 160 s of 1080p H.264", f"{ours_s / ffmpeg_s:.2f}× its CPU"
    return Row(what, f"{ours_s:.1f} s", f"FFmpeg decoding it, {ffmpeg_s:.1f} s", result, "1.2×")


def film(arrives_s: float, length_s: float, passer_by: bool = False) -> Iterator[Frame]:
    room = Room(SIZE_PX)
    for index in range(round(length_s * FPS)):
        time_s, scene = index / FPS, room.empty()
        if passer_by:
            x = index * WALK_PX_PER_FRAME % SIZE_PX[0]
            cv2.ellipse(scene, (x, 90), (28, 36), 0, 0, 360, 140, -1)
            cv2.ellipse(scene, (x, 330), (70, 210), 0, 0, 360, 120, -1)
        if time_s >= arrives_s:
            draw_person(scene, Look(), Pose(), Place(x=0.5 + 0.03 * np.sin(time_s)))
        yield Frame(time_s, room.filmed(scene))


def empty_seat() -> list[Row]:
    tracked_s = cpu_s(film(0, SCENE_S))
    count = SCENE_S * FPS
    rows = []
    for what, passer_by in (("still room", False), ("someone walking behind it", True)):
        empty_s = cpu_s(film(SCENE_S, SCENE_S, passer_by))
        rows.append(
            Row(
                f"Empty seat, {what} (drawn, 640×480, 30 fps)",
                milliseconds(empty_s / count),
                f"tracked face {milliseconds(tracked_s / count)}",
                f"{empty_s / tracked_s:.2f} of it",
                "at most 1",
            )
        )
    delays_s = []
    for arrives_s in np.linspace(3, 5, ARRIVALS).tolist():
        readings = map(FrameReader().read, film(arrives_s, arrives_s + 2))
        delays_s.append(next((r.time_s for r in readings if r.face), np.inf) - arrives_s)
    slowest = f"{max(delays_s):.2f} s"
    return [*rows, Row(f"Finding a face, slowest of {ARRIVALS} (drawn)", slowest, "", slowest, "0.5 s")]


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.3f} ms"


def measure() -> list[Row]:
    (speaker,) = clips("conversation")
    with tempfile.TemporaryDirectory() as folder:
        mjpeg = [encode(path, Path(folder) / f"{path.stem}.avi") for path in (*clips("zju"), speaker)]
        h264 = encode(speaker, Path(folder) / "1080p.mp4")
        with one_core(), facemesh() as ask:
            return [
                race(ask, mjpeg[-1:], False, "640×480 MJPEG, bytes to state: 160 s of a speaker", "6× less"),
                race(ask, mjpeg[:-1], False, "The same: the ZJU clips, 5 s each", "6× less"),
                race(ask, clips("zju"), True, "A decoded frame: ZJU, 320×240", "7× less"),
                race(ask, clips("nir"), True, "A decoded frame: infrared, 960×1280", "5× less"),
                against_ffmpeg(h264),
                *empty_seat(),
            ]


if __name__ == "__main__":
    print_rows(measure())
