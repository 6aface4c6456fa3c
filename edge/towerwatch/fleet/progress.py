"""The simulator's status line."""

import time
from collections import Counter

from rich.console import Console
from rich.live import Live
from rich.text import Text

from towerwatch.fleet.roster import WORST_FIRST
from towerwatch.fleet.simulation import Fleet

_REFRESH_S = 1.0
_PRINT_EVERY_S = 10.0


def play_and_report(fleet: Fleet, seconds: float) -> None:
    terminal, start_s = Console(), time.monotonic()
    period_s = _REFRESH_S if terminal.is_terminal else _PRINT_EVERY_S
    with Live(console=terminal, auto_refresh=False) as live:
        while (left_s := start_s + seconds - time.monotonic()) > 0:
            fleet.run_for(min(left_s, period_s))
            line = f"{time.monotonic() - start_s:.0f} s: {_status(fleet)}"
            if terminal.is_terminal:
                live.update(Text(line), refresh=True)
            else:
                print(line, flush=True)


def _status(fleet: Fleet) -> str:
    publishers = [console.publisher for console in fleet.consoles if console.publisher]
    counts: Counter[str] = Counter(console.state for console in fleet.consoles)
    states = ", ".join(f"{counts[state]} {state}" for state in WORST_FIRST if counts[state])
    connected = sum(publisher.connected for publisher in publishers)
    problem = next((publisher.problem for publisher in publishers if publisher.problem), None)
    return f"{connected} of {len(fleet.consoles)} connected; {states}" + (f"; {problem}" if problem else "")
