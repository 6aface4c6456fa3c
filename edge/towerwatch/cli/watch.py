"""`towerwatch watch`"""

import math
from contextlib import suppress
from typing import Annotated

import typer

from towerwatch.cli.options import BrokerOption, ConfigOption, SettingsOption, overrides
from towerwatch.errors import InputError


def watch(
    broker: BrokerOption = None,
    config: ConfigOption = None,
    settings: SettingsOption = None,
    seconds: Annotated[float | None, typer.Option(min=0, metavar="N", help="Stop after this long.")] = None,
) -> None:
    """Show every console on a broker, worst first.

    Into a pipe or a file it prints a line for each change.
    """
    from towerwatch.bus.subscriber import Subscriber
    from towerwatch.config import SiteFile
    from towerwatch.fleet.roster import Roster
    from towerwatch.fleet.watching import watch_fleet
    from towerwatch.messages import topic

    site_file = SiteFile(config)
    shared = site_file.whole_site(overrides(settings, broker))
    if shared.broker is None:
        raise InputError("there is no broker to watch; give --broker mqtt://HOST:PORT or --config")
    site = shared.site if "site" in shared.model_fields_set else "+"
    roster = Roster(expected=((shared.site, console) for console in site_file.entries))
    with suppress(KeyboardInterrupt), Subscriber(shared.broker, {topic(site, "+", "+"): 1}) as subscriber:
        subscriber.require_broker()
        watch_fleet(subscriber, roster, math.inf if seconds is None else seconds)
