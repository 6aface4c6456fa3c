"""How a user names a source, and the settings that are not one driver's own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self
from zlib import crc32

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from towerwatch.samples import SensorKind
from towerwatch.sensors import drivers
from towerwatch.strict import StrictModel, beside_config

SIMULATOR = "sim"
MAX_RATE_HZ = 20_000.0

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9]+):(.*)", re.DOTALL)
_LOCAL_HOSTS = re.compile(r"(localhost|127\.[\d.]+|\[::1\])([:/]|$)")
_LOGIN = re.compile(r":.*@", re.DOTALL)
_HIDDEN = "***"
_SMALLEST_SEAT = 0.0999


def _split(source: str) -> tuple[str | None, str]:
    """The driver's name and its address; a file has no driver."""
    source = drivers.spelled_out(source)
    if source.lower() == SIMULATOR:
        return SIMULATOR, ""
    named = _SCHEME.fullmatch(source)
    # A file may have a time of day in its name.
    if named and not os.path.lexists(source):
        return named[1].lower(), named[2]
    return None, source


def _host_and_rest(address: str) -> tuple[str, str]:
    """Cameras take passwords before the host, in the path or in the query, so only the host may be shown."""
    authority, rest = re.split(r"(?=[/?#]|$)", address.lstrip("/"), maxsplit=1)
    if "@" in rest:
        # The password holds a `/`, or the query an `@`: which part is the host cannot be told.
        return _HIDDEN, authority + rest
    return re.split("[;&]", authority.rpartition("@")[2])[0], rest


def _listed(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _unit_spelling(value: object) -> object:
    spellings = {"uv": "uV", "µv": "uV", "μv": "uV", "mv": "mV", "v": "V"}
    return spellings.get(value.lower(), value) if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
_AS_TYPED = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, hide_input_in_errors=True)


class Identity(NamedTuple):
    name: str | None
    box_local: bool


class DriverOptions(StrictModel):
    """The base of a driver's `Options`, whose keys users write beside `source`."""

    model_config = _AS_TYPED

    @classmethod
    def of(cls, settings: SourceSettings) -> Self:
        return cls.model_construct(**settings.model_extra or {})


class SourceSettings(StrictModel):
    model_config = _AS_TYPED | ConfigDict(extra="allow")
    kind: ClassVar[SensorKind]

    source: str = Field(min_length=1, repr=False)
    """A device as `DRIVER:ADDRESS`, a camera's number or device path, `sim`, or a file."""
    silence_s: float = Field(default=3.0, gt=0, le=60)
    """A device that sends nothing for this long is reported lost and opened again."""
    connect_s: float = Field(default=20.0, gt=0, le=600)
    """How long a device may take from being opened to its first sample."""
    retry_s: float = Field(default=5.0, gt=0, le=600)
    """The longest wait between attempts to reconnect. The first wait is a sixteenth of it."""

    @classmethod
    def _driver_options(cls, first: str | None = None) -> Iterator[type[DriverOptions]]:
        return (getattr(driver, "Options", DriverOptions) for _, driver in drivers.of_kind(cls.kind, first))

    @classmethod
    def extra_keys(cls) -> list[str]:
        return [key for options in cls._driver_options() for key in options.model_fields]

    @model_validator(mode="before")
    @classmethod
    def _check_driver_options(cls, given: Any, info: ValidationInfo) -> Any:
        """Another driver's key is allowed, since a console or `--eeg sim` may replace only the source."""
        if not isinstance(given, dict) or given.keys() <= cls.model_fields.keys():
            return given
        unclaimed = {key: value for key, value in given.items() if key not in cls.model_fields}
        for options in cls._driver_options(first=_split(str(given.get("source")))[0]):
            own = {key: unclaimed.pop(key) for key in options.model_fields if key in unclaimed}
            checked = options.model_validate(own, context=info.context) if own else None
            given = given | {key: getattr(checked, key) for key in own}
            if not unclaimed:
                break
        # This model has no keys, so it refuses those that are left.
        DriverOptions.model_validate(unclaimed)
        return given

    @field_validator("source")
    @classmethod
    def _beside_config(cls, source: str, info: ValidationInfo) -> str:
        if _split(source)[0] is not None:
            return source
        path = str(beside_config(Path(source), info))
        # `./0` and `./sim` are files, and have to stay so.
        return path if _split(path)[0] is None else f"./{path}"

    @field_serializer("source", when_used="json")
    def _as_label(self, source: str) -> str:
        return self.label

    @property
    def driver(self) -> str | None:
        """The module of `towerwatch.sensors.drivers` that reads the device, `sim`, or None for a file."""
        return _split(self.source)[0]

    @property
    def address(self) -> str:
        return _split(self.source)[1]

    @property
    def path(self) -> Path | None:
        return Path(self.source) if self.driver is None else None

    @property
    def label(self) -> str:
        """The source as it may be shown, logged or published: free of passwords."""
        if self.driver is None:
            mistyped_url = _LOGIN.search(self.source) and not os.path.lexists(self.source)
            return _HIDDEN if mistyped_url else self.source
        host = _host_and_rest(self.address)[0]
        is_url = self.address.startswith("//") or (host != self.address and self._ask_driver("PORT"))
        if is_url or _LOGIN.search(self.source):
            return f"{self.driver}://{host}"
        return self.source

    @property
    def simulated(self) -> bool:
        is_simulated = self._ask_driver("is_simulated")
        return is_simulated(self) if is_simulated else self.driver == SIMULATOR

    @property
    def identity(self) -> str | None:
        """Equal for two sources that are the same sensor. None for files and simulators."""
        return self._identify().name

    @property
    def box_local(self) -> bool:
        """The identity means another sensor on every box, as `/dev/video0` does."""
        return self._identify().box_local

    def _identify(self) -> Identity:
        if self.driver is None or self.simulated:
            return Identity(None, box_local=False)
        if identify := self._ask_driver("identify"):
            return Identity(*identify(self))
        if re.match("/[^/]", self.address) and not self._ask_driver("PORT"):
            return Identity(f"{self.driver}:{os.path.realpath(self.address)}", box_local=True)
        host, rest = _host_and_rest(self.address)
        name = f"{self.driver}:{host.lower().removesuffix(':' + str(self._ask_driver('PORT')))}"
        # One recorder serves many cameras, told apart by the path, which may also hold a password.
        name += f"#{crc32(rest.encode()) & 0xFFFF:x}" if rest.strip("/") else ""
        return Identity(name, box_local=bool(_LOCAL_HOSTS.match(host.lower())))

    def _ask_driver(self, name: str) -> Any:
        return getattr(drivers.load(self.driver), name, None)


class CameraSettings(SourceSettings):
    kind: ClassVar[SensorKind] = "camera"

    width_px: int = Field(default=640, ge=64, le=8192)
    """The picture width asked of a camera."""
    height_px: int = Field(default=480, ge=64, le=8192)
    """The picture height asked of a camera."""
    fps: int = Field(default=30, ge=1, le=240)
    """The frame rate asked of a camera."""
    pixel_aspect: float | None = Field(default=None, ge=0.25, le=4)
    """A pixel's width over its height, for a source that squeezes its picture and does not say so."""
    seat: Annotated[tuple[float, float, float, float] | None, BeforeValidator(_listed)] = None
    """The part of the picture that holds the seat: left, top, right and bottom, each from 0 to 1."""

    @field_validator("seat")
    @classmethod
    def _is_a_region(cls, seat: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if seat and not all(
            0 <= low <= high - _SMALLEST_SEAT <= 1 - _SMALLEST_SEAT for low, high in (seat[::2], seat[1::2])
        ):
            raise ValueError(
                "give left, top, right and bottom as fractions of the picture, at least 0.1 apart, "
                "such as [0.25, 0, 0.75, 1]"
            )
        return seat


class SignalSettings(SourceSettings):
    batch_s: float = Field(default=0.1, gt=0, le=0.25)
    """How often a device's samples are collected. Longer saves CPU and delays alarms by as much."""
    rate_hz: float | None = Field(default=None, ge=1, le=MAX_RATE_HZ)
    """Samples per second, for a table without times or a source that states its rate wrongly."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of a table's time column, where neither its name nor its values tell."""
    stream: str | None = None
    """The name of the stream to read, where the source has several."""


class EegSettings(SignalSettings):
    kind: ClassVar[SensorKind] = "eeg"

    batch_s: float = Field(default=0.2, gt=0, le=0.25)
    """No quick alarm rests on EEG, so it is collected less often than gaze."""
    channels: Names | None = None
    """The scalp position of each channel, in the source's order; `-` leaves a channel out."""
    unit: Annotated[Literal["uV", "mV", "V"] | None, BeforeValidator(_unit_spelling)] = None
    """The unit of the values, where the source states none or a wrong one."""
    board: str | None = None
    """The board that made a BrainFlow file."""


class GazeSettings(SignalSettings):
    kind: ClassVar[SensorKind] = "gaze"

    columns: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """A table's or stream's own name for each quantity, such as `pupil_left_mm = "PD_L"`."""
    scene_px: Annotated[tuple[float, float] | None, BeforeValidator(_listed)] = None
    """Width and height of the picture or screen, for gaze given in pixels."""
    scene_deg: Annotated[tuple[float, float] | None, BeforeValidator(_listed)] = None
    """The angles that this width and height span, for gaze given in pixels or fractions."""
