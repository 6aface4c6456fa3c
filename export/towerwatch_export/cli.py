"""The `towerwatch-export` command."""

from towerwatch.cli.guard import new_app, run_app
from towerwatch_export.eyes.command import eyes
from towerwatch_export.fusion.command import fusion


def main() -> None:
    app = new_app("Convert a checkpoint into the file that the box loads.")
    app.command()(eyes)
    app.command()(fusion)
    run_app(app, "towerwatch-export", extra="export")
