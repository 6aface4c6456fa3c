"""`towerwatch send`"""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.cli.options import BrokerOption, ConfigOption, SettingsOption, overrides
from towerwatch.errors import InputError
from towerwatch.ratings import SCALES

if TYPE_CHECKING:
    from towerwatch.config import ConsoleConfig
    from towerwatch.messages import Command

_LOCAL_TIMEOUT_S = 3.0
_AT_ONCE = 50
_ACTIONS = "ack, activity, close, handover, open, rating or shelve"
# The field that an action's VALUE fills, and how to write it.
_VALUES = {
    "ack": ("id", "`ack`, or `ack ALARM_ID`"),
    "handover": ("controller", "`handover`, or `handover PSEUDONYM` with letters, digits, '_', '.' or '-'"),
    "rating": ("value", "`rating 1..7 --scale samn-perelli` or `rating 1..9 --scale kss`"),
    "shelve": ("duration_s", "`shelve MINUTES`, from 0 to 60"),
    **{action: ("value", f"`{action}` with no value") for action in ("activity", "close", "open")},
}
_SCALES_BY_LETTERS = {scale.replace("_", ""): scale for scale in SCALES} | {"sp": "samn_perelli"}


def send(
    action: Annotated[str, typer.Argument(metavar="ACTION", help=f"{_ACTIONS}.")],
    value: Annotated[
        str | None,
        typer.Argument(
            metavar="[VALUE]",
            help="The rating; the next controller's pseudonym; minutes to shelve (default 15, 0 ends it); "
            "or the one alarm to acknowledge.",
        ),
    ] = None,
    scale: Annotated[
        str | None, typer.Option(metavar="SCALE", help="samn-perelli (1 to 7) or kss (1 to 9).")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Your role or pseudonym, for the audit.")
    ] = None,
    console: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="The console's id. May be repeated.")
    ] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every console that the config lists.")] = False,
    broker: BrokerOption = None,
    config: ConfigOption = None,
    settings: SettingsOption = None,
) -> None:
    """Give a running console a command, and wait for it to confirm.

    A console on this machine needs no broker. For example: send rating 5 --scale kss
    """
    from towerwatch.bus.login import read_login
    from towerwatch.bus.send import not_running_here, send_locally, send_through_broker
    from towerwatch.config import SiteFile

    command = _command(action.lower(), value, scale, by)
    site, failures = SiteFile(config), []
    names = list(site.entries) if everyone else list(dict.fromkeys(console or ()))
    if everyone and (console or not names):
        raise InputError("--all needs a --config that lists the consoles, and no --console")
    # Every name is looked up first, so that a misspelt one stops them all.
    targets = [
        site.console(name, overrides(settings, broker), as_supervisor=True) for name in names or (None,)
    ]

    def deliver(target: ConsoleConfig) -> None:
        if broker is None and send_locally(command, target.folder, _LOCAL_TIMEOUT_S):
            return
        not_here = f"not delivered: {not_running_here(target.folder)}; start it"
        if target.broker is None:
            raise InputError(f"{not_here}, or give --broker or --console")
        try:
            read_login(target.broker)
        except InputError as error:
            raise InputError(str(error) if broker else f"{not_here}. For the broker, {error}") from None
        send_through_broker(command, target.broker, target.site, target.console)

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for target, sent in [(target, threads.submit(deliver, target)) for target in targets]:
            try:
                sent.result()
                print(f"{target.console} took {_describe(command)}")
            except InputError as error:
                failures.append((target.console, error))
    if failures:
        (_, first), *others = failures
        also = f". Nor did it reach {', '.join(name for name, _ in others)}" if others else ""
        raise InputError(f"{first}{also}")


def _command(action: str, value: str | None, scale: str | None, by: str | None) -> Command:
    from pydantic import ValidationError

    from towerwatch.messages import COMMAND

    if action not in _VALUES:
        raise InputError(f"unknown action {action!r}; use {_ACTIONS}")
    field, usage = _VALUES[action]
    fields: dict[str, object] = {"action": action, "time": datetime.now(UTC), "by": by}
    if action == "rating":
        # The same number means alert on one scale and fatigued on the other, so there is no default.
        fields["scale"] = _SCALES_BY_LETTERS.get("".join(filter(str.isalpha, scale or "")).lower())
    try:
        if value is not None:
            fields[field] = 60 * float(value) if action == "shelve" else value
        return COMMAND.validate_python(fields)
    except ValueError as error:
        is_by = isinstance(error, ValidationError) and error.errors()[0]["loc"][-1:] == ("by",)
        fix = "give --by 1 to 64 printable characters" if is_by else f"write {usage}"
        raise InputError(f"cannot send that {action}; {fix}") from None


def _describe(command: Command) -> str:
    if command.action == "rating":
        return f"the rating {command.value} on {SCALES[command.scale].name}"
    if command.action == "handover":
        return f"the hand-over to {command.controller or 'an unnamed controller'}"
    if command.action != "shelve":
        return {
            "ack": "the acknowledgement",
            "activity": "the sign of activity",
            "close": "the closing of the position; it opens again when someone is seen there",
            "open": "the opening of the position",
        }[command.action]
    if command.duration_s == 0:
        return "the end of shelving"
    return f"the shelving for {command.duration_s / 60:g} min; sleep still alarms"
