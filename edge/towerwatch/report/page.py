"""Puts the report's page together. Everything that came from the recording is escaped."""

from collections import defaultdict
from datetime import UTC, datetime
from operator import itemgetter

from towerwatch.config import validate_console
from towerwatch.recording.format import Header
from towerwatch.recording.reader import Recording
from towerwatch.report import markup
from towerwatch.report.alarms import LoggedAlarm
from towerwatch.report.chronicle import Chronicle
from towerwatch.report.lanes import describe_command, draw_lanes
from towerwatch.report.markup import Html, clock, html, key, row, table


def render(recording: Recording, chronicle: Chronicle) -> str:
    header = recording.header
    config = validate_console(header.settings, recording.path)
    warnings = {
        "Simulated: at least one sensor was not real.": config.simulated,
        "The recording was cut short, as by a crash or a full disk.": recording.cut_short,
    }
    said = [(time_s, describe_command(command)) for time_s, command in chronicle.commands] + chronicle.notices
    said.sort(key=itemgetter(0))
    return markup.fill(
        __package__,
        title=f"{config.site} / {config.console}",
        about=f"{_origin(header)} {clock(chronicle.duration_s)} long. "
        f"Sensors: {', '.join(config.sources)}. Recorded by towerwatch {header.towerwatch_version}.",
        warnings=markup.warnings(text for text, holds in warnings.items() if holds),
        totals=_totals(chronicle),
        duration_s=f"{chronicle.duration_s:.1f}",
        lanes=Html(draw_lanes(chronicle, config.policy)),
        episodes=_alarm_table(chronicle, "fatigue"),
        faults=_alarm_table(chronicle, "equipment"),
        commands=table(("Time", "What"), (row(clock(time_s), text) for time_s, text in said)),
        thresholds=markup.thresholds([config.policy]),
    )


def _origin(header: Header) -> str:
    if not header.dated:
        return "Replayed from sensors' files, which do not say when they were made."
    started = f"{datetime.fromtimestamp(header.wall_start_s, UTC):%Y-%m-%d %H:%M:%S} UTC."
    return f"{started} A replay: no console raised these alarms." if header.replayed else started


def _totals(chronicle: Chronicle) -> Html:
    seconds: defaultdict[str, float] = defaultdict(float)
    for start_s, end_s, name in chronicle.state_runs():
        seconds[name] += end_s - start_s
    return html(*(key(name, f"{name} {clock(total_s)}") for name, total_s in seconds.items()))


def _alarm_table(chronicle: Chronicle, category: str) -> Html:
    def line(alarm: LoggedAlarm) -> Html:
        end_s = chronicle.duration_s if alarm.end_s is None else alarm.end_s
        cells = [clock(alarm.start_s), clock(end_s - alarm.start_s)]
        cells += [", ".join(alarm.reasons), alarm.ended_by or "still open"]
        if category == "fatigue":
            worst = "asleep" if alarm.asleep else "fatigued"
            jpeg = chronicle.faces.get(alarm.id)
            face = markup.picture(jpeg, "The face at the alarm") if jpeg else ""
            cells.append(html(key(worst, worst), face))
        return row(*cells, data_from=f"{alarm.start_s:.1f}", data_to=f"{end_s:.1f}")

    columns = ("Raised", "Lasted", "Reasons", "Ended by", *(("Worst state",) * (category == "fatigue")))
    return table(columns, (line(alarm) for alarm in chronicle.alarms.values() if alarm.category == category))
