"""The live status panel of a terminal."""

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from towerwatch.cli.views import elapsed, event_line, number
from towerwatch.messages import Availability, Event, Message, State
from towerwatch.runtime.advice import advice
from towerwatch.runtime.wake import signal_for

_STATE_STYLES = {
    "normal": "bold black on green",
    "fatigued": "bold black on yellow",
    "asleep": "bold white on red",
    "vacant": "bold white on blue",
    "unknown": "bold reverse",
}
_SENSOR_STYLES = {"ok": "green", "poor": "yellow", "lost": "red", "starting": "", "off": "dim"}


class LiveStatus(Live):
    """Redraws only when a state arrives. Events scroll by above it."""

    def __init__(self) -> None:
        super().__init__(console=Console(markup=False, highlight=False), auto_refresh=False)

    def announce(self, availability: Availability) -> None:
        """The panel's being there says as much."""

    def publish(self, message: Message) -> None:
        if isinstance(message, Event):
            self.console.print(event_line(message))
        elif isinstance(message, State):
            self.update(status_panel(message), refresh=True)
            if signal_for(message) != "off":
                self.console.bell()


def status_panel(state: State) -> Panel:
    headline = Text.assemble(
        (f" {state.state.upper()} ", _STATE_STYLES[state.state]),
        "  ",
        ", ".join(state.reasons),
        ("  WAKE UP " * state.nudge, "bold yellow"),
    )
    measures = Table.grid(padding=(0, 2))
    observed = f"{state.perclos_coverage or 0:.0%} of its window observed"
    measures.add_row("PERCLOS", number(state.perclos, ".3f"), observed)
    learning = "learning this person's blinks" * ("blinks" in state.baseline_pending)
    measures.add_row("Drowsiness", number(state.drowsiness), learning)
    blink = f"{state.blink_duration_s * 1000:.0f} ms each" if state.blink_duration_s else ""
    measures.add_row("Blinks a minute", number(state.blinks_per_min, ".0f"), blink)
    measures.add_row("GEEF-Net", number(state.fatigue_probability, ".2f"), state.fusion_note or "")
    if state.shelved_for_s:
        measures.add_row("Shelved for", f"{state.shelved_for_s:.0f} s")

    sensors = Table("Sensor", "Status", "Rate", "Quality", "", box=None, pad_edge=False)
    for kind, sensor in state.sensors:
        rate = "–" if sensor.rate_hz is None else f"{sensor.rate_hz:.0f} Hz"
        status = Text(sensor.status, _SENSOR_STYLES[sensor.status])
        sensors.add_row(kind, status, rate, number(sensor.quality, ".0%"), Text(sensor.detail or ""))

    hints = advice(("no_face",) if state.state == "vacant" else state.reasons)
    return Panel(
        Group(headline, "", measures, "", sensors, *(Text(f"\n{hint}", "yellow") for hint in hints)),
        title=Text(f"{state.console}{' (simulated)' if state.simulated else ''}"),
        subtitle=Text(f"{elapsed(state)[:-2]}, Ctrl-C stops"),
        width=100,
    )
