"""Settings for the commands that concern a whole site and no single console."""

from pathlib import Path

from towerwatch.config import ConsoleConfig, Table, merge, read_site, validate_console


def site_config(path: Path | None, overrides: Table, broker: str | None) -> tuple[ConsoleConfig, list[str]]:
    """What the site's consoles share, and the ids that its config lists."""
    shared, entries = read_site(path) if path else ({}, {})
    table = merge(merge(shared, overrides), {} if broker is None else {"broker": broker})
    # A shared sensor section is often incomplete without each console's own entry.
    wanted = {key: value for key, value in table.items() if key not in ("camera", "eeg", "gaze")}
    return validate_console(wanted, path), list(entries)
