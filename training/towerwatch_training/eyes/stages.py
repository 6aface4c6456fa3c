"""A training command from end to end: split by person, fit, save, and score on those held out."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from towerwatch.errors import InputError
from towerwatch.vision.classifier import CLOSED
from towerwatch_training.eyes import fit
from towerwatch_training.eyes.checkpoint import Checkpoint, Stage, load_checkpoint
from towerwatch_training.eyes.dataset import MRL_TEST_PEOPLE, EyeSet, choose_people, load_eyes
from towerwatch_training.eyes.network import Dfnn
from towerwatch_training.eyes.review import review_labels
from towerwatch_training.eyes.scores import predict, score, score_table
from towerwatch_training.eyes.settings import Job, Size


def run_pretraining(job: Job, start: Path | None, size: Size | None, teacher: Path | None) -> None:
    if start and size:
        raise InputError("a checkpoint keeps its size; give --start or --size, not both")
    teaching = load_checkpoint(teacher) if teacher else None
    torch.manual_seed(job.seed)
    checkpoint = load_checkpoint(start) if start else Checkpoint(Dfnn(size or Size.slim), [])
    if teaching:
        # A pupil has in effect seen whoever its teacher saw.
        checkpoint = Checkpoint(checkpoint.network, teaching.history + checkpoint.history)
    command = _command("pretrain", job, start=start, size=size, teacher=teacher)
    learn = partial(
        fit.pretrain, checkpoint.network, steps=job.steps, teacher=teaching.network if teaching else None
    )
    _run(job, checkpoint, command, learn)


def run_fine_tuning(job: Job, start: Path) -> None:
    checkpoint = load_checkpoint(start)
    torch.manual_seed(job.seed)
    learn = partial(fit.fine_tune, checkpoint.network, steps=job.steps)
    _run(job, checkpoint, _command("fine-tune", job, start=start), learn)


def _run(job: Job, checkpoint: Checkpoint, command: str, learn: Callable[[EyeSet], None]) -> None:
    if job.out.is_dir():
        raise InputError(f"--out {job.out} is a folder; name a file, such as eyes.safetensors")
    training, held_out = _split(job)
    review = review_labels(training)
    job.out.parent.mkdir(parents=True, exist_ok=True)
    unseen = held_out.of(held_out.everyone - checkpoint.seen_people)
    scores = {}
    if len(unseen) and checkpoint.history:
        scores["DFNN before"] = score(
            unseen.closed, predict(checkpoint.network, unseen.crops)["DFNN"][:, CLOSED]
        )

    print(review, f"Training on {training}.", sep="\n", flush=True)
    learn(training)
    stage = Stage(
        command=command,
        data=job.data.resolve().name,
        terms=job.terms,
        crops=len(training),
        people=sorted(training.everyone),
        held_out=sorted(held_out.everyone),
    )
    Checkpoint(checkpoint.network, [*checkpoint.history, stage]).save(job.out)

    if len(unseen):
        for name, probabilities in predict(checkpoint.network, unseen.crops).items():
            scores[name] = score(unseen.closed, probabilities[:, CLOSED])
        print(f"Scores on {unseen}, held out:\n{score_table(scores)}")
    else:
        print("No unseen person was held out, so there is no score. Run `evaluate` on other people.")
    print(f"Wrote {job.out}")


def _split(job: Job) -> tuple[EyeSet, EyeSet]:
    """MRL's test people are on neither side: they are kept for `evaluate`."""
    eyes = load_eyes(job.data)
    eyes = eyes.of(eyes.everyone - MRL_TEST_PEOPLE)
    if not len(eyes):
        raise InputError(f"{job.data} holds only MRL's test people, who are never trained on; add others")
    held_out = choose_people(eyes, job.hold_out)
    training = eyes.of(eyes.everyone - held_out)
    for state, present in (("closed", training.closed), ("open", ~training.closed)):
        if not present.any():
            raise InputError(f"{job.data} has no {state} eyes to train on; add some, or lower --hold-out")
    return training, eyes.of(held_out)


def _command(name: str, job: Job, **options: object) -> str:
    """The command again for the model card, without this machine's folders."""
    options |= {"out": job.out, "steps": job.steps, "hold-out": job.hold_out, "seed": job.seed}
    words = ["towerwatch-train", "eyes", name, job.data.resolve().name]
    for option, value in options.items():
        if value is not None:
            words += [f"--{option}", value.name if isinstance(value, Path) else str(value)]
    return shlex.join(words)
