"""An alarm's life, put together from its events."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class LoggedAlarm:
    id: str
    category: str
    subject: str
    start_s: float
    reasons: list[str] = field(default_factory=list)
    asleep: bool = False
    end_s: float | None = None
    ended_by: str = ""


def follow_alarm(alarms: dict[str, LoggedAlarm], time_s: float, event: dict[str, Any]) -> LoggedAlarm | None:
    """Returns the event's alarm, unless that was raised before the recording began."""
    if event["phase"] == "raised":
        alarms[event["id"]] = LoggedAlarm(event["id"], event["category"], event["subject"], time_s)
    if alarm := alarms.get(event["id"]):
        if event["phase"] == "cleared":
            alarm.end_s, alarm.ended_by = time_s, ", ".join(event["reasons"])
        else:
            alarm.reasons = list(dict.fromkeys((*alarm.reasons, *event["reasons"])))
            alarm.asleep |= alarm.category == "fatigue" and event["state"] == "asleep"
    return alarm
