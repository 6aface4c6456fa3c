"""Fits the model, and scores it on people whom it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from towerwatch.drowsiness.model import DrowsinessModel
from towerwatch.errors import InputError
from towerwatch.judgement.settings import PolicySettings
from towerwatch.samples import Floats
from towerwatch_training.drowsiness.table import STATES, Session

_ALERT, _LOW_VIGILANCE, _DROWSY = range(3)
_CUTS = np.linspace(0.05, 0.95, 19)


@dataclass(frozen=True)
class Scores:
    people: int
    blinks: int
    auc: float
    """Alert against drowsy, with one score for each person and state: the mean of their `drowsiness`."""
    auc_interval: tuple[float, float]
    """95%, from resampling people."""
    auc_by_fold: dict[str, float | None]
    auc_low_vigilance_against_drowsy: float | None
    three_class_accuracy: float
    share_over_threshold: dict[str, float]
    """Of each state's windows, averaged over people, at the default `policy.drowsiness_threshold`."""


def fit(sessions: Sequence[Session]) -> DrowsinessModel:
    """Each session weighs the same, however many blinks it has."""
    used = [session for session in sessions if session.state != "low_vigilance"]
    if len({session.state for session in used}) < 2:
        raise InputError(
            "validation by fold needs alert and drowsy people outside each fold; "
            "give more folds, or use --shipped"
        )
    counts = np.array([len(session.signs) for session in used])
    regression = LogisticRegression(alpha=0.1).fit(
        np.concatenate([session.signs for session in used]),
        np.repeat([session.state == "drowsy" for session in used], counts),
        sample_weight=np.repeat(1 / counts, counts),
    )
    return DrowsinessModel(
        format_version=1, bias=regression.intercept_[0].round(3), weights=regression.coef_[0].round(3)
    )


def evaluate(sessions: Sequence[Session], model: DrowsinessModel | None = None) -> Scores:
    """Without a model, each fold is scored by one fitted to the others."""
    states = np.array([STATES.index(session.state) for session in sessions])
    folds, people = (np.array([getattr(each, name) for each in sessions]) for name in ("fold", "person"))
    scores, over, guesses = np.empty((3, len(sessions)))
    threshold = PolicySettings().drowsiness_threshold
    for fold in np.unique(folds):
        own = folds == fold
        used = model or fit([session for session in sessions if session.fold != fold])
        running = [used.drowsiness(session.signs) for session in sessions]
        means = np.array([values.mean() for values in running])
        scores[own] = means[own]
        over[own] = np.array([(values > threshold).mean() for values in running])[own]
        cuts = (1 / 3, 2 / 3) if model else _best_cuts(means[~own], states[~own])
        guesses[own] = np.digitize(means[own], cuts)

    each_person = [np.flatnonzero(people == person) for person in np.unique(people)]
    draws = np.random.default_rng(0).integers(len(each_person), size=(500, len(each_person)))
    resampled = (np.concatenate([each_person[index] for index in draw]) for draw in draws)
    aucs = [auc for rows in resampled if (auc := _auc(states[rows], scores[rows])) is not None]
    low, high = np.quantile(aucs, (0.025, 0.975)).round(3).tolist()
    return Scores(
        people=len(each_person),
        blinks=sum(session.blinks for session in sessions),
        auc=_auc(states, scores) or 0.0,
        auc_interval=(low, high),
        auc_by_fold={str(f): _auc(states[folds == f], scores[folds == f]) for f in np.unique(folds)},
        auc_low_vigilance_against_drowsy=_auc(states, scores, _LOW_VIGILANCE),
        three_class_accuracy=round(float((guesses == states).mean()), 3),
        share_over_threshold={
            STATES[s]: round(float(over[states == s].mean()), 3) for s in np.unique(states)
        },
    )


def _auc(states: NDArray[np.int_], scores: Floats, other: int = _ALERT) -> float | None:
    if not ((states == other).any() and (states == _DROWSY).any()):
        return None
    compared = np.isin(states, (other, _DROWSY))
    return round(float(roc_auc_score(states[compared] == _DROWSY, scores[compared])), 4)


def _best_cuts(scores: Floats, states: NDArray[np.int_]) -> tuple[float, float]:
    pairs = combinations_with_replacement(_CUTS, 2)
    return max(pairs, key=lambda cuts: (np.digitize(scores, cuts) == states).sum())
