"""How much of a clip's verdict is luck: each is replayed in many copies that differ only by chance."""

from collections import Counter, defaultdict
from itertools import product

from rich.console import Console
from rich.table import Table

from benchmarks.camera_clips import ALARMS, LONG_CLOSURES, SPOILERS, clips, decode, judge, measure, noisy
from towerwatch.samples import Frame

NOISE_LEVELS, COPIES = (2, 10, 20), 8
COLUMNS = ("Sleepers", "asleep", "normal", "Awake", "alarm", "nudge", "never judged")


def copy(frames: list[Frame], levels: float, number: int) -> list[Frame]:
    """Every other one is mirrored, and each pair starts a frame later."""
    kept = frames[number // 2 :]
    kept = [frame.at(frame.time_s - kept[0].time_s) for frame in kept]
    return noisy(levels, SPOILERS["mirrored"](kept) if number % 2 else kept, seed=number)


def main() -> None:
    counts: dict[float, Counter[str]] = defaultdict(Counter)
    sleepers = [
        path for path in clips("nir") + clips("acted") if path.stem.startswith((*LONG_CLOSURES, "eyes"))
    ]
    for path in sleepers + [path for path in clips("nir") if not path.stem.startswith("eye_closed")]:
        frames = decode(path)
        for levels, number in product(NOISE_LEVELS, range(COPIES)):
            judged = judge(measure(copy(frames, levels, number)))
            if path in sleepers:
                counts[levels].update(["Sleepers", judged.worst])
            else:
                counts[levels].update(Awake=1, alarm=judged.worst in ALARMS, nudge=judged.nudges > 0)
                counts[levels]["never judged"] += judged.never_judged
    table = Table("Noise, grey levels", *COLUMNS)
    for levels, count in counts.items():
        table.add_row(str(levels), *(str(count[column]) for column in COLUMNS))
    Console().print(table)


if __name__ == "__main__":
    main()
