"""Many consoles in one process, each with the real policy, publisher, outbox and connection."""

import resource
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from pathlib import Path

from towerwatch import __version__
from towerwatch.bus.publisher import Publisher
from towerwatch.config import ConsoleConfig
from towerwatch.errors import InputError
from towerwatch.fleet.scenes import BOX_FAULTS, SCENES, TICK_S, Act, acts, samples
from towerwatch.messages import Event, Handover, Health, Message, Shelve, State, StateName, Subject
from towerwatch.monitor import Monitor
from towerwatch.sensors.settings import CameraSettings, EegSettings, GazeSettings

_HEALTH_EVERY_TICKS = 40
_FILES_PER_CONSOLE = 6
_SPARE_FILES = 100
# Consoles start one after another, as a broker's queue of new connections is short.
_STARTS_PER_S = 200
_STOPS_AT_ONCE = 10
_SHORTEST_SLEEP_S = 0.02


class SimulatedConsole:
    """Stepped a tick at a time. A box fault ends one run of it, and the next act begins another."""

    def __init__(self, config: ConsoleConfig, script: Iterator[Act], on_message: Callable[[Message], None]):
        self._config = config
        self._script = script
        self._on_message = on_message
        self._run = ExitStack()
        self._down = True
        self._open_alarms: dict[Subject, Event] = {}
        self.publisher: Publisher | None = None
        self.state: StateName = "unknown"
        self.ticks = 0

    def step(self) -> None:
        act, now_s = next(self._script), self.ticks * TICK_S
        if act in ("crashed", "stopped"):
            self._go_down(crashed=act == "crashed")
        elif act != "hung":
            if self._down:
                self._boot(now_s)
            self._play(act, now_s)
        self.ticks += 1

    def begin_stop(self) -> None:
        """No later run will close this one's alarms, so none is left standing in the alarm system."""
        now_s = self.ticks * TICK_S
        if self._down and self._open_alarms:
            self._boot(now_s)
        for alarm in list(self._open_alarms.values()):
            envelope = self._monitor.envelope(Event.topic_name, now_s, time.time())
            closing = {"phase": "cleared", "state": "unknown", "reasons": ("stopped",)}
            self._publish(alarm.model_copy(update=envelope | closing))
        self._go_down(crashed=False)

    def close(self) -> None:
        self._run.close()

    def _boot(self, now_s: float) -> None:
        config, boot_id = self._config, secrets.token_hex(4)
        assert config.broker is not None
        self._run.close()
        self.publisher = self._run.enter_context(
            Publisher(config.broker, config.site, config.console, boot_id, config.state_dir)
        )
        self._monitor = Monitor(config, now_s, boot_id)
        self._monitor.close_alarms_of_last_run(self.publisher.open_events())
        self._down = False

    def _go_down(self, crashed: bool) -> None:
        if self.publisher and not self._down:
            if not crashed:
                farewell = self._monitor.farewell(self.ticks * TICK_S, time.time())
                closed = {} if "controller" in self._open_alarms else {"episode_id": None}
                self._publish(farewell.model_copy(update=closed))
            self.publisher.begin_stop(crashed)
            self._down, self.state = True, "unknown"

    def _play(self, act: Act, now_s: float) -> None:
        monitor, publisher = self._monitor, self.publisher
        assert publisher is not None
        commands = publisher.commands()
        if act == "handover":
            commands.append(Handover(action="handover", time=datetime.now(timezone.utc)))
        elif act == "shelve":
            commands.append(Shelve(action="shelve", time=datetime.now(timezone.utc)))
        for command in commands:
            monitor.obey(command, now_s)
        monitor.id_conflict = act == "duplicate_id" or publisher.id_conflict
        for sample in samples(act, self.ticks):
            monitor.feed(sample)
        for message in monitor.step(now_s, time.time()):
            self._publish(message)
        if self.ticks % _HEALTH_EVERY_TICKS == 0:
            self._publish(self._health(now_s, publisher.drops))

    def _publish(self, message: Message) -> None:
        assert self.publisher is not None
        self.publisher.publish(message)
        self._on_message(message)
        if isinstance(message, State):
            self.state = message.state
        elif isinstance(message, Event):
            self._open_alarms[message.subject] = message
            if message.phase == "cleared":
                del self._open_alarms[message.subject]

    def _health(self, now_s: float, drops: dict[str, int]) -> Health:
        seated_since_s = self._monitor.seated_since_s
        return Health(
            **self._monitor.envelope(Health.topic_name, now_s, time.time()),
            time_in_position_s=None if seated_since_s is None else now_s - seated_since_s,
            sensors=self._monitor.sensors(now_s),
            drops=drops,
            cpu_percent=None,
            memory_mb=None,
            versions={"towerwatch": __version__},
            config_sha256=self._config.sha256,
            model_sha256={},
            recording="off",
        )


class Fleet:
    def __init__(self, consoles: list[SimulatedConsole]) -> None:
        self.consoles = consoles
        self._start_s = time.monotonic()

    def run_for(self, seconds: float) -> None:
        """Play in real time. A console that has fallen behind catches up."""
        end_s = time.monotonic() + seconds
        while (now_s := time.monotonic()) < end_s:
            for index, console in enumerate(self.consoles):
                if console.ticks * TICK_S + index / _STARTS_PER_S <= now_s - self._start_s:
                    console.step()
            time.sleep(max(now_s + _SHORTEST_SLEEP_S - time.monotonic(), 0))

    def stop(self) -> None:
        """A few at a time, so that each farewell gets out. The others play on, or they would look hung."""
        everyone = self.consoles
        while self.consoles:
            self.consoles, leaving = self.consoles[:-_STOPS_AT_ONCE], self.consoles[-_STOPS_AT_ONCE:]
            for console in leaving:
                console.begin_stop()
            self.run_for(_SHORTEST_SLEEP_S)
        for console in everyone:
            console.close()


@contextmanager
def simulated_fleet(
    shared: ConsoleConfig,
    count: int,
    box_faults: bool = False,
    on_message: Callable[[Message], None] = lambda message: None,
) -> Iterator[Fleet]:
    """Consoles `sim-0001` onwards, with the site, broker and policy of `shared`."""
    _allow_open_files(count)
    scenes = SCENES[:3] + BOX_FAULTS + SCENES[3:] if box_faults else SCENES
    sensors: dict[str, object] = {
        kind.kind: kind(source="sim") for kind in (CameraSettings, EegSettings, GazeSettings)
    }
    with tempfile.TemporaryDirectory(prefix="towerwatch-") as folder:
        common: dict[str, object] = {**sensors, "state_dir": Path(folder)}
        consoles = [
            SimulatedConsole(
                shared.model_copy(update={**common, "console": f"sim-{index + 1:04}"}),
                acts(scenes, first=index),
                on_message,
            )
            for index in range(count)
        ]
        fleet = Fleet(consoles)
        try:
            yield fleet
        finally:
            fleet.stop()


def _allow_open_files(consoles: int) -> None:
    needed = consoles * _FILES_PER_CONSOLE + _SPARE_FILES
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, ceiling))
        except (ValueError, OSError):
            raise InputError(
                f"{consoles} consoles need {needed} open files and the limit is {ceiling}; "
                "raise it with `ulimit -Hn`, or simulate fewer"
            ) from None
