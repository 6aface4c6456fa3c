"""Floors a little under the published figures, so that a worse model or a changed crop is noticed."""

import pytest

from towerwatch_training.eyes.evaluation import evaluate_model
from towerwatch_training.eyes.settings import SHIPPED


@pytest.mark.parametrize(("data", "floor"), [("mrl.zip", 0.97), ("cew.zip", 0.935)])
def test_the_shipped_model_reads_unseen_people(real_data, data, floor):
    scores = evaluate_model(real_data / "eyes" / data, SHIPPED, None).summary()
    assert scores["DFNN int8"].balanced_accuracy > floor
    assert scores["DFNN"].balanced_accuracy - scores["DFNN int8"].balanced_accuracy < 0.002
