"""The `towerwatch-train` command."""

from towerwatch.cli.guard import new_app, run_app
from towerwatch_training.drowsiness import commands as drowsiness
from towerwatch_training.eyes import commands as eyes
from towerwatch_training.fusion import commands as fusion


def main() -> None:
    app = new_app("Train and validate towerwatch's models.")
    app.add_typer(eyes.app, name="eyes")
    app.add_typer(fusion.app, name="fusion")
    app.add_typer(drowsiness.app, name="drowsiness")
    run_app(app, "towerwatch-train", extra="train")
