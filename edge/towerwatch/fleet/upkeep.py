"""Looking after a whole site from one desk: changing its boxes, seeing how they are, and retiring one."""

import shlex
import subprocess
import tarfile
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from pydantic import ValidationError

from towerwatch.bus.connection import ANSWER_TIMEOUT_S, BrokerConnection, visitor_id
from towerwatch.bus.settings import BrokerSettings
from towerwatch.bus.subscriber import Subscriber
from towerwatch.errors import InputError, is_there
from towerwatch.fleet.heard import HeardHealth
from towerwatch.fleet.roster import ConsoleRow, Roster
from towerwatch.messages import RETAINED, STATE_PERIOD_S, topic

CREDENTIALS = "credentials"
"""The folder beside the site file, here and on each box."""
_UNPACK = """d=$(mktemp -d) && trap 'rm -rf "$d"' EXIT && cd "$d" && tar -x"""
_LISTEN_S = STATE_PERIOD_S + 1


def install_over_ssh(site: Path, console: str, host: str, bundle: Path | None, force: bool) -> int:
    """Returns the exit status of the box's installer, or 255 from ssh."""
    folder = site.with_name(CREDENTIALS)
    own = [path for end in ("pem", "key", "password") if is_there(path := folder / f"{console}.{end}")]
    files = {"site.toml": site} | ({"bundle.tar": bundle} if bundle else {})
    if own:
        files |= {f"{CREDENTIALS}/{path.name}": path for path in (*own, *folder.glob("ca.pem"))}
    options = ["--config", "site.toml", "--console", console, *["--force"] * force]
    options += ["--credentials", CREDENTIALS] * bool(own)
    installer = "tar -xf bundle.tar && bash towerwatch-*/install.sh" if bundle else "towerwatch-install"
    script = f"{_UNPACK} && {installer} {shlex.join(options)}"
    remote = f'$(test "$(id -u)" = 0 || echo sudo -n) sh -c {shlex.quote(script)}'
    with TemporaryFile() as parcel:
        with tarfile.open(fileobj=parcel, mode="w", dereference=True) as archive:
            for name, path in files.items():
                archive.add(path, name)
        parcel.seek(0)
        line = ["ssh", "-o", "ConnectTimeout=10", "--", host, remote]
        return subprocess.run(line, stdin=parcel, check=False).returncode


def survey(
    broker: BrokerSettings, site: str, consoles: list[str]
) -> list[tuple[ConsoleRow, HeardHealth | None]]:
    """Each console that is listed or heard, with its last health."""
    roster, healths = Roster((site, console) for console in consoles), dict[str, HeardHealth]()
    with Subscriber(broker, {topic(site, "+", name): 0 for name in RETAINED}) as subscriber:
        subscriber.require_broker()
        time.sleep(_LISTEN_S)
    for received in subscriber.take():
        roster.hear(received, 0)
        *_, console, name = received.topic.split("/")
        with suppress(ValidationError):
            if name == "health":
                health = HeardHealth.model_validate_json(received.payload)
                healths[console] = max(health, healths.get(console, health), key=lambda each: each.time)
    return [(row, healths.get(row.console)) for row in sorted(roster.rows(0), key=lambda row: row.console)]


def forget_console(settings: BrokerSettings, site: str, console: str) -> None:
    """Delete what one broker has retained of a console, with that console's own login."""
    prefix = topic(site, console, "")
    with BrokerConnection(settings, visitor_id("retire")) as connection:
        connection.subscribe({prefix + "availability": 0})
        if any(received.payload == b"online" for received in connection.listen(ANSWER_TIMEOUT_S / 4)):
            raise InputError(
                f"{console} is still online; run `towerwatch-install --uninstall` on its box first"
            )
        for name in RETAINED:
            connection.publish(prefix + name, b"")
        if all(received.payload for received in connection.listen(ANSWER_TIMEOUT_S)):
            raise InputError(
                f"broker {settings.url} did not let this login write under {prefix}; check its ACL"
            )
