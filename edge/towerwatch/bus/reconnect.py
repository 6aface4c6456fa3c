"""Trying again, for as long as it takes."""

import random
import threading
from collections.abc import Callable

from towerwatch.bus.connection import Connection
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.errors import InputError

_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 2.0


class Reconnector:
    def __init__(self, log: QuietLog) -> None:
        self._log = log
        self.stopping = threading.Event()
        self.problem: str | None = None
        """Why there is no connection, with the fix."""

    def run(self, connect: Callable[[], Connection], serve: Callable[[Connection], None]) -> None:
        """Serve one connection after another, until `serve` returns or `stopping` is set between two."""
        pause_s = _FIRST_PAUSE_S
        while True:
            try:
                with connect() as connection:
                    if self.problem:
                        self._log.warn("reconnected", "connected to the broker again")
                    self.problem, pause_s = None, _FIRST_PAUSE_S
                    serve(connection)
                    return
            except InputError as error:
                self._report(str(error))
            # A dead network thread would leave a console that looks well and tells nobody.
            except Exception as error:
                self._report(f"the connection to the broker failed unexpectedly ({error!r}); reopening it")
            # The jitter keeps a fleet from storming a broker that has just come back.
            if self.stopping.wait(pause_s * random.uniform(0.5, 1)):
                return
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _report(self, problem: str) -> None:
        if problem != self.problem and not self.stopping.is_set():
            self._log.warn(problem, problem)
        self.problem = problem
