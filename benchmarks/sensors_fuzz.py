"""Changes sample files of each format at random, and looks for a traceback, a hang or runaway memory.

`python -m benchmarks.sensors_fuzz [SECONDS PER FORMAT] [SEED]`. An input that fails is kept and named.
"""

import logging
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from benchmarks.table import Row, print_rows
from tests.support.sample_files import FORMATS, PIECES, make, parts, read_or_refuse

_LONGEST_READ_S = 3
_MOST_MEMORY_BYTES = 3 * 2**30


def _changed(data: bytes, chance: random.Random) -> bytes:
    changed = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 5, 30))):
        # Mostly near the start, where the headers are.
        at, other = (int(chance.random() ** chance.choice((1, 4)) * len(changed)) for _ in range(2))
        piece = chance.choice(
            (chance.choice(PIECES), chance.randbytes(chance.randint(1, 8)), changed[other : other + 99], b"")
        )
        piece *= chance.choice((1,) * 20 + (50, 5000))
        changed[at : at + chance.choice((0, len(piece), len(piece), 1, 300))] = piece
    return bytes(changed[: chance.choice((None, None, None, chance.randint(0, len(changed))))])


def _hung(*_: object) -> None:
    raise KeyboardInterrupt(f"not done after {_LONGEST_READ_S} s of CPU")


def _trial(name: str, seconds: float, chance: random.Random) -> Row:
    folder = Path(tempfile.mkdtemp())
    kind, path = make(name, folder, 3)
    originals = {part: part.read_bytes() for part in parts(path)}
    runs, slowest_s, end_s = 0, 0.0, time.process_time() + seconds
    while (start_s := time.process_time()) < end_s:
        target = chance.choice(list(originals))
        target.write_bytes(_changed(originals[target], chance))
        signal.setitimer(signal.ITIMER_VIRTUAL, _LONGEST_READ_S)
        try:
            read_or_refuse(kind, path)
        except Exception, KeyboardInterrupt:
            traceback.print_exc(-4)
            print(path, file=sys.stderr)
            return Row(name, "FAILED", "", f"after {runs:,} files", "no failure")
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        target.write_bytes(originals[target])
        runs, slowest_s = runs + 1, max(slowest_s, time.process_time() - start_s)
    shutil.rmtree(folder)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Row(name, f"{runs:,} files", "", f"slowest {slowest_s:.2f} s, peak {peak_mb:.0f} MB", "no failure")


def main(seconds: str = "20", seed: str = "0") -> None:
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    signal.signal(signal.SIGVTALRM, _hung)
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY_BYTES, _MOST_MEMORY_BYTES))
    print_rows([_trial(name, float(seconds), random.Random(seed + name)) for name in FORMATS])


if __name__ == "__main__":
    main(*sys.argv[1:])
