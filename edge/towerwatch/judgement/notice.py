"""What the core has to say beside its messages."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Notice:
    """Something was armed or disarmed. It goes to the log and the report."""

    time_s: float
    text: str
