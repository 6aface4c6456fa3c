"""Blinks and alarms on the recorded clips, and on spoiled copies of them, with default settings."""

from collections import defaultdict
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table

from benchmarks.camera_clips import (
    ALARMS,
    AWAKE_PREFIXES,
    LONG_CLOSURES,
    SPOILERS,
    BlinkScore,
    Spoiler,
    blink_labels,
    clips,
    decode,
    read_eyes,
    worst_state,
)

AS_RECORDED = "as recorded"


@dataclass
class Outcome:
    states: dict[str, str] = field(default_factory=dict)
    """The worst state that each clip reached."""
    blinks: BlinkScore = field(default_factory=BlinkScore)

    def count(self, prefixes: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, int]:
        """Of the clips whose names start so: how many reached a wanted state, and how many there are."""
        states = [state for name, state in self.states.items() if name.startswith(prefixes)]
        return sum(state in wanted for state in states), len(states)

    def changes_from(self, original: "Outcome") -> list[str]:
        """Scored clips that reached another state, other than `unknown`."""
        return [
            f"{name}: {original.states[name]} to {state}"
            for name, state in self.states.items()
            if state not in (original.states[name], "unknown") and not name.startswith("yawn")
        ]


def evaluate(spoilers: dict[str, Spoiler]) -> dict[str, Outcome]:
    labels = blink_labels()
    versions: dict[str, Spoiler] = {AS_RECORDED: list, **spoilers}
    outcomes: dict[str, Outcome] = defaultdict(Outcome)
    for path in clips("zju") + clips("nir"):
        original = decode(path)
        for name, spoil in versions.items():
            readings = read_eyes(spoil(original))
            outcomes[name].states[path.stem] = worst_state(readings)
            if path.stem in labels and len(readings) == len(original):
                outcomes[name].blinks.add(readings, labels[path.stem])
    return outcomes


def main() -> None:
    outcomes = evaluate(SPOILERS)
    counts = {
        "ZJU alarms": (("0",), ALARMS),
        "Closed caught": (("eye_closed",), ALARMS),
        "Long closures asleep": (LONG_CLOSURES, ("asleep",)),
        "False alarms": (AWAKE_PREFIXES, ALARMS),
        "False sleeps": (AWAKE_PREFIXES, ("asleep",)),
        "Yawns that alarm": (("yawn",), ALARMS),
        "Only unknown": (("",), ("unknown",)),
    }
    table = Table("Clips", "Blink F1", *counts)
    for name, outcome in outcomes.items():
        f1 = f"{outcome.blinks.f1:.3f}" if outcome.blinks.matched else ""
        table.add_row(name, f1, *("{}/{}".format(*outcome.count(*which)) for which in counts.values()))
    console, original = Console(markup=False, highlight=False), outcomes[AS_RECORDED]
    console.print(table, original.blinks)
    for clip, state in original.states.items():
        if clip.startswith(AWAKE_PREFIXES) and state in ALARMS:
            console.print(f"False alarm, {clip}: {state}")
    for name, outcome in outcomes.items():
        for change in outcome.changes_from(original):
            console.print(f"{name.capitalize()}, {change}")


if __name__ == "__main__":
    main()
