"""`towerwatch view`"""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from towerwatch.cli.options import ConfigOption, ConsoleOption, SettingsOption, console_config
from towerwatch.errors import InputError


def view(
    console: ConsoleOption = None,
    config: ConfigOption = None,
    settings: SettingsOption = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On loopback; 0 takes a free one.")] = 0,
) -> None:
    """See in a browser what a running console on this machine sees, set its camera up, and give ratings."""
    from towerwatch.bus.send import not_running_here
    from towerwatch.runtime.viewport import connect
    from towerwatch.view.server import ViewServer

    target = console_config(config, console, settings)
    try:
        connect(target.folder).close()
    except OSError:
        problem = not_running_here(target.folder)
        raise InputError(f"{problem}; start it, or give --console or --config") from None
    page = ViewServer(target, port)
    print(
        f"Open {page.url}\nOnly someone who has that address can see the picture. Ctrl-C stops.", flush=True
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        page.server.serve_forever()
