"""The manifest: a table with a row per recording, saying whose it is and what state they were in."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from towerwatch.errors import InputError, require_file
from towerwatch.tables.layout import read_table
from towerwatch_training.fusion.dataset import ALERT, FATIGUED, HIGHEST_RATING, state_of_rating

_SPELLINGS = {
    "person": ("person", "personid", "controller", "subject", "participant"),
    "eeg": ("eeg", "eegfile"),
    "gaze": ("gaze", "gazefile"),
    "recording": ("recording", "recordingfile"),
    "label": ("label", "state"),
    "rating": ("rating",),
    "scale": ("scale",),
    "samn_perelli": ("samnperelli", "sp", "sp7"),
    "kss": ("kss", "karolinska"),
    "condition": ("condition",),
    "session": ("session",),
}
_COLUMN_OF = {spelling: column for column, spellings in _SPELLINGS.items() for spelling in spellings}
_FILE_COLUMNS = ("eeg", "gaze", "recording")
_NOTHING = ("-", "na", "n/a", "#n/a", "none", "null", "nan")
_STATE_OF_LABEL = {
    **dict.fromkeys(("alert", "0", "false", "no"), ALERT),
    **dict.fromkeys(("fatigued", "fatigue", "drowsy", "1", "true", "yes"), FATIGUED),
    "baseline": None,
}


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    person: str
    session: str
    condition: str
    files: dict[str, Path]
    state: int | None

    @property
    def holds_epochs(self) -> bool:
        return "eeg" in self.files and self.files["eeg"].suffix.lower() == ".npz"


def read_manifest(path: Path) -> list[Row]:
    """Checks every row, so that a mistake shows before any long work starts."""
    table = read_table(path, "manifest", is_header=lambda cells: "person" in map(_column, cells))
    columns = [_column(cell) for cell in table.header]
    if "person" not in columns or not set(columns) & set(_FILE_COLUMNS):
        raise InputError(
            f"{path} is neither a recording nor a manifest; a manifest's header needs the column person, "
            "and eeg, gaze or recording"
        )
    if repeated := [column for column in _SPELLINGS if columns.count(column) > 1]:
        raise InputError(f"manifest {path} has two columns for {repeated[0]}; keep one")

    rows = []
    people: dict[str, str] = {}
    first_lines: dict[Path, int] = {}
    for line, texts in table.rows():
        place = f"{path} line {line}"
        cells = {
            column: text
            for column, text in zip(columns, texts, strict=False)
            if column and text and text.lower() not in _NOTHING
        }
        try:
            row = _row(place, path.parent, cells, people)
            for file in {file.resolve() for file in row.files.values()}:
                if first_lines.setdefault(file, line) != line:
                    raise InputError(f"{file.name} is also in line {first_lines[file]}; list each file once")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        rows.append(row)
    if not rows:
        raise InputError(f"manifest {path} has no rows under its header; add a row per recording")
    return rows


def _column(heading: str) -> str | None:
    return _COLUMN_OF.get(re.sub(r"[\W_]", "", heading.lower()))


def _row(place: str, folder: Path, cells: dict[str, str], people: dict[str, str]) -> Row:
    if "person" not in cells:
        raise InputError("the person is missing; give one in every row")
    files = {
        kind: folder / os.path.expanduser(cells[kind].replace("\\", "/"))  # noqa: PTH111 (pathlib raises for an unknown user)
        for kind in _FILE_COLUMNS
        if kind in cells
    }
    if not files:
        raise InputError("no file is named; give one under eeg, gaze or recording")
    for kind, file in files.items():
        # Some trackers save a recording as a folder.
        if not (kind == "gaze" and file.is_dir()):
            require_file(file, f"{kind} file")
    row = Row(
        place,
        # `p1` and `P1` as two people would put one person on both sides of a split.
        people.setdefault(cells["person"].casefold(), cells["person"]),
        cells.get("session", "").casefold(),
        cells.get("condition", "").lower(),
        files,
        _state(cells),
    )
    labelled = bool(cells.keys() & {"label", "rating", *HIGHEST_RATING})
    if "recording" in files or row.holds_epochs:
        if labelled or len(files) > 1:
            raise InputError("a recording or a file of epochs holds its own labels; give it a row to itself")
    elif not labelled:
        raise InputError("there is no label or rating; give one, or the label baseline")
    return row


def _state(cells: dict[str, str]) -> int | None:
    given = [column for column in ("label", "rating", *HIGHEST_RATING) if column in cells]
    if not given:
        return None
    if len(given) > 1:
        raise InputError(f"there is both a {given[0]} and a {given[1]}; keep one")
    text = cells[given[0]].lower()
    # Spreadsheets and pandas write whole numbers as 5.0 or 5,0.
    with suppress(ValueError):
        text = f"{float(text.replace(',', '.')):g}"
    if given == ["label"]:
        if text not in _STATE_OF_LABEL:
            raise InputError(f"the label {text!r} is unknown; use alert (0), fatigued (1) or baseline")
        return _STATE_OF_LABEL[text]
    scale = _column(cells.get("scale", "")) if given == ["rating"] else given[0]
    if scale is None or scale not in HIGHEST_RATING:
        raise InputError(
            "the rating's scale is unknown, and 5 is fatigued on one but alert on the other; "
            "name the column samn_perelli or kss, or add a column scale"
        )
    if not text.isdecimal() or not 1 <= int(text) <= HIGHEST_RATING[scale]:
        raise InputError(
            f"{text!r} is not a {scale} rating; use a whole number from 1 to {HIGHEST_RATING[scale]}"
        )
    return state_of_rating(scale, int(text))
