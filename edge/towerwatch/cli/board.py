"""`towerwatch board`"""

import signal
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from towerwatch.cli.options import BrokerOption, ConfigOption, SettingsOption, overrides
from towerwatch.errors import InputError

_MAX_SIMULATED = 50


def board(
    broker: BrokerOption = None,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On loopback; 0 takes a free one.")] = 8470,
    history: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An SQLite file. Default: board.sqlite3 in state_dir.")
    ] = None,
    config: ConfigOption = None,
    settings: SettingsOption = None,
    simulate: Annotated[
        int,
        typer.Option(
            min=0, max=_MAX_SIMULATED, metavar="N", help="Show N simulated consoles, and no broker's."
        ),
    ] = 0,
) -> None:
    """Serve the supervisor's board: every console on one page, with a sound, commands and the history."""
    try:
        import uvicorn

        from towerwatch.board.app import board_app
    except ModuleNotFoundError as error:
        raise InputError(
            f"{error.name} is not installed; install towerwatch with its [board] extra"
        ) from None
    from tempfile import TemporaryDirectory

    from towerwatch.board.feed import Feed
    from towerwatch.board.history import History
    from towerwatch.bus.login import read_login
    from towerwatch.config import SiteFile
    from towerwatch.loopback import HOST, listen

    site_file = SiteFile(config)
    shared, listed = site_file.whole_site(overrides(settings, broker)), site_file.entries
    if bool(simulate) == bool(shared.broker):
        raise InputError(
            "give either --broker mqtt://HOST:PORT (or a --config that names one), or --simulate N"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(listen(port))
        if not (source := shared.broker):
            from towerwatch.fleet.simulation import simulated_fleet

            fleet = stack.enter_context(simulated_fleet(shared, simulate, box_faults=True))
            stack.enter_context(fleet.in_background())
            source = fleet.broker
            history = history or Path(stack.enter_context(TemporaryDirectory())) / "board.sqlite3"
        read_login(source)
        kept = History(history or shared.state_dir / "board.sqlite3", shared.board.retention_days)
        stack.enter_context(closing(kept))
        site = shared.site if "site" in shared.model_fields_set else "+"
        feed = stack.enter_context(Feed(source, site, ((shared.site, name) for name in listed), kept))
        print(f"The board is at http://{HOST}:{listener.getsockname()[1]}/ (Ctrl-C stops)", flush=True)
        serving = uvicorn.Config(
            board_app(feed),
            ws="websockets-sansio",
            lifespan="off",
            log_level="critical",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(serving).run([listener])
