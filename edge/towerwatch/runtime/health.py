"""How the box itself is doing: the `health` message, and what will soon fail."""

import ctypes
import os
import platform
import sys
import time
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from shutil import disk_usage
from typing import TYPE_CHECKING

import psutil

from towerwatch import __version__
from towerwatch.bus.settings import RENEW_WITHIN_S
from towerwatch.inputs import BoxFault, Step
from towerwatch.messages import Health
from towerwatch.runtime.models import file_sha256
from towerwatch.runtime.pipeline import Pipeline

if TYPE_CHECKING:
    from towerwatch.bus.publisher import Publisher

HEALTH_PERIOD_S = 10.0
LEAST_FREE_MB = 200
# A clock that runs free is off by a few seconds after a day, and commands are refused at 30.
_LONGEST_UNSYNCHRONISED_S = 86_400
_CLOCK_UNSYNCHRONISED = 5
_TIMEX_BYTES = 512
_LIBC = ctypes.CDLL(None)


def clock_is_synchronised() -> bool | None:
    """None where the kernel will not say."""
    # With every field zero, adjtimex only reads.
    state = _LIBC.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)) if sys.platform == "linux" else -1
    return None if state < 0 else bool(state < _CLOCK_UNSYNCHRONISED)


def nearest_existing(folder: Path) -> Path:
    """Stands for a folder that is made when first needed."""
    return next(path for path in (folder, *folder.absolute().parents) if os.access(path, os.F_OK))


def free_mb(folder: Path) -> float | None:
    try:
        return round(disk_usage(nearest_existing(folder)).free / 1e6, 1)
    except OSError:
        return None


class HealthMeter:
    def __init__(self, pipeline: Pipeline, site_sha256: str | None) -> None:
        self._pipeline, self._site_sha256 = pipeline, site_sha256
        self._synchronised_s = pipeline.start_s
        self.faults: dict[BoxFault, bool] = {}
        """As of the last measurement."""
        self._config_sha256 = pipeline.config.sha256
        self._sha256 = cache(file_sha256)
        self._process = psutil.Process()
        self._measured_s, self._cpu_s = pipeline.start_s, time.process_time()
        # Late enough for the sensors' rates to be known.
        self.due_s = pipeline.start_s + HEALTH_PERIOD_S / 4

    def measure(
        self, now_s: float, wall_time_s: float, drops: dict[str, int], publisher: Publisher | None
    ) -> Health:
        monitor, recorder, cpu_s = self._pipeline.monitor, self._pipeline.recorder, time.process_time()
        cpu_percent = 100 * (cpu_s - self._cpu_s) / (now_s - self._measured_s)
        self._measured_s, self._cpu_s, self.due_s = now_s, cpu_s, now_s + HEALTH_PERIOD_S
        seated_s = monitor.seated_since_s
        expiry_s = min(publisher.expiries_s.values(), default=None) if publisher else None
        disk_mb, synchronised = free_mb(self._pipeline.config.folder), clock_is_synchronised()
        if synchronised is not False:
            self._synchronised_s = now_s
        self.faults = {
            "certificate_expiring": expiry_s is not None and expiry_s - wall_time_s < RENEW_WITHIN_S,
            "disk_low": disk_mb is not None and disk_mb < LEAST_FREE_MB,
            "clock_unsynchronised": now_s - self._synchronised_s > _LONGEST_UNSYNCHRONISED_S,
        }
        return Health(
            **monitor.announcer.envelope(Health.topic_name, Step(now_s, wall_time_s)),
            time_in_position_s=None if seated_s is None else round(now_s - seated_s, 1),
            sensors=monitor.sensors(now_s),
            drops=drops | (publisher.drops if publisher else {}),
            cpu_percent=round(cpu_percent, 1),
            memory_mb=round(self._process.memory_info().rss / 1e6, 1),
            versions={"towerwatch": __version__, "python": platform.python_version()},
            config_sha256=self._config_sha256,
            model_sha256={name: self._sha256(path) for name, path in self._pipeline.models.paths.items()},
            recording="off" if recorder is None else "stopped" if recorder.stopped_because else "on",
            site_sha256=self._site_sha256,
            certificate_expiry=None if expiry_s is None else datetime.fromtimestamp(expiry_s, UTC),
            disk_free_mb=disk_mb,
            clock_synchronised=synchronised,
            outbox_depth=publisher.outbox.depth if publisher else None,
        )
