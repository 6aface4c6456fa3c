from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config

from tests.support.cluster import dask_cluster
from tests.support.fusion import made_up
from towerwatch.errors import InputError
from towerwatch.parallel import workers
from towerwatch_training.fusion import protocols
from towerwatch_training.fusion.protocols import evaluate
from towerwatch_training.fusion.recipe import Architecture, Protocol, Recipe
from towerwatch_training.fusion.splits import early_and_late, time_blocks

QUICK = Recipe(baseline_s=0, epochs=2)
SHUFFLES = 12


def test_no_two_windows_that_overlap_are_on_opposite_sides():
    data = made_up()
    for learning, scored in [*time_blocks(data, 4), early_and_late(data, 0.2)]:
        same_record = data.records[learning][:, None] == data.records[scored]
        assert np.abs(data.start_s[learning][:, None] - data.start_s[scored])[same_record].min() == 6
    assert sum(scored for _, scored in time_blocks(data, 4)).tolist() == [1] * len(data)


def test_folds_on_a_dask_cluster_give_the_same_scores():
    arguments = (made_up(), QUICK, [Architecture.geef_net], [Protocol.new_person])
    with dask_cluster() as (address, tasks_done), workers(None, address):
        (there,) = evaluate(*arguments)
        assert tasks_done() > 0
    (here,) = evaluate(*arguments)
    assert there.metrics["auc"].value == pytest.approx(here.metrics["auc"].value, abs=1e-6)


def test_calibration_takes_the_start_of_each_state():
    early, late = early_and_late(data := made_up(), 0.2)
    assert (data.start_s[early].max(), data.start_s[late].min()) == (14, 20)
    assert early.sum() == 0.2 * len(data)


def test_every_protocol_finds_a_real_effect_and_paired_people_leaves_out_the_unpaired():
    data = made_up(windows=24)
    data = data[(data.people != "p0") | (data.labels == 0)]
    results = {r.trial.title: r for r in evaluate(data, QUICK, [Architecture.logistic], list(Protocol))}
    assert list(results) == ["within_person", "new_person", "paired_people"] + [
        f"calibration {n}0%" for n in "1234"
    ]
    assert min(result.metrics["auc"].value for result in results.values()) > 0.95
    assert results["new_person"].data.names == ["p0", "p1", "p2", "p3"]
    assert results["paired_people"].data.names == ["p1", "p2", "p3"]


@pytest.mark.parametrize("architecture", [Architecture.logistic, Architecture.geef_net])
def test_with_labels_shuffled_every_protocol_scores_chance(architecture, monkeypatch):
    """So few windows are learnt by heart, so any that reached both sides would lift the score."""
    monkeypatch.setattr(protocols, "CALIBRATION_FRACTIONS", (0.2,))
    monkeypatch.setattr("towerwatch_training.fusion.fitting._MEMBERS", 2)
    monkeypatch.setattr("towerwatch_training.fusion.fitting._UNCHECKED_STEPS", 8)
    data, aucs = made_up(people=3, windows=40), []
    for seed in range(SHUFFLES):
        shuffled = replace(data, labels=np.random.default_rng(seed).permutation(data.labels))
        results = evaluate(shuffled, replace(QUICK, seed=seed), [architecture], list(Protocol))
        aucs.append([[result.metrics[name].value for name in ("auc", "auc_alone")] for result in results])
    assert np.mean(aucs, axis=0) == pytest.approx(np.full((len(Protocol), 2), 0.5), abs=0.05)


def test_a_run_is_repeatable_on_any_back_end():
    def probabilities(seed):
        recipe = replace(QUICK, seed=seed)
        return evaluate(made_up(3), recipe, [Architecture.geef_net], [Protocol.new_person])[
            0
        ].scores.probability

    with parallel_config(backend="threading", n_jobs=3):
        in_parallel = probabilities(1)
    assert np.array_equal(in_parallel, probabilities(1))
    assert not np.array_equal(in_parallel, probabilities(2))


@pytest.mark.parametrize(
    ("keep", "protocol", "cause"),
    [
        (lambda d: d.labels == 1, Protocol.within_person, "one class only"),
        (
            lambda d: d.people < "p2",
            Protocol.new_person,
            "too few people: new_person needs 3 and the data has 2",
        ),
        (lambda d: (d.labels == 0) | (d.people == "p2"), Protocol.new_person, "only p2 has fatigued"),
        (lambda d: (d.labels == 1) == (d.people < "p2"), Protocol.calibration, "with both states"),
        (lambda d: d.start_s < 4, Protocol.within_person, "too little"),
    ],
)
def test_data_that_cannot_be_validated_is_refused_with_the_cause(keep, protocol, cause):
    data = made_up()
    with pytest.raises(InputError, match=cause):
        evaluate(data[keep(data)], QUICK, [Architecture.logistic], [protocol])
