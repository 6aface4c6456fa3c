"""A folder of recordings and the trial's tables, put together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from towerwatch.config import Table
from towerwatch.errors import InputError
from towerwatch.progress import progress_bar
from towerwatch.recording.reader import Recording
from towerwatch.trial.dates import Calendar
from towerwatch.trial.digest import Digest, digest
from towerwatch.trial.sheets import Duty, read_ratings, read_roster, read_verdicts
from towerwatch.trial.turns import Turn, place_rating, turns_of
from towerwatch.trial.verdicts import Case, apply_verdicts, cases_of

_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_SHEET_NAMES = {"ratings": ("rating",), "roster": ("roster",), "verdicts": ("verdict", "history")}


@dataclass
class Study:
    folder: Path
    zone: tzinfo
    sheets: dict[str, list[Path]]
    digests: list[Digest] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    roster: list[Duty] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Whatever was left out or may mislead."""

    @property
    def span_s(self) -> tuple[float, float]:
        ends_s = [float(s) for each in self.digests for s in each.logs[0].moments.time_s[[0, -1]]]
        return min(ends_s), max(ends_s)

    @property
    def zone_name(self) -> str:
        return str(getattr(self.zone, "key", datetime.fromtimestamp(self.span_s[0], self.zone).tzname()))

    def clock(self, time_s: float) -> str:
        return datetime.fromtimestamp(time_s, self.zone).isoformat(timespec="seconds")


def find_sheets(folder: Path, given: dict[str, list[Path] | None]) -> dict[str, list[Path]]:
    """A table that is not named on the command line is looked for in the folder, by its name."""
    tables = sorted(path for path in folder.iterdir() if path.suffix.lower() in _SHEET_SUFFIXES)
    return {
        what: given[what] or [path for path in tables if path.name.lower().startswith(names)]
        for what, names in _SHEET_NAMES.items()
    }


def find_recordings(study: Study) -> list[Recording]:
    """The longest first, so that no worker is left with one at the end."""
    found: dict[tuple[Any, ...], Recording] = {}
    paths = (path for path in study.folder.rglob("*") if path.suffix.lower() == ".mcap")
    for path in sorted(path for path in paths if not path.name.startswith(".")):
        try:
            recording = Recording(path)
        except (InputError, OSError) as error:
            study.warnings.append(f"Left out: {error}.")
            continue
        header = recording.header
        run = (header.settings.get("site"), header.settings.get("console"), header.boot_id, header.start_s)
        if other := found.get(run):
            recording, copy = sorted((other, recording), key=_originality)
            study.warnings.append(f"Left out: {copy.path} is a copy or a replay of {recording.path}.")
        found[run] = recording
    if not found:
        why = f" {study.warnings[0]}" if study.warnings else " Copy the boxes' .mcap files there."
        raise InputError(f"{study.folder} holds no recordings.{why}")
    return sorted(found.values(), key=lambda recording: -recording.size_bytes)


def _originality(recording: Recording) -> tuple[bool, int]:
    return recording.header.replayed, -recording.size_bytes


def gather(study: Study, recordings: Sequence[Recording], sweep: Sequence[Table]) -> None:
    """Runs through joblib, under whatever back end is configured."""
    jobs = (delayed(digest)(recording.path.resolve(), sweep) for recording in recordings)
    with progress_bar("Reading", sum(recording.size_bytes for recording in recordings)) as on_progress:
        done_bytes = 0
        for recording, each in zip(recordings, Parallel(return_as="generator")(jobs), strict=True):
            if each.damage:
                study.warnings.append(f"{recording.path} {each.damage}; only what comes before is counted.")
            study.digests += [each] * bool(each.logs)
            on_progress(done_bytes := done_bytes + recording.size_bytes)
    if not study.digests:
        raise InputError(f"no recording in {study.folder} holds a state; record for longer")
    if 0 < (simulated := sum(each.simulated for each in study.digests)) < len(study.digests):
        study.warnings.append(f"Left out: {simulated} simulated among the real recordings.")
        study.digests = [each for each in study.digests if not each.simulated]
    _seat_people(study)


def _seat_people(study: Study) -> None:
    calendar = Calendar(study.zone, *study.span_s)
    several_sites = len({each.config.site for each in study.digests}) > 1
    consoles: dict[str, list[Digest]] = {}
    for each in study.digests:
        consoles.setdefault(f"{each.config.site}/" * several_sites + each.config.console, []).append(each)
    study.roster = sorted(
        {d for path in study.sheets["roster"] for d in read_roster(path, calendar, consoles)}
    )
    for console, digests in consoles.items():
        duties = [duty for duty in study.roster if duty.console == console.casefold()]
        study.turns += turns_of(console, digests, duties)

    for path in study.sheets["ratings"]:
        ratings = list(read_ratings(path, calendar))
        if unplaced := [given for given in ratings if not place_rating(given, study.turns)]:
            study.warnings.append(
                f"Left out: {len(unplaced)} of the {len(ratings)} ratings in {path.name} fit no turn, "
                f"or several; the first is at {study.clock(unplaced[0].rating.time_s)}. "
                "Check their time zone, controller and console."
            )
    _unify_names(study.turns)

    study.cases = cases_of(study.turns)
    known = {alarm.id for turn in study.turns for alarm in turn.logs[0].alarms}
    for path in study.sheets["verdicts"]:
        strays = apply_verdicts(study.cases, read_verdicts(path, calendar))
        if count := sum(verdict.alarm_id not in known for verdict in strays):
            study.warnings.append(f"Left out: {count} of the verdicts in {path.name}, on no recorded alarm.")
    study.warnings += _doubts(study, consoles)


def _unify_names(turns: Iterable[Turn]) -> None:
    spellings: dict[str, str] = {}
    for turn in turns:
        if turn.controller:
            turn.controller = spellings.setdefault(turn.controller.casefold(), turn.controller)


def _doubts(study: Study, consoles: Iterable[str]) -> Iterator[str]:
    if absent := sorted({duty.console for duty in study.roster} - {name.casefold() for name in consoles}):
        yield f"The roster names consoles that have no recordings: {', '.join(absent)}."
    if undated := sum(not each.header.dated for each in study.digests):
        yield f"{undated} of the recordings came from files without --start, so their times are not real."
    if len(policies := Counter(each.config.policy for each in study.digests)) > 1:
        yield f"The recordings were made with {len(policies)} sets of thresholds; see the last table."
