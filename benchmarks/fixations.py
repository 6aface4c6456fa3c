"""Agreement of the fixation detector with the coders of Lund 2013: `python -m benchmarks.fixations`."""

import os
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.metrics import cohen_kappa_score

from towerwatch.samples import Floats
from towerwatch.signals.fixations import RATE_HZ, Mask, find_movements
from towerwatch.signals.gaze import resample
from towerwatch.signals.windows import WINDOW_S

TUNED_ON = ("TH34", "TL20", "UH21", "UH29", "UL31", "UL43")
"""The people on whom the detector's thresholds were chosen."""

_FIXATION = 1
_PLAIN_THRESHOLD_DEG_S = 30


def read(path: Path) -> tuple[Floats, Mask]:
    """Directions (2, samples) and the coder's fixations, at 100 Hz."""
    recording = loadmat(path, simplify_cells=True)["ETdata"]
    stamps_us, _, _, *position_px, labels = recording["pos"].T
    pixels = np.column_stack(position_px)
    offsets_m = (pixels - recording["screenRes"] / 2) * recording["screenDim"] / recording["screenRes"]
    direction_deg = np.degrees(np.arctan(offsets_m / recording["viewDist"]))
    direction_deg[~pixels.any(axis=1)] = np.nan
    # Two recordings say 500 Hz but are stamped at 200 Hz.
    step_s = np.nanmedian(np.diff(stamps_us)) / 1e6
    times_s = np.arange(len(labels)) * step_s
    at_s = np.arange(0, times_s[-1], 1 / RATE_HZ)
    return resample(times_s, direction_deg.T, at_s), labels[np.rint(at_s / step_s).astype(int)] == _FIXATION


def detect(direction_deg: Floats) -> Mask:
    """A window at a time, as on the box."""
    fixating = np.zeros(direction_deg.shape[1], dtype=bool)
    for start in range(0, fixating.size, WINDOW_S * RATE_HZ):
        window = direction_deg[:, start : start + WINDOW_S * RATE_HZ]
        for first, stop in zip(*find_movements(window).fixations, strict=True):
            fixating[start + first : start + stop] = True
    return fixating


def kappas(files: list[Path]) -> dict[str, float]:
    """Each method's agreement with coder MN, over all the samples of those files."""
    directions, truth = zip(*map(read, files), strict=True)
    methods = {
        "towerwatch": [detect(each) for each in directions],
        "30°/s threshold": [
            np.hypot(*np.gradient(each, 1 / RATE_HZ, axis=1)) < _PLAIN_THRESHOLD_DEG_S for each in directions
        ],
        "coder RA": [read(file.with_name(file.name.replace("_MN", "_RA")))[1] for file in files],
    }
    return {
        name: cohen_kappa_score(np.concatenate(truth), np.concatenate(found))
        for name, found in methods.items()
    }


def main() -> None:
    files = sorted((Path(os.environ["TOWERWATCH_DATA"]) / "gaze/lund2013").glob("*_MN.mat"))
    tuning = [file for file in files if file.name.startswith(TUNED_ON)]
    others = [file for file in files if file not in tuning]
    for title, chosen in {"all": files, "tuned on": tuning, "held out": others}.items():
        scores = ", ".join(f"{name} {kappa:.3f}" for name, kappa in kappas(chosen).items())
        print(f"{title} ({len(chosen)} recordings): {scores}")


if __name__ == "__main__":
    main()
