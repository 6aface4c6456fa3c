"""`brainflow:BOARD`: any EEG board that BrainFlow reads."""

import re
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np

from towerwatch.errors import InputError, require_file
from towerwatch.samples import EegBlock
from towerwatch.sensors.channels.brainflow_boards import (
    PLAYBACK,
    Board,
    board_ids,
    board_name,
    describe,
    load_brainflow,
)
from towerwatch.sensors.channels.eeg_units import microvolts_per, require_fast_enough
from towerwatch.sensors.channels.montage import choose_channels
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.eeg_clock import EegClock
from towerwatch.sensors.settings import EegSettings
from towerwatch.sensors.timeline import believed

KINDS = ("eeg",)

_BUFFER_S = 30
_IP_PROTOCOLS = {None: 0, "udp": 1, "tcp": 2}
# The settings that tie a board to one headset, by a part of its name; the first match counts.
# Without one BrainFlow takes the first headset that answers, which may be the neighbour's.
_BOUND_BY = {
    "SYNTHETIC|PIEEG|ANT_NEURO": (),
    "WIFI|BIOLISTENER": ("ip_address",),
    "CYTON|FREEEEG|IRONBCI|NEUROPAWN|SHIMMER": ("serial_port",),
    "GALEA": ("ip_address", "serial_port"),
    "UNICORN|BRAINBIT$|CROWN|NOTION|MUSE.*BLED": ("serial_number",),
    "^GANGLION$|BRAINBIT_BLED": ("mac_address",),
    "": ("mac_address", "serial_number"),
}


def prepare(settings: EegSettings) -> None:
    name = board_name(settings.address)
    if name == PLAYBACK:
        if settings.file is None or settings.board is None:
            raise InputError("brainflow:playback needs --set eeg.file=FILE and --set eeg.board=BOARD")
        require_file(settings.file, "BrainFlow file")
        board_name(settings.board)
    elif name == "STREAMING":
        raise InputError(
            "BrainFlow's streaming board is multicast, which is never used; relay the EEG over LSL"
        )
    else:
        keys = next(keys for pattern, keys in _BOUND_BY.items() if re.search(pattern, name))
        if keys and not any(getattr(settings, key) for key in keys):
            options = " or ".join(f"--set eeg.{key}=..." for key in keys)
            raise InputError(f"{settings.label} has to be tied to this console's headset; give {options}")


def stream(settings: EegSettings, stop: threading.Event) -> Generator[EegBlock, None, None]:
    library = load_brainflow()
    name = board_name(settings.address)
    board = describe(board_name(str(settings.board)) if name == PLAYBACK else name)
    session = library.BoardShim(board_ids()[name], _parameters(library, settings, board, name == PLAYBACK))
    try:
        session.prepare_session()
        session.start_stream(int(_BUFFER_S * board.rate_hz))
        yield from _blocks(session, board, settings, stop)
    except library.BrainFlowError as error:
        raise DeviceError(f"{error}; check that the headset is on and its connection settings") from error
    finally:
        with suppress(library.BrainFlowError):
            session.release_session()


def _parameters(library: Any, settings: EegSettings, board: Board, playback: bool) -> Any:
    parameters = library.BrainFlowInputParams()
    for key in ("serial_port", "mac_address", "serial_number", "ip_address", "other_info", "file"):
        setattr(parameters, key, str(getattr(settings, key) or ""))
    parameters.ip_port = settings.ip_port or 0
    parameters.ip_protocol = _IP_PROTOCOLS[settings.ip_protocol]
    if playback:
        parameters.master_board = board_ids()[board.name]
    return parameters


def _blocks(
    session: Any, board: Board, settings: EegSettings, stop: threading.Event
) -> Generator[EegBlock, None, None]:
    named = choose_channels(board.labels, settings.channels, settings.label)
    rows, channels = [board.eeg_rows[index] for index in named], tuple(named.values())
    rate_hz = settings.rate_hz or board.rate_hz
    require_fast_enough(rate_hz, settings.label)
    scale = microvolts_per(settings.unit or "") or 1.0
    clock = EegClock(rate_hz, board.counter)
    seen = np.empty(0, dtype=complex)
    polled_s = time.monotonic()
    while not stop.wait(settings.batch_s):
        earliest_s, polled_s = polled_s - settings.batch_s, time.monotonic()
        data = session.get_board_data()
        if not data.size:
            continue
        # A stream that has died may serve its last samples again.
        fingerprints = data[board.stamp_row] + 1j * data[[board.counter_row, *rows]].sum(axis=0)
        data, seen = data[:, ~np.isin(fingerprints, seen)], fingerprints
        # The stamps are on the wall clock, which may have been set since.
        now_s = time.monotonic()
        arrivals_s = believed(data[board.stamp_row] - time.time() + now_s, earliest_s, now_s)
        block = EegBlock(arrivals_s, data[rows] * scale, channels, rate_hz, board.rail_uv)
        yield from clock.place(block, data[board.counter_row])
