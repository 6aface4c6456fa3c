"""CPU and memory of the EEG and gaze path: `python -m benchmarks.signals`."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import edfio
import numpy as np

from benchmarks.table import Row, print_rows
from towerwatch.fusion.model import BUNDLED_MODEL, FusionModel
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.samples import EegBlock, GazeBlock
from towerwatch.sensors.channels.brainflow_boards import load_brainflow
from towerwatch.signals.windows import HOP_S, WINDOW_S, WindowStream
from towerwatch.simulator.eeg import MONTAGE, eeg_blocks
from towerwatch.simulator.gaze import gaze_blocks
from towerwatch.simulator.shift import Shift

_SHIFT = Shift((("rested", 100), ("drowsy", 100)))
_EEG_HZ, _GAZE_HZ = 512, 100
_LIVE_BLOCK_S = 0.125
_ROUNDS, _WINDOWS_PER_ROUND = 15, 20
_SHORT_S, _LONG_S = 720, 7200
_PASS_S = 180


def _simulate(seconds: int, block_s: float) -> tuple[list[EegBlock], list[GazeBlock]]:
    eeg = list(islice(eeg_blocks(_SHIFT, block_s, _EEG_HZ, MONTAGE), round(seconds / block_s)))
    gaze = list(
        islice(gaze_blocks(_SHIFT, block_s, _GAZE_HZ), int(seconds * _GAZE_HZ / round(block_s * _GAZE_HZ)))
    )
    return eeg, gaze


def window_row() -> Row:
    """The two take turns, so that a busy machine slows both alike."""
    load_brainflow()
    from brainflow import DataFilter

    round_s = _WINDOWS_PER_ROUND * HOP_S
    eeg, gaze = _simulate(_ROUNDS * round_s, _LIVE_BLOCK_S)
    rounds: list[list[EegBlock | GazeBlock]] = [[] for _ in range(_ROUNDS)]
    for block in sorted([*eeg, *gaze], key=lambda block: block.time_s):
        rounds[int(block.time_s // round_s)].append(block)
    one_window_uv = np.hstack([block.samples_uv for block in eeg[: round(WINDOW_S / _LIVE_BLOCK_S)]])

    stream, scorer = WindowStream(0, 50), FusionScorer(FusionModel(BUNDLED_MODEL), simulated=True)
    ours_s, theirs_s = [], []
    for blocks in rounds:
        started_s, scores = time.process_time(), []
        for block in blocks:
            stream.add(block)
            scores += [scorer.score(window) for window in stream.take(block.time_s)]
        ours_s.append((time.process_time() - started_s) / len(scores))
        assert all(score.probability is not None for score in scores)

        started_s = time.process_time()
        for _ in scores:
            DataFilter.get_avg_band_powers(one_window_uv, list(range(len(MONTAGE))), _EEG_HZ, True)
        theirs_s.append((time.process_time() - started_s) / len(scores))
    return Row(
        "One window, 32 channels at 512 Hz and gaze at 100 Hz: buffers, filter, 100 features, GEEF-Net",
        f"{median(ours_s) * 1e3:.2f} ms",
        f"BrainFlow get_avg_band_powers, {median(theirs_s) * 1e3:.2f} ms",
        f"{median(theirs_s) / median(ours_s):.1f}× less",
        "4× less",
    )


def write_files(folder: Path, seconds: int) -> tuple[Path, Path]:
    """An EDF file and a Tobii gazedata.gz, each repeating a few simulated minutes."""
    (eeg,), (gaze,) = _simulate(_PASS_S, _PASS_S)
    passes = seconds // _PASS_S
    signals = [
        edfio.EdfSignal(np.tile(samples_uv, passes), _EEG_HZ, label=name, physical_dimension="uV")
        for name, samples_uv in zip(eeg.channels, eeg.samples_uv, strict=True)
    ]
    edfio.Edf(signals).write(folder / "eeg.edf")

    assert gaze.direction_deg is not None and gaze.pupil_mm is not None
    samples = []
    for (azimuth, elevation), pupils_mm in zip(np.radians(gaze.direction_deg), gaze.pupil_mm, strict=True):
        ray = np.array(
            [-np.sin(azimuth) * np.cos(elevation), np.sin(elevation), np.cos(azimuth) * np.cos(elevation)]
        )
        eyes = {
            side: {
                "gazeorigin": [x_mm, -9.0, -27.0],
                "gazedirection": ray.round(4).tolist(),
                "pupildiameter": round(size, 3),
            }
            for side, x_mm, size in zip(("eyeleft", "eyeright"), (31.0, -31.0), pupils_mm, strict=True)
        }
        tracked = {"gaze2d": [0.5, 0.5], "gaze3d": (700 * ray).round(2).tolist(), **eyes}
        samples.append(json.dumps({} if np.isnan(azimuth) else tracked))
    with gzip.open(folder / "gazedata.gz", "wt", compresslevel=1) as file:
        for index, sample in enumerate(samples * passes):
            file.write(f'{{"type":"gaze","timestamp":{index / _GAZE_HZ},"data":{sample}}}\n')
    return folder / "eeg.edf", folder / "gazedata.gz"


def _replay(seconds: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the whole command, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        eeg, gaze = write_files(Path(folder), seconds)
        # getrusage would count the memory of this process, which the child shares until it starts.
        program = (
            "import atexit, sys; from towerwatch.cli.main import main; "
            "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); main()"
        )
        arguments = ["replay", "--eeg", eeg, "--gaze", gaze, "--set", f"models.fusion={BUNDLED_MODEL}"]
        before = os.times()
        result = subprocess.run(
            [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
        )
        after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return cpu_s, int(result.stderr.partition("VmHWM:")[2].split()[0]) / 1000


def replay_rows() -> list[Row]:
    (short_cpu_s, short_mb), (long_cpu_s, long_mb) = _replay(_SHORT_S), _replay(_LONG_S)
    return [
        Row(
            "Replay of 2 hours of those sensors from EDF and Tobii files, with GEEF-Net",
            f"{long_cpu_s:.1f} s",
            "real time",
            f"{_LONG_S / long_cpu_s:.0f}× faster",
            "500× faster",
        ),
        Row(
            "That replay against one a tenth as long",
            f"{long_cpu_s:.1f} s, {long_mb:.0f} MB",
            f"{short_cpu_s:.1f} s, {short_mb:.0f} MB",
            f"{long_cpu_s / short_cpu_s:.1f}× the time, {long_mb - short_mb:+.0f} MB",
            "10× the time, no more memory",
        ),
    ]


def measure() -> list[Row]:
    return [window_row(), *replay_rows()]


if __name__ == "__main__":
    print_rows(measure())
