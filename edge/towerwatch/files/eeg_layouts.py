"""The names of an EEG table's columns, also where no header gives them."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from towerwatch.errors import InputError
from towerwatch.files.contents import peek
from towerwatch.files.stamps import UNIX_TIME_S
from towerwatch.files.vendors import OPENBCI, Vendor, vendor_of
from towerwatch.sensors.channels.brainflow_boards import Board, board_name, describe, eeg_boards
from towerwatch.sensors.channels.montage import is_numbered
from towerwatch.sensors.eeg_clock import Counter, measured_rate_hz, rates_agree
from towerwatch.sensors.settings import EegSettings
from towerwatch.tables.numbers import Numbers
from towerwatch.tables.table import Table
from towerwatch.tables.text import is_time_of_day

_STATED_RATE = re.compile(
    r"(?i)(?:sampl\w{0,3}[ _]?(?:rate|freq\w{,9})|sampling(?=:)|\bfs)\W*(?:hz\W*|eeg_)?(\d{1,9}(?:\.\d+)?)"
)
_STATED_CHANNELS = re.compile(r"number of channels\W*(\d{1,3})", re.IGNORECASE)
_OPENBCI_CHANNELS = (16, 8, 4)


class Layout(NamedTuple):
    table: Table
    """With a header, though the file may have none."""
    vendor: Vendor
    rate_hz: float | None
    """As the file states it."""
    counter: Counter | None = None


def find_layout(table: Table, settings: EegSettings) -> Layout:
    if not table.usual_row:
        raise InputError(
            f"{table.path} holds no table of EEG samples; give EDF, BDF, XDF or a table of named columns"
        )
    title = "\n".join([*table.preamble, ",".join(table.header)])
    vendor, stated = vendor_of(title), _STATED_RATE.search(title)
    rate_hz = float(stated[1]) or None if stated else None
    if vendor.labels and (listed := re.search(vendor.labels, title)):
        return Layout(replace(table, header=tuple(listed[1].split())), vendor, rate_hz)
    if vendor is OPENBCI:
        table = replace(table, header=table.header or _openbci_header(table, title, settings))
        is_ganglion = sum(map(is_numbered, table.header)) == 4
        vendor = replace(vendor, rail_uv=None) if is_ganglion else vendor
    if table.header:
        return Layout(table, vendor, rate_hz)
    if settings.board:
        return _brainflow(table, describe(board_name(settings.board)))
    if settings.channels and len(settings.channels) == table.width:
        return Layout(replace(table, header=("ch",) * table.width), vendor, rate_hz)
    return _brainflow(table, _only_fitting_board(table))


def _openbci_header(table: Table, title: str, settings: EegSettings) -> tuple[str, ...]:
    """Before version 5: the sample index, the channels, auxiliary values, and perhaps the time of day."""
    row, stated = table.usual_row[: table.width], _STATED_CHANNELS.search(title)
    time = next((index for index, cell in enumerate(row) if is_time_of_day(cell)), len(row))
    fitting = next((count for count in _OPENBCI_CHANNELS if count < time), time - 1)
    count = int(stated[1]) if stated else len(settings.channels or ()) or fitting
    return ("Sample Index", *["ch"] * count, *[""] * (time - count - 1), "time", *[""] * len(row))[: len(row)]


def _brainflow(table: Table, board: Board) -> Layout:
    if board.rows != table.width:
        raise InputError(
            f"{table.path} has {table.width} columns but {board.name.lower()} writes {board.rows}; "
            "correct --set eeg.board=BOARD"
        )
    named = {board.counter_row: "counter", board.stamp_row: "time [s]"}
    named |= dict(zip(board.eeg_rows, board.labels, strict=True))
    columns = {"counter": "counter"} if board.counter else {}
    vendor = Vendor(columns=columns, unit=board.unit, rail_uv=board.rail_uv)
    header = tuple(named.get(row, "") for row in range(board.rows))
    return Layout(replace(table, header=header), vendor, board.rate_hz, board.counter)


def _only_fitting_board(table: Table) -> Board:
    """A BrainFlow file does not name its board, but its width, time column and rate often leave only one."""
    head = peek(iter(Numbers(table, range(table.width), on_fault=lambda _: None)), table.width)[0]
    usual = np.median(head := np.nan_to_num(head), axis=0) if len(head) else np.zeros(0)
    dated = np.flatnonzero((usual > UNIX_TIME_S[0]) & (usual < UNIX_TIME_S[1]))
    fitting = [
        board
        for board in (eeg_boards() if dated.size else [])
        if board.rows == table.width and board.stamp_row in dated
    ]
    fitting = [
        board
        for board in fitting
        if rates_agree(measured_rate_hz(head[:, board.stamp_row]) or 0, board.rate_hz)
    ] or fitting
    if len({repr(_brainflow(table, board)) for board in fitting}) == 1:
        return fitting[0]
    boards = " or ".join(board.name.lower() for board in fitting) or "BOARD"
    raise InputError(
        f"{table.path} has no header; for a BrainFlow file give --set eeg.board={boards}, else name its "
        f"{table.width} columns with --set eeg.channels=Fp1,Fp2,-,... and give --set eeg.rate_hz=RATE"
    )
