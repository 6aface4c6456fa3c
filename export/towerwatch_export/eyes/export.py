"""Convert, check, and only then write the model, its checkpoint and its card."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from towerwatch.errors import InputError
from towerwatch.vision.classifier import BUNDLED_MODEL, EyeClassifier
from towerwatch_export.eyes.card import model_card
from towerwatch_export.eyes.comparison import compare_with_bundled
from towerwatch_export.eyes.convert import to_int8
from towerwatch_export.eyes.parity import compare, drawn_crops
from towerwatch_training.eyes.checkpoint import SUFFIX, load_checkpoint
from towerwatch_training.eyes.dataset import load_eyes
from towerwatch_training.eyes.evaluation import Evaluation, answers, unseen_eyes
from towerwatch_training.eyes.scores import score, score_table

_CALIBRATION_SEED, _PARITY_SEED = 0, 1


def export_eyes(source: Path, out: Path, data: Sequence[Path]) -> None:
    if out.suffix != BUNDLED_MODEL.suffix:
        raise InputError(f"--out {out} must end in {BUNDLED_MODEL.suffix}")
    checkpoint = load_checkpoint(source)
    beside, card = out.with_suffix(SUFFIX), out.with_suffix(".md")
    for path in (beside, card):
        if path.exists() and not out.exists() and path.resolve() != source.resolve():
            raise InputError(f"{path} is not from an earlier export and would be replaced; change --out")
    eye_sets = {path.resolve().name: unseen_eyes(load_eyes(path), checkpoint) for path in data}

    model = to_int8(checkpoint.network, drawn_crops(_CALIBRATION_SEED))
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(model)
        int8 = EyeClassifier(Path(file.name))

    comparison = compare_with_bundled(int8)
    evaluations = [
        Evaluation(name, eyes, answers(eyes.crops, checkpoint, int8))
        for name, eyes in eye_sets.items()
        if len(eyes)
    ]
    answered = {"Drawn crops": answers(drawn_crops(_PARITY_SEED), checkpoint, int8)}
    answered |= {each.data: each.answers for each in evaluations}
    parities = {name: compare(both["DFNN"], both["DFNN int8"]) for name, both in answered.items()}
    for name, parity in parities.items():
        if not parity.passed:
            raise InputError(f"quantizing changes {source} too much ({name}: {parity}); train it for longer")
        print(f"{name}: {parity}.")
    for each in evaluations:
        bundled = score(each.eyes.closed, EyeClassifier().classify_with_mirror(each.eyes.crops)[0])
        print(f"\n{each.title}\n{score_table(each.summary() | {'The bundled model': bundled})}")
    print(f"\n{comparison}")

    command = ["towerwatch-export", "eyes", source.name, "--out", out.name]
    command += [word for name in eye_sets for word in ("--data", name)]
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(model)
    checkpoint.save(beside)
    text = model_card(out.name, model, checkpoint, parities, evaluations, comparison, command)
    card.write_text(text, encoding="utf-8")
    print(f"\nWrote {out}, its float weights {beside.name} and its card {card.name}")
