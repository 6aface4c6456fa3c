"""A thread that keeps one broker connected, for as long as it takes."""

import random
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from towerwatch.bus.connection import BrokerConnection, BrokerError, visitor_id
from towerwatch.bus.login import Login, read_login
from towerwatch.bus.quiet_log import QuietLog
from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2.0


class BrokerLine(threading.Thread):
    """Serves one connection after another, until `stopping` is set."""

    def __init__(
        self,
        settings: BrokerSettings,
        client_id: str,
        serve: Callable[[BrokerConnection], None],
        log: QuietLog | None = None,
        will: tuple[str, str] | None = None,
        kept: bool = False,
    ) -> None:
        super().__init__(name="broker line", daemon=True)
        self._settings, self._serve, self._log = settings, serve, log
        self._open = partial(BrokerConnection, settings, client_id, will, kept)
        self._on_disk: Login | None = None
        self._accepted: Login | None = None
        self._file_problem: str | None = None
        self._refusal: str | None = None
        self._broker_expiry_s: dict[str, float] = {}
        self.stopping = threading.Event()
        self.problem: str | None = None
        """Why there is no connection, with the fix."""

    @property
    def login_problem(self) -> str | None:
        """Why the files on disk would not get this client in after a restart."""
        return self._file_problem or self._refusal

    @property
    def expiries_s(self) -> dict[str, float]:
        return (self._on_disk.expiries_s if self._on_disk else {}) | self._broker_expiry_s

    def review_login(self) -> None:
        """While connected: changed files are tried out now, and not when every box reconnects at once."""
        self._read_files()
        if self._file_problem or self._on_disk is self._accepted:
            self._refusal = None
        else:
            threading.Thread(target=self._try_out, args=(self._on_disk,), daemon=True).start()

    def run(self) -> None:
        pause_s = _FIRST_PAUSE_S
        while True:
            try:
                with self._connect() as connection:
                    if self.problem:
                        self._warn(f"connected to broker {self._settings.url} again")
                    self.problem, pause_s, self._broker_expiry_s = None, _FIRST_PAUSE_S, connection.expiry_s
                    self._serve(connection)
                    return
            except InputError as error:
                problem = str(error)
            # A dead network thread would leave a console that looks well and tells nobody.
            except Exception as error:
                problem = f"the connection to the broker failed unexpectedly ({error!r}); reopening it"
            self._warn(problem, unless=self._file_problem or self.problem)
            self.problem = problem
            # The jitter keeps a fleet from storming a broker that has just come back.
            if self.stopping.wait(pause_s * random.uniform(0.5, 1)):
                return
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _connect(self) -> BrokerConnection:
        """A renewal that went wrong must not cost the feed, so the last login that worked stands in."""
        self._read_files()
        try:
            if self._file_problem:
                raise BrokerError(self._file_problem)
            connection = self._open(self._on_disk)
        except BrokerError:
            if self._accepted and (self._file_problem or self._accepted is not self._on_disk):
                with suppress(BrokerError):
                    return self._open(self._accepted)
            raise
        self._accepted, self._refusal = self._on_disk, None
        return connection

    def _read_files(self) -> None:
        try:
            self._on_disk, self._file_problem = read_login(self._settings, self._on_disk), None
        except InputError as error:
            self._warn(str(error), unless=self._file_problem)
            self._file_problem = str(error)

    def _try_out(self, login: Login) -> None:
        try:
            with BrokerConnection(self._settings, visitor_id("renewal"), login=login):
                self._accepted, self._refusal = login, None
        except BrokerError as error:
            refusal = f"the changed login does not work, so the one before stands in: {error}"
            self._warn(refusal, unless=self._refusal)
            self._refusal = refusal

    def _warn(self, text: str, unless: str | None = None) -> None:
        if self._log and text != unless and not self.stopping.is_set():
            self._log.warn(text, text)
