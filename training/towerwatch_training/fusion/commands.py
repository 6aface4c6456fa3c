"""`towerwatch-train fusion ...`"""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from towerwatch.cli.guard import new_app
from towerwatch.cli.options import SettingsOption
from towerwatch.errors import InputError, refuse_overwriting
from towerwatch.progress import progress_bar
from towerwatch_training.fusion.recipe import Architecture, Protocol, Recipe

app = new_app("Train, validate and calibrate GEEF-Net, the EEG and gaze model.")

Inputs = Annotated[list[Path], Argument(help="Recordings (.mcap), folders of them, or manifest tables.")]
BaselineS = Annotated[
    float,
    Option(min=0, max=3600, help="Compare features with each session's first seconds; 0 for not at all."),
]
SmoothingS = Annotated[
    float, Option(min=0, max=60, help="Average scores over about this long; 0 for not at all.")
]
Epochs = Annotated[int, Option(min=1, help="The most passes over the data; training stops early by itself.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed and data give the same result.")]

_SECONDS_PER_MINUTE = 60


@app.command()
def simulate(
    folder: Annotated[Path, Argument(help="Where to write a recording for each simulated controller.")],
    people: Annotated[int, Option(min=1, max=99)] = 4,
    minutes: Annotated[float, Option(min=0.5, max=10, help="Of each state, rested and drowsy.")] = 5,
) -> None:
    """Write rated recordings of simulated controllers, to try the other commands on."""
    from towerwatch_training.fusion.simulation import record_shift

    folder.mkdir(parents=True, exist_ok=True)
    with progress_bar("Simulating", people) as on_progress:
        for person in range(1, people + 1):
            name = f"sim{person:02}"
            record_shift(
                folder / f"{name}.mcap", name, person, minutes * _SECONDS_PER_MINUTE, Recipe.baseline_s
            )
            on_progress(person)
    print(f"Wrote {people} simulated recordings to {folder}")


@app.command()
def dataset(
    inputs: Inputs, baseline_s: BaselineS = Recipe.baseline_s, settings: SettingsOption = None
) -> None:
    """Count each person's usable windows, to see what is still to be recorded."""
    from towerwatch_training.fusion.loading import load_dataset
    from towerwatch_training.fusion.summaries import people_table, print_table

    data = load_dataset(inputs, baseline_s, settings)
    print_table(people_table(data))
    print(data)


@app.command()
def evaluate(
    inputs: Inputs,
    report: Annotated[Path, Option(help="The HTML report to write.")] = Path("fusion-report.html"),
    model: Annotated[
        list[Architecture] | None, Option(help="May be repeated. Default: logistic and geef_net.")
    ] = None,
    all_models: Annotated[bool, Option("--all-models", help="Every model that the sensors allow.")] = False,
    protocol: Annotated[
        list[Protocol] | None, Option(help="May be repeated. Default: all that the data allows.")
    ] = None,
    baseline_s: BaselineS = Recipe.baseline_s,
    smoothing_s: SmoothingS = Recipe.smoothing_s,
    epochs: Epochs = Recipe.epochs,
    seed: Seed = Recipe.seed,
    jobs: Annotated[int | None, Option(min=1, help="Folds to run at once. Default: one per core.")] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Run the folds on a Dask cluster, such as tcp://HOST:8786."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the metrics as JSON, a line per result.")] = False,
    settings: SettingsOption = None,
) -> None:
    """Find out how far a model from this data can be trusted, on known and on new people."""
    _require_writable(report, inputs)
    from towerwatch_training.fusion.loading import load_dataset

    data = load_dataset(inputs, baseline_s, settings)
    from towerwatch.parallel import workers
    from towerwatch_training.fusion.study import run_study

    recipe = Recipe(baseline_s=baseline_s, smoothing_s=smoothing_s, epochs=epochs, seed=seed)
    architectures = None if all_models else model or (Architecture.logistic, Architecture.geef_net)
    with workers(jobs, scheduler):
        study = run_study(data, recipe, architectures, protocol)
    from towerwatch_training.fusion.report import print_results, write_report

    write_report(study, _command_line(), report)
    print_results(study, as_json)
    if not as_json:
        print(f"Wrote {report}")


@app.command()
def train(
    inputs: Inputs,
    out: Annotated[Path, Option(help="The checkpoint to write.")] = Path("site.pt"),
    model: Architecture = Recipe.architecture,
    baseline_s: BaselineS = Recipe.baseline_s,
    smoothing_s: SmoothingS = Recipe.smoothing_s,
    epochs: Epochs = Recipe.epochs,
    seed: Seed = Recipe.seed,
    settings: SettingsOption = None,
) -> None:
    """Train the site's model. It is advisory until calibrated for a controller."""
    _require_writable(out, inputs)
    from towerwatch_training.fusion.loading import load_dataset

    data = load_dataset(inputs, baseline_s, settings)
    from towerwatch_training.fusion.deployment import train_site_model, verdict

    checkpoint = train_site_model(data, Recipe(model, baseline_s, smoothing_s, epochs, seed), _command_line())
    checkpoint.save(out)
    print(f"Trained on {checkpoint.card.data}.\n{verdict(checkpoint.card)}\nWrote {out}")


@app.command()
def calibrate(
    site: Annotated[Path, Argument(help="The checkpoint that `train` wrote.")],
    inputs: Inputs,
    controller: Annotated[str, Option(help="The pseudonym given at their hand-overs.")],
    out: Annotated[Path | None, Option(help="The checkpoint to write. Default: CONTROLLER.pt.")] = None,
    settings: SettingsOption = None,
) -> None:
    """Fit the site's model to one controller, and test it on their latest windows."""
    from pydantic import TypeAdapter, ValidationError

    from towerwatch.strict import Identifier, first_problem

    try:
        TypeAdapter(Identifier).validate_python(controller)
    except ValidationError as error:
        raise InputError(f"--controller {controller!r} is not an id{first_problem(error)}") from None
    out = out or Path(f"{controller}.pt")
    _require_writable(out, [site, *inputs])
    from towerwatch_training.fusion.checkpoint import load_checkpoint
    from towerwatch_training.fusion.deployment import calibrate_controller, verdict
    from towerwatch_training.fusion.loading import load_dataset

    site_model = load_checkpoint(site)
    data = load_dataset(inputs, site_model.card.baseline_s, settings)
    checkpoint = calibrate_controller(site_model, data, controller, _command_line())
    checkpoint.save(out)
    print(f"{verdict(checkpoint.card)}\nWrote {out}")


def _require_writable(output: Path, inputs: Sequence[Path]) -> None:
    """Checked first, so that no long run ends with nowhere to put its result."""
    refuse_overwriting(output, inputs)
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"{output} cannot be written; name a file in a folder that exists")


def _command_line() -> str:
    return shlex.join(["towerwatch-train", *sys.argv[1:]])
