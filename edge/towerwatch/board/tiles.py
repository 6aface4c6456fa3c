"""What the page shows of each console: the roster's row, with how long, the trend and what still sounds."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from towerwatch.bus.quiet_log import excerpt
from towerwatch.fleet.roster import ConsoleRow
from towerwatch.messages import STATE_VALID_FOR_S

BOX = "box"
"""Stands for an alarm's id where the alarm is that the box itself is silent."""
SILENT = ("offline", "stale")
UNREACHABLE = (*SILENT, "stopped")

_TREND_PERIOD_S, _TREND_POINTS = 20.0, 45
_MOST_REASONS = 8

Tile = dict[str, Any]


@dataclass
class Shown:
    """The board's own memory of one console."""

    status: str = ""
    worst: str = ""
    since_s: float = 0.0
    silenced: set[str] = field(default_factory=set)
    """Acknowledged on the board alone, because the console could not be told."""
    trend: deque[float | None] = field(default_factory=lambda: deque(maxlen=_TREND_POINTS))
    trend_s: float = 0.0

    def follow(self, row: ConsoleRow, wall_s: float) -> bool:
        """Returns whether the tile's headline has changed."""
        if wall_s - self.trend_s >= _TREND_PERIOD_S and (self.trend or row.status not in SILENT):
            self.trend_s = wall_s
            self.trend.append(row.live_state.perclos if row.live_state else None)
        if (row.status, row.worst) == (self.status, self.worst):
            return False
        if row.status not in UNREACHABLE:
            self.silenced -= self.silenced if self.status in UNREACHABLE or row.status == "asleep" else {BOX}
        self.status, self.worst, self.since_s = row.status, row.worst, wall_s
        return True

    def tile(self, row: ConsoleRow, listened_s: float) -> Tile:
        state = row.live_state
        alarms = [
            {
                "id": alarm.id,
                "subject": excerpt(alarm.subject),
                "severity": alarm.severity,
                "reasons": _words(alarm.reasons),
                "acknowledged": alarm.acknowledged or alarm.id in self.silenced,
            }
            for alarm in row.alarms
        ]
        # Without a broker every box is silent, and that is one alarm of its own.
        if row.status in SILENT and listened_s > STATE_VALID_FOR_S * (row.status == "stale"):
            silence = {"id": BOX, "subject": BOX, "severity": "fault", "reasons": [row.status]}
            alarms.append(silence | {"acknowledged": BOX in self.silenced})
        flags = {
            "two boxes share this id": row.shared_id,
            "nudged": state and state.nudge and row.status != "asleep",
            "shelved": state and state.shelved_for_s,
            "position closed": state and state.position_closed,
            "simulated": row.state and row.state.simulated,
        }
        drowsiness = state.drowsiness if state else None
        sensors = list(state.sensors.items())[:3] if state else []
        return {
            "site": row.site,
            "console": row.console,
            "status": row.status,
            "worst": row.worst,
            "since_s": self.since_s,
            "reasons": _words(state.reasons)
            if state
            else [f"last said {row.state.state}"]
            if row.state and row.status in SILENT
            else [],
            "flags": [flag for flag, holds in flags.items() if holds],
            "sensors": {
                excerpt(kind): excerpt(sensor.status) for kind, sensor in sensors if sensor.status != "off"
            },
            "drowsiness": drowsiness and round(drowsiness, 1),
            "trend": list(self.trend),
            "alarms": alarms,
        }


def _words(reasons: tuple[str, ...]) -> list[str]:
    return [excerpt(reason).replace("_", " ") for reason in reasons[:_MOST_REASONS]]
