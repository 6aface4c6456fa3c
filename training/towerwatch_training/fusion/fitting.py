"""Fitting a detector to a site's data, and calibrating it to one controller.

The training rows are cut into folds, and each member of the net validates on one. Every row thus gets a
score from a member that never learnt from it, and those scores set the probability scale and the threshold.
"""

import copy
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from towerwatch.errors import InputError
from towerwatch.samples import Floats
from towerwatch_training.fusion.dataset import Dataset, require_both_states
from towerwatch_training.fusion.descent import BATCH, balanced_weights, descend
from towerwatch_training.fusion.detector import Detector, smoothed, tensors
from towerwatch_training.fusion.recipe import Architecture, Recipe
from towerwatch_training.fusion.splits import Split, people_blocks, time_blocks

_MEMBERS = 5
_LEAST_PEOPLE_TO_FOLD = 3
_LOGISTIC_PENALTIES = (1000.0, 100.0, 10.0, 1.0)
_LOGISTIC_ITERATIONS = 300
# With fewer windows of a state than this, the gaps between folds would leave nothing to learn from.
_LEAST_WINDOWS_TO_FOLD = 30
_UNCHECKED_STEPS = 30
_LEAST_SLOPE = 0.01
_THRESHOLDS = np.linspace(0.05, 0.95, 91)
_THRESHOLD_TOLERANCE = 0.01
_GENERATOR_LOCK = threading.Lock()


def fit(
    data: Dataset,
    recipe: Recipe,
    for_new_people: bool = True,
    on_epoch: Callable[[int], None] = lambda _: None,
) -> Detector:
    require_both_states(data, "the training data")
    folds = _folds(data, for_new_people)
    with _seeded(recipe.seed):
        detector = Detector(recipe, len(folds))
        detector.inputs.fit(*tensors(data), detector.net.usable_features())
        if not detector.inputs.known.any():
            raise InputError(
                f"{recipe.architecture} needs a sensor that the data lacks; choose another --model"
            )
        if recipe.architecture is Architecture.logistic:
            _fit_logistic(detector, data, folds)
        else:
            descend(detector, data, folds, recipe.epochs, on_epoch)
    _set_scale_and_threshold(detector, data, folds)
    return detector


def calibrate(site: Detector, data: Dataset) -> Detector:
    """A copy of the site's detector, fine-tuned on one controller's windows."""
    require_both_states(data, "the calibration data")
    detector, members = copy.deepcopy(site), site.net.members
    folds = time_blocks(data, members)
    if np.bincount(data.labels).min() >= _LEAST_WINDOWS_TO_FOLD and _can_learn(data, folds):
        with _seeded(site.recipe.seed):
            descend(detector, data, folds, site.recipe.epochs)
        _set_scale_and_threshold(detector, data, folds)
        return detector

    every_row = np.ones(len(data), dtype=bool)
    epochs = math.ceil(_UNCHECKED_STEPS / math.ceil(len(data) / BATCH))
    with _seeded(site.recipe.seed):
        descend(detector, data, [(every_row, ~every_row)] * members, epochs)
    # These scores are too good, having been learnt; but their midpoint is still where the states divide.
    with torch.no_grad():
        _, log_odds, _ = detector(*tensors(data))
    detector.intercept -= log_odds.numpy() @ balanced_weights(data.labels, every_row)
    detector.threshold.fill_(0.5)
    return detector


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    # torch has one random generator per process, and a cluster's worker may run folds on several threads.
    with _GENERATOR_LOCK:
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        yield


def _folds(data: Dataset, by_person: bool) -> list[Split]:
    if by_person and len(data.names) >= _LEAST_PEOPLE_TO_FOLD:
        folds = people_blocks(data, _MEMBERS)
        if _can_learn(data, folds):
            return folds
    folds = time_blocks(data, _MEMBERS)
    if not _can_learn(data, folds):
        raise InputError(f"there is too little to train on ({data}); record at least a minute of each state")
    return folds


def _can_learn(data: Dataset, folds: Sequence[Split]) -> bool:
    return all(
        checking.any() and len(set(data.labels[learning].tolist())) > 1 for learning, checking in folds
    )


@torch.no_grad()
def _fit_logistic(detector: Detector, data: Dataset, folds: Sequence[Split]) -> None:
    """Ridge logistic regression, its penalty chosen on the same folds as a net's stopping point."""
    values = detector.inputs(*tensors(data))[0].flatten(1).numpy()
    varying = np.ptp(values, axis=0) > 0
    values = values[:, varying]
    weights = balanced_weights(data.labels, np.ones(len(data), dtype=bool))
    trials = []
    for penalty in _LOGISTIC_PENALTIES:
        probability, models = np.zeros(len(data)), []
        for learning, checking in folds:
            model = LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=_LOGISTIC_ITERATIONS)
            models.append(model.fit(values[learning], data.labels[learning]))
            probability[checking] = expit(model.decision_function(values[checking]))
        trials.append((log_loss(data.labels, probability, sample_weight=weights), models))
        if len(trials) > 1 and trials[-1][0] > trials[-2][0]:
            break
    weight, bias = detector.net.classifier.parameters()
    weight.zero_()
    for member, model in enumerate(min(trials, key=lambda trial: trial[0])[1]):
        weight[member, varying, 0] = torch.tensor(model.coef_[0]).float()
        bias[member] = model.intercept_.item()


@torch.no_grad()
def _set_scale_and_threshold(detector: Detector, data: Dataset, folds: Sequence[Split]) -> None:
    by_member, gates = detector.by_member(*tensors(data))
    unseen = np.zeros(len(data))
    for member, (_, checking) in enumerate(folds):
        unseen[checking] = smoothed(
            data[checking], by_member[member].numpy()[checking], detector.recipe.smoothing_s
        )
    weights = balanced_weights(data.labels, gates[0].any(dim=1).numpy())
    slope, intercept = _platt(unseen, data.labels, weights)
    detector.slope.fill_(slope)
    detector.intercept.fill_(intercept)

    right = (expit(slope * unseen + intercept) > _THRESHOLDS[:, None]) == data.labels
    balanced_accuracy = right @ weights
    # The very best threshold fits noise; the middle of those that are nearly as good does not.
    nearly_best = _THRESHOLDS[balanced_accuracy >= balanced_accuracy.max() - _THRESHOLD_TOLERANCE]
    detector.threshold.fill_(np.median(nearly_best))


def _platt(log_odds: Floats, labels: np.ndarray, weights: Floats) -> Sequence[float]:
    """Platt's scaling, with his softened targets, which keep the slope finite when the states separate."""
    counts = np.bincount(labels)
    targets = np.where(labels, (counts[1] + 1) / (counts[1] + 2), 1 / (counts[0] + 2))

    def loss(line: Floats) -> float:
        scaled = line[0] * log_odds + line[1]
        return float(-weights @ (targets * log_expit(scaled) + (1 - targets) * log_expit(-scaled)))

    return list(minimize(loss, [1.0, 0.0], bounds=[(_LEAST_SLOPE, None), (None, None)]).x)
