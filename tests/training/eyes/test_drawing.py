import numpy as np
import torch

from towerwatch.vision.classifier import EyeClassifier, to_crop
from towerwatch_training.eyes.augment import augment
from towerwatch_training.eyes.clutter import draw_clutter
from towerwatch_training.eyes.render import draw_eyes


def test_drawn_eyes_and_clutter_keep_their_meaning_through_augmentation():
    torch.manual_seed(0)
    closed = torch.arange(200) < 100
    eyes = draw_eyes(torch.where(closed, 0.03, 0.6), 40)
    classifier = EyeClassifier()
    for crops, least_right in (
        (np.stack([to_crop(eye) for eye in eyes.numpy()]), 0.95),
        (augment(eyes).numpy(), 0.85),
    ):
        closed_probability, not_an_eye = classifier.classify(crops)
        assert np.mean((closed_probability > 0.5) == closed.numpy()) > least_right
        assert np.mean(not_an_eye > 0.5) < 0.05
    assert np.mean(classifier.classify(augment(draw_clutter(eyes)).numpy())[1] > 0.5) > 0.7
