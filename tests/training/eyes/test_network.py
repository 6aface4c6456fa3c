import pytest
import torch

from towerwatch_training.eyes.network import Convolution, Dfnn
from towerwatch_training.eyes.settings import Size


@pytest.mark.parametrize("size", Size)
def test_fusion_weighs_the_branches_as_the_paper_does(size):
    network, crops = Dfnn(size).eval(), torch.randn(2, 24, 24, 1)
    assert torch.allclose(network(crops), 0.6 * network.dcnn(crops) + 0.4 * network.dnn(crops))


def test_the_paper_size_has_the_papers_layers():
    network = Dfnn(Size.paper)
    widths = [len(value) for value in network.parameters() if value.ndim == 2]
    assert widths == [32, 128, 128, 128, 128, 128, 512, 2, 256, 512, 256, 2]


def test_pooling_before_or_after_the_norm_is_the_same_function():
    layer, maps = Convolution(3, 4, pool=True), torch.randn(8, 3, 6, 6)
    layer(maps)
    layer.norm.eval()
    assert torch.allclose(layer(maps), layer.eval()(maps), atol=1e-6)
