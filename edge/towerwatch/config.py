"""One console's settings, from a TOML file and the command line."""

import os
import sys
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError, require_file
from towerwatch.judgement.settings import PolicySettings
from towerwatch.samples import SensorKind
from towerwatch.sensors.settings import CameraSettings, EegSettings, GazeSettings, SourceSettings
from towerwatch.strict import ConfigPath, Identifier, StrictModel, first_problem

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_CONFIG_BYTES = 1_000_000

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


class RecordingSettings(StrictModel):
    path: ConfigPath | None = None
    """A folder that gets a file for each start, or a file."""
    max_mb: float = Field(default=4000, gt=0)
    """Recording stops at this size, counting the recordings of earlier starts."""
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
    console: Identifier = "console-1"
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
    def sources(self) -> dict[SensorKind, SourceSettings]:
        return {source.kind: source for source in (self.camera, self.eeg, self.gaze) if source}

    @property
    def judges(self) -> set[SensorKind]:
        """The sensors that count. A simulated source never judges beside a real one."""
        return {kind for kind, source in self.sources.items() if not source.simulated} or set(self.sources)

    @property
    def sha256(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()


def load_console(
    path: Path | None, console: str | None = None, overrides: Table | None = None
) -> ConsoleConfig:
    """The file's shared settings, then that console's entry, then `overrides`."""
    shared, entries = read_site(path) if path else ({}, {})
    if entries:
        if console is None and len(entries) == 1:
            (console,) = entries
        if console not in entries:
            wanted = f"has no console {console!r}" if console else "lists several consoles"
            raise InputError(f"{path} {wanted}; give --console one of: {', '.join(entries)}")
        shared = merge(shared, entries[console])
    named = {} if console is None else {"console": console}
    return validate_console(merge(shared, {**(overrides or {}), **named}), path)


def read_site(path: Path) -> tuple[Table, dict[str, Table]]:
    """The settings that all consoles share, and each console's own."""
    if require_file(path, "config").stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"config {path} is over {MAX_CONFIG_BYTES // 1_000_000} MB; name the TOML file")
    try:
        shared = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"config {path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        repeated = " twice" in str(error) or "overwrite" in str(error)
        cause = "has a duplicate console id or key" if repeated else "is not valid TOML"
        raise InputError(f"config {path} {cause}: {error}; correct that line") from None
    entries = shared.pop("consoles", {})
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise InputError(f"config {path}: write each console as a table, [consoles.ID]")
    if entries and any("console" in table for table in (shared, *entries.values())):
        raise InputError(f"config {path}: [consoles.ID] already names each console; remove the key 'console'")
    return shared, entries


def validate_console(table: Table, path: Path | None) -> ConsoleConfig:
    try:
        return ConsoleConfig.model_validate(
            merge({}, table), context={"folder": path.parent if path else Path()}
        )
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
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        value = text
    for name in reversed(key.split(".")):
        value = {name: value}
    return dict(value)
