"""Puts the report's page together. Everything that came from the recording is escaped."""

import base64
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from html import escape
from importlib.resources import files
from operator import itemgetter
from string import Template

from towerwatch.config import validate_console
from towerwatch.recording.reader import Recording
from towerwatch.report.lanes import describe_command, draw_lanes
from towerwatch.report.timeline import Alarm, Timeline


def render(recording: Recording, timeline: Timeline) -> str:
    header = recording.header
    config = validate_console(header.settings, recording.path)
    warnings = {
        "Simulated: at least one sensor was not real.": any(
            source.simulated for source in config.sources.values()
        ),
        "The recording was cut short, as by a crash or a full disk.": recording.cut_short,
    }
    started = datetime.fromtimestamp(header.wall_start_s, timezone.utc)
    said = [(time_s, describe_command(command)) for time_s, command in timeline.commands] + timeline.notices
    commands = ((_clock(time_s), escape(text)) for time_s, text in sorted(said, key=itemgetter(0)))
    page = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(f"{config.site} / {config.console}"),
        about=escape(
            f"{started:%Y-%m-%d %H:%M:%S} UTC, {_clock(timeline.duration_s)} long. "
            f"Sensors: {', '.join(config.sources)}. Recorded by towerwatch {header.towerwatch_version}."
        ),
        warnings="".join(f'<p class="warning">{text}</p>' for text, holds in warnings.items() if holds),
        totals=_totals(timeline),
        duration_s=f"{timeline.duration_s:.1f}",
        lanes=draw_lanes(timeline, config.policy),
        episodes=_alarm_table(timeline, "fatigue"),
        faults=_alarm_table(timeline, "equipment"),
        commands=_table(("Time", "What"), ((None, cells) for cells in commands)),
    )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _totals(timeline: Timeline) -> str:
    seconds: defaultdict[str, float] = defaultdict(float)
    for start_s, end_s, name in timeline.state_runs():
        seconds[escape(name)] += end_s - start_s
    return "".join(
        f'<span class="key {name}">{name} {_clock(total_s)}</span>' for name, total_s in seconds.items()
    )


def _alarm_table(timeline: Timeline, category: str) -> str:
    def row(alarm: Alarm) -> tuple[tuple[float, float], list[str]]:
        end_s = timeline.duration_s if alarm.end_s is None else alarm.end_s
        cells = [_clock(alarm.start_s), _clock(end_s - alarm.start_s)]
        cells += [escape(", ".join(alarm.reasons)), escape(alarm.ended_by) or "still open"]
        if category == "fatigue":
            worst = "asleep" if alarm.asleep else "fatigued"
            jpeg = base64.b64encode(alarm.face_jpeg or b"").decode()
            face = f'<img alt="The face at the alarm" src="data:image/jpeg;base64,{jpeg}">' if jpeg else ""
            cells.append(f'<span class="key {worst}">{worst}</span>{face}')
        return (alarm.start_s, end_s), cells

    columns = ("Raised", "Lasted", "Reasons", "Ended by", *(("Worst state",) * (category == "fatigue")))
    return _table(columns, (row(alarm) for alarm in timeline.alarms.values() if alarm.category == category))


def _table(columns: Iterable[str], rows: Iterable[tuple[tuple[float, float] | None, Iterable[str]]]) -> str:
    """Rows of HTML cells, each with the stretch of time that a click on it shows."""
    body = "".join(
        (f'<tr data-from="{span_s[0]:.1f}" data-to="{span_s[1]:.1f}">' if span_s else "<tr>")
        + "".join(f"<td>{cell}</td>" for cell in cells)
        + "</tr>"
        for span_s, cells in rows
    )
    head = "".join(f"<th>{name}</th>" for name in columns)
    return f"<table><tr>{head}</tr>{body}</table>" if body else "<p>None.</p>"
