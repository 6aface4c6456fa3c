"""The board for other programs: the history as CSV, and the fleet as Prometheus metrics."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import batched, chain
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from towerwatch.board.feed import Feed
from towerwatch.board.history import COLUMNS
from towerwatch.fleet.roster import WORST_FIRST
from towerwatch.tables.text import as_text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ROWS_AT_ONCE = 1000


def csv_parts(entries: Iterable[dict[str, Any]]) -> Iterator[str]:
    rows = ([_utc(entry["time_s"]), *(_cell(name, entry[name]) for name in COLUMNS[1:])] for entry in entries)
    for part in batched(chain([["time", *COLUMNS[1:]]], rows), _ROWS_AT_ONCE, strict=False):
        text = io.StringIO()
        csv.writer(text).writerows(part)
        yield text.getvalue()


def _utc(time_s: float) -> str:
    try:
        return (_EPOCH + timedelta(seconds=time_s)).isoformat(timespec="milliseconds")
    except OverflowError:
        return ""


def _cell(name: str, value: Any) -> str:
    return as_text(str(bool(value)).lower() if name == "simulated" else value or "")


class Metrics:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def collect(self) -> Iterator[Metric]:
        picture, place = self._feed.picture, ["site", "console"]
        connected = picture.broker_problem is None
        yield GaugeMetricFamily(
            "towerwatch_broker_connected", "1 while the board hears the broker", connected
        )
        consoles = GaugeMetricFamily("towerwatch_consoles", "Consoles in each status", labels=["status"])
        status = GaugeMetricFamily(
            "towerwatch_console_status", "1 for a console's status", labels=[*place, "status"]
        )
        perclos = GaugeMetricFamily("towerwatch_perclos_ratio", "Shut over observed time", labels=place)
        drowsiness = GaugeMetricFamily(
            "towerwatch_drowsiness_ratio", "How drowsy recent blinks look", labels=place
        )
        alarms = GaugeMetricFamily(
            "towerwatch_open_alarms", "Open alarms", labels=["severity", "acknowledged"]
        )
        for name in WORST_FIRST:
            consoles.add_metric([name], sum(row.status == name for row in picture.rows))
        for row in picture.rows:
            status.add_metric([row.site, row.console, row.status], 1)
            if state := row.live_state:
                for gauge, value in ((perclos, state.perclos), (drowsiness, state.drowsiness)):
                    if value is not None:
                        gauge.add_metric([row.site, row.console], value)
        shown = [
            (alarm["severity"], alarm["acknowledged"])
            for tile in picture.tiles.values()
            for alarm in tile["alarms"]
        ]
        for severity in ("asleep", "fatigued", "fault"):
            for acknowledged in (False, True):
                alarms.add_metric(
                    [severity, str(acknowledged).lower()], shown.count((severity, acknowledged))
                )
        events = CounterMetricFamily(
            "towerwatch_events", "Events since the board started", labels=["category", "phase"]
        )
        for labels, count in self._feed.events.copy().items():
            events.add_metric(labels, count)
        yield from (consoles, status, perclos, drowsiness, alarms, events)
