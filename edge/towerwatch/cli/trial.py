"""`towerwatch trial`."""

import json
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from towerwatch.cli import options
from towerwatch.errors import InputError, is_folder, printable

if TYPE_CHECKING:
    from towerwatch.config import Table

# Each worker holds about 70 MB, and takes most of a second to start.
_MOST_JOBS = 4
_BYTES_WORTH_A_JOB = 4_000_000
_MOST_SWEPT = 24


def _sheet(what: str, help: str) -> Any:
    return typer.Option(f"--{what}", metavar="FILE", help=f"{help} By default DIR/{what}*.csv or .xlsx.")


def trial(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Recordings, in any subfolders.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="The page, by default DIR/trial.html. JSON goes beside it."
        ),
    ] = None,
    ratings: Annotated[
        list[Path] | None, _sheet("ratings", "Time, controller, and KSS or Samn-Perelli.")
    ] = None,
    roster: Annotated[list[Path] | None, _sheet("roster", "Controller, console, start and end.")] = None,
    verdicts: Annotated[
        list[Path] | None, _sheet("verdicts", "The board's export, or time and verdict.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Such as Europe/Oslo or UTC. By default this machine's."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Replay it all with each value. May be repeated."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting for all of a sweep's replays."),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Recordings to read at once.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Read them on a Dask cluster.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the JSON, and write files only with --out.")
    ] = False,
) -> None:
    """Say from weeks of recordings whether the alarms should be switched on."""
    if not is_folder(folder):
        raise InputError(f"{folder} is not a folder; name the one that holds the recordings")
    if settings and not sweep:
        raise InputError("--set applies to a sweep's replays; to try one value, give --sweep KEY=VALUE")
    from towerwatch.parallel import workers
    from towerwatch.private import private
    from towerwatch.trial import page, results, study
    from towerwatch.trial.dates import zone_named

    # The report gives what the recordings logged, and what was cut short.
    logging.getLogger("towerwatch").setLevel(logging.ERROR)
    swept, changes = _sweep(sweep or [], options.overrides(settings))
    sheets = study.find_sheets(folder, {"ratings": ratings, "roster": roster, "verdicts": verdicts})
    out = out or (None if as_json else folder / "trial.html")
    if out and (out.suffix.lower() not in (".html", ".htm") or not os.access(out.parent, os.W_OK)):
        raise InputError(f"{out} cannot be the page; give --out an .html file in a folder of yours")
    found = study.Study(folder, zone_named(timezone), sheets)
    recordings = study.find_recordings(found)
    worth = sum(each.size_bytes for each in recordings) * (1 + 4 * len(swept)) // _BYTES_WORTH_A_JOB
    jobs = jobs or max(min(worth, len(recordings), os.process_cpu_count() or 1, _MOST_JOBS), 1)
    with workers(jobs, scheduler):
        study.gather(found, recordings, changes)

    figures = results.work_out(found, swept)
    text = json.dumps(results.as_json(found, figures))
    if out:
        private(out).write_text(page.render(found, figures), encoding="utf-8")
        private(out.with_suffix(".json")).write_text(text)
    if as_json:
        print(text)
        return
    tests = (f"  {test.question} {test.finding}" for test in figures.answer.tests)
    print(figures.answer.text, *tests, *map(printable, found.warnings), out, sep="\n")


def _sweep(sweeps: list[str], shared: Table) -> tuple[list[tuple[str, Any]], list[Table]]:
    """Each key and value, and the settings that it comes to."""
    from towerwatch.config import merge, parse_assignment

    swept, changes = [], []
    for sweep in sweeps:
        key, _, values = (part.strip() for part in sweep.partition("="))
        key = key if "." in key else f"policy.{key}"
        if not (key.startswith("policy.") and values.strip(", ")):
            raise InputError(
                f"--sweep {sweep}: give a threshold and its values, such as policy.sleep_s=2,3,4"
            )
        for value in dict.fromkeys(filter(None, map(str.strip, values.split(",")))):
            change = parse_assignment(f"{key}={value}")
            swept.append((key, next(iter(change["policy"].values()))))
            changes.append(merge(shared, change))
    if len(swept) > _MOST_SWEPT:
        raise InputError(f"--sweep takes up to {_MOST_SWEPT} values in all; each is a replay of everything")
    return swept, changes
