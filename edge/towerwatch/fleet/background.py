"""A simulated fleet on a broker of its own, playing while something else shows it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from towerwatch.bus.embedded import embedded_broker
from towerwatch.bus.settings import BrokerSettings
from towerwatch.config import ConsoleConfig
from towerwatch.fleet.simulation import simulated_fleet

_ROUND_S = 0.2


@contextmanager
def fleet_in_background(shared: ConsoleConfig, count: int) -> Iterator[ConsoleConfig]:
    """Yields `shared` with that broker."""
    stop = threading.Event()
    with embedded_broker() as url:
        shared = shared.model_copy(update={"broker": BrokerSettings(url=url)})
        with simulated_fleet(shared, count, box_faults=True) as fleet:

            def play() -> None:
                while not stop.is_set():
                    fleet.run_for(_ROUND_S)

            player = threading.Thread(target=play, name="fleet", daemon=True)
            player.start()
            try:
                yield shared
            finally:
                stop.set()
                player.join()
