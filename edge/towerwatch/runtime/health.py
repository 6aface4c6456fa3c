"""The `health` message: how the box itself is doing."""

import platform
import time
from functools import cache

import psutil

from towerwatch import __version__
from towerwatch.inputs import Step
from towerwatch.messages import Health
from towerwatch.runtime.models import file_sha256
from towerwatch.runtime.pipeline import Pipeline

HEALTH_PERIOD_S = 10.0


class HealthMeter:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._config_sha256 = pipeline.config.sha256
        self._sha256 = cache(file_sha256)
        self._process = psutil.Process()
        self._measured_s, self._cpu_s = pipeline.start_s, time.process_time()
        # Late enough for the sensors' rates to be known.
        self.due_s = pipeline.start_s + HEALTH_PERIOD_S / 4

    def measure(self, now_s: float, wall_time_s: float, drops: dict[str, int]) -> Health:
        monitor, recorder, cpu_s = self._pipeline.monitor, self._pipeline.recorder, time.process_time()
        cpu_percent = 100 * (cpu_s - self._cpu_s) / (now_s - self._measured_s)
        self._measured_s, self._cpu_s, self.due_s = now_s, cpu_s, now_s + HEALTH_PERIOD_S
        seated_s = monitor.seated_since_s
        return Health(
            **monitor.announcer.envelope(Health.topic_name, Step(now_s, wall_time_s)),
            time_in_position_s=None if seated_s is None else round(now_s - seated_s, 1),
            sensors=monitor.sensors(now_s),
            drops=drops,
            cpu_percent=round(cpu_percent, 1),
            memory_mb=round(self._process.memory_info().rss / 1e6, 1),
            versions={"towerwatch": __version__, "python": platform.python_version()},
            config_sha256=self._config_sha256,
            model_sha256={name: self._sha256(path) for name, path in self._pipeline.models.paths.items()},
            recording="off" if recorder is None else "stopped" if recorder.stopped_because else "on",
        )
