"""`brainflow:BOARD`: an EEG board that BrainFlow reads."""

import os
import re
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from ipaddress import IPv4Address
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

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
from towerwatch.sensors.channels.brainflow_links import Link, link, why_unusable
from towerwatch.sensors.channels.streams import Channel, Chunk, Stream, eeg_blocks
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import DriverOptions, EegSettings, Identity
from towerwatch.sensors.timeline import believed
from towerwatch.strict import ConfigPath

KINDS = ("eeg",)
# BrainFlow sleeps for 4 s before it disconnects a Muse, and one that is left connected cannot be found again.
RELEASE_S = 8.0

_BUFFER_S = 10
_IP_PROTOCOLS = {None: 0, "udp": 1, "tcp": 2}
# ANT Neuro's amplifiers would start at up to 16 kHz, and their buffer alone fill the service's memory.
_ANT_NEURO_RATE_HZ = 512
# A Knight's channels start switched off. It takes a command a second, once it has started.
_KNIGHT_COMMANDS = [
    command for number in range(1, 9) for command in (f"chon_{number}_12", f"rldadd_{number}")
]
_COMMAND_EVERY_S = 1.0


class Options(DriverOptions):
    file: ConfigPath | None = None
    """What `brainflow:playback` plays."""
    serial_port: str | None = None
    mac_address: str | None = None
    serial_number: str | None = None
    """Also a headset's advertised name."""
    ip_address: str | None = None
    ip_port: int | None = Field(default=None, ge=1, le=65535)
    ip_protocol: Literal["udp", "tcp"] | None = None
    other_info: str | None = None

    @field_validator("mac_address")
    @classmethod
    def _as_bluez_writes_it(cls, address: str | None) -> str | None:
        """BrainFlow compares it letter by letter."""
        digits = re.sub("[:.-]", "", address or "").upper()
        return ":".join(re.findall("..", digits)) if re.fullmatch("[0-9A-F]{12}", digits) else address


def is_simulated(settings: EegSettings) -> bool:
    return settings.address.lower() in ("synthetic", "synthetic_board", "-1")


def identify(settings: EegSettings) -> Identity:
    options = Options.of(settings)
    if headset := options.mac_address or options.serial_number or options.ip_address:
        return Identity(f"brainflow:{headset.lower()}", box_local=False)
    return Identity(options.serial_port and f"serial:{os.path.realpath(options.serial_port)}", box_local=True)


def prepare(settings: EegSettings) -> None:
    # Without the library this sensor is a fault, and the others carry on.
    if find_spec("brainflow"):
        _checked_link(settings)


def _checked_link(settings: EegSettings) -> Link:
    name, options = board_name(settings.address), Options.of(settings)
    if reason := why_unusable(name):
        raise InputError(f"BrainFlow's {name.lower()} {reason}; use another board, or relay the EEG over LSL")
    if name == PLAYBACK:
        if options.file is None or settings.board is None:
            raise InputError("brainflow:playback needs --set eeg.file=FILE and --set eeg.board=BOARD")
        require_file(options.file, "BrainFlow file")
        board_name(settings.board)
    board_link = link(name)
    assert board_link
    missing = [
        " or ".join(f"--set eeg.{key}=..." for key in keys.split("|"))
        for keys in board_link.needs
        if not any(getattr(options, key) for key in keys.split("|"))
    ]
    if missing:
        raise InputError(
            f"{settings.label} has to be tied to this console's headset; give {' and '.join(missing)}"
        )
    # macOS names Bluetooth devices in its own way.
    if sys.platform == "linux" and not re.fullmatch("(..:){5}..|", options.mac_address or ""):
        raise InputError("eeg.mac_address is not a Bluetooth address; write it as 00:55:DA:B0:12:34")
    if "ip_address" in board_link.needs and not _is_one_host(str(options.ip_address)):
        raise InputError("eeg.ip_address is not one host's IPv4 address; BrainFlow looks up no names")
    if "ip_port" in board_link.needs and options.ip_protocol == "udp":
        raise InputError(f"{settings.label} streams over TCP only; leave out eeg.ip_protocol")
    return board_link


def _is_one_host(text: str) -> bool:
    try:
        address = IPv4Address(text)
    except ValueError:
        return False
    return not (address.is_multicast or address.is_reserved or address.is_unspecified)


load = load_brainflow


def stream(settings: EegSettings, stop: threading.Event) -> Generator[EegBlock]:
    library, advice = load(), _checked_link(settings).advice
    name = board_name(settings.address)
    board = describe(board_name(str(settings.board)) if name == PLAYBACK else name)
    session = library.BoardShim(board_ids()[name], _parameters(library, Options.of(settings), board))
    try:
        session.prepare_session()
        if name.startswith("ANT_NEURO"):
            board = replace(board, rate_hz=settings.rate_hz or _ANT_NEURO_RATE_HZ)
            session.config_board(f"sampling_rate:{board.rate_hz:.0f}")
        session.start_stream(int(_BUFFER_S * board.rate_hz))
        commands = _KNIGHT_COMMANDS if name.startswith("NEUROPAWN") else []
        channels = tuple(Channel(label, unit=board.unit) for label in board.labels)
        described = Stream(name, "EEG", board.rate_hz, "double64", channels)
        polls = _polls(session, board, list(commands), settings, stop)
        yield from eeg_blocks(described, polls, settings, board.counter, board.rail_uv)
    except library.BrainFlowError as error:
        raise DeviceError(f"{error}; check that the headset is on, {advice}") from error
    finally:
        with suppress(library.BrainFlowError):
            session.release_session()


def _parameters(library: Any, options: Options, board: Board) -> Any:
    parameters = library.BrainFlowInputParams()
    for key in ("serial_port", "mac_address", "serial_number", "ip_address", "other_info", "file"):
        setattr(parameters, key, str(getattr(options, key) or ""))
    parameters.ip_port = options.ip_port or 0
    parameters.ip_protocol = _IP_PROTOCOLS[options.ip_protocol]
    # The board whose file is played; the others ignore it.
    parameters.master_board = board_ids()[board.name]
    return parameters


def _polls(
    session: Any, board: Board, commands: list[str], settings: EegSettings, stop: threading.Event
) -> Iterator[Chunk]:
    """Times of arrival on our clock, and each sample's EEG and packet number."""
    seen = np.empty(0, dtype=complex)
    polled_s = time.monotonic()
    command_due_s = polled_s + 2 * _COMMAND_EVERY_S
    while not stop.wait(settings.batch_s):
        earliest_s, polled_s = polled_s - settings.batch_s, time.monotonic()
        if commands and polled_s >= command_due_s:
            session.config_board(commands.pop(0))
            command_due_s = polled_s + _COMMAND_EVERY_S
        data = session.get_board_data()
        if not data.size:
            continue
        stamps_s, values = data[board.stamp_row], data[[*board.eeg_rows, board.counter_row]].T
        # A stream that has died may serve its last samples again.
        fingerprints = stamps_s + 1j * values.sum(axis=1)
        fresh, seen = ~np.isin(fingerprints, seen), fingerprints
        # The stamps are on the wall clock, which may have been set since.
        now_s = time.monotonic()
        yield believed(stamps_s[fresh] - time.time() + now_s, earliest_s, now_s), values[fresh]
