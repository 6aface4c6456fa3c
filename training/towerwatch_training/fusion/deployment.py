"""The two models that a site deploys: its own, and that one calibrated to a controller."""

import numpy as np

from towerwatch.errors import InputError
from towerwatch.fusion.card import Card, HeldOut
from towerwatch.progress import progress_bar
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch_training.fusion.checkpoint import Checkpoint, digests
from towerwatch_training.fusion.dataset import Dataset, require_both_states
from towerwatch_training.fusion.detector import Detector
from towerwatch_training.fusion.fitting import calibrate, fit
from towerwatch_training.fusion.metrics import lowest_plausible_auc, measure
from towerwatch_training.fusion.recipe import Recipe
from towerwatch_training.fusion.splits import apart_from, early_and_late

# Both models hold out the same windows, so one set of recordings can serve for both.
_LEARNT_FRACTION = 0.7
_SIMULATED = "Its data was simulated: its scores say nothing about people. It never alarms on real sensors."


def train_site_model(data: Dataset, recipe: Recipe, command: str) -> Checkpoint:
    require_both_states(data)
    early, late = early_and_late(data, _LEARNT_FRACTION)
    with progress_bar("Training", recipe.epochs) as on_epoch:
        detector = fit(data[early], recipe, on_epoch=on_epoch)
    card = Card(
        architecture=recipe.architecture.value,
        feature_names=FEATURE_NAMES,
        baseline_s=recipe.baseline_s,
        smoothing_s=recipe.smoothing_s,
        threshold=detector.threshold.item(),
        simulated=bool(data.simulated.any()),
        held_out=_held_out(detector, data[late], "each known person's"),
        data=str(data[early]),
        command=command,
        seed=recipe.seed,
    )
    return Checkpoint(detector, card, digests(data[early]))


def calibrate_controller(site: Checkpoint, data: Dataset, controller: str, command: str) -> Checkpoint:
    if site.card.controller:
        raise InputError(f"that checkpoint is already calibrated for {site.card.controller}; give the site's")
    if controller not in data.names:
        raise InputError(f"there are no rated windows of {controller}; the data has {', '.join(data.names)}")
    own = data[data.people == controller]
    require_both_states(own, f"the data of {controller}")
    early, _ = early_and_late(own, _LEARNT_FRACTION)
    unseen = apart_from(own, early | np.isin(digests(own), site.learnt))
    detector = calibrate(site.detector, own[early])
    changes = {
        "controller": controller,
        "threshold": detector.threshold.item(),
        "simulated": site.card.simulated or bool(own.simulated.any()),
        "held_out": _held_out(detector, own[unseen], "this controller's"),
        "data": f"{site.card.data}; calibrated on {own[early]}",
        "command": f"{site.card.command}\n{command}",
    }
    return Checkpoint(detector, site.card.model_copy(update=changes), site.learnt)


def _held_out(detector: Detector, data: Dataset, whose: str) -> HeldOut | None:
    if not data.has_both_states:
        return None
    metrics = measure(data, detector.score(data), detector.recipe.seed)
    return HeldOut(
        protocol=f"the last {1 - _LEARNT_FRACTION:.0%} of {whose} windows of each state",
        windows=len(data),
        auc=metrics["auc"].value,
        auc_low=lowest_plausible_auc(data, metrics["auc"].value),
        balanced_accuracy=metrics["balanced_accuracy"].value,
    )


def verdict(card: Card) -> str:
    """How the model scored and what it will be allowed to do, for a person to read."""
    if held := card.held_out:
        score = (
            f"On {held.protocol} ({held.windows} windows, held out): AUC {held.auc:.3f}, at least "
            f"{held.auc_low:.2f} (95% interval); balanced accuracy {held.balanced_accuracy:.3f}."
        )
    else:
        score = "No windows of both states were left to hold out, so it has no score."
    if card.controller is None:
        use = "It raises no alarm until it is calibrated for the controller in the seat."
    elif card.beats_chance:
        use = f"It may raise an alarm while {card.controller} is in the seat."
    else:
        use = "It has not been shown to beat chance and will raise no alarm; record and rate more."
    return "\n".join([score, use, *([_SIMULATED] if card.simulated else [])])
