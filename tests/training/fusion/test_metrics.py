from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as reference

from tests.support.fusion import TELLING, made_up
from towerwatch.signals.names import FEATURE_NAMES
from towerwatch_training.fusion.detector import Scores
from towerwatch_training.fusion.feature_statistics import compare_states
from towerwatch_training.fusion.metrics import lowest_plausible_auc, measure


def scores_of(probability):
    return Scores(probability, probability, probability > 0.5, np.zeros((len(probability), 2)))


def test_the_six_metrics_are_scikit_learns():
    data = made_up()[np.arange(290)]
    probability = np.clip(np.random.default_rng(0).normal(0.4 + 0.2 * data.labels, 0.2), 0, 1).round(1)
    flagged = probability > 0.5
    expected = {
        "auc": reference.roc_auc_score(data.labels, probability),
        "accuracy": reference.accuracy_score(data.labels, flagged),
        "balanced_accuracy": reference.balanced_accuracy_score(data.labels, flagged),
        "recall": reference.recall_score(data.labels, flagged),
        "specificity": reference.recall_score(data.labels, flagged, pos_label=0),
        "f1": reference.f1_score(data.labels, flagged),
    }
    found = measure(data, scores_of(probability), seed=0)
    assert {name: found[name].value for name in expected} == pytest.approx(expected)


def test_intervals_are_over_people_however_many_windows_each_has():
    data = made_up(people=4, windows=200)
    right = data.people != "p0"
    accuracy = measure(data, scores_of(np.where(right, data.labels, 1.0 - data.labels)), seed=0)["accuracy"]
    assert (accuracy.low, accuracy.value, accuracy.high) == (0.25, 0.75, 1)


def test_a_perfect_score_beats_chance_only_on_enough_windows():
    assert lowest_plausible_auc(made_up(1, windows=20), 1.0) < 0.5 < lowest_plausible_auc(made_up(1, 40), 1.0)
    assert lowest_plausible_auc(made_up(1, windows=90), 0.7) < 0.5


def test_feature_statistics_find_the_features_that_differ():
    differences = compare_states(made_up(people=10))
    significant = {each.feature for each in differences if each.q < 0.01}
    assert significant == {FEATURE_NAMES[column] for column in TELLING}
    assert (differences[0].cliffs_delta, differences[0].u) == (1, 100)
    assert all(each.q >= each.p for each in differences)


def test_a_constant_feature_is_no_finding():
    data = made_up()
    differences = compare_states(replace(data, features=np.ones_like(data.features)))
    assert {(each.cliffs_delta, each.q) for each in differences} == {(0, 1)}
