"""`towerwatch demo`."""

from time import monotonic, sleep
from typing import Annotated

import typer

from towerwatch.cli import options

_CONSOLE = "demo"
_POLL_S = 0.1


def demo(
    seconds: Annotated[float, typer.Option(min=1, max=86_400, metavar="N", help="How long it runs.")] = 40,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The broker's port; 0 takes a free one.")] = 0,
    as_json: options.JsonOption = False,
) -> None:
    """See a simulated controller fall asleep, as a subscriber to an embedded broker does."""
    import sys
    from concurrent.futures import ThreadPoolExecutor
    from tempfile import TemporaryDirectory

    from towerwatch.bus.embedded import embedded_broker
    from towerwatch.bus.subscriber import Subscriber
    from towerwatch.cli.views import JsonLines, MessageLines
    from towerwatch.config import load_console
    from towerwatch.messages import Event, Health, State, topic
    from towerwatch.runtime.live import LiveConsole, stop_on_signals
    from towerwatch.simulator.shift import nodding_off

    view = JsonLines("local", _CONSOLE) if as_json else MessageLines()
    models: dict[str, type[State | Event | Health]] = {"state": State, "event": Event, "health": Health}

    def show_received(subscriber: Subscriber) -> None:
        sleep(_POLL_S)
        for received in subscriber.take():
            if (name := received.topic.rpartition("/")[2]) == "availability":
                view.announce(received.payload.decode())
            elif name in models:
                view.publish(models[name].model_validate_json(received.payload))

    with stop_on_signals() as stop, embedded_broker(port) as url, TemporaryDirectory() as state_dir:
        sources = {"camera": "sim", "eeg": "sim", "gaze": "sim"}
        config = load_console(None, _CONSOLE, sources | {"broker": url, "state_dir": state_dir})
        assert config.broker is not None
        print(
            f"A simulated controller falls asleep within {seconds:g} s. The broker is {url}; to listen in:\n"
            f"  mosquitto_sub -h {config.broker.host} -p {config.broker.port} -t 'towerwatch/#' -v\n",
            file=sys.stderr if as_json else sys.stdout,
            flush=True,
        )
        console = LiveConsole(config, nodding_off(seconds))
        with (
            Subscriber(config.broker, {topic(config.site, _CONSOLE, "+"): 1}) as subscriber,
            ThreadPoolExecutor(1) as thread,
        ):
            subscriber.require_broker()
            running, ends_s = thread.submit(console.run, stop), monotonic() + seconds
            try:
                while not running.done() and monotonic() < ends_s:
                    show_received(subscriber)
            finally:
                stop.set()
            running.result()
            show_received(subscriber)
