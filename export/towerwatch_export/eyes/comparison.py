"""A new model beside the bundled one, on drawn eyes whose labels owe nothing to either."""

import torch

from towerwatch.errors import InputError
from towerwatch.vision.classifier import EyeClassifier
from towerwatch_training.eyes.augment import augment
from towerwatch_training.eyes.dataset import SOURCE_PX
from towerwatch_training.eyes.render import closedness, draw_eyes, random_gaps
from towerwatch_training.eyes.scores import THRESHOLD

_EYES, _SEED = 2000, 2
# Beyond the sampling noise of that many eyes.
_NOTABLY_MORE = 0.02


def compare_with_bundled(model: EyeClassifier) -> str:
    """Refuses a model that is wrong more often than right about both open and shut eyes."""
    torch.manual_seed(_SEED)
    gaps = random_gaps(_EYES)
    crops, shut = augment(draw_eyes(gaps, SOURCE_PX)).numpy(), closedness(gaps).numpy() >= THRESHOLD
    wrong = [(each.classify(crops)[0] >= THRESHOLD) != shut for each in (model, EyeClassifier())]
    if min(wrong[0][shut].mean(), wrong[0][~shut].mean()) > 0.5:
        raise InputError("this model takes open eyes for shut and shut for open; swap open/ and closed/ back")
    lines = [f"On {_EYES} drawn eyes (simulated, and no measure of accuracy):"]
    for mistake, harm, eyes in (("open", "false alarms", ~shut), ("shut", "missed sleeps", shut)):
        new, bundled = (each[eyes].mean() for each in wrong)
        warning = f" WORSE: expect more {harm}." * bool(new > bundled + _NOTABLY_MORE)
        lines.append(
            f"- It misreads {new:.1%} of the {mistake} ones, the bundled model {bundled:.1%}.{warning}"
        )
    return "\n".join(lines)
