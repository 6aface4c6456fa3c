"""Guards against two slips in sorting crops: swapped folders, and guesses that nobody checked."""

from towerwatch.errors import InputError
from towerwatch.vision.classifier import EyeClassifier
from towerwatch_training.eyes.dataset import EyeSet
from towerwatch_training.eyes.scores import THRESHOLD

# Far below chance, in both states.
_SWAPPED_AGREEMENT = 0.25
_FEWEST_OF_EACH = 5
# The bundled model is wrong in about one crop in fifty, so a real review changes some.
_UNREVIEWED_AGREEMENT = 0.995


def review_labels(eyes: EyeSet) -> str:
    """Refuses labels that the bundled model finds back to front. Returns how far it agrees with them."""
    agrees = (EyeClassifier().classify_with_mirror(eyes.crops)[0] >= THRESHOLD) == eyes.closed
    groups = {"everyone": eyes.people == eyes.people} | {name: eyes.people == name for name in eyes.everyone}
    for whose, own in groups.items():
        states = [agrees[own & (eyes.closed == closed)] for closed in (False, True)]
        if all(len(each) >= _FEWEST_OF_EACH and each.mean() < _SWAPPED_AGREEMENT for each in states):
            raise InputError(
                f"for {whose}, the eyes in open/ look closed and those in closed/ look open; swap them back"
            )
    said = f"The labels differ from the bundled model's guess in {(~agrees).sum()} of {len(eyes)} crops."
    if agrees.mean() >= _UNREVIEWED_AGREEMENT:
        said += (
            " If nobody has checked the guesses, stop: the new model would learn the old one's mistakes, "
            "and may raise more false alarms."
        )
    return said
