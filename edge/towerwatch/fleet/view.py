"""The fleet as a table. Everything from the bus goes in as plain `Text`, never as markup."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich.console import Group
from rich.table import Table
from rich.text import Text

from towerwatch.bus.quiet_log import excerpt
from towerwatch.fleet.heard import HeardEvent
from towerwatch.fleet.roster import WORST_FIRST, ConsoleRow, Status

_STYLES: dict[Status, str] = {
    "asleep": "bold white on red",
    "fatigued": "bold black on yellow",
    "offline": "bold magenta",
    "stale": "bold magenta",
    "unknown": "yellow",
    "stopped": "dim",
    "vacant": "cyan",
    "normal": "green",
}
_EVENT_LINES = 4
_FRAME_LINES = 6
_MAX_NAME_WIDTH = 32


def fleet_view(
    rows: Sequence[ConsoleRow], events: Iterable[HeardEvent], problem: str | None, height: int
) -> Group:
    """As many of the worst rows as fit `height` lines, under counts of them all."""
    recent = [_line(describe_event(event)) for event in list(events)[-_EVENT_LINES:]]
    shown = rows[: max(height - _FRAME_LINES - len(recent), 1)]
    hidden = len(rows) - len(shown)
    return Group(
        _summary(rows),
        _line(problem or "", "bold white on red"),
        _table(shown) if rows else _line("Waiting for consoles...", "dim"),
        _line(f"... and {hidden} more, none worse" if hidden else "", "dim"),
        *([_line("Latest events", "bold"), *recent] if recent else []),
    )


def describe_row(row: ConsoleRow) -> str:
    return excerpt(f"{row.site}/{row.console} {row.status} {', '.join(_notes(row))}".rstrip())


def describe_event(event: HeardEvent) -> str:
    what = event.category if event.subject == "controller" else f"{event.subject} fault"
    return excerpt(f"{event.time:%H:%M:%S} {event.console} {what} {event.phase}: {', '.join(event.reasons)}")


def _line(text: str, style: str = "") -> Text:
    return Text(excerpt(text), style, no_wrap=True, overflow="ellipsis")


def _summary(rows: Sequence[ConsoleRow]) -> Text:
    counts = Counter(row.worst for row in rows)
    summary = _line(f"{len(rows)} console{'' if len(rows) == 1 else 's'}")
    for status in filter(counts.get, WORST_FIRST):
        summary.append("  ").append(f"{counts[status]} {status}", _STYLES[status])
    return summary


def _table(rows: Sequence[ConsoleRow]) -> Table:
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("Console", no_wrap=True, max_width=_MAX_NAME_WIDTH)
    table.add_column("State", no_wrap=True, width=max(map(len, WORST_FIRST)))
    table.add_column("PERCLOS", no_wrap=True, justify="right")
    table.add_column("Heard", no_wrap=True, justify="right")
    table.add_column("Notes", ratio=1)
    for row in rows:
        perclos = row.live_state.perclos if row.live_state else None
        table.add_row(
            _line(f"{row.site}/{row.console}"),
            _line(row.status, _STYLES[row.status]),
            _line("-" if perclos is None else f"{perclos:.0%}"),
            _line("-" if row.silent_s is None else f"{row.silent_s:.0f} s"),
            _line(", ".join(_notes(row))),
        )
    return table


def _notes(row: ConsoleRow) -> list[str]:
    if (state := row.state) is None:
        return []
    if row.live_state:
        flags = {"nudged": state.nudge, "acknowledged": state.acknowledged, "shelved": state.shelved_for_s}
        notes = [*state.reasons, *state.sensor_faults, *(flag for flag, holds in flags.items() if holds)]
    else:
        notes = [] if row.status == "stopped" else [f"last said {state.state}"]
    if row.worst != row.status:
        notes.insert(0, "ALARM OPEN")
    if row.shared_id:
        notes.insert(0, "TWO BOXES SHARE THIS ID")
    return list(dict.fromkeys([*notes, *(["simulated"] if state.simulated else [])]))
