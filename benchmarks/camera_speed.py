"""CPU per frame of the camera path, from decoded frame to eye state, against MediaPipe FaceMesh.

FaceMesh needs numpy 1, so it runs in a virtual environment of its own: `.venv-facemesh`, made on first
use, or the one that TOWERWATCH_FACEMESH_VENV names.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from benchmarks.camera_clips import clips, decode
from benchmarks.table import Row, print_rows
from towerwatch.config import load_console
from towerwatch.judgement.camera import Camera
from towerwatch.samples import Frame
from towerwatch.simulator.camera import Room
from towerwatch.simulator.face import Look, Place, Pose, draw_person
from towerwatch.vision.reader import FrameReader

PEER = "mediapipe==0.10.21"
SIZE_PX, FPS, SCENE_S = (640, 480), 30, 20
ARRIVALS = 20
WALK_PX_PER_FRAME = 5


def peer_python() -> Path:
    venv = Path(os.environ.get("TOWERWATCH_FACEMESH_VENV", Path(__file__).parents[1] / ".venv-facemesh"))
    python = venv / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    return python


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
    reader, camera, total_s = FrameReader(), Camera(config.policy, 0.0), 0.0
    for frame in frames:
        start_s = time.process_time()
        camera.see(reader.read(frame))
        total_s += time.process_time() - start_s
    return total_s


def as_bgr(frame: Frame) -> Frame:
    if frame.image.ndim == 3:
        return frame
    return Frame(frame.time_s, np.asarray(cv2.cvtColor(frame.image, cv2.COLOR_GRAY2BGR), np.uint8))


def race(python: Path, name: str, what: str, target: str) -> Row:
    """The two take turns clip by clip, so that other load on the machine hits both alike."""
    ours_s = peer_s = count = 0.0
    command = [python, Path(__file__).with_name("camera_facemesh.py")]
    with (
        one_core(),
        tempfile.TemporaryDirectory() as folder,
        (Path(folder) / "log").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as peer,
    ):
        assert peer.stdin and peer.stdout
        for path in clips(name):
            frames = list(map(as_bgr, decode(path)))
            np.save(Path(folder) / "frames", [frame.image for frame in frames])
            print(Path(folder) / "frames.npy", file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                raise RuntimeError(f"FaceMesh failed:\n{Path(log.name).read_text()}")
            peer_s += float(answer)
            ours_s += cpu_s(frames)
            count += len(frames)
    reference = f"FaceMesh {milliseconds(peer_s / count)}"
    return Row(what, milliseconds(ours_s / count), reference, f"{peer_s / ours_s:.1f}× less", target)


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
        yield as_bgr(Frame(time_s, room.filmed(scene)))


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
    python = peer_python()
    return [
        race(python, "zju", "CPU per frame, ZJU clips, 320×240", "5× less"),
        race(python, "nir", "CPU per frame, infrared clips, 960×1280, lost faces included", "3× less"),
        *empty_seat(),
    ]


if __name__ == "__main__":
    print_rows(measure())
