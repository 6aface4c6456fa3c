"""`lsl:SOURCE_ID`: a Lab Streaming Layer stream of EEG or gaze."""

import atexit
import os
import re
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import EegBlock, Floats, GazeBlock
from towerwatch.sensors.channels.live_columns import LiveColumns
from towerwatch.sensors.channels.montage import shown
from towerwatch.sensors.channels.streams import Stream, choose_stream, describe, eeg_blocks, gaze_columns
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import (
    DriverOptions,
    EegSettings,
    GazeSettings,
    Identity,
    Names,
    SignalSettings,
)
from towerwatch.sensors.timeline import Timeline

KINDS = ("eeg", "gaze")

_CONFIG_VARIABLE = "LSLAPICFG"
# Left to itself liblsl searches the whole site by multicast and broadcast. This asks the named hosts only.
_CONFIG = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[lab]
KnownPeers = {{{peers}}}
[tuning]
MulticastMinRTT = 0.005
[log]
level = -3
"""
_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]*(?<!\.local)")
_BUFFER_S = 30
_PULLED_SAMPLES = 2048
# liblsl's estimate of the clocks' offset can be a little ahead.
_CLOCK_ERROR_S = 0.005

# liblsl reads its configuration once for the whole process.
_peers = {"127.0.0.1"}
_loading = threading.Lock()


class Options(DriverOptions):
    lsl_peers: Names = ()
    """The hosts on which to look for the stream. By default only this machine is asked."""


def identify(settings: SignalSettings) -> Identity:
    return Identity(f"lsl:{settings.address}", box_local=False)


def prepare(settings: SignalSettings) -> None:
    if not settings.address:
        raise InputError("lsl: names no stream; write lsl:SOURCE_ID")
    own_config = os.environ.get(_CONFIG_VARIABLE)
    if own_config is not None and not (Path(own_config).is_file() and os.access(own_config, os.R_OK)):
        raise InputError(
            f"{_CONFIG_VARIABLE} names {own_config!r}, which cannot be read, and liblsl would then search "
            "the whole network; correct it or unset it"
        )
    peers = Options.of(settings).lsl_peers
    for peer in peers:
        if not _HOST.fullmatch(peer):
            raise InputError(
                f"{settings.kind}.lsl_peers: {peer!r} is not an IPv4 address or a DNS name; correct it"
            )
    _peers.update(peers)


def stream(settings: EegSettings | GazeSettings, stop: threading.Event) -> Generator[EegBlock | GazeBlock]:
    _configure()
    pylsl = load()
    # With recovery on, liblsl would hide a loss, and might come back with another rate.
    inlet = pylsl.StreamInlet(_find(pylsl, settings), max_buflen=_BUFFER_S, recover=False)
    try:
        description = describe(inlet.info(settings.silence_s).as_xml())
        inlet.open_stream(settings.silence_s)
        pulls = _pulls(pylsl, inlet, description, settings, stop)
        if isinstance(settings, EegSettings):
            yield from eeg_blocks(description, ((taken_s, values) for _, taken_s, values in pulls), settings)
        else:
            columns = LiveColumns(gaze_columns(description, settings), settings)
            timeline: Timeline[GazeBlock] = Timeline()
            for stamps_s, taken_s, values in pulls:
                yield from timeline.place(columns.block(stamps_s, values), taken_s)
    except (pylsl.util.LostError, pylsl.util.TimeoutError) as error:
        raise DeviceError("the stream was lost; check the program that sends it") from error
    finally:
        inlet.close_stream()


def _configure() -> None:
    with _loading:
        if _CONFIG_VARIABLE not in os.environ:
            with tempfile.NamedTemporaryFile("w", prefix="towerwatch-lsl-", delete=False) as config:
                config.write(_CONFIG.format(peers=", ".join(sorted(_peers))))
            atexit.register(Path(config.name).unlink, missing_ok=True)
            os.environ[_CONFIG_VARIABLE] = config.name


def load() -> Any:
    try:
        import pylsl
    except (ImportError, RuntimeError, OSError) as error:
        raise DeviceError(
            "LSL does not load; install a bundle that has it, or install pylsl and point PYLSL_LIB at liblsl"
        ) from error
    return pylsl


def _find(pylsl: Any, settings: SignalSettings) -> Any:
    # Every answer is awaited, so that two streams with one id are noticed.
    visible = pylsl.resolve_streams(settings.silence_s / 4)
    found = [info for info in visible if info.source_id() == settings.address]
    if not found:
        others = shown(sorted({info.source_id() for info in visible})) or "none"
        raise DeviceError(
            f"no stream has this source id (found: {others}); start its program and, if that runs on "
            f"another machine, give --set {settings.kind}.lsl_peers=HOST"
        )
    streams = [describe(info.as_xml()) for info in found]
    other_kind = "gaze" if settings.kind == "eeg" else "eeg"
    # A lone stream may call its type what it likes.
    if len(found) == 1 and streams[0].value_format != "string" and not streams[0].carries(other_kind):
        return found[0]
    return found[choose_stream(streams, settings)]


def _pulls(
    pylsl: Any, inlet: Any, description: Stream, settings: SignalSettings, stop: threading.Event
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The sender's stamps, the same on our clock, and the values. liblsl's own smoothing would smear gaps."""
    buffer = np.empty((_PULLED_SAMPLES, len(description.channels)), dtype=inlet.value_type)
    offset_s, count = 0.0, 0
    while not stop.wait(0 if count == _PULLED_SAMPLES else settings.batch_s):
        stamps_s = np.array(inlet.pull_chunk(0.0, _PULLED_SAMPLES, buffer)[1])
        count = len(stamps_s)
        # The first measurement takes a moment; until then a stream from this machine needs none.
        with suppress(pylsl.util.TimeoutError):
            offset_s = inlet.time_correction(0.0)
        if count:
            now_s = time.monotonic()
            taken_s = stamps_s + offset_s + now_s - pylsl.local_clock()
            if not now_s - _BUFFER_S <= taken_s[-1] <= now_s + _CLOCK_ERROR_S:
                # The sender stamps on some other clock, which still tells the spacing.
                taken_s += now_s - taken_s[-1]
            yield stamps_s, np.nan_to_num(taken_s, nan=now_s), buffer[:count].astype(np.float64)
