"""`towerwatch run`."""

import sys
from contextlib import ExitStack

from towerwatch.cli import options
from towerwatch.errors import InputError


def run(
    config: options.ConfigOption = None,
    console: options.ConsoleOption = None,
    camera: options.CameraOption = None,
    eeg: options.EegOption = None,
    gaze: options.GazeOption = None,
    broker: options.BrokerOption = None,
    record: options.RecordOption = None,
    settings: options.SettingsOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Watch one console until stopped. Without a broker it only prints."""
    sources = {"camera": camera, "eeg": eeg, "gaze": gaze}
    chosen = options.console_config(config, console, settings, broker, record, **sources)
    if chosen.slips:
        raise InputError(chosen.slips[0])

    from towerwatch.cli.views import ChangeLines, JsonLines
    from towerwatch.runtime.live import LiveConsole, Terminal, stop_on_signals
    from towerwatch.runtime.models import file_sha256

    with stop_on_signals() as stop, ExitStack() as stack:
        live = LiveConsole(chosen, site_sha256=file_sha256(config) if config else None)
        view: Terminal
        if as_json:
            view = JsonLines(chosen.site, chosen.console)
        elif sys.stdout.isatty():
            from towerwatch.cli.status import LiveStatus

            view = stack.enter_context(LiveStatus())
        else:
            view = ChangeLines()
        live.run(stop, view)
