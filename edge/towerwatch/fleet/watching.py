"""Following a fleet: a live table on a terminal, or a line for each change anywhere else."""

import sys
import time
from collections.abc import Iterator

from rich.console import Console
from rich.live import Live

from towerwatch.bus.subscriber import Subscriber
from towerwatch.fleet.heard import HeardEvent
from towerwatch.fleet.roster import ConsoleRow, Roster
from towerwatch.fleet.view import describe_event, describe_row, fleet_view

_REFRESH_S = 0.25


def watch_fleet(subscriber: Subscriber, roster: Roster, seconds: float) -> None:
    terminal = Console()
    updates = _updates(subscriber, roster, seconds)
    if terminal.is_terminal:
        with Live(console=terminal, auto_refresh=False) as live:
            for rows, _ in updates:
                live.update(
                    fleet_view(rows, roster.events, subscriber.problem, terminal.height), refresh=True
                )
        return
    printed: dict[tuple[str, str], str] = {}
    problem = None
    for rows, events in updates:
        if (news := subscriber.problem) != problem:
            problem = news
            print(news or "every broker is heard again", file=sys.stderr, flush=True)
        for event in events:
            print(describe_event(event), flush=True)
        for row in rows:
            if (line := describe_row(row)) != printed.get((row.site, row.console)):
                printed[row.site, row.console] = line
                print(line, flush=True)


def _updates(
    subscriber: Subscriber, roster: Roster, seconds: float
) -> Iterator[tuple[list[ConsoleRow], list[HeardEvent]]]:
    taken_s = time.monotonic()
    end_s = taken_s + seconds
    while taken_s < end_s:
        time.sleep(_REFRESH_S)
        # Dated from the previous look, so a state that waited out a blocked terminal is not taken as fresh.
        since_s, taken_s = taken_s, time.monotonic()
        events = [event for received in subscriber.take() if (event := roster.hear(received, since_s))]
        yield roster.rows(taken_s), events
