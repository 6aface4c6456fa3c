"""The live loop: take what the sensors have, step the core, publish."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Protocol

from towerwatch.bus.commands import LocalCommands
from towerwatch.config import ConsoleConfig
from towerwatch.inputs import BoxFault, BoxTrouble, Restart, Step, TimedCommand
from towerwatch.messages import Availability, Command, Rating
from towerwatch.runtime.health import HealthMeter
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Output, Pipeline
from towerwatch.runtime.position import PositionMarker
from towerwatch.runtime.sources import LiveSensors
from towerwatch.runtime.systemd import ServiceManager
from towerwatch.runtime.viewport import Viewport
from towerwatch.runtime.wake import WakeOutput
from towerwatch.samples import Frame
from towerwatch.simulator.shift import Shift

if TYPE_CHECKING:
    from towerwatch.bus.publisher import Publisher

# How long the loop waits when every sensor is silent. With the rest below, the core gets four steps a second.
_IDLE_S = 0.125
# A frame costs less straight after another than after a pause, when the caches are cold. So frames are
# taken a few at a time, except during a closure, whose alarm must not wait.
_REST_S = 0.125
# Commands, health and the watchdog need no attention on every frame.
_CHORES_PERIOD_S = 0.2


class Terminal(Output, Protocol):
    def announce(self, availability: Availability) -> None: ...


class Stop:
    """Not a threading.Event, whose lock deadlocks when a second signal interrupts the first handler."""

    _asked = False

    def set(self) -> None:
        self._asked = True

    def is_set(self) -> bool:
        return self._asked


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    stop = Stop()
    signals = (signal.SIGINT, signal.SIGTERM)
    previous = {number: signal.signal(number, lambda *_: stop.set()) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


class LiveConsole:
    """Bad sources and models are refused on construction, before anything is published."""

    def __init__(
        self, config: ConsoleConfig, shift: Shift | None = None, site_sha256: str | None = None
    ) -> None:
        self._config = config
        self._sensors = LiveSensors(config.sources, shift)
        self._pipeline = Pipeline(config, load_models(config), time.monotonic())
        self._health = HealthMeter(self._pipeline, site_sha256)
        self._service = ServiceManager()
        self._local = LocalCommands(config.folder)
        self._publisher: Publisher | None = None
        self._viewport = Viewport(config.folder, {"seat": config.camera and config.camera.seat})
        self._wake = WakeOutput(config.wake.command) if config.wake.command else None
        self._box_faults: tuple[BoxFault, ...] = ()

    def run(self, stop: Stop, view: Terminal | None = None) -> None:
        pipeline = self._pipeline
        with ExitStack() as stack:
            # Closed last, so that a sensor that is slow to let go cannot delay the farewell.
            stack.enter_context(self._sensors)
            if self._wake:
                # First among the outputs, so that no disk or broker comes before it.
                pipeline.outputs.append(stack.enter_context(self._wake))
            pipeline.outputs.append(stack.enter_context(self._viewport))
            self._connect(stack)
            pipeline.start_recording(
                stack, time.time() - (time.monotonic() - pipeline.start_s), patient=False
            )
            if view:
                view.announce("online")
                pipeline.outputs.append(view)
            pipeline.outputs.append(position := PositionMarker(self._config.folder))
            open_alarms = self._publisher.outbox.open_alarms if self._publisher else ()
            pipeline.take(Restart(pipeline.start_s, open_alarms, position.closed))
            self._service.notify("READY=1")
            self._loop(stop)
            self._service.notify("STOPPING=1")
            pipeline.take(Step(time.monotonic(), time.time(), last=True))
            if view:
                view.announce("stopped")

    def _connect(self, stack: ExitStack) -> None:
        config, pipeline = self._config, self._pipeline
        if config.broker:
            from towerwatch.bus.outbox import Outbox
            from towerwatch.bus.publisher import Publisher

            outbox = stack.enter_context(Outbox(config.broker, config.folder))
            publisher = Publisher(config.broker, config.site, config.console, pipeline.boot_id, outbox)
            self._publisher = stack.enter_context(publisher)
            pipeline.outputs.append(publisher)

    def _loop(self, stop: Stop) -> None:
        pipeline, chores_due_s = self._pipeline, 0.0
        while not stop.is_set():
            for sample in self._sensors.take(_IDLE_S):
                if isinstance(sample, Frame):
                    for frame, sight in pipeline.see(sample):
                        self._viewport.offer(frame, sight)
                else:
                    pipeline.take(sample)
            now_s = time.monotonic()
            pipeline.step(now_s, time.time())
            if now_s >= chores_due_s:
                chores_due_s = now_s + _CHORES_PERIOD_S
                self._do_chores(now_s)
            if not pipeline.monitor.is_closing:
                time.sleep(_REST_S)

    def _do_chores(self, now_s: float) -> None:
        pipeline, publisher = self._pipeline, self._publisher
        for command in self._local.commands(self._objection):
            pipeline.obey(TimedCommand(now_s, command, "local"))
        for command in publisher.commands(self._objection) if publisher else ():
            pipeline.obey(TimedCommand(now_s, command, "broker"))
        if now_s >= self._health.due_s:
            pipeline.publish(self._health.measure(now_s, time.time(), self._sensors.drops, publisher))
        recorder = pipeline.recorder
        troubles: dict[BoxFault, object] = {
            "wake_failed": self._wake and self._wake.problem,
            "recording_nearly_full": recorder and recorder.nearly_full and not recorder.stopped_because,
            "recording_stopped": recorder and recorder.stopped_because,
            **(publisher.faults if publisher else {}),
            **self._health.faults,
        }
        if (faults := tuple(fault for fault, stands in troubles.items() if stands)) != self._box_faults:
            self._box_faults = faults
            pipeline.take(BoxTrouble(now_s, faults))
        if self._viewport.is_open:
            recording = bool(recorder and not recorder.stopped_because)
            electrodes = pipeline.monitor.electrodes(now_s)
            self._viewport.facts = self._viewport.facts | {"recording": recording, "electrodes": electrodes}
        self._service.feed_watchdog(now_s)

    def _objection(self, command: Command) -> str | None:
        recorder = self._pipeline.recorder
        if not isinstance(command, Rating):
            return None
        if recorder and recorder.stopped_because:
            return f"the rating would be lost, as the recording has stopped: {recorder.stopped_because}"
        # A broker gets the rating in its audit.
        if not (recorder or self._publisher):
            return "the rating would be lost, as the console is not recording; start it with --record"
        return None
