"""`trial` on a simulated fortnight of 100 hours at 30 fps: its answers, its time and its memory.

The recordings take some minutes to make, so name a folder to keep them in.
"""

import json
import sys
import time
from pathlib import Path
from subprocess import DEVNULL

import psutil
from joblib import Parallel, delayed

from benchmarks.table import Row, print_rows
from tests.support import trial
from tests.support.commands import command_line


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak MB of the command and its workers together."""
    started_s, peak_mb = time.monotonic(), 0.0
    process = psutil.Popen(command_line(*arguments), stdout=DEVNULL)
    while process.poll() is None:
        try:
            family = (process, *process.children(recursive=True))
            peak_mb = max(peak_mb, sum(each.memory_info().rss for each in family) / 1e6)
        except psutil.NoSuchProcess:
            pass
        time.sleep(0.1)
    assert process.returncode == 0
    return time.monotonic() - started_s, peak_mb


def main(folder: Path, *options: str) -> None:
    plans = trial.two_weeks(minutes=72)
    if not folder.exists():
        Parallel(n_jobs=-1)(delayed(trial.record_turn)(folder, plan, 30) for plan in plans)
        trial.write_tables(folder, plans)
    seconds, peak_mb = timed("trial", folder, *options)
    found = trial.answers_found(json.loads((folder / "trial.json").read_text()))
    size_mb = sum(path.stat().st_size for path in folder.rglob("*.mcap")) / 1e6
    known = trial.known_answers(plans)
    rows = [Row(name, f"{found[name]:g}", f"{known[name]:g}", "simulated", "the same") for name in known]
    print_rows(
        [*rows, Row(f"{size_mb:.0f} MB", f"{seconds:.0f} s, {peak_mb:.0f} MB", "", "", "120 s, 500 MB")]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
