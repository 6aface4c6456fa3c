"""Validate GEEF-Net on the public data sets: `python -m benchmarks.fusion_accuracy [SET...] [OPTION...]`.

Each set gets a manifest and a report in runs/. Options are passed on to `towerwatch-train fusion evaluate`.
"""

import csv
import os
import subprocess
import sys
from pathlib import Path

DATA = Path(os.environ["TOWERWATCH_DATA"]).absolute()
RUNS = Path("runs")

Study = tuple[list[dict[str, object]], list[str]]
"""A manifest's rows, and the options that the set needs."""


def cao2019() -> Study:
    rows: list[dict[str, object]] = [
        {"person": file.stem, "eeg": file} for file in sorted((DATA / "eeg/cao2019").glob("*.npz"))
    ]
    return rows, ["--baseline-s", "0", "--protocol", "new_person"]


def eegmat() -> Study:
    """Rest stands in for alert and mental arithmetic for fatigued."""
    rows: list[dict[str, object]] = [
        {"person": file.stem[:-2], "eeg": file, "label": int(file.stem.endswith("_2"))}
        for file in sorted((DATA / "eeg/eegmat").glob("*.edf"))
    ]
    return rows, []


def vr_lids() -> Study:
    """The control task stands in for alert and arithmetic for fatigued. Each lasts little over a minute."""
    rows: list[dict[str, object]] = [
        {"person": file.stem.split("_")[0], "gaze": file, "label": label}
        for label, task in enumerate(("control", "arithmetic"))
        for file in sorted((DATA / "gaze/vr_lids").glob(f"*_{task}.csv"))
    ]
    return rows, ["--baseline-s", "0"]


def main() -> None:
    sets = {study.__name__: study for study in (cao2019, eegmat, vr_lids)}
    passed_on = [word for word in sys.argv[1:] if word not in sets]
    RUNS.mkdir(exist_ok=True)
    for name in [word for word in sys.argv[1:] if word in sets] or sets:
        rows, options = sets[name]()
        manifest = RUNS / f"{name}.csv"
        with manifest.open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]))
            table.writeheader()
            table.writerows(rows)
        command = [
            str(Path(sys.executable).with_name("towerwatch-train")),
            "fusion",
            "evaluate",
            str(manifest),
        ]
        subprocess.run([*command, "--report", str(RUNS / f"{name}.html"), *options, *passed_on], check=True)


if __name__ == "__main__":
    main()
