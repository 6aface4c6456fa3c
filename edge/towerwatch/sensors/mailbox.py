"""The bounded queue between the sensors' threads and the loop."""

import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count

from towerwatch.samples import Sample, SensorFault, SensorKind

_MAX_FAULTS = 16

# Its place in the order of arrival, and when it came.
_Posted = tuple[int, float, Sample | SensorFault]


@dataclass(frozen=True)
class Limit:
    """How much of one sensor may wait. Past either limit the oldest goes."""

    samples: int
    age_s: float


class Mailbox:
    def __init__(self, limits: Mapping[SensorKind, Limit]) -> None:
        self._limits = limits
        self._samples: dict[SensorKind, deque[_Posted]] = {kind: deque() for kind in limits}
        self._faults: deque[_Posted] = deque(maxlen=_MAX_FAULTS)
        self._order = count()
        self._arrived = threading.Condition()
        self.drops: dict[str, int] = dict.fromkeys(limits, 0)

    def post(self, kind: SensorKind, sample: Sample) -> None:
        now_s, limit, waiting = time.monotonic(), self._limits[kind], self._samples[kind]
        with self._arrived:
            waiting.append((next(self._order), now_s, sample))
            while len(waiting) > limit.samples or now_s - waiting[0][1] > limit.age_s:
                waiting.popleft()
                self.drops[kind] += 1
            # With a camera the loop comes by for the frames, and takes the rest along.
            if kind == "camera" or "camera" not in self._limits:
                self._arrived.notify()

    def report(self, kind: SensorKind, detail: str) -> None:
        now_s = time.monotonic()
        with self._arrived:
            self._faults.append((next(self._order), now_s, SensorFault(now_s, kind, detail)))
            self._arrived.notify()

    def take(self, timeout_s: float) -> list[Sample | SensorFault]:
        queues = (self._faults, *self._samples.values())
        with self._arrived:
            self._arrived.wait_for(lambda: any(queues), timeout_s)
            posted = sorted(entry for queue in queues for entry in queue)
            for queue in queues:
                queue.clear()
        return [item for _, _, item in posted]
