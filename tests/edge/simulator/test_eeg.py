from itertools import islice

import numpy as np

from tests.support.signals import eeg, named_features, streamed
from towerwatch.simulator.eeg import eeg_blocks
from towerwatch.simulator.shift import Shift

SHIFT = Shift((("rested", 12), ("drowsy", 12), ("away", 12)))


def test_the_signal_does_not_depend_on_the_block_length():
    blocks = list(islice(eeg_blocks(SHIFT, block_s=0.1), 90))
    assert np.array_equal(np.hstack([block.samples_uv for block in blocks]), eeg(9, shift=SHIFT).samples_uv)


def test_it_follows_the_shift():
    block = eeg(33, shift=SHIFT)
    assert (
        named_features(block, 7)["eeg_ratio_slow_beta"] > 3 * named_features(block, 0)["eeg_ratio_slow_beta"]
    )
    assert streamed(block).quality("eeg").problem == "hum"
