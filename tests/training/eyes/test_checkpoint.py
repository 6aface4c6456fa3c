import pytest
import torch

from towerwatch.errors import InputError
from towerwatch.vision.classifier import BUNDLED_MODEL
from towerwatch_training.eyes.checkpoint import SUFFIX, load_checkpoint
from towerwatch_training.eyes.dataset import MRL_TEST_PEOPLE
from towerwatch_training.eyes.settings import SHIPPED


def test_the_shipped_weights_saw_only_mrls_training_people():
    shipped = load_checkpoint(SHIPPED)
    assert {stage.data for stage in shipped.history} == {"mrl.zip"}
    assert not shipped.seen_people & MRL_TEST_PEOPLE


def test_saving_keeps_weights_and_history(tmp_path):
    shipped, crops = load_checkpoint(SHIPPED), torch.randn(2, 24, 24, 1)
    shipped.save(tmp_path / "copy")
    copy = load_checkpoint(tmp_path / "copy")
    assert copy.history == shipped.history
    assert torch.equal(copy.network(crops), shipped.network(crops))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda file: file[:-100], "not a whole"),
        (lambda file: BUNDLED_MODEL.read_bytes(), "not a whole"),
        (lambda file: file.replace(b"towerwatch_eyes", b"somebodys_model"), "not a whole"),
        (lambda file: file.replace(b'"towerwatch_eyes":"1"', b'"towerwatch_eyes":"2"'), "newer"),
    ],
)
def test_an_unusable_checkpoint_is_refused(tmp_path, damage, words):
    (tmp_path / "bad").write_bytes(damage(BUNDLED_MODEL.with_suffix(SUFFIX).read_bytes()))
    with pytest.raises(InputError, match=words):
        load_checkpoint(tmp_path / "bad")
