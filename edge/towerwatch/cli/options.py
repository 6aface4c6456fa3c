"""The options that several commands share, and the settings that they add up to."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.errors import InputError

if TYPE_CHECKING:
    from towerwatch.config import ConsoleConfig, Table

ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")
]
ConsoleOption = Annotated[
    str | None, typer.Option("--console", metavar="ID", help="The console's id, and its entry in the config.")
]
SettingsOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as eeg.rate_hz=250. May be repeated."),
]
BrokerOption = Annotated[
    str | None, typer.Option("--broker", metavar="URL", help="mqtt://HOST:PORT or mqtts://HOST:PORT.")
]
CameraOption = Annotated[
    str | None,
    typer.Option(
        "--camera", metavar="SOURCE", help="0, /dev/v4l/by-id/..., csi:0, rtsp://..., sim or a file."
    ),
]
EegOption = Annotated[
    str | None, typer.Option("--eeg", metavar="SOURCE", help="brainflow:BOARD, lsl:SOURCE_ID, sim or a file.")
]
GazeOption = Annotated[
    str | None,
    typer.Option(
        "--gaze", metavar="SOURCE", help="tobii:HOST, neon:HOST, lsl:SOURCE_ID, serial:PORT, sim or a file."
    ),
]
EegFileOption = Annotated[str | None, typer.Option("--eeg", metavar="FILE", help="An EEG file, or sim.")]
GazeFileOption = Annotated[str | None, typer.Option("--gaze", metavar="FILE", help="A gaze file, or sim.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, a line per message, and nothing else.")]
RecordOption = Annotated[
    Path | None,
    typer.Option("--record", metavar="FILE", help="Record signals and messages to a new MCAP file."),
]


def overrides(settings: list[str] | None, broker: str | None = None) -> Table:
    from towerwatch.config import merge, parse_assignment

    table: Table = {}
    for assignment in settings or ():
        table = merge(table, parse_assignment(assignment))
    return table if broker is None else merge(table, {"broker": broker})


def console_config(
    config: Path | None = None,
    console: str | None = None,
    settings: list[str] | None = None,
    broker: str | None = None,
    record: Path | None = None,
    **sources: str | None,
) -> ConsoleConfig:
    from towerwatch.config import load_console, merge

    given = source_overrides(**sources)
    if record:
        given["recording"] = {"path": new_recording(record)}
    return load_console(config, console, merge(overrides(settings, broker), given))


def new_recording(path: Path) -> Path:
    """Whoever typed --record is told now, and not after a shift, that it cannot be kept."""
    if path.exists() and not path.is_dir():
        raise InputError(f"recording {path} exists already; name a new file, or a folder")
    folder = path if path.is_dir() else path.parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"recording {path} cannot be written; name a folder that exists and is yours")
    return path.absolute()


def source_overrides(**sources: str | None) -> Table:
    from towerwatch.sensors.settings import SourceSettings

    def from_here(source: str) -> str:
        """A path that was typed counts from the working folder, not from the config's."""
        # What is refused here is refused again, by name, with the other settings.
        with suppress(ValueError):
            if path := SourceSettings(source=source).path:
                return str(path.absolute())
        return source

    return {kind: from_here(source) for kind, source in sources.items() if source is not None}
