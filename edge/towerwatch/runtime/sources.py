"""A console's sensors, running together."""

import time
from collections.abc import Mapping

from towerwatch.files.recorded import open_recorded, simulated
from towerwatch.runtime.player import Player
from towerwatch.samples import SensorKind
from towerwatch.sensors.driver import find_driver
from towerwatch.sensors.mailbox import Limit, Mailbox
from towerwatch.sensors.reconnector import Reconnector
from towerwatch.sensors.settings import SIMULATOR, SignalSettings, SourceSettings
from towerwatch.simulator.shift import Shift, nodding_off

_LIVE_FRAMES = Limit(samples=60, age_s=0.3)
_PLAYED_FRAMES = Limit(samples=240, age_s=1.0)
_BLOCKS = Limit(samples=2000, age_s=30.0)
_MARGIN_S = 0.1


class LiveSensors(Mailbox):
    """Checks every source when made, and reads them while entered."""

    def __init__(self, sources: Mapping[SensorKind, SourceSettings], shift: Shift | None = None) -> None:
        super().__init__({kind: _limit(settings) for kind, settings in sources.items()})
        self._threads = [self._thread(settings, shift or nodding_off()) for settings in sources.values()]

    def _thread(self, settings: SourceSettings, shift: Shift) -> Player | Reconnector:
        block_s = settings.batch_s if isinstance(settings, SignalSettings) else 0.0
        if settings.driver == SIMULATOR:
            return Player(simulated(settings.kind, shift, block_s), settings, self)
        if settings.driver is None:
            return Player(open_recorded(settings, block_s=block_s), settings, self)
        return Reconnector(find_driver(settings), settings, self)

    def __enter__(self) -> LiveSensors:
        start_s = time.monotonic()
        for thread in self._threads:
            if isinstance(thread, Player):
                thread.start_s = start_s
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        for thread in self._threads:
            thread.stop()
        start_s = time.monotonic()
        for thread in self._threads:
            thread.join(start_s + thread.release_s + _MARGIN_S - time.monotonic())


def _limit(settings: SourceSettings) -> Limit:
    if settings.kind != "camera":
        return _BLOCKS
    return _PLAYED_FRAMES if settings.driver in (None, SIMULATOR) else _LIVE_FRAMES
