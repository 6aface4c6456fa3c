"""Alarms and nudges on real recordings of awake people, under the default policy, each from a cold start."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks.camera_clips import ALARMS, AWAKE_PREFIXES, Judged, clips, data_folder, decode, judge, measure
from towerwatch.config import load_console
from towerwatch.messages import Message, State
from towerwatch.runtime.replay import FileReplay


def awake_clips() -> dict[str, list[Path]]:
    return {
        "Conversation (FGnet)": clips("conversation"),
        "YawDD": clips("yawdd"),
        "Acted turns and yawns": [path for path in clips("acted") if path.stem.startswith(("turn", "yawn"))],
        "ZJU": clips("zju"),
        "Infrared, phoning and looking aside": [p for p in clips("nir") if p.stem.startswith(AWAKE_PREFIXES)],
        "Infrared, yawning": [path for path in clips("nir") if path.stem.startswith("yawn")],
    }


class _States(Judged):
    def publish(self, message: Message) -> None:
        if isinstance(message, State):
            self.states.append(message)


def judge_lids(path: Path) -> Judged:
    player, judged = FileReplay(load_console(None, None, {"gaze": str(path)})), _States()
    player.pipeline.outputs.append(judged)
    list(player.play(lambda _: None))
    return judged


def _row(judged: dict[str, Judged]) -> Iterable[str]:
    each = judged.values()
    yield str(len(judged))
    yield f"{sum(one.seconds for one in each) / 60:.1f}"
    for state in ALARMS:
        yield ", ".join(name for name, one in judged.items() if one.worst == state) or "0"
    yield str(sum(one.nudges for one in each))
    yield str(sum(one.never_judged for one in each))
    yield f"{sum(one.unknown_s for one in each) / 60:.1f}"
    yield str(sum(one.yawns > 0 for one in each))


def main() -> None:
    table = Table("", "Files", "Minutes", *ALARMS, "Nudges", "Never judged", "Minutes unknown", "With a yawn")
    for name, paths in awake_clips().items():
        table.add_row(name, *_row({path.stem: judge(measure(decode(path))) for path in paths}))
    gaze = data_folder() / "gaze"
    table.add_row(
        "vr_lids", *_row({path.stem: judge_lids(path) for path in sorted(gaze.glob("vr_lids/*.csv"))})
    )
    squints = gaze / "tobii_lids" / "P1_squints.tsv"
    table.add_row("Squints", *_row({squints.stem: judge_lids(squints)}))
    Console(markup=False, width=140).print(table)


if __name__ == "__main__":
    main()
