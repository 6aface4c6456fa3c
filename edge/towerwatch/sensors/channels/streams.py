"""A stream's description and samples: LSL's, live or in an XDF file, and a BrainFlow board's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from xml.etree import ElementTree

import numpy as np

from towerwatch.errors import InputError
from towerwatch.samples import EegBlock, Floats
from towerwatch.sensors.channels.eeg_units import microvolt_scales, microvolts_per, require_fast_enough
from towerwatch.sensors.channels.gaze_columns import GazeColumns, neon_columns
from towerwatch.sensors.channels.gaze_names import EYES, meaning
from towerwatch.sensors.channels.montage import choose_channels, shown
from towerwatch.sensors.eeg_clock import Counter, EegClock, measured_rate_hz, rates_agree
from towerwatch.sensors.settings import EegSettings, GazeSettings, SignalSettings

Chunk = tuple[Floats, Floats]
"""Stamps, and values as (samples, channels)."""

MAX_CHANNELS = 4096

_TYPES = {
    "eeg": ("eeg", "exg"),
    "gaze": ("gaze", "eyetracking", "eye_tracking", "eyetracker", "eye", "pupil"),
}
_UNIT_SAMPLE_S = 2.0
_RATE_SAMPLE_S = 10.0


@dataclass(frozen=True)
class Channel:
    label: str = ""
    type: str = ""
    unit: str = ""
    eye: str = ""


@dataclass(frozen=True)
class Stream:
    name: str
    type: str
    rate_hz: float
    """0 where the stream calls itself irregular."""
    value_format: str
    channels: tuple[Channel, ...]
    source_id: str = ""

    def carries(self, kind: str) -> bool:
        return self.type.lower() in _TYPES[kind] and self.value_format != "string"


def describe(xml: str | bytes) -> Stream:
    """Raises ValueError for a description that makes no sense."""
    try:
        info = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(error) from error

    def text(key: str, element: ElementTree.Element = info) -> str:
        return element.findtext(key, "").strip()

    count, rate_hz = int(text("channel_count")), float(text("nominal_srate") or 0)
    if not (0 < count <= MAX_CHANNELS and 0 <= rate_hz < math.inf):
        raise ValueError(count, rate_hz)
    described = [
        Channel(text("label", channel), text("type", channel), text("unit", channel), text("eye", channel))
        for channel in info.iterfind("desc/channels/channel")
    ]
    channels = tuple(described + [Channel()] * count)[:count]
    return Stream(text("name"), text("type"), rate_hz, text("channel_format"), channels, text("source_id"))


def choose_stream(streams: Sequence[Stream], settings: SignalSettings) -> int:
    """The index of the one stream that the settings can mean."""
    numeric = [index for index, stream in enumerate(streams) if stream.value_format != "string"]
    named = [index for index in numeric if streams[index].name == settings.stream]
    typed = [index for index in numeric if streams[index].carries(settings.kind)]
    fitting = ([index for index in named if index in typed] or named) if settings.stream else typed
    if len(fitting) != 1:
        listed = shown([f"{stream.name} of type {stream.type}" for stream in streams]) or "none with samples"
        raise InputError(
            f"{settings.label} has {len(fitting) or 'no'} fitting {settings.kind} streams ({listed}); "
            f"pick one by a name of its own with --set {settings.kind}.stream=NAME"
        )
    return fitting[0]


def eeg_blocks(
    stream: Stream,
    chunks: Iterator[Chunk],
    settings: EegSettings,
    counter: Counter | None = None,
    rail_uv: float | None = None,
) -> Iterator[EegBlock]:
    """With a `counter`, the packets' numbers follow the channels as a last column."""
    source, rate_hz = settings.label, settings.rate_hz or stream.rate_hz
    if not rate_hz:
        raise InputError(f"{source} states no sampling rate; give --set eeg.rate_hz=RATE")
    require_fast_enough(rate_hz, source)
    labels = [
        f"{channel.type} {channel.label} aux" if _is_other(channel) else channel.label
        for channel in stream.channels
    ]
    named = choose_channels(labels, settings.channels, source)
    indices, channels = list(named), tuple(named.values())
    units = [stream.channels[index].unit for index in indices]

    head: list[Chunk] = []
    units_known = settings.unit or all(map(microvolts_per, units))
    for chunk in chunks:
        head.append(chunk)
        if units_known or sum(len(stamps_s) for stamps_s, _ in head) >= _UNIT_SAMPLE_S * rate_hz:
            break
    if not head:
        return
    first_values = np.concatenate([values for _, values in head])[:, indices].T
    scales = microvolt_scales(units, settings.unit, first_values, rate_hz, source)
    clock, chunks = EegClock(rate_hz, counter, patient=settings.path is not None), chain(head, chunks)
    # A board may keep a rate that another program set. Those with a counter we know are reset on opening.
    for stamps_s, values in chunks if counter else _at_stated_rate(chunks, rate_hz, source):
        block = EegBlock(stamps_s, values[:, indices].T * scales, channels, rate_hz, rail_uv)
        yield from clock.place(block, values[:, -1])
    yield from clock.flush()


def _is_other(channel: Channel) -> bool:
    return channel.type.lower() not in ("", *_TYPES["eeg"])


def _at_stated_rate(chunks: Iterator[Chunk], rate_hz: float, source: str) -> Iterator[Chunk]:
    """A wrong rate would move every band, so it is measured over the first seconds."""
    stamps_s: Floats = np.empty(0)
    for chunk in chunks:
        if len(stamps_s) < _RATE_SAMPLE_S * rate_hz:
            stamps_s = np.concatenate([stamps_s, chunk[0]])
            measured_hz = measured_rate_hz(stamps_s) if len(stamps_s) >= _RATE_SAMPLE_S * rate_hz else None
            if measured_hz and not rates_agree(measured_hz, rate_hz):
                raise InputError(
                    f"{source} has {measured_hz:.4g} samples a second, not {rate_hz:g}; "
                    f"unless it is losing samples, give --set eeg.rate_hz={measured_hz:.4g}"
                )
        yield chunk


def gaze_columns(stream: Stream, settings: GazeSettings) -> GazeColumns:
    labels = [_gaze_label(channel, number) for number, channel in enumerate(stream.channels, 1)]
    return (neon_columns if stream.name.endswith("Neon Gaze") else GazeColumns)(labels, settings)


def _gaze_label(channel: Channel, number: int) -> str:
    """One name that holds all that the description says."""
    name = channel.type if not meaning(channel.label) and meaning(channel.type) else channel.label
    name = name or f"ch{number}"
    named = meaning(name)
    if named and not named.eye and channel.eye.lower() in EYES:
        name = f"{channel.eye} {name}"
    with_unit = f"{name} [{channel.unit}]"
    in_pixels = channel.unit.lower().startswith("pix")
    return with_unit if channel.unit and (meaning(with_unit) or in_pixels) else name
