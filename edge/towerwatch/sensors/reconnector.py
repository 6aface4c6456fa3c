"""Keeping one device connected for ever, whatever its driver does."""

import threading
import time
from contextlib import closing
from types import ModuleType

from towerwatch.errors import InputError
from towerwatch.sensors.mailbox import Mailbox
from towerwatch.sensors.settings import SourceSettings

_FIRST_RETRY_FRACTION = 1 / 16
# A thread that is stuck in a library cannot be killed, only left behind. This bounds what those can hold.
MAX_STUCK_READERS = 16
_USUAL_RELEASE_S = 0.7
NO_DATA = "no data; check that it is on, charged and in reach"


class _Reader(threading.Thread):
    """One attempt: from opening the device until it fails or is given up."""

    def __init__(self, driver: ModuleType, settings: SourceSettings, mailbox: Mailbox) -> None:
        super().__init__(name=f"{settings.kind} reader", daemon=True)
        self._driver, self._settings, self._mailbox = driver, settings, mailbox
        self.over = threading.Event()
        self.heard_s: float | None = None
        self.failure: str | None = None

    def run(self) -> None:
        try:
            with closing(self._driver.stream(self._settings, self.over)) as samples:
                for sample in samples:
                    if self.over.is_set():
                        break
                    self.heard_s = time.monotonic()
                    self._mailbox.post(self._settings.kind, sample)
            self.failure = "the stream ended; check the device and its connection"
        except InputError as error:
            self.failure = str(error)
        except OSError as error:
            self.failure = f"{error.strerror or type(error).__name__}; check the device and its connection"
        except Exception as error:
            # No library's surprise may end the reconnecting. Its text may quote the address.
            text = str(error).replace(self._settings.source, self._settings.label)
            self.failure = f"{type(error).__name__}: {text}"
        finally:
            self.over.set()


class Reconnector(threading.Thread):
    """Starts readers, reports why each ended, and backs off between them."""

    def __init__(self, driver: ModuleType, settings: SourceSettings, mailbox: Mailbox) -> None:
        super().__init__(name=f"{settings.kind} connection", daemon=True)
        self._driver, self._settings, self._mailbox = driver, settings, mailbox
        self.release_s: float = getattr(driver, "RELEASE_S", _USUAL_RELEASE_S)
        self._stopping = threading.Event()
        self._readers: list[_Reader] = []
        self._reported: str | None = None

    def stop(self) -> None:
        self._stopping.set()
        for reader in self._readers:
            reader.over.set()

    def run(self) -> None:
        longest_wait_s = self._settings.retry_s
        wait_s = first_wait_s = longest_wait_s * _FIRST_RETRY_FRACTION
        while not self._stopping.is_set():
            self._readers = [reader for reader in self._readers if reader.is_alive()]
            if len(self._readers) >= MAX_STUCK_READERS:
                self._report("its library hangs on every attempt; replug it and restart towerwatch")
            elif self._attempt():
                wait_s = first_wait_s
            self._stopping.wait(wait_s)
            wait_s = min(2 * wait_s, longest_wait_s)

    def _attempt(self) -> bool:
        """Whether the device delivered anything."""
        reader = _Reader(self._driver, self._settings, self._mailbox)
        self._readers.append(reader)
        if self._stopping.is_set():
            return False
        reader.start()
        failure = self._watch(reader)
        reader.over.set()
        if reader.heard_s is not None:
            self._reported = None
        if failure and not self._stopping.is_set():
            self._report(failure)
        reader.join(self.release_s)
        return reader.heard_s is not None

    def _watch(self, reader: _Reader) -> str | None:
        silence_s, started_s = self._settings.silence_s, time.monotonic()
        wait_s = silence_s
        while not reader.over.wait(wait_s):
            now_s = time.monotonic()
            if reader.heard_s is not None:
                wait_s = reader.heard_s + silence_s - now_s
            else:
                wait_s = min(silence_s, started_s + self._settings.connect_s - now_s)
                # A headset may take long to pair; say so meanwhile, unless a better reason stands.
                if self._reported is None:
                    self._report(NO_DATA)
            if wait_s <= 0:
                return NO_DATA
        return reader.failure

    def _report(self, failure: str) -> None:
        if failure != self._reported:
            label = self._settings.label
            detail = failure if failure.startswith(label) else f"{label}: {failure}"
            self._mailbox.report(self._settings.kind, " ".join(detail.split()))
        self._reported = failure
