"""One console's settings, from a TOML file and the command line."""

import os
import re
import tomllib
from collections.abc import Mapping, ValuesView
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from towerwatch.bus.settings import LOGIN_KEYS, BrokerSettings
from towerwatch.errors import InputError, require_file
from towerwatch.judgement.settings import PolicySettings
from towerwatch.samples import SENSOR_KINDS, SensorKind
from towerwatch.sensors.settings import CameraSettings, EegSettings, GazeSettings, SourceSettings
from towerwatch.strict import ConfigPath, Identifier, StrictModel, first_problem

MAX_CONFIG_BYTES = 1_000_000
MAX_CONSOLES = 2000
SUPERVISOR = "supervisor"
_FIRST_CONSOLE = "console-1"
_MAX_DEPTH, _MAX_VALUES = 16, 500
# The parser's memory grows with the square of a dotted key's length, so this is looked for beforehand.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{_MAX_DEPTH}}}""")

Table = dict[str, Any]

# `camera = "0"` is short for `camera.source = "0"`.
_MAIN_KEYS = {"camera": "source", "eeg": "source", "gaze": "source", "broker": "url"}


def _default_state_dir() -> Path:
    if service_folder := os.environ.get("STATE_DIRECTORY"):
        return Path(service_folder)
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "towerwatch"


def _unquoted(number: object) -> object:
    return int(number) if isinstance(number, str) and number.isdecimal() else number


class ModelSettings(StrictModel):
    eyes: ConfigPath | None = None
    """A site's own eye classifier (.tflite), in place of the bundled one."""
    fusion: ConfigPath | None = None
    """A site's GEEF-Net (.onnx). On its own it is advisory."""
    calibrations: ConfigPath | None = None
    """A folder of GEEF-Nets calibrated per controller, each named `CONTROLLER.onnx`."""
    drowsiness: ConfigPath | None = None
    """A site's own drowsiness model (.json), in place of the bundled one."""


class RecordingSettings(StrictModel):
    path: ConfigPath | None = None
    """A folder that gets a file for each start, or a file."""
    max_mb: float = Field(default=4000, gt=0)
    """Recording stops at this size, counting the recordings of earlier starts."""
    retention_days: float | None = Field(default=None, ge=1, le=36_500)
    """This console's recordings are deleted at this age, and a new file is begun about once a day."""
    faces: bool = False
    """Also store a picture of the face once a second."""


class WakeSettings(StrictModel):
    command: tuple[str, ...] = ()
    """A program and its arguments. It is run on each change, with `nudge`, `alarm` or `off` added."""

    @field_validator("command", mode="before")
    @classmethod
    def _is_a_list(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError('no shell is used, so write it as a list: ["PROGRAM", "ARGUMENT"]')
        return command

    @field_validator("command")
    @classmethod
    def _beside_config(cls, command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if not command or "/" not in command[0]:
            return command
        return (str(((info.context or {}).get("folder", Path()) / command[0]).absolute()), *command[1:])


class BoardSettings(StrictModel):
    retention_days: float = Field(default=400, gt=0, le=36_500)
    """The board's history forgets what is older."""


class ConsoleConfig(StrictModel):
    site: Identifier = "local"
    """The centre's name in topics."""
    console: Identifier = _FIRST_CONSOLE
    """This console's name in topics."""
    mains_hz: Annotated[Literal[50, 60], BeforeValidator(_unquoted)] | None = None
    """The mains frequency. Unset, both are dealt with."""
    state_dir: ConfigPath = Field(default_factory=_default_state_dir)
    """Where the outbox is kept."""
    camera: CameraSettings | None = None
    eeg: EegSettings | None = None
    gaze: GazeSettings | None = None
    broker: BrokerSettings | None = None
    models: ModelSettings = ModelSettings()
    policy: PolicySettings = PolicySettings()
    recording: RecordingSettings = RecordingSettings()
    wake: WakeSettings = WakeSettings()
    board: BoardSettings = BoardSettings()

    @property
    def folder(self) -> Path:
        """Where this console keeps its own files."""
        return self.state_dir / self.site / self.console

    @property
    def sources(self) -> dict[SensorKind, SourceSettings]:
        return {source.kind: source for source in (self.camera, self.eeg, self.gaze) if source}

    @property
    def judges(self) -> set[SensorKind]:
        """The sensors that count. A simulated source never judges beside a real one."""
        return {kind for kind, source in self.sources.items() if not source.simulated} or set(self.sources)

    @property
    def simulated(self) -> bool:
        """Any of its sources is."""
        return any(source.simulated for source in self.sources.values())

    @property
    def slips(self) -> list[str]:
        """What is valid, but would leave a console in service watching nobody."""
        if not self.sources:
            return [
                "no sensor is set; give a camera, eeg or gaze in --config, or an option such as --camera 0"
            ]
        return self.policy.slips

    @property
    def sha256(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()


def load_console(
    path: Path | None, console: str | None = None, overrides: Table | None = None
) -> ConsoleConfig:
    """The file's shared settings, then that console's entry, then `overrides`."""
    return SiteFile(path).console(console, overrides)


class SiteFile:
    """The settings that all consoles share, each console's own, and those of the supervisor's commands."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.shared = _read_toml(path) if path else {}
        self.entries: dict[str, Table] = self.shared.pop("consoles", {})
        self._supervisor: Table = self.shared.pop(SUPERVISOR, {})
        entries = self.entries
        if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
            raise InputError(f"config {path}: write each console as a table, [consoles.ID]")
        if len(entries) > MAX_CONSOLES:
            raise InputError(f"config {path} lists over {MAX_CONSOLES} consoles; split it by site")
        if entries and any("console" in table for table in (self.shared, *entries.values())):
            raise InputError(
                f"config {path}: [consoles.ID] already names each console; remove the key 'console'"
            )
        if not isinstance(self._supervisor, dict) or self._supervisor.keys() - LOGIN_KEYS:
            raise InputError(f"config {path}: [supervisor] takes only {', '.join(LOGIN_KEYS)}")
        for table in (self.shared, self._supervisor, *entries.values()):
            _require_modest(table, f"config {path}")

    def console(
        self, name: str | None, overrides: Table | None = None, as_supervisor: bool = False
    ) -> ConsoleConfig:
        if self.entries and name is None and len(self.entries) == 1:
            (name,) = self.entries
        if self.entries and name not in self.entries:
            wanted = f"has no console {name!r}" if name else "lists several consoles"
            raise InputError(f"{self.path} {wanted}; give --console one of: {', '.join(self.entries)}")
        table = merge(self.shared, self.entries.get(name or "", {}))
        if as_supervisor:
            table = self._with_supervisors_login(table)
        named = {} if name is None else {"console": name}
        return validate_console(merge(table, {**(overrides or {}), **named}), self.path)

    def whole_site(self, overrides: Table) -> ConsoleConfig:
        """For the commands that concern no single console."""
        table = merge(self._with_supervisors_login(merge({}, self.shared)), overrides)
        # A shared sensor section is often incomplete without each console's own entry.
        wanted = {key: value for key, value in table.items() if key not in SENSOR_KINDS}
        try:
            return validate_console(wanted, self.path)
        except InputError as error:
            if self.entries and not self._supervisor and ": broker: a " in str(error):
                raise InputError(
                    f"config {self.path} has a login for each console, but none for this command; "
                    "add [supervisor] with its cert_file and key_file, or its username and password_file"
                ) from None
            raise

    def _with_supervisors_login(self, table: Table) -> Table:
        if not isinstance(broker := table.get("broker"), dict):
            return table
        if self._supervisor:
            broker = {key: value for key, value in broker.items() if key not in LOGIN_KEYS} | self._supervisor
        return table | {"broker": _named(broker, SUPERVISOR)}


def _read_toml(path: Path) -> Table:
    if require_file(path, "config").stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"config {path} is over {MAX_CONFIG_BYTES // 1_000_000} MB; name the TOML file")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if _DEEP_KEY.search(text):
            raise InputError(f"config {path} has a key of over {_MAX_DEPTH} parts; correct it")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"config {path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        repeated = " twice" in str(error) or "overwrite" in str(error)
        cause = "has a duplicate console id or key" if repeated else "is not valid TOML"
        raise InputError(f"config {path} {cause}: {error}; correct that line") from None
    except ValueError:
        raise InputError(f"config {path} has a number that is too long; correct it") from None


def _require_modest(table: Table, where: str) -> None:
    """Refuses what TOML allows, but would overflow the stack, a float or a system call."""
    level: list[Any] = [table]
    for _ in range(_MAX_DEPTH):
        if len(level) > _MAX_VALUES:
            raise InputError(f"{where} has over {_MAX_VALUES} settings in a table; name the site's TOML file")
        if any(isinstance(value, int) and value.bit_length() > 64 for value in level):
            raise InputError(f"{where} has a number that is too long; correct it")
        if any(isinstance(value, str) and "\0" in value for value in level):
            raise InputError(f"{where} has a NUL character in a value; remove it")
        nested = (value.values() if isinstance(value, dict) else value for value in level)
        level = [inner for values in nested if isinstance(values, list | ValuesView) for inner in values]
    if level:
        raise InputError(f"{where} is nested over {_MAX_DEPTH} deep; correct it")


def _named(broker: Table, name: str) -> Table:
    return {
        key: value.replace("{console}", name) if isinstance(value, str) else value
        for key, value in broker.items()
    }


def validate_console(table: Table, path: Path | None) -> ConsoleConfig:
    table = merge({}, table)
    if isinstance(table.get("broker"), dict):
        table["broker"] = _named(table["broker"], str(table.get("console", _FIRST_CONSOLE)))
    try:
        return ConsoleConfig.model_validate(table, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        raise InputError(
            f"{f'config {path}' if path else 'settings'}: {first_problem(error, ConsoleConfig)}"
        ) from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Table:
    """`changes` laid over `base`, section by section. `false` switches a sensor or the broker off."""
    merged: Table = {}
    for key, value in (*base.items(), *changes.items()):
        if key in _MAIN_KEYS and isinstance(value, str | int):
            value = None if value is False else {_MAIN_KEYS[key]: value}
        merged[key] = _overlay(merged.get(key), value)
    return merged


def _overlay(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _overlay(earlier.get(key), value) for key, value in later.items()}
    return later


def parse_assignment(assignment: str) -> Table:
    """`policy.sleep_s=4` as a nested table. A value that is not TOML is text, so quotes are optional."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or not key:
        raise InputError(f"--set {key}: write it as KEY=VALUE, such as policy.sleep_s=4")
    value: Any = text
    if not _DEEP_KEY.search(text):
        with suppress(ValueError, RecursionError):
            value = tomllib.loads(f"value = {text}")["value"]
    for name in reversed(key.split(".")):
        value = {name: value}
    _require_modest(value, "settings: --set")
    return dict(value)
