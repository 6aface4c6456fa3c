"""Which column of an EEG table is what: OpenBCI GUI, BrainFlow, Muse and plain tables."""

import re
from dataclasses import dataclass

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.stamps import UNIX_TIME_S
from towerwatch.files.time_column import find_time
from towerwatch.sensors.channels.brainflow_boards import (
    CYTON_RAIL_UV,
    Board,
    board_name,
    describe,
    eeg_boards,
)
from towerwatch.sensors.channels.montage import is_numbered, position, split_unit
from towerwatch.sensors.eeg_clock import Counter, measured_rate_hz, rates_agree
from towerwatch.sensors.settings import EegSettings
from towerwatch.tables.table import Table
from towerwatch.tables.text import is_time_of_day

_STATED_RATE = re.compile(
    r"(?:sampl\w*[ _]?(?:rate|freq\w*)|\bfs)\W*(?:hz\W*)?(\d+(?:\.\d+)?)", re.IGNORECASE
)
_STATED_CHANNELS = re.compile(r"number of channels\W*(\d+)", re.IGNORECASE)
_OPENBCI_CHANNELS = (16, 8, 4)
_CYTON_COUNTER_MODULUS = 256
_MOSTLY = 0.9


@dataclass(frozen=True)
class Layout:
    labels: dict[int, str]
    """Of the columns that may be EEG."""
    time: int | None
    rate_hz: float | None = None
    unit: str = ""
    counter: Counter | None = None
    counter_column: int = 0
    rail_uv: float | None = None


def is_eeg_header(cells: list[str]) -> bool:
    return any(position(cell) or is_numbered(cell) for cell in cells) or find_time(cells) is not None


def find_layout(table: Table, settings: EegSettings) -> Layout:
    if not table.usual_row:
        raise InputError(
            f"{table.path} holds no table of EEG samples; give EDF, BDF, XDF or a table of named columns"
        )
    preamble = "\n".join(table.preamble)
    stated = _STATED_RATE.search(preamble)
    rate_hz = float(stated[1]) or None if stated else None
    if "%openbci" in preamble.lower():
        return _openbci(table, preamble, rate_hz, settings)
    if table.header:
        return _named(table, rate_hz)
    if settings.board:
        return _brainflow(table, describe(board_name(settings.board)))
    if settings.channels and len(settings.channels) == table.width:
        return Layout(dict.fromkeys(range(table.width), "ch"), None, rate_hz)
    return _brainflow(table, _only_fitting_board(table))


def _named(table: Table, rate_hz: float | None) -> Layout:
    time = find_time(table.header)
    labels = {index: label for index, label in enumerate(table.header) if label and index != time}
    # Mind Monitor and muselsl write microvolts without saying so.
    from_muse = any(label.lower() in ("raw_tp9", "right aux") for label in table.header)
    return Layout(labels, time, rate_hz, "uV" if from_muse else "")


def _openbci(table: Table, preamble: str, rate_hz: float | None, settings: EegSettings) -> Layout:
    """The sample index, the channels, auxiliary values and times. Before version 5 no line names them."""
    row = table.usual_row[: table.width]
    if table.header:
        columns = [index for index, label in enumerate(table.header) if is_numbered(label) or position(label)]
        if all(is_numbered(table.header[index]) for index in columns):
            columns.sort(key=lambda index: (len(table.header[index]), table.header[index]))
        time = find_time(table.header)
    else:
        stated = _STATED_CHANNELS.search(preamble)
        time = next((index for index, cell in enumerate(row) if is_time_of_day(cell)), None)
        fitting = next((count for count in _OPENBCI_CHANNELS if count < (time or len(row))), len(row) - 1)
        count = int(stated[1]) if stated else len(settings.channels or ()) or fitting
        columns = list(range(1, min(1 + count, len(row))))
    labels = {index: split_unit(table.header[index])[0] if table.header else "ch" for index in columns}
    if len(columns) not in (8, 16):
        return Layout(labels, time, rate_hz, "uV")
    # With the Daisy the index goes up in ones or in twos, depending on the version.
    index = next((at for at, label in enumerate(table.header) if label.lower() == "sample index"), 0)
    steps = np.diff(next(table.numbers([index]), np.empty((0, 1)))[:, 0]) % _CYTON_COUNTER_MODULUS
    step = next((step for step in (1, 2) if (steps == step).sum() > _MOSTLY * len(steps)), None)
    counter = Counter(_CYTON_COUNTER_MODULUS, step) if step else None
    return Layout(labels, time, rate_hz, "uV", counter, index, CYTON_RAIL_UV)


def _brainflow(table: Table, board: Board) -> Layout:
    if board.rows != table.width:
        raise InputError(
            f"{table.path} has {table.width} columns but {board.name.lower()} writes {board.rows}; "
            "correct --set eeg.board=BOARD"
        )
    labels = dict(zip(board.eeg_rows, board.labels, strict=True))
    return Layout(
        labels, board.stamp_row, board.rate_hz, "uV", board.counter, board.counter_row, board.rail_uv
    )


def _only_fitting_board(table: Table) -> Board:
    """A BrainFlow file does not name its board, but its width, time column and rate often leave only one."""
    width = table.width
    head = next(table.numbers(range(width)))
    dated = np.flatnonzero(((head > UNIX_TIME_S[0]) & (head < UNIX_TIME_S[1])).all(axis=0))
    fitting = [
        board
        for board in (eeg_boards() if dated.size else [])
        if board.rows == width
        and board.stamp_row in dated
        and rates_agree(measured_rate_hz(head[:, board.stamp_row]) or board.rate_hz, board.rate_hz)
    ]
    if len({repr(_brainflow(table, board)) for board in fitting}) == 1:
        return fitting[0]
    boards = " or ".join(board.name.lower() for board in fitting) or "BOARD"
    raise InputError(
        f"{table.path} has no header; for a BrainFlow file give --set eeg.board={boards}, "
        "else name its columns with --set eeg.channels=Fp1,Fp2,-,... and give --set eeg.rate_hz=RATE"
    )
