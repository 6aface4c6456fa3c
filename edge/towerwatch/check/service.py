"""Asks the console that runs on this box how it is, which needs nobody in the seat and disturbs nothing."""

import json
import time
from collections.abc import Iterator

from towerwatch.check.finding import Finding, failed
from towerwatch.config import ConsoleConfig
from towerwatch.messages import State
from towerwatch.runtime.viewport import connect

# Long enough for a driver to retry, and for the wake command to time out.
_LEAST_UPTIME_S = 5.0
_ANSWER_S = 5.0


def check_service(config: ConsoleConfig) -> Iterator[Finding]:
    name, log = config.console, f"see `journalctl -u towerwatch@{config.console}`"
    try:
        state = _settled_state(config)
    except OSError, EOFError:
        yield Finding("service", "fail", f"{name} does not answer on this box", f"start it, or {log}")
        return
    yield Finding("service", "pass", f"{name} is running, and says {state.state}")
    for kind, sensor in state.sensors:
        if sensor.status in ("lost", "starting"):
            yield failed(kind, sensor.detail or "it sends nothing", "check its cable and power")
        elif sensor.status != "off":
            yield Finding(kind, "pass", "it delivers")
    for check, fault in (("wake output", "wake_failed"), ("recording", "recording_stopped")):
        if any(fault in alarm.reasons for alarm in state.equipment_alarms):
            yield Finding(check, "fail", f"the console reports {fault}", log)


def _settled_state(config: ConsoleConfig) -> State:
    slowest_s = _LEAST_UPTIME_S + max(source.connect_s for source in config.sources.values())
    deadline_s = time.monotonic() + slowest_s + _ANSWER_S
    with connect(config.folder) as console:
        while time.monotonic() < deadline_s and console.poll(_ANSWER_S):
            news, _picture = json.loads(console.recv_bytes()), console.recv_bytes()
            if news["state"]:
                state = State.model_validate(news["state"])
                waiting = any(sensor.status in ("lost", "starting") for _, sensor in state.sensors)
                if state.uptime_s >= (slowest_s if waiting else _LEAST_UPTIME_S):
                    return state
    raise TimeoutError
