"""MediaPipe FaceMesh with the eye aspect ratio, scored on the same clips as towerwatch.

It needs NumPy 1 and Python 3.12, so it runs in a virtual environment of its own: `.venv-facemesh`, made on
first use, or the one that TOWERWATCH_FACEMESH_VENV names.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.camera_clips import AWAKE_PREFIXES, BlinkScore, blink_labels, clips

PEER = "mediapipe==0.10.21"
CLOSURE_FRAMES, SLEEP_FRAMES = 15, 30


@contextmanager
def facemesh() -> Iterator[Callable[[Path], dict]]:
    """A function from a video to what camera_facemesh.py says of it."""
    venv = Path(os.environ.get("TOWERWATCH_FACEMESH_VENV", Path(__file__).parents[1] / ".venv-facemesh"))
    python = venv / "bin" / "python"
    if not python.exists():
        subprocess.run(["python3.12", "-m", "venv", venv], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    command = [python, Path(__file__).with_name("camera_facemesh.py")]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as peer,
    ):

        def ask(video: Path) -> dict:
            print(video, file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                log.seek(0)
                raise RuntimeError(f"FaceMesh failed:\n{log.read()}")
            return json.loads(answer)

        yield ask


def main() -> None:
    with facemesh() as ask:
        ratios = {path.stem: np.array(ask(path)["ratios"], float) for path in clips("zju") + clips("nir")}
    labels = blink_labels()

    def f1(threshold: float) -> float:
        score = BlinkScore()
        for name, blink_ids in labels.items():
            score.add(ratios[name] < threshold, blink_ids)
        return score.f1

    threshold = max(np.arange(0.05, 0.3, 0.005), key=f1)

    def shut_for(frames: int, prefixes: tuple[str, ...]) -> str:
        chosen = [each < threshold for name, each in ratios.items() if name.startswith(prefixes)]
        longest = [max((len(list(run)) for shut, run in groupby(each) if shut), default=0) for each in chosen]
        return f"{sum(length >= frames for length in longest)} of {len(longest)}"

    print(f"Threshold {threshold:.3f}, the best on ZJU: blink F1 {f1(threshold):.3f}")
    print(f"Infrared closures caught: {shut_for(CLOSURE_FRAMES, ('eye_closed',))}")
    for what, prefixes in (("phoning and looking aside", AWAKE_PREFIXES), ("yawning", ("yawn",))):
        alarms, sleeps = (shut_for(frames, prefixes) for frames in (CLOSURE_FRAMES, SLEEP_FRAMES))
        print(f"Infrared, {what}: {alarms} false alarms, {sleeps} false sleeps")


if __name__ == "__main__":
    main()
