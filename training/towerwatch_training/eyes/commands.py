"""`towerwatch-train eyes ...`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from towerwatch.cli.guard import new_app
from towerwatch_training.eyes.settings import SHIPPED, UNSTATED_TERMS, Job, Size

app = new_app("Train and score the open-or-closed eye classifier.")

Data = Annotated[
    Path, Argument(help="A folder or zip of eye crops: in open/ and closed/, or with MRL's names.")
]
Out = Annotated[Path, Option(help="The checkpoint to write.")]
Steps = Annotated[int, Option(min=1, help="Batches of 128 crops.")]
HoldOut = Annotated[
    str, Option(help="Whom to score on instead of training on: a share of the people, or NAME,NAME.")
]
Terms = Annotated[str, Option(help="Who made the data and on what terms, for the model card.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]


@app.command()
def pretrain(
    data: Data,
    out: Out = Path("pretrained.safetensors"),
    size: Annotated[Size | None, Option(help="slim is the default and the shipped size.")] = None,
    start: Annotated[Path | None, Option(help="Go on from this checkpoint, or from `shipped`.")] = None,
    teacher: Annotated[Path | None, Option(help="Distil from this checkpoint.")] = None,
    steps: Steps = 8000,
    hold_out: HoldOut = "20%",
    terms: Terms = UNSTATED_TERMS,
    seed: Seed = 0,
) -> None:
    """Train every layer of the DNN and the DCNN, each by itself."""
    from towerwatch_training.eyes.stages import run_pretraining

    run_pretraining(Job(data, out, steps, hold_out, terms, seed), start, size, teacher)


@app.command()
def fine_tune(
    data: Data,
    out: Out = Path("eyes.safetensors"),
    start: Annotated[Path, Option(help="The checkpoint to start from.")] = SHIPPED,
    steps: Steps = 1000,
    hold_out: HoldOut = "20%",
    terms: Terms = UNSTATED_TERMS,
    seed: Seed = 0,
) -> None:
    """Fuse the branches and train with the features frozen."""
    from towerwatch_training.eyes.stages import run_fine_tuning

    run_fine_tuning(Job(data, out, steps, hold_out, terms, seed), start)


@app.command()
def evaluate(
    data: Data,
    model: Annotated[Path, Option(help="A checkpoint, or an exported .tflite.")] = SHIPPED,
    people: Annotated[
        str | None,
        Option(help="A share or names, as for --hold-out. Default: MRL's test people, else all unseen."),
    ] = None,
    report: Annotated[
        Path | None, Option(help="Also write an HTML page with ROC, confusion and worst mistakes.")
    ] = None,
) -> None:
    """Score the DNN, DCNN and DFNN on unseen people."""
    from towerwatch_training.eyes.evaluation import evaluate_model
    from towerwatch_training.eyes.scores import score_table

    evaluation = evaluate_model(data, model, people)
    print(f"{evaluation.title}\n{score_table(evaluation.summary())}")
    if report:
        from towerwatch_training.eyes.report import write_report

        write_report(evaluation, report)
        print(f"Wrote {report}")


@app.command()
def cut(
    video: Annotated[Path, Argument(help="A video of one person at the console.")],
    out: Annotated[Path, Option(help="The folder to add the crops to.")] = Path("crops"),
    person: Annotated[
        str | None, Option(help="A code for who it shows; by default the video's name.")
    ] = None,
    every: Annotated[float, Option(min=0, help="Seconds between crops that look alike.")] = 0.5,
) -> None:
    """Cut eye crops from a video, to sort into open/ and closed/."""
    from towerwatch_training.eyes.cut import cut_crops

    for folder, count in sorted(cut_crops(video, out, person or video.stem, every).items()):
        print(f"Wrote {count} crops to {out / folder}")
    print(f"Check each one and move it to {out / 'open'} or {out / 'closed'}; leave any you cannot judge.")
