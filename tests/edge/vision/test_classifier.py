import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.eye_crops import eye_picture
from towerwatch.errors import InputError
from towerwatch.simulator.face import Look
from towerwatch.vision.classifier import BUNDLED_MODEL, MODEL_FORMAT, EyeClassifier, normalise, to_crop


@pytest.fixture(scope="module")
def classifier():
    return EyeClassifier()


@pytest.mark.parametrize(
    "look", [Look(), Look(eye_height=0.11), Look(glasses=True), Look(skin=90, iris=30, hair=20)]
)
@pytest.mark.parametrize("exposure", [0.25, 1.0])
def test_the_simulators_eyes_are_read(classifier, look, exposure):
    crops = np.stack([to_crop(eye_picture(closed, look)) for closed in (False, True)])
    closed, not_an_eye = classifier.classify((crops * exposure).astype(np.uint8))
    assert closed[0] < 0.3 and closed[1] > 0.7
    assert not_an_eye.max() < 0.5


def test_dark_saturated_and_noisy_crops_are_not_eyes(classifier):
    noise = np.random.default_rng(0).integers(0, 256, (24, 24))
    edge = np.tile(np.repeat([20, 200], 12), (24, 1))
    crops = np.array([noise * 0, noise * 0 + 255, noise, noise // 64, edge], np.uint8)
    assert classifier.classify(crops)[1].min() > 0.5


@given(arrays(np.uint8, st.tuples(st.integers(0, 3), st.just(24), st.just(24))))
def test_any_crops_get_probabilities_that_do_not_depend_on_their_neighbours(classifier, crops):
    together = np.stack(classifier.classify(crops), axis=1)
    assert together.shape == (len(crops), 2)
    assert ((together >= 0) & (together <= 1)).all()
    for crop, answer in zip(crops, together, strict=True):
        assert np.array_equal(np.ravel(classifier.classify(crop[None])), answer)


def test_with_the_mirror_a_left_and_a_right_eye_get_one_answer(classifier):
    crop = np.roll(to_crop(eye_picture(closed=False, look=Look(eye_height=0.06))), 3, axis=1)
    pair = np.stack([crop, crop[:, ::-1]])
    apart, (left, right) = classifier.classify(pair)[0], classifier.classify_with_mirror(pair)[0]
    assert left == right
    assert apart.min() - 1e-6 <= left <= apart.max() + 1e-6


def test_a_glint_does_not_flatten_the_rest_of_a_dark_crop():
    dark = to_crop(eye_picture(closed=False)) // 5
    glinting = dark.copy()
    glinting[:2, :2] = 255
    plain, lit = normalise(np.stack([dark, glinting]))
    assert np.abs(plain - lit)[2:].max() < 0.1


def test_the_bundled_card_describes_the_bundled_model():
    digest = hashlib.sha256(BUNDLED_MODEL.read_bytes()).hexdigest()
    assert digest in BUNDLED_MODEL.with_suffix(".md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda model: b"", "empty"),
        (lambda model: b"not a model at all", "not a whole TFLite"),
        (lambda model: model[: len(model) // 2], "not a whole TFLite"),
        (lambda model: model.replace(MODEL_FORMAT.encode(), b"towerwatch_eyes_v9"), "newer"),
        (lambda model: model.replace(b"towerwatch_eyes", b"somebodys_model"), "not a towerwatch eye model"),
    ],
)
def test_an_unusable_model_is_refused_without_library_noise(tmp_path, capfd, damage, words):
    path = tmp_path / "model.tflite"
    path.write_bytes(damage(BUNDLED_MODEL.read_bytes()))
    with pytest.raises(InputError, match=words):
        EyeClassifier(path)
    assert capfd.readouterr().err == ""
