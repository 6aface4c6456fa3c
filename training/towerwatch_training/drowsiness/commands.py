"""`towerwatch-train drowsiness`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from towerwatch.cli.guard import new_app
from towerwatch.errors import InputError, refuse_overwriting

app = new_app("The drowsiness model: three signs in a person's blinks, against their own baseline.")

TableArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A row per blink: fold, person, state, amplitude_z, duration_z, opening_speed_z.",
    ),
]


@app.command()
def evaluate(
    table: TableArgument,
    shipped: Annotated[
        bool, typer.Option("--shipped", help="Score the bundled model, and fit none.")
    ] = False,
    model: Annotated[Path | None, typer.Option("--model", metavar="FILE", help="Score this model.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")] = False,
) -> None:
    """Score each fold's people with a model fitted to the other folds."""
    if shipped and model:
        raise InputError("give --shipped or --model, not both")
    from towerwatch.drowsiness.model import load_model
    from towerwatch_training.drowsiness import card, fitting
    from towerwatch_training.drowsiness.table import read_sessions

    scores = fitting.evaluate(read_sessions(table), load_model(model) if shipped or model else None)
    print(json.dumps(asdict(scores)) if as_json else card.figures(scores))


@app.command()
def fit(
    table: TableArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The model, as .json.")],
    source: Annotated[
        str | None, typer.Option("--source", metavar="TEXT", help="Whose data it is, for the card.")
    ] = None,
) -> None:
    """Fit a model to everyone, for `models.drowsiness`. Its card is written beside it."""
    if out.suffix.lower() != ".json":
        raise InputError(f"--out {out}: name a .json file")
    refuse_overwriting(out, [table])
    from towerwatch_training.drowsiness import card, fitting
    from towerwatch_training.drowsiness.table import read_sessions

    sessions = read_sessions(table)
    scores, model = fitting.evaluate(sessions), fitting.fit(sessions)
    out.write_text(model.model_dump_json() + "\n")
    out.with_suffix(".md").write_text(card.card(model, scores, source or table.name), encoding="utf-8")
    print(card.figures(scores), out, sep="\n")
