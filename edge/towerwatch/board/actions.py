"""What a supervisor can do from the page, and what they are told came of it."""

import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, JsonValue

from towerwatch.board.feed import Feed
from towerwatch.board.history import Entry
from towerwatch.board.tiles import BOX, UNREACHABLE
from towerwatch.bus.send import send_through_broker
from towerwatch.errors import InputError
from towerwatch.messages import COMMAND
from towerwatch.strict import Identifier, StrictModel


class _FromSupervisor(StrictModel):
    site: str = Field(max_length=256)
    console: str = Field(max_length=256)
    by: str = Field(min_length=1, max_length=64)


class Order(_FromSupervisor):
    action: Literal["ack", "shelve", "handover", "close", "open"]
    alarm_ids: list[str] = Field(default=[], max_length=20)
    """For `ack`: those that were on the page."""
    duration_s: float | None = None
    controller: Identifier | None = None


class AlarmVerdict(_FromSupervisor):
    alarm_id: str = Field(min_length=1, max_length=256)
    true: bool
    note: str = Field(default="", max_length=1000)


def carry_out(feed: Feed, order: Order) -> str:
    """Returns the receipt. Raises InputError if nothing was done."""
    tile = feed.picture.tiles.get(f"{order.site}/{order.console}")
    if tile is None:
        raise InputError("there is no such console on this board")
    if order.action != "ack":
        _send(feed, order, order.model_dump(include={"duration_s", "controller"}, exclude_none=True))
        return f"{order.console} took the {order.action} command"
    unheard = f"it is {tile['status']}" if tile["status"] in UNREACHABLE else None
    for alarm_id in order.alarm_ids:
        if alarm_id != BOX and not unheard:
            try:
                _send(feed, order, {"id": alarm_id})
                continue
            except InputError as error:
                unheard = str(error)
        # A sound that cannot be stopped gets the speaker switched off.
        feed.silence(order.site, order.console, alarm_id, order.by)
    if unheard:
        return f"Acknowledged on this board only; {order.console} was not told: {unheard}"
    return f"{order.console} took the acknowledgement"


def give_verdict(feed: Feed, verdict: AlarmVerdict) -> str:
    what = str(verdict.true).lower()
    alarm = {"site": verdict.site, "console": verdict.console, "kind": "event", "alarm_id": verdict.alarm_id}
    events = list(feed.history.entries(alarm, limit=1))
    if not events:
        raise InputError("that alarm is not in this board's history")
    feed.history.add(
        [
            Entry(
                time.time(),
                verdict.site,
                verdict.console,
                "verdict",
                what,
                verdict.alarm_id,
                detail=verdict.note,
                by=verdict.by,
                simulated=events[0]["simulated"],
            )
        ]
    )
    return f"Alarm {verdict.alarm_id} is marked {what}"


def _send(feed: Feed, order: Order, given: dict[str, JsonValue]) -> None:
    envelope = {"action": order.action, "time": datetime.now(UTC), "by": order.by}
    send_through_broker(
        COMMAND.validate_python({**envelope, **given}), feed.broker, order.site, order.console
    )
