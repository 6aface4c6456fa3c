import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from towerwatch.signals.filters import CausalFilter
from towerwatch.signals.ring import RingBuffer


def filtered(samples, rate_hz, mains_hz, first_chunk):
    result = np.empty_like(samples)
    causal = CausalFilter(len(samples), rate_hz, mains_hz)
    for chunk in (slice(first_chunk), slice(first_chunk, None)):
        causal.apply(samples[:, chunk], result[:, chunk])
    return result


@pytest.mark.parametrize("rate_hz", [125, 512, 1000])
def test_it_passes_1_to_45_hz_and_stops_the_mains(rate_hz):
    frequencies_hz = np.array([1, 4, 10, 30, 45, 50, 60])
    waves = np.sin(2 * np.pi * np.outer(frequencies_hz, np.arange(10 * rate_hz) / rate_hz))
    power = 2 * filtered(60_000 + waves, rate_hz, (50.0, 60.0), rate_hz)[:, -2 * rate_hz :].var(axis=1)
    assert power[:5] == pytest.approx(1, abs=0.01)
    assert power[5:].max() < 1e-6


@given(st.integers(1, 499))
def test_it_is_scipys_recursive_filter_however_the_samples_are_cut(first_chunk):
    samples = np.random.default_rng(0).normal(0, 20, (2, 500))
    expected = samples - samples[:, :first_chunk].mean(axis=1, keepdims=True)
    for stage in (signal.butter(1, 0.05, "high", fs=250), signal.iirnotch(50, 50 / 0.8, fs=250)):
        expected = signal.lfilter(*stage, expected)
    assert filtered(samples, 250, (50.0,), first_chunk) == pytest.approx(expected, abs=1e-3)


@given(st.lists(st.integers(1, 10), min_size=1))
def test_the_ring_always_holds_the_newest_columns_in_order(counts):
    ring, written = RingBuffer(1, keep=10), 0
    for count in counts:
        ring.claim(count)[0] = np.arange(written, written + count)
        written += count
        assert ring.newest(10)[0].tolist() == list(range(written))[-10:]
