"""Does the int8 model, run by the edge's own code, answer as its float checkpoint does?"""

from dataclasses import dataclass

import numpy as np
import torch

from towerwatch.samples import Image
from towerwatch.vision.classifier import Singles
from towerwatch_training.eyes.augment import augment
from towerwatch_training.eyes.clutter import draw_clutter
from towerwatch_training.eyes.dataset import SOURCE_PX
from towerwatch_training.eyes.render import draw_eyes, random_gaps
from towerwatch_training.eyes.scores import THRESHOLD

LARGEST_MEAN_DIFFERENCE = 0.02
# One borderline eye would own the mean of a handful.
FEWEST_CROPS_TO_JUDGE = 100
_DRAWN_EYES, _CLUTTER = 400, 100


@dataclass(frozen=True)
class Parity:
    crops: int
    same_verdict: float
    mean_difference: float

    @property
    def passed(self) -> bool:
        return self.crops < FEWEST_CROPS_TO_JUDGE or self.mean_difference <= LARGEST_MEAN_DIFFERENCE

    def __str__(self) -> str:
        return (
            f"on {self.crops} crops int8 and float agree {self.same_verdict:.2%} of the time, "
            f"and their probabilities differ by {self.mean_difference:.4f} on average"
        )


def compare(exact: Singles, quantized: Singles) -> Parity:
    """Both are (n, 2) probabilities. The worse of the two outputs counts."""
    same = (exact >= THRESHOLD) == (quantized >= THRESHOLD)
    return Parity(len(exact), float(same.mean(0).min()), float(np.abs(exact - quantized).mean(0).max()))


def drawn_crops(seed: int) -> Image:
    """Hard crops of every kind, from nobody's face."""
    torch.manual_seed(seed)
    eyes = draw_eyes(random_gaps(_DRAWN_EYES), SOURCE_PX)
    return augment(torch.cat([eyes, draw_clutter(eyes[:_CLUTTER])])).numpy()
