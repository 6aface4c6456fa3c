"""`towerwatch site`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from towerwatch.cli.guard import new_app
from towerwatch.errors import InputError, printable, require_file

if TYPE_CHECKING:
    from towerwatch.config import SiteFile

site = new_app("Look after every box of a site file: certificates, changes, health and retirement.")

SiteOption = Annotated[Path, typer.Option("--config", metavar="FILE", help="The site file.")]
_OTHER_HOLDERS = ("broker", "supervisor", "alarm-system")
_INSTALLED_BUT_FAILING, _UNREACHABLE = 1, 255
_TO_BROKERS = "Copy ca.pem, broker.pem, broker.key and revoked.crl to each broker, and restart it"


def _checked(config: Path) -> SiteFile:
    from towerwatch.check.site import check_site
    from towerwatch.config import SiteFile

    site_file = SiteFile(config)
    if not site_file.entries:
        raise InputError(f"config {config} lists no console; write each as [consoles.ID]")
    for finding in check_site(site_file, {}):
        if finding.status == "fail":
            raise InputError(f"config {config}: {finding.detail}; {finding.fix}")
    return site_file


@site.command()
def issue(
    config: SiteOption,
    renew: Annotated[bool, typer.Option("--renew", help="Also those that are not yet due.")] = False,
) -> None:
    """Make the certificates that are missing, revoked or in their last 90 days, in credentials/."""
    from towerwatch.fleet.authority import Authority
    from towerwatch.fleet.upkeep import CREDENTIALS

    site_file, folder = _checked(config), config.with_name(CREDENTIALS)
    if taken := {name.lower() for name in site_file.entries} & {"ca", *_OTHER_HOLDERS}:
        raise InputError(f"{min(taken)} names another holder of a certificate; rename that console")
    settings = filter(None, (site_file.console(name).broker for name in site_file.entries))
    if not (hosts := sorted({each.host for broker in settings for each in broker.brokers if each.tls})):
        raise InputError(f"config {config} has no mqtts:// broker; set broker.url")
    authority = Authority(folder, create=True)
    holders = {name: hosts if name == "broker" else [] for name in (*site_file.entries, *_OTHER_HOLDERS)}
    due = [name for name in holders if renew or authority.is_due(name, holders[name])]
    for name in due:
        print(f"{folder / name}.pem is valid until {authority.issue(name, holders[name]):%Y-%m-%d}")
    if "broker" in due:
        print(_TO_BROKERS)
    print("`towerwatch site push` takes the consoles' to their boxes" if due else "No certificate is due")


@site.command()
def revoke(
    name: Annotated[str, typer.Argument(help="A console, or another holder.")], config: SiteOption
) -> None:
    """Shut out every certificate that NAME has had, as after a theft."""
    from towerwatch.fleet.authority import Authority
    from towerwatch.fleet.upkeep import CREDENTIALS

    Authority(config.with_name(CREDENTIALS)).revoke(name)
    print(_TO_BROKERS)


@site.command()
def push(
    config: SiteOption,
    console: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this one. May be repeated.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="PATTERN", help="Each box's name for ssh, such as root@{console}.example.")
    ] = "{console}",
    bundle: Annotated[Path | None, typer.Option(metavar="FILE", help="Also install this release.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Keep it even where a check begins to fail.")
    ] = False,
) -> None:
    """Install the site file and each box's own credentials over ssh. It stops at a box that refuses."""
    from towerwatch.fleet.upkeep import install_over_ssh

    site_file = _checked(config)
    names = [site_file.console(name).console for name in console or site_file.entries]
    if len(names) > 1 and "{console}" not in host:
        raise InputError("--host names one box for several consoles; put {console} in it, or give --console")
    statuses = {}
    for name in names:
        print(f"== {name}", flush=True)
        address = host.replace("{console}", name)
        statuses[name] = install_over_ssh(
            config, name, address, bundle and require_file(bundle, "bundle"), force
        )
        if statuses[name] not in (0, _INSTALLED_BUT_FAILING, _UNREACHABLE):
            raise InputError(f"{name} did not take it, so the boxes after it were left alone; see above")
    for status, what in (
        (0, "In order"),
        (_INSTALLED_BUT_FAILING, "Need attention"),
        (_UNREACHABLE, "Not reached"),
    ):
        if these := [name for name in names if statuses[name] == status]:
            print(f"{what}: {', '.join(these)}")
    raise typer.Exit(any(statuses.values()))


@site.command()
def status(config: SiteOption) -> None:
    """Show how each box is. Exits with 1 if one is silent, has another site file or an equipment alarm."""
    from rich.console import Console
    from rich.table import Table

    from towerwatch.config import SiteFile
    from towerwatch.fleet.upkeep import survey
    from towerwatch.runtime.models import file_sha256

    site_file = SiteFile(config)
    if (shared := site_file.whole_site({})).broker is None:
        raise InputError(f"config {config} has no broker; set broker.url")
    headings = ("Console", "Version", "Certificate", "Free MB", "Clock", "Outbox", "Needs attention")
    table, in_order, wanted = Table(*headings, box=None, pad_edge=False), True, file_sha256(config)
    for row, health in survey(shared.broker, shared.site, list(site_file.entries)):
        notes = [reason for alarm in row.alarms if alarm.severity == "fault" for reason in alarm.reasons]
        notes += [row.status] * (row.live_state is None)
        notes += ["another site file"] * bool(health and health.site_sha256 != wanted)
        facts = health.columns if health else [""] * (len(headings) - 2)
        table.add_row(*map(printable, (row.console, *facts, ", ".join(notes))))
        in_order &= not notes
    Console(markup=False, emoji=False, highlight=False, width=120).print(table)
    raise typer.Exit(not in_order)


@site.command()
def retire(console: Annotated[str, typer.Argument(help="Its id.")], config: SiteOption) -> None:
    """Take a console whose box is gone off the brokers and the board, and revoke its certificate."""
    from towerwatch.config import load_console
    from towerwatch.fleet.upkeep import CREDENTIALS, forget_console

    retired = load_console(config, console)
    for broker in retired.broker.brokers if retired.broker else ():
        forget_console(broker, retired.site, console)
    if all((config.with_name(CREDENTIALS) / name).exists() for name in ("ca.key", f"{console}.pem")):
        revoke(console, config)
    print(f"{console} is retired. Remove [consoles.{console}] from {config}")
