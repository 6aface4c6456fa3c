import json

import numpy as np
import onnx
import pytest

from tests.support.commands import wait_until
from tests.support.signals import between, carrying, eeg, gaze, muscle
from towerwatch.errors import InputError
from towerwatch.fusion.baseline import Baseline
from towerwatch.fusion.card import CARD_KEY, VERSION_KEY
from towerwatch.fusion.model import BUNDLED_MODEL, FusionModel
from towerwatch.fusion.scorer import FusionScorer
from towerwatch.fusion.smoothing import Smoother
from towerwatch.runtime.models import Calibrations
from towerwatch.samples import EegBlock
from towerwatch.sensors.blocks import at_most
from towerwatch.sensors.channels.brainflow_boards import load_brainflow
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS
from towerwatch.signals.windows import FEATURE_NAMES, Window, windows_of
from towerwatch.simulator.shift import Shift

SHIFT = Shift((("rested", 130), ("drowsy", 50)), person=77)
EEG, GAZE = eeg(180, shift=SHIFT), gaze(180, shift=SHIFT)
WINDOWS = list(windows_of([at_most(EEG, 60), at_most(GAZE, 60)]))
RESTED = 60
CHANCE = {"protocol": "", "windows": 40, "auc": 0.6, "auc_low": 0.4, "balanced_accuracy": 0.55}


def model_with(path, version="1", **changes):
    model = onnx.load(BUNDLED_MODEL)
    card = json.loads({entry.key: entry.value for entry in model.metadata_props}[CARD_KEY])
    card |= {"simulated": False, **changes}
    onnx.helper.set_model_props(model, {VERSION_KEY: version, CARD_KEY: json.dumps(card)})
    onnx.save(model, path)
    return path


def scores(scorer, windows=WINDOWS):
    return [scorer.score(window) for window in windows]


def without(columns):
    blank = np.zeros(len(FEATURE_NAMES))
    blank[columns] = np.nan
    return [Window(window.start_s, window.features + blank) for window in WINDOWS]


class Site(FusionScorer):
    def __init__(self, model, calibrations):
        self.calibrations = calibrations
        super().__init__(model, simulated=False)

    def hand_over(self, controller):
        super().hand_over(controller)
        if controller:
            found = self.calibrations.look_up(controller, 0)
            self.calibrate(found.model, found.unusable)


@pytest.fixture
def site(tmp_path):
    """A console with real sensors, a site model and calibrations."""
    (tmp_path / "own").mkdir()
    model_with(tmp_path / "own/c17.onnx", controller="c17")
    return Site(FusionModel(model_with(tmp_path / "site.onnx")), Calibrations(tmp_path / "own"))


def test_the_bundled_model_follows_a_simulated_stranger_but_never_alarms():
    results = scores(FusionScorer(FusionModel(BUNDLED_MODEL), simulated=True))
    assert not any(result.over_threshold for result in results[:RESTED])
    assert results[-1].probability > 0.9
    assert {(result.may_alarm, result.note) for result in results} == {(False, "not_calibrated")}
    assert sum(results[-1].gate) == pytest.approx(1)


def test_real_sensors_without_a_model_get_indices_and_no_probability():
    scorer = FusionScorer(None, simulated=False)
    assert {(result.probability, result.note) for result in scores(scorer, WINDOWS[:50])} == {
        (None, "no_model")
    }
    assert scorer.indices is None
    scores(scorer, WINDOWS[50:])
    assert scorer.indices["slow_over_beta"] > 2
    assert scorer.indices["pupil"] < 0.95


@pytest.mark.parametrize(("lost", "gate"), [(EEG_COLUMNS, (0, 1)), (EYE_COLUMNS, (1, 0))])
def test_a_lost_modality_gets_weight_0_and_the_other_carries_on(lost, gate):
    results = scores(FusionScorer(FusionModel(BUNDLED_MODEL), simulated=True), without(lost))
    assert {result.gate for result in results} == {gate}
    assert (results[RESTED].over_threshold, results[-1].over_threshold) == (False, True)


def test_a_window_with_nothing_usable_has_no_probability(site):
    result = site.score(without(slice(None))[0])
    assert (result.probability, result.note) == (None, "no_signal")


def test_a_hand_over_selects_the_calibration_and_starts_a_new_baseline(site):
    assert scores(site)[-1].note == "not_calibrated"
    site.hand_over("c17")
    results = scores(site)
    assert site.model.path.name == "c17.onnx"
    assert [result.note for result in results] == ["taking_baseline"] * 28 + [None] * (len(WINDOWS) - 28)
    assert [result.may_alarm for result in results] == [result.note is None for result in results]
    for other in ("c18", None):
        site.hand_over(other)
        assert (site.model.path.name, site.indices, scores(site)[-1].may_alarm) == ("site.onnx", None, False)


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"held_out": CHANCE}, "not_better_than_chance"),
        ({"held_out": None}, "not_better_than_chance"),
        ({"simulated": True}, "simulated_model"),
        ({"controller": "c17"}, "calibration_unusable"),
    ],
)
def test_a_calibration_that_cannot_be_trusted_is_advisory(site, tmp_path, changes, note):
    model_with(tmp_path / "own/c18.onnx", **{"controller": "c18", **changes})
    site.hand_over("c18")
    last = scores(site)[-1]
    assert (last.over_threshold, last.may_alarm, last.note) == (True, False, note)


@pytest.mark.parametrize("gamma_uv2", [3, 10, 18, 40, 200])
def test_talking_is_never_fatigue(site, gamma_uv2):
    rested = between(EEG, 0, 120)
    talking = carrying(rested, rested.samples_uv + muscle(rested, gamma_uv2) * (rested.times_s > 62))
    site.hand_over("c17")
    results = list(scores(site, windows_of([[talking]])))
    assert len(results) > 50 and not any(result.over_threshold for result in results)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"feature_names": ["eeg_other", *FEATURE_NAMES[1:]]}, "other features"),
        ({"feature_names": FEATURE_NAMES[::-1]}, "another order"),
        ({"version": "2"}, "upgrade"),
        ({"threshold": 7}, "threshold"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        FusionModel(model_with(tmp_path / "site.onnx", **changes))


def test_bad_files_are_refused_at_the_start_and_quietly(tmp_path, capfd):
    (tmp_path / "c1.onnx").write_bytes(BUNDLED_MODEL.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole ONNX"):
        Calibrations(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        Calibrations(tmp_path / "nowhere")
    assert capfd.readouterr() == ("", "")


def test_the_baseline_only_looks_back_and_waits_for_a_late_modality():
    baseline = Baseline(duration_s=9)
    for value in (1.0, 2.0, 9.0, 50.0):
        features = np.full(len(FEATURE_NAMES), np.nan)
        features[EEG_COLUMNS] = value
        baseline.learn(features)
    settled = baseline.learn(np.full(len(FEATURE_NAMES), 7.0))
    assert (baseline.values[0], baseline.values[-1]) == (2, 7)
    assert settled[0] == 7
    assert np.isnan(settled[-1])


def test_the_smoother_forgets_over_a_gap():
    smoother = Smoother(10)
    assert smoother.update(0, 4) == 4
    assert 1.5 < smoother.update(2, 0) < 2
    assert smoother.update(600, -3) == pytest.approx(-3)


def test_brainflows_synthetic_board_gets_a_score():
    load_brainflow()
    from brainflow import BoardIds, BoardShim, BrainFlowInputParams

    board = BoardShim(BoardIds.SYNTHETIC_BOARD, BrainFlowInputParams())
    board.prepare_session()
    try:
        board.start_stream()
        wait_until(lambda: board.get_board_data_count() >= 1250)
        samples_uv = board.get_board_data(1250)[board.get_eeg_channels(board.board_id)]
    finally:
        board.release_session()
    block = EegBlock(np.arange(1250) / 250, samples_uv, tuple(board.get_eeg_names(board.board_id)), 250)
    (result,) = scores(FusionScorer(FusionModel(BUNDLED_MODEL), simulated=True), windows_of([[block]]))
    assert result.gate == (1, 0)
