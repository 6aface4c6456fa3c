import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.fusion import made_up
from towerwatch.errors import InputError
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS
from towerwatch_training.fusion.checkpoint import load_checkpoint
from towerwatch_training.fusion.deployment import calibrate_controller, train_site_model
from towerwatch_training.fusion.fitting import fit
from towerwatch_training.fusion.nets import Net
from towerwatch_training.fusion.recipe import Architecture, Recipe

QUICK = Recipe(baseline_s=0, smoothing_s=0, epochs=30)


@pytest.fixture(scope="module")
def site():
    return train_site_model(made_up(windows=60), QUICK, "train")


def test_geef_net_has_the_papers_layers():
    shapes = [
        tuple(p.shape[1:])
        for name, p in Net(Architecture.geef_net, 1, 1).named_parameters()
        if "weight" in name
    ]
    assert shapes == [(53, 96), (96, 48), (47, 96), (96, 48), (96, 48), (48, 2), (96, 96), (96, 48), (48, 1)]


@pytest.mark.parametrize("kept", [EEG_COLUMNS, EYE_COLUMNS, slice(0, 14)])
def test_it_copes_with_a_lost_modality_or_lost_channels(site, kept):
    strangers = made_up(columns=kept, seed=1)
    scores = site.detector.score(strangers)
    assert roc_auc_score(strangers.labels, scores.probability) > 0.85
    assert set(scores.gate[:, int(kept != EYE_COLUMNS)]) == {0}


def test_a_modality_that_training_never_saw_is_ignored():
    detector = fit(made_up(columns=EEG_COLUMNS), replace(QUICK, epochs=1))
    both, alone = (detector.score(made_up(columns=columns)) for columns in (slice(None), EEG_COLUMNS))
    assert np.array_equal(both.probability, alone.probability)
    with pytest.raises(InputError, match="eye_only needs a sensor"):
        fit(made_up(columns=EEG_COLUMNS), replace(QUICK, architecture=Architecture.eye_only))


def test_probabilities_are_calibrated_on_strangers():
    detector = fit(made_up(people=10, effect=0.6), replace(QUICK, epochs=12))
    strangers = made_up(people=40, effect=0.6, seed=1)
    probability = detector.score(strangers).probability
    assert probability.std() > 0.1
    for third in np.array_split(np.argsort(probability), 3):
        assert strangers.labels[third].mean() == pytest.approx(probability[third].mean(), abs=0.1)


def test_calibration_learns_a_controller_who_tires_the_other_way(site):
    contrary = made_up(people=1, windows=200, effect=-2, seed=2)
    assert roc_auc_score(contrary.labels, site.detector.score(contrary).probability) < 0.2
    card = calibrate_controller(site, contrary, "p0", "calibrate").card
    assert (card.controller, card.beats_chance) == ("p0", True)
    assert card.held_out.balanced_accuracy > 0.85


def test_a_calibration_on_noise_does_not_beat_chance(site):
    noise = made_up(people=1, windows=100, effect=0, seed=3)
    assert not calibrate_controller(site, noise, "p0", "calibrate").card.beats_chance


def test_windows_that_the_site_model_learnt_never_count_as_held_out(site):
    data = made_up(windows=60)
    assert calibrate_controller(site, data[data.start_s < 80], "p1", "calibrate").card.held_out is None


def test_calibration_needs_that_controller_in_both_states(site):
    data = made_up()
    with pytest.raises(InputError, match="no rated windows of p9; the data has p0, p1"):
        calibrate_controller(site, data, "p9", "")
    with pytest.raises(InputError, match="p1 has one class only"):
        calibrate_controller(site, data[data.labels == 0], "p1", "")


def test_a_checkpoint_comes_back_whole_or_is_refused(site, tmp_path):
    site.save(path := tmp_path / "site.pt")
    data = made_up()
    assert np.array_equal(
        load_checkpoint(path).detector.score(data).probability, site.detector.score(data).probability
    )

    whole = path.read_bytes()
    path.write_bytes(whole.replace(b'"towerwatch_fusion":"2"', b'"towerwatch_fusion":"3"'))
    with pytest.raises(InputError, match="newer"):
        load_checkpoint(path)
    for damaged in (whole[:9000], b"person,eeg\n", pickle.dumps(range(3))):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a whole fusion checkpoint"):
            load_checkpoint(path)
