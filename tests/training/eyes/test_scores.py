import numpy as np
import pytest

from towerwatch_training.eyes.scores import score


def test_balanced_accuracy_weighs_the_classes_alike():
    closed = np.array([True, True, False, False, False, False])
    result = score(closed, np.array([0.9, 0.2, 0.1, 0.1, 0.3, 0.6]))
    assert result.balanced_accuracy == pytest.approx((1 / 2 + 3 / 4) / 2)
    assert result.cells() == ["2", "4", "50.00", "75.00", "62.50", "75.00"]


def test_a_group_with_one_class_has_no_balanced_accuracy():
    assert score(np.array([True, True]), np.array([0.9, 0.2])).cells() == ["2", "0", "50.00", "-", "-", "-"]
