"""Checks every console of a site file, without touching a sensor."""

import re
from collections import defaultdict

from towerwatch.check.finding import Finding, failed
from towerwatch.config import ConsoleConfig, SiteFile, Table, merge
from towerwatch.errors import InputError

# Such a name is given by each box to whatever is plugged into it.
_NUMBERED_DEVICE = re.compile(r"csi:\d*|\w+:/dev/(video|tty[A-Za-z]*|rfcomm)\d+|\w+:/dev/\w+/by-path/.*")


def check_site(site: SiteFile, overrides: Table) -> list[Finding]:
    path, entries = site.path, site.entries
    problems: defaultdict[str, list[str]] = defaultdict(list)
    consoles: list[ConsoleConfig] = []
    for name in entries:
        try:
            consoles.append(site.console(name, overrides))
        except InputError as error:
            problems[str(error).removeprefix(f"config {path}: ")].append(name)
    for console in consoles:
        for problem in console.slips:
            problems[problem].append(console.console)

    findings = []
    for problem, names in problems.items():
        who = "every console" if len(names) == len(entries) > 1 else ", ".join(names)
        findings.append(failed("config", f"{who}: {problem}"))
    findings += _similar_ids(list(entries)) + _shared_sensors(consoles, entries)
    valid = Finding("config", "pass", f"{path}: {len(entries)} valid console{'s' * (len(entries) > 1)}")
    if dotted := [name for each in consoles for name in (each.site, each.console) if "." in name]:
        detail = f"RabbitMQ would split an id with a dot, such as {dotted[0]}, into two topic levels"
        return [*(findings or [valid]), Finding("config", "warn", detail, "on that broker, use '-' instead")]
    return findings or [valid]


def _similar_ids(names: list[str]) -> list[Finding]:
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        spellings[name.casefold()].append(name)
    return [
        Finding("config", "fail", f"duplicate ids: {' and '.join(same)} differ only in case", "rename one")
        for same in spellings.values()
        if len(same) > 1
    ]


def _shared_sensors(consoles: list[ConsoleConfig], entries: dict[str, Table]) -> list[Finding]:
    users: defaultdict[str, list[str]] = defaultdict(list)
    labels: dict[str, str] = {}
    for console in consoles:
        own = merge({}, entries[console.console])
        for kind, source in console.sources.items():
            identity = source.identity
            # A local path in the shared settings means each box's own; written twice, it is a copied entry.
            is_per_box = source.box_local and (kind not in own or _NUMBERED_DEVICE.fullmatch(identity or ""))
            if identity and not is_per_box:
                users[identity].append(console.console)
                labels[identity] = f"{kind} {source.label}"
    fix = "give each its own sensor"
    return [
        Finding("config", "fail", f"{labels[identity]} is set for {' and '.join(names)}", fix)
        for identity, names in users.items()
        if len(names) > 1
    ]
