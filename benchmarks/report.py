"""The time of `report` and `extract` for an 8-hour shift: `python -m benchmarks.report [KEEP.html]`."""

import sys
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.long_shift import WALL_START_S, play_seconds
from benchmarks.table import Row, print_rows
from benchmarks.trial import timed
from tests.support.commands import run
from towerwatch.config import load_console
from towerwatch.inputs import TimedCommand
from towerwatch.messages import Rating
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Pipeline

_SHIFT_S = 8 * 3600
_RATING_PERIOD_S = 1000


def measure(page: Path | None = None) -> list[Row]:
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "shift.mcap"
        config = load_console(
            None, None, {"camera": "sim", "eeg": "sim", "gaze": "sim", "recording": {"path": path}}
        )
        pipeline = Pipeline(config, load_models(config, reads_frames=False), 0.0)
        with ExitStack() as stack:
            pipeline.start_recording(stack, WALL_START_S, patient=True)
            for second in islice(play_seconds(pipeline, fps=30, eeg_hz=512, channels=32), _SHIFT_S):
                if second % _RATING_PERIOD_S == 0:
                    value = 2 + 7 * second // _SHIFT_S
                    rating = Rating(action="rating", time=WALL_START_S + second, scale="kss", value=value)
                    pipeline.obey(TimedCommand(second, rating))
        started_s, page = time.monotonic(), page or path.with_suffix(".html")
        run("report", path, "--out", page, check=True)
        taken_s = time.monotonic() - started_s
        what = f"`report` of 8 simulated hours, 32 channels at 512 Hz ({path.stat().st_size / 1e9:.1f} GB)"
        seconds, peak_mb = timed("extract", path, "--out", Path(scratch) / "tables")
        return [
            Row(what, f"{taken_s:.1f} s", "", f"a page of {page.stat().st_size / 1e6:.1f} MB", "10 s"),
            Row("`extract` of it", f"{seconds:.0f} s, {peak_mb:.0f} MB", "", "", ""),
        ]


if __name__ == "__main__":
    print_rows(measure(*map(Path, sys.argv[1:])))
