"""Scenes with EEG and gaze, from simulated samples through the real features, GEEF-Net and core."""

import json
from dataclasses import replace
from itertools import count, islice

import numpy as np
import onnx
import pytest

from tests.support.console import Messages
from towerwatch.config import load_console
from towerwatch.fusion.card import CARD_KEY
from towerwatch.fusion.model import BUNDLED_MODEL
from towerwatch.inputs import TimedCommand
from towerwatch.messages import Handover
from towerwatch.runtime.models import load_models
from towerwatch.runtime.pipeline import Pipeline
from towerwatch.simulator.eeg import eeg_blocks
from towerwatch.simulator.measures import measures
from towerwatch.simulator.shift import Shift

BLOCK_S = 0.25


@pytest.fixture
def calibrated(tmp_path):
    """The bundled model, relabelled as controller c7's calibration."""
    model = onnx.load(BUNDLED_MODEL)
    (card,) = (entry for entry in model.metadata_props if entry.key == CARD_KEY)
    card.value = json.dumps(json.loads(card.value) | {"controller": "c7"})
    onnx.save(model, tmp_path / "c7.onnx")
    return {"eeg": "sim", "models": {"calibrations": tmp_path}}


def watch(script, settings, face=True, change=lambda block: block, handover_s=None):
    config, shift, messages = load_console(None, None, settings), Shift(script), Messages()
    pipeline = Pipeline(config, load_models(config, reads_frames=False), 0.0)
    pipeline.outputs.append(messages)
    pipeline.obey(TimedCommand(0.0, Handover(action="handover", time=0, controller="c7")))
    for block in islice(eeg_blocks(shift, BLOCK_S), round(shift.duration_s / BLOCK_S)):
        pipeline.take(change(block))
        if config.camera:
            pipeline.take(measures("eyes_open" if face else "away", block.time_s))
        if handover_s and block.time_s >= handover_s:
            handover_s = pipeline.obey(TimedCommand(block.time_s, Handover(action="handover", time=0)))
        pipeline.step(block.time_s, block.time_s)
    return [[message for message in messages if message.topic_name == name] for name in ("state", "event")]


def test_healthy_eeg_without_a_model_is_unknown():
    states, events = watch((("rested", 40),), {"eeg": "lsl:cap"})
    assert {state.state for state in states} == {"unknown"}
    assert (states[-1].reasons, states[-1].fatigue_probability) == (("no_model",), None)
    assert (states[-1].sensors.eeg.status, states[-1].simulated) == ("ok", False)
    assert [event.subject for event in events] == ["monitoring"]


def test_geef_net_alarms_after_most_of_a_minute_and_a_handover_resets_it(calibrated):
    states, events = watch((("rested", 150), ("drowsy", 75)), calibrated, handover_s=215)
    assert "normal" in {state.state for state in states}
    raised, cleared = (event for event in events if event.category == "fatigue")
    assert (raised.reasons, cleared.reasons) == (("fusion",), ("handover",))
    assert 150 + 36 < raised.uptime_s < 150 + 60
    assert states[-1].baseline_pending == ("signals",)


def test_simulated_eeg_raises_nothing_beside_a_real_camera(calibrated):
    states, events = watch((("rested", 150), ("drowsy", 75)), calibrated | {"camera": "0"})
    assert (states[-1].state, states[-1].fusion_note, events) == ("normal", "simulated_source", [])


def test_a_headset_on_the_desk_is_reported_within_ten_seconds_and_the_camera_carries_on():
    states, (event,) = watch((("rested", 20), ("away", 20)), {"eeg": "lsl:cap", "camera": "0"})
    assert (event.category, event.subject) == ("equipment", "eeg")
    assert event.uptime_s < 30
    assert (states[-1].state, states[-1].sensors.eeg.status) == ("normal", "poor")


def test_a_worn_headset_keeps_the_seat_from_being_vacant():
    states, events = watch((("rested", 25), ("away", 25)), {"eeg": "lsl:cap", "camera": "0"}, face=False)
    assert 35 < next(state.uptime_s for state in states if state.state == "vacant") < 45
    assert "eeg" not in {event.subject for event in events}, "a break is no equipment fault"


def test_talking_lowers_quality_and_raises_nothing():
    noise = np.random.default_rng(0)

    def talking(block):
        jaw_uv = noise.normal(0, 25, block.samples_uv.shape) if block.time_s > 10 else 0
        return replace(block, samples_uv=block.samples_uv + jaw_uv)

    states, events = watch((("rested", 60),), {"eeg": "lsl:cap", "camera": "0"}, change=talking)
    assert states[-1].sensors.eeg.quality < 0.5
    assert (states[-1].state, events) == ("normal", [])


def test_an_eeg_only_console_that_is_taking_its_baseline_raises_nothing(calibrated):
    states, events = watch((("rested", 80),), calibrated)
    assert ("taking_baseline",) in {state.reasons for state in states}
    assert (states[-1].state, events) == ("normal", [])


def test_a_calibration_outlasts_the_vacancy_before_its_controller_and_is_dropped_aloud(calibrated, caplog):
    caplog.set_level("INFO")
    config = load_console(None, None, calibrated | {"camera": "sim"})
    pipeline = Pipeline(config, load_models(config, reads_frames=False), 0.0)
    quarters = count()

    def see(look, seconds):
        for quarter in islice(quarters, 4 * seconds):
            pipeline.take(measures(look, quarter / 4))
            pipeline.step(quarter / 4, quarter / 4)
        return pipeline.models.fusion.calibrated_for

    see("eyes_open", 10), see("away", 100)
    pipeline.obey(TimedCommand(110, Handover(action="handover", time=0, controller="c7")))
    assert [see("away", 200), see("eyes_open", 10), see("away", 100), see("eyes_open", 5)] == ["c7"] * 4
    assert "dropped" not in caplog.text
    assert see("away", 180) is None
    assert "The calibration for c7 is dropped (left_seat)" in caplog.text
