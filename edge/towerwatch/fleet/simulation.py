"""Many consoles in one process, each with the real policy, publisher, outbox and connection."""

import resource
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from itertools import islice

from towerwatch import __version__
from towerwatch.bus.connection import BrokerConnection, visitor_id
from towerwatch.bus.embedded import embedded_broker
from towerwatch.bus.outbox import Outbox
from towerwatch.bus.publisher import Publisher
from towerwatch.bus.settings import BrokerSettings
from towerwatch.config import ConsoleConfig, Table
from towerwatch.errors import InputError
from towerwatch.fleet.scenes import BOX_FAULTS, COMMANDS, SCENES, TICK_S, Act, acts, samples
from towerwatch.inputs import BoxFault, BoxTrouble, Input, Restart, Step, TimedCommand
from towerwatch.messages import COMMAND, Event, Health, Message, State, StateName
from towerwatch.monitor import Monitor
from towerwatch.sensors.settings import CameraSettings, EegSettings, GazeSettings

_HEALTH_EVERY_TICKS = 10
_FILES_PER_CONNECTION = 4
_SPARE_FILES = 100
_ROUND_S = 0.05
# A few at a time: a broker's queue of new connections is short, and a farewell has under a second.
_STARTS_PER_ROUND = 10
_STOPS_PER_ROUND = 20
# Each thread that waits for the interpreter wakes this often. At the usual 5 ms, 1,000 swamp a machine.
_THREAD_SWITCH_S = 0.5


class SimulatedConsole:
    """Stepped a tick at a time. A box fault ends one run of it, and the next act begins another."""

    def __init__(
        self,
        config: ConsoleConfig,
        script: Iterator[Act],
        on_message: Callable[[Message], None],
        outbox: Outbox | None = None,
    ) -> None:
        """By default its outbox is in memory, since real consoles do not queue for one disk."""
        assert config.broker is not None
        self._config, self.outbox = config, outbox or Outbox(config.broker, None)
        self._script, self._on_message, self._run = script, on_message, ExitStack()
        self.publisher: Publisher | None = None
        """None while the box is down."""
        self.state: StateName = "unknown"
        self.ticks = 0

    def step(self) -> None:
        act, now_s = next(self._script), self.ticks * TICK_S
        if act in ("crashed", "stopped"):
            self._go_down(crashed=act == "crashed")
        elif act != "hung":
            self._play(self.publisher or self._boot(now_s), act, now_s)
        self.ticks += 1

    def begin_stop(self) -> None:
        """No later run will close this one's alarms, so none is left standing in the alarm system."""
        now_s = self.ticks * TICK_S
        if not self.publisher and self.outbox.open_alarms:
            self._boot(now_s)
        for alarm in self.outbox.open_alarms:
            envelope = self._monitor.announcer.envelope(Event.topic_name, Step(now_s, time.time()))
            closing = {"phase": "cleared", "state": "unknown", "reasons": ("stopped",)}
            self._publish(alarm.model_copy(update=envelope | closing))
        self._go_down(crashed=False)

    def close(self) -> None:
        self._run.close()

    def _boot(self, now_s: float) -> Publisher:
        config, boot_id = self._config, secrets.token_hex(4)
        assert config.broker is not None
        self._run.close()
        self.publisher = self._run.enter_context(
            Publisher(config.broker, config.site, config.console, boot_id, self.outbox)
        )
        self._monitor = Monitor(config, now_s, boot_id)
        self._take(Restart(now_s, self.outbox.open_alarms))
        return self.publisher

    def _go_down(self, crashed: bool) -> None:
        if self.publisher:
            if not crashed:
                *_, farewell = self._monitor.take(Step(self.ticks * TICK_S, time.time(), last=True))
                assert isinstance(farewell, State)
                closed = {} if self.outbox.open_alarms else {"episode_id": None, "equipment_alarms": ()}
                self._publish(farewell.model_copy(update=closed))
            self.publisher.begin_stop(crashed)
            self.publisher, self.state = None, "unknown"

    def _play(self, publisher: Publisher, act: Act, now_s: float) -> None:
        for command in publisher.commands():
            self._take(TimedCommand(now_s, command, "broker"))
        if act in COMMANDS:
            scripted = {"action": act, "time": datetime.now(UTC), "by": "simulator"}
            self._take(TimedCommand(now_s, COMMAND.validate_python(scripted)))
        twin: BoxFault = "duplicate_console_id"
        self._take(BoxTrouble(now_s, (twin,) if act == "duplicate_id" or publisher.faults[twin] else ()))
        for sample in samples(act, self.ticks):
            self._take(sample)
        self._take(Step(now_s, time.time()))
        if self.ticks % _HEALTH_EVERY_TICKS == 0:
            self._publish(self._health(now_s, publisher.drops))

    def _take(self, happened: Input) -> None:
        for outcome in self._monitor.take(happened):
            if isinstance(outcome, Message):
                self._publish(outcome)

    def _publish(self, message: Message) -> None:
        assert self.publisher is not None
        self.publisher.publish(message)
        self._on_message(message)
        if isinstance(message, State):
            self.state = message.state

    def _health(self, now_s: float, drops: dict[str, int]) -> Health:
        seated_since_s = self._monitor.seated_since_s
        return Health(
            **self._monitor.announcer.envelope(Health.topic_name, Step(now_s, time.time())),
            time_in_position_s=None if seated_since_s is None else now_s - seated_since_s,
            sensors=self._monitor.sensors(now_s),
            drops=drops,
            cpu_percent=None,
            memory_mb=None,
            versions={"towerwatch": __version__},
            config_sha256=self._config.sha256,
            model_sha256={},
            recording="off",
            outbox_depth=self.outbox.depth,
        )


class Fleet:
    def __init__(self, consoles: list[SimulatedConsole], broker: BrokerSettings) -> None:
        self.consoles, self.broker = consoles, broker
        self._started: list[tuple[SimulatedConsole, float]] = []
        self._to_start = iter(consoles)

    def run_for(self, seconds: float) -> None:
        """Play in real time. A console that has fallen behind catches up."""
        end_s = time.monotonic() + seconds
        while (now_s := time.monotonic()) < end_s:
            self._started += [(console, now_s) for console in islice(self._to_start, _STARTS_PER_ROUND)]
            for console, start_s in self._started:
                if start_s + console.ticks * TICK_S <= now_s:
                    console.step()
            time.sleep(max(now_s + _ROUND_S - time.monotonic(), 0))

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Play while something else shows the fleet."""
        stop = threading.Event()

        def play() -> None:
            while not stop.is_set():
                self.run_for(_ROUND_S)

        player = threading.Thread(target=play, name="fleet", daemon=True)
        player.start()
        try:
            yield
        finally:
            stop.set()
            player.join()

    def close(self) -> None:
        """The last ones play on while the first ones leave, or they would look hung."""
        self._to_start = iter(())
        for remaining in reversed(range(0, len(self.consoles), _STOPS_PER_ROUND)):
            del self._started[remaining:]
            for console in self.consoles[remaining : remaining + _STOPS_PER_ROUND]:
                console.begin_stop()
            self.run_for(_ROUND_S)
        for console in self.consoles:
            console.close()


@contextmanager
def simulated_fleet(
    shared: ConsoleConfig,
    count: int,
    box_faults: bool = False,
    on_message: Callable[[Message], None] = lambda message: None,
) -> Iterator[Fleet]:
    """Consoles `sim-0001` onwards, with the site, policy and broker of `shared`, or an embedded broker."""
    scenes = SCENES[:3] + BOX_FAULTS + SCENES[3:] if box_faults else SCENES
    with ExitStack() as stack:
        broker = shared.broker or BrokerSettings(url=stack.enter_context(embedded_broker()))
        # A broker that lets nobody in is an error now, and not a status later.
        with BrokerConnection(broker, visitor_id("check")):
            pass
        _allow_open_files(count, len(broker.brokers))
        alike: Table = {each.kind: each(source="sim") for each in (CameraSettings, EegSettings, GazeSettings)}
        consoles = []
        for index in range(count):
            config = shared.model_copy(update={**alike, "broker": broker, "console": f"sim-{index + 1:04}"})
            consoles.append(SimulatedConsole(config, acts(scenes, first=index), on_message))
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_THREAD_SWITCH_S)
        yield stack.enter_context(closing(Fleet(consoles, broker)))


def _allow_open_files(consoles: int, brokers: int) -> None:
    needed = consoles * brokers * _FILES_PER_CONNECTION + _SPARE_FILES
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, ceiling))
        except ValueError, OSError:
            raise InputError(
                f"{consoles} consoles need {needed} open files and the limit is {ceiling}; "
                "raise it with `ulimit -Hn`, or simulate fewer"
            ) from None
