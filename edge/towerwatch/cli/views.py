"""Messages as lines of text, for programs and for logs."""

import json
from datetime import timedelta

from towerwatch.messages import Event, Message, State, topic
from towerwatch.runtime.advice import advice

# An unknown state that lasts this long is no passing glance, and gets its advice printed once.
_ADVISE_AFTER_S = 4.0


class JsonLines:
    def __init__(self, site: str, console: str, flush: bool = True) -> None:
        self._prefix = topic(site, console, "")
        self._flush = flush

    def announce(self, availability: str) -> None:
        self._print("availability", json.dumps(availability))

    def publish(self, message: Message) -> None:
        self._print(message.topic_name, message.model_dump_json())

    def _print(self, name: str, payload: str) -> None:
        print(f'{{"topic":"{self._prefix}{name}","payload":{payload}}}', flush=self._flush)


class ChangeLines:
    """A line for each change, and none while all stays the same."""

    def __init__(self) -> None:
        self._state: State | None = None
        self._unknown_since_s = 0.0
        self._advised: set[str] = set()

    def announce(self, availability: str) -> None:
        print(f"Console {availability}", flush=True)

    def publish(self, message: Message) -> None:
        if isinstance(message, Event):
            print(event_line(message), flush=True)
        elif isinstance(message, State):
            for line in self._changes(message):
                print(f"{elapsed(message)}  {line}", flush=True)
            self._state = message

    def _changes(self, state: State) -> list[str]:
        before, lines = self._state, []
        for kind, sensor in state.sensors:
            earlier = getattr(before.sensors, kind) if before else None
            if earlier is None and sensor.status in ("off", "starting", "ok"):
                continue
            if earlier is None or (earlier.status, earlier.detail) != (sensor.status, sensor.detail):
                lines.append(f"{kind} {sensor.status}" + (f": {sensor.detail}" if sensor.detail else ""))
        if before is None or before.state != state.state:
            self._unknown_since_s = state.uptime_s
            lines.append(
                with_reasons(state.state, state.reasons) + ("  [simulated]" if state.simulated else "")
            )
        if state.nudge and not (before and before.nudge):
            lines.append("nudge")
        if state.state == "unknown" and state.uptime_s - self._unknown_since_s >= _ADVISE_AFTER_S:
            lines += [line for line in advice(state.reasons) if line not in self._advised]
            self._advised.update(advice(state.reasons))
        return lines


class MessageLines:
    """A line for each state and event, as a subscriber gets them."""

    def announce(self, availability: str) -> None:
        print(f"availability  {availability}", flush=True)

    def publish(self, message: Message) -> None:
        if isinstance(message, Event):
            print(f"event         {event_line(message)}", flush=True)
        elif isinstance(message, State):
            measures = f"PERCLOS {number(message.perclos)}  GEEF-Net {number(message.fatigue_probability)}"
            state = with_reasons(message.state, message.reasons) + "  NUDGE" * message.nudge
            print(f"state         {elapsed(message)}  {measures:<28}  {state}", flush=True)


def number(value: float | None, style: str = ".2f") -> str:
    return "–" if value is None else format(value, style)


def elapsed(message: Message) -> str:
    seconds, tenths = divmod(round(message.uptime_s * 10), 10)
    return f"{timedelta(seconds=seconds)}.{tenths}"


def with_reasons(what: str, reasons: tuple[str, ...]) -> str:
    return f"{what} ({', '.join(reasons)})" if reasons else what


def event_line(event: Event) -> str:
    return f"{elapsed(event)}  " + with_reasons(
        f"{event.category} alarm {event.id} {event.phase}", event.reasons
    )


class Summary:
    """What a whole replay came to."""

    def __init__(self) -> None:
        self.latest: State | None = None
        self._states: dict[str, None] = {}
        self._episodes = self._nudges = 0

    def publish(self, message: Message) -> None:
        if isinstance(message, Event):
            self._episodes += (message.category, message.phase) == ("fatigue", "raised")
        elif isinstance(message, State):
            self._states[message.state] = None
            self._nudges += message.nudge and not (self.latest and self.latest.nudge)
            self.latest = message

    def __str__(self) -> str:
        states = ", ".join(self._states)
        return f"States seen: {states}. Fatigue episodes: {self._episodes}. Nudges: {self._nudges}."
