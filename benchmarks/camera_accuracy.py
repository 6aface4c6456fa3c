"""Blinks and closures on the recorded clips, and on spoiled copies of them, with default settings."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from rich.console import Console
from rich.table import Table

from benchmarks.camera_clips import (
    ALARMS,
    AWAKE_PREFIXES,
    LONG_CLOSURES,
    SPOILERS,
    BlinkScore,
    Judged,
    Spoiler,
    blink_labels,
    clips,
    decode,
    judge,
    measure,
)

AS_RECORDED = "as recorded"
AWAKE = ("0", *AWAKE_PREFIXES, "yawn")

Test = Callable[[Judged], object]
COUNTS: dict[str, tuple[tuple[str, ...], Test]] = {
    "Closures answered": (("eye_closed",), attrgetter("answered")),
    "Long ones asleep": (LONG_CLOSURES, lambda clip: clip.worst == "asleep"),
    "Awake: alarms": (AWAKE, lambda clip: clip.worst in ALARMS),
    "Awake: asleep": (AWAKE, lambda clip: clip.worst == "asleep"),
    "Awake: nudged": (AWAKE, attrgetter("nudges")),
    "Awake: never judged": (AWAKE, attrgetter("never_judged")),
}


@dataclass
class Outcome:
    clips: dict[str, Judged] = field(default_factory=dict)
    blinks: BlinkScore = field(default_factory=BlinkScore)

    def count(self, what: str) -> tuple[int, int]:
        """Of the clips that it concerns: of how many it holds, and how many there are."""
        prefixes, holds = COUNTS[what]
        each = [bool(holds(clip)) for name, clip in self.clips.items() if name.startswith(prefixes)]
        return sum(each), len(each)


def evaluate(spoilers: dict[str, Spoiler]) -> dict[str, Outcome]:
    labels = blink_labels()
    versions: dict[str, Spoiler] = {AS_RECORDED: list, **spoilers}
    outcomes: dict[str, Outcome] = defaultdict(Outcome)
    for path in clips("zju") + clips("nir"):
        original = decode(path)
        for name, spoil in versions.items():
            outcomes[name].clips[path.stem] = judged = judge(measure(spoil(original)))
            if path.stem in labels and len(judged.sights) == len(original):
                outcomes[name].blinks.add((sight.closed for sight in judged.sights), labels[path.stem])
    return outcomes


def main() -> None:
    outcomes, console = evaluate(SPOILERS), Console(markup=False, highlight=False, width=140)
    table = Table("Clips", "Blink F1", *COUNTS)
    for name, outcome in outcomes.items():
        f1 = f"{outcome.blinks.f1:.3f}" if outcome.blinks.matched else ""
        table.add_row(name, f1, *("{}/{}".format(*outcome.count(what)) for what in COUNTS))
    console.print(table, outcomes[AS_RECORDED].blinks)
    for name, outcome in outcomes.items():
        for clip, judged in outcome.clips.items():
            missed = clip in LONG_CLOSURES and judged.worst != "asleep"
            if missed or (clip.startswith(AWAKE) and judged.worst in ALARMS):
                console.print(f"{name.capitalize()}, {clip}: {judged.worst}, {judged.nudges} nudges")


if __name__ == "__main__":
    main()
