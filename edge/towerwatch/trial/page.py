"""A trial as one self-contained page, with the answer first."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from towerwatch import __version__
from towerwatch.report import markup
from towerwatch.report.markup import Html, clock, html, key, row, table, tag
from towerwatch.trial import charts
from towerwatch.trial.answer import FALSE_ALARMS_PER_HOUR, SENSITIVITY
from towerwatch.trial.results import Results, Swept
from towerwatch.trial.study import Study
from towerwatch.trial.tally import UNNAMED, Rate, Tally
from towerwatch.trial.validation import Sensitivity
from towerwatch.trial.verdicts import Case

_OUTCOMES = {True: ("passed", "✓ Yes"), False: ("failed", "✕ No"), None: ("open", "? Too early to say")}
_SIGNALS = {"alarms": "Alarms", "nudges": "Nudges", "drowsiness": "Drowsiness over its threshold"}
_SIMULATED = "SIMULATED. No person was measured, so this page says nothing of the product's accuracy."
_METHOD = """A rating describes the 10 minutes before it, and the time back to a like rating of the last hour.
A drowsy spell (KSS 7 or more, Samn-Perelli 5 or more) counts once. It is a hit if a warning stood within it,
and a miss if it reached KSS 8 or Samn-Perelli 6 without one, even if the box was blind. Rested is KSS 5 or
less, or Samn-Perelli 3 or less. This is in the manner of Regulation (EU) 2021/1341, and is no type approval.
"""


def render(study: Study, results: Results) -> str:
    first_s, last_s = study.span_s
    tables = ", ".join(path.name for paths in study.sheets.values() for path in paths) or "none"
    return markup.fill(
        __package__,
        title=f"Field trial: {study.folder.resolve().name}",
        simulated=tag("p", _SIMULATED, class_="simulated") if results.simulated else "",
        about=f"{_minute(study, first_s)} to {_minute(study, last_s)}; times are in {study.zone_name}. "
        f"Recordings: {len(study.digests)}. Tables: {tables}. Worked out by towerwatch {__version__}.",
        answer=results.answer.text,
        tests=table(
            ("Test", "Passed", "Found", "Needed"),
            (
                row(test.question, _outcome(test.passed), test.finding, tag("span", test.bar, class_="note"))
                for test in results.answer.tests
            ),
        ),
        warnings=markup.warnings(study.warnings),
        totals=_totals(results),
        ratings=_ratings(results) if results.by_rating else tag("p", "There are no ratings."),
        groups=html(*(_group(title, tallies) for title, tallies in results.by.items())),
        sweep=html(
            *(_sweep(name, list(rows)) for name, rows in groupby(results.sweep, lambda each: each.key))
        ),
        alarms=_alarms(study, results),
        equipment=_equipment(study, results),
        thresholds=markup.thresholds(each.config.policy for each in study.digests),
    )


def _minute(study: Study, time_s: float) -> str:
    return study.clock(time_s)[:16].replace("T", " ")


def _outcome(passed: bool | None) -> Html:
    style, text = _OUTCOMES[passed]
    return tag("span", text, class_=style)


def _shown(value: float | None, style: str = ".2f") -> str:
    return "–" if value is None else format(value, style)


def _hours(hours: float) -> str:
    return f"{hours:,.1f}" if hours >= 1 else f"{hours:.2f}"


def _rate(rate: Rate) -> str:
    return "–" if rate.per_hour is None else f"{rate.per_hour:.2f} ({rate.low:.2f} to {rate.high:.2f})"


def _totals(results: Results) -> Html:
    total = results.total
    figures = [
        (_hours(total.monitored_hours), "hours monitored"),
        (_hours(total.blind_hours), "hours blind"),
        *[(_hours(results.unrecorded_hours or 0), "rostered hours not recorded")]
        * (results.unrecorded_hours is not None),
        *[(_hours(total.shelved_hours), "hours shelved")] * bool(total.shelved_hours),
        (total.fatigue_alarms, f"alarms; {_rate(total.alarms_per_hour)} an hour"),
        (total.sleeps, "sleeps within them"),
        (total.nudges, f"nudges; {_rate(total.nudges_per_hour)} an hour"),
    ]
    return html(*(tag("div", tag("b", value), label) for value, label in figures))


def _ratings(results: Results) -> Html:
    validations = results.against_ratings
    people = sorted({name for each in validations.values() for name in each.by_controller})

    def sensitivity(one: Sensitivity | None) -> str:
        return (
            f"{one.warned} of {one.spells}: {one.share:.0%} ({one.low:.0%} to {one.high:.0%})" if one else "–"
        )

    each = validations.values()
    overall = (
        row("Drowsy spells with a warning", *(f"{one.warned} of {one.spells}" for one in each)),
        row("Sensitivity, mean over people", *(_shown(one.sensitivity, ".0%") for one in each)),
        row("Its lower bound (90% interval)", *(_shown(one.sensitivity_lower_bound, ".0%") for one in each)),
        row("Warnings while rested", *(one.false_per_rested_hour.count for one in each)),
        row("Rested hours judged", *(_hours(one.false_per_rested_hour.hours) for one in each)),
        row("False warnings per rested hour", *(_rate(one.false_per_rested_hour) for one in each)),
    )
    personal = (row(name, *(sensitivity(one.by_controller.get(name)) for one in each)) for name in people)
    levels = (
        row(name, level.ratings, level.with_an_alarm, _shown(level.median_drowsiness))
        for name, level in results.by_rating.items()
    )
    auc = results.drowsiness_auc
    return html(
        table(("", *_SIGNALS.values()), overall),
        tag("p", _METHOD, class_="note"),
        tag("h3", "Drowsy spells with a warning, by controller"),
        table(("Controller", *_SIGNALS.values()), personal),
        tag("h3", "The 10 minutes before each rating"),
        table(("Rating", "Given", "With an alarm", "Median drowsiness"), levels),
        ""
        if auc is None
        else tag("p", f"Drowsiness tells drowsy from rested ratings with an AUC of {auc:.2f}."),
    )


def _group(title: str, tallies: dict[str, Tally]) -> Html:
    widest = 2 * max((each.alarms_per_hour.per_hour or 0 for each in tallies.values()), default=0)
    rows = (
        row(
            name,
            _hours(each.monitored_hours),
            _hours(each.blind_hours),
            each.fatigue_alarms,
            html(
                charts.interval_bar(each.alarms_per_hour, max(widest, 2 * FALSE_ALARMS_PER_HOUR)),
                _rate(each.alarms_per_hour),
            ),
            each.sleeps,
            each.nudges,
            _rate(each.nudges_per_hour),
            _shown(each.mean_drowsiness),
        )
        for name, each in tallies.items()
    )
    columns = ("Monitored h", "Blind h", "Alarms", "An hour", "Sleeps", "Nudges", "An hour", "Drowsiness")
    return html(tag("h3", f"By {title.replace('_', ' ')}"), table(("", *columns), rows, class_="groups"))


def _sweep(name: str, tried: Sequence[Swept]) -> Html:
    ratings = [
        (each.against_ratings.false_per_rested_hour, each.against_ratings.sensitivity) for each in tried
    ]
    if all(rate.hours and sensitivity is not None for rate, sensitivity in ratings):
        places = [(rate.per_hour or 0, 100 * (sensitivity or 0)) for rate, sensitivity in ratings]
        titles, bar = ("False alarms per rested hour", "Sensitivity (%)"), 100 * SENSITIVITY
        how = "A good value lies above one dashed line and left of the other, and loses no sleeps."
    else:
        places = [(each.total.alarms_per_hour.per_hour or 0, each.total.sleeps) for each in tried]
        titles, bar = ("Alarms per monitored hour", "Sleeps found"), 0
        how = "Without both rested and drowsy ratings, this cannot tell which alarms were right."
    points = [(str(each.value), *place) for each, place in zip(tried, places, strict=True)]
    rows = (
        row(
            each.value,
            each.total.fatigue_alarms,
            each.total.sleeps,
            each.total.nudges,
            _shown(sensitivity, ".0%"),
            _rate(rate),
            each.true_alarms_kept,
            each.false_alarms_kept,
        )
        for each, (rate, sensitivity) in zip(tried, ratings, strict=True)
    )
    columns = (
        "Alarms",
        "Sleeps",
        "Nudges",
        "Sensitivity",
        "False per rested hour",
        "True kept",
        "False kept",
    )
    return html(
        tag("h2", f"Other values of {name}"),
        charts.trade_off(points, titles, (FALSE_ALARMS_PER_HOUR, bar)),
        table(("Value", *columns), rows),
        tag(
            "p",
            f"{how} The last two columns count the alarms with a verdict that would still have stood. "
            "A value picked here is fitted to these people, who did not get its nudges; "
            "confirm it on new recordings.",
            class_="note",
        ),
    )


def _alarms(study: Study, results: Results) -> Html:
    if not study.cases:
        return tag("p", "None.")
    drawn = {
        alarm_id: html(*(charts.draw_trace(one, digest.config.policy.closed_fraction) for one in traces))
        for digest in study.digests
        for alarm_id, traces in digest.traces_by_alarm.items()
    }

    def entry(case: Case) -> Html:
        alarm, worst = case.alarm, "asleep" if case.alarm.asleep else "fatigued"
        cells = (
            study.clock(alarm.start_s)[:19].replace("T", " "),
            case.turn.console,
            case.turn.controller or UNNAMED,
            key(worst, worst),
            clock(case.end_s - alarm.start_s),
            ", ".join(alarm.reasons).replace("_", " "),
            case.rated or "–",
            {True: "true", False: "false", None: "–"}[case.verdict],
        )
        about = f"Alarm {alarm.id}, ended by: {alarm.ended_by or 'nothing recorded'}. {case.note}"
        summary = tag("summary", *(tag("span", cell) for cell in cells))
        return tag("details", summary, tag("p", about, class_="note"), drawn.get(alarm.id, ""))

    heads = ("Raised", "Console", "Controller", "Worst", "Lasted", "Reasons", "Rated", "Verdict")
    verdicts = "Judged true: {true}. Judged false: {false}. No verdict: {none}.".format(**results.verdicts)
    return html(
        tag("p", verdicts, " Click an alarm to see what the sensors measured."),
        tag("div", *(tag("span", head) for head in heads), class_="heads"),
        *map(entry, study.cases),
    )


def _equipment(study: Study, results: Results) -> Html:
    notices = Counter(text for digest in study.digests for _, text in digest.notices)
    counts = (*results.equipment_alarms.items(), *notices.most_common())
    return table(("What", "Times"), (row(*pair) for pair in counts))
