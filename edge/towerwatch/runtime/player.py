"""Playing a file or the simulator in real time."""

import threading
import time
from collections.abc import Iterable
from itertools import batched, chain

from towerwatch.errors import InputError
from towerwatch.samples import Sample
from towerwatch.sensors.blocks import delayed
from towerwatch.sensors.mailbox import Mailbox
from towerwatch.sensors.settings import SourceSettings

# Reading several at once finds the reader in the caches.
_READ_AHEAD = 8


class Player(threading.Thread):
    release_s = 0.7

    def __init__(self, samples: Iterable[Sample], settings: SourceSettings, mailbox: Mailbox) -> None:
        super().__init__(name=f"{settings.kind} player", daemon=True)
        self._samples, self._settings, self._mailbox = samples, settings, mailbox
        self._stopping = threading.Event()
        self.start_s = 0.0
        """The moment that the source's time 0 stands for."""

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        kind = self._settings.kind
        try:
            for sample in chain.from_iterable(batched(self._samples, _READ_AHEAD, strict=False)):
                due_s = self.start_s + sample.time_s
                if self._stopping.wait(min(due_s - time.monotonic(), threading.TIMEOUT_MAX)):
                    return
                self._mailbox.post(kind, delayed(sample, self.start_s))
        except (InputError, OSError) as error:
            self._mailbox.report(kind, str(error))
            return
        if not self._stopping.wait(self._settings.silence_s):
            self._mailbox.report(kind, f"{self._settings.label} has ended")
