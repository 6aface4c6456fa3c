"""`towerwatch simulate`"""

import logging
import math
import signal
from contextlib import suppress
from typing import Annotated

import typer

from towerwatch.cli.options import BrokerOption, ConfigOption, SettingsOption, overrides
from towerwatch.errors import InputError

_MAX_CONSOLES = 2000
# The embedded broker's cost for each message grows with the number of consoles.
_MAX_EMBEDDED_CONSOLES = 50


def simulate(
    consoles: Annotated[int, typer.Option(metavar="N", help=f"How many, up to {_MAX_CONSOLES}.")] = 16,
    broker: BrokerOption = None,
    config: ConfigOption = None,
    settings: SettingsOption = None,
    seconds: Annotated[float | None, typer.Option(min=0, metavar="N", help="Stop after this long.")] = None,
    box_faults: Annotated[
        bool, typer.Option("--box-faults", help="Boxes also hang, crash during an alarm, and stop.")
    ] = False,
) -> None:
    """Publish a fleet of scripted consoles, to test an alarm system against.

    They go through every state and sensor fault. Without a broker an embedded one is started.
    """
    from towerwatch.config import SiteFile
    from towerwatch.fleet.progress import play_and_report
    from towerwatch.fleet.simulation import simulated_fleet

    if not 1 <= consoles <= _MAX_CONSOLES:
        raise InputError(f"--consoles {consoles}: give a number from 1 to {_MAX_CONSOLES}")
    shared = SiteFile(config).whole_site(overrides(settings, broker))
    if shared.broker is None and consoles > _MAX_EMBEDDED_CONSOLES:
        raise InputError(f"the embedded broker serves up to {_MAX_EMBEDDED_CONSOLES} consoles; give --broker")
    # Each console would log the same outage; the status line reports it once.
    logging.getLogger("towerwatch").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with simulated_fleet(shared, consoles, box_faults) as fleet, suppress(KeyboardInterrupt):
        watch = f"towerwatch watch --broker {fleet.broker.url}"
        print(f"Simulating {consoles} consoles. See them with: {watch}", flush=True)
        play_and_report(fleet, math.inf if seconds is None else seconds)
    if unconfirmed := sum(console.outbox.depth for console in fleet.consoles):
        print(f"The broker never confirmed {unconfirmed} events; check it, and this login's rights")
