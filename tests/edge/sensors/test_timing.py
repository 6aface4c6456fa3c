"""Stories in simulated time: a device takes samples at true times, and they arrive late and in bursts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fake_device import stacked
from tests.support.fake_files import brain_uv
from towerwatch.samples import EegBlock, GazeBlock
from towerwatch.sensors.eeg_clock import Counter, EegClock, measured_rate_hz
from towerwatch.sensors.timeline import Timeline
from towerwatch.signals.windows import FEATURE_NAMES, WindowStream

RATE_HZ = 250
BRAIN = brain_uv(2, 30)
ALPHA = FEATURE_NAMES.index("eeg_abs_alpha")


def arrivals(true_s, burst_s=0.05, jitter_s=0.03):
    bursts = np.ceil(true_s / burst_s).astype(int)
    delays_s = 0.003 + np.random.default_rng(0).exponential(jitter_s, bursts.max() + 1)
    return np.maximum.accumulate(bursts * burst_s + delays_s[bursts])


def eeg_times(true_s, stamps_s, counts=None, counter=None, per_read=25):
    """The true and the given time of each sample that comes out."""
    clock, blocks = EegClock(RATE_HZ, counter), []
    for start in range(0, len(true_s), per_read):
        read = slice(start, start + per_read)
        block = EegBlock(stamps_s[read], true_s[None, read], ("Cz",), RATE_HZ)
        blocks += clock.place(block, None if counts is None else counts[read])
    blocks += clock.flush()
    return stacked(blocks, "samples_uv")[0], stacked(blocks, "times_s")


def gaze_times(true_s, device_s, arrived_s, per_read=10):
    # A driver learns of ten samples at a time.
    timeline, blocks, collected_s = Timeline(), [], np.repeat(arrived_s[9::10], 10)
    for start in range(0, len(true_s), per_read):
        read = slice(start, start + per_read)
        blocks += timeline.place(GazeBlock(device_s[read], true_s[read, None], None), collected_s[read])
    blocks += timeline.flush()
    return stacked(blocks, "direction_deg")[:, 0], stacked(blocks, "times_s")


def test_eeg_and_gaze_stay_within_20_ms_over_eight_hours_of_opposite_drift():
    numbers = np.arange(8 * 3600 * RATE_HZ, dtype=float)
    true_s = numbers / RATE_HZ * (1 + 100e-6)
    eeg_true_s, eeg_s = eeg_times(true_s, arrivals(true_s), numbers % 256, Counter(256), per_read=2500)
    assert len(eeg_s) == len(numbers)
    device_s = np.arange(8 * 3600 * 100) / 100
    true_s = device_s * (1 - 100e-6)
    gaze_true_s, gaze_s = gaze_times(true_s, device_s, arrivals(true_s, 0.01, 0.01), per_read=200)
    eeg_error_s = np.interp(gaze_true_s, eeg_true_s, eeg_s - eeg_true_s)
    apart_s = np.abs(eeg_error_s - (gaze_s - gaze_true_s))[gaze_true_s > 5].max()
    print(f"at most {1000 * apart_s:.1f} ms apart")
    assert apart_s < 0.02


def test_half_second_bursts_come_out_evenly_spaced():
    """brainflow-dev/brainflow#687"""
    numbers = np.arange(5000.0)
    true_s = (numbers + 1) / RATE_HZ
    kept_s, times_s = eeg_times(
        true_s, arrivals(true_s, 0.5, 0.001), numbers % 256, Counter(256), per_read=125
    )
    assert np.array_equal(kept_s, true_s)
    assert np.diff(times_s) == pytest.approx(1 / RATE_HZ, rel=0.021)


@pytest.mark.parametrize("lost", [1, 50, 255, 256, 300, 2500])
@pytest.mark.parametrize("counter", [Counter(256), Counter(256, step=2)])
def test_lost_samples_leave_a_gap_of_their_length_even_across_the_counters_wrap(lost, counter):
    numbers = np.delete(np.arange(6000.0), np.s_[1000 : 1000 + lost])
    true_s = numbers / RATE_HZ
    kept_s, times_s = eeg_times(true_s, arrivals(true_s, 0.02, 0.002), numbers * counter.step % 256, counter)
    assert np.array_equal(kept_s, true_s)
    assert times_s == pytest.approx(true_s, abs=0.03)
    assert np.diff(times_s).argmax() == 999


def test_a_counter_shared_by_a_packets_samples():
    numbers = np.delete(np.arange(2400.0), np.s_[1200:1224])
    counter = Counter(2**16, samples_per_packet=12)
    true_s = numbers / RATE_HZ
    _, times_s = eeg_times(true_s, arrivals(true_s, 0.02, 0.002), (numbers // 12 + 65_450) % 2**16, counter)
    assert np.diff(times_s).max() == pytest.approx(25 / RATE_HZ, rel=0.03)


@pytest.mark.parametrize(("lost", "jitter_s"), [(1, 0), (2500, 0), (2500, 0.01)])
def test_without_a_counter_the_stamps_show_the_gap(lost, jitter_s):
    """sccn/liblsl#117"""
    true_s = np.delete(np.arange(6000), np.s_[1000 : 1000 + lost]) / RATE_HZ
    _, times_s = eeg_times(true_s, arrivals(true_s, 0.02, jitter_s) if jitter_s else true_s)
    assert times_s == pytest.approx(true_s, abs=0.04 if jitter_s else 1e-6)


@pytest.mark.parametrize("between_s", [0.3, 0.6, 0.9])
def test_two_dropouts_in_quick_succession_both_stay_gaps(between_s):
    true_s = np.arange(6000) / RATE_HZ
    true_s = true_s[(true_s < 4) | ((true_s > 6) & (true_s < 6 + between_s)) | (true_s > 10)]
    kept_s, times_s = eeg_times(true_s, arrivals(true_s, 0.02, 0.005))
    assert len(kept_s) == len(true_s) and times_s == pytest.approx(true_s, abs=0.06)


def alpha_by_window(true_s, stamps_s, counter=None):
    clock, stream, alpha = EegClock(RATE_HZ, counter), WindowStream(0.0, 50), {}
    for read in np.array_split(np.arange(len(true_s)), len(true_s) // 125):
        numbers = np.round(true_s[read] * RATE_HZ)
        block = EegBlock(stamps_s[read], BRAIN[:, numbers.astype(int)], ("O1", "O2"), RATE_HZ)
        for placed in clock.place(block, numbers % 256):
            stream.add(placed)
            alpha |= {window.start_s: window.features[ALPHA] for window in stream.take(placed.time_s)}
    return {start_s: power for start_s, power in alpha.items() if np.isfinite(power)}


def test_band_powers_are_the_same_in_bursts_as_in_even_delivery():
    """brainflow-dev/brainflow#687"""
    true_s = np.arange(5000) / RATE_HZ
    even = alpha_by_window(true_s, true_s, Counter(256))
    assert len(even) > 5
    assert alpha_by_window(true_s, np.repeat(true_s[124::125], 125), Counter(256)) == pytest.approx(even)


def test_no_window_spans_a_ten_second_pause():
    """sccn/liblsl#117"""
    true_s = np.delete(np.arange(7500), np.s_[2500:5000]) / RATE_HZ
    starts_s = list(alpha_by_window(true_s, true_s))
    assert min(starts_s) < 10 < 20 < max(starts_s)
    assert not [start_s for start_s in starts_s if 5 < start_s < 20]


def test_a_link_that_stalls_and_catches_up_loses_and_moves_nothing():
    true_s = np.arange(2000) / 100
    arrived_s = np.where((true_s > 5) & (true_s < 7.5), 7.5, true_s)
    kept_s, times_s = gaze_times(true_s, true_s + 77, arrived_s)
    assert np.array_equal(kept_s, true_s)
    assert times_s == pytest.approx(true_s)


@pytest.mark.parametrize("step_s", [-47_722, -3600, -2, 2, 3600])
def test_a_device_clock_that_steps_or_wraps_moves_no_sample(step_s):
    true_s = np.arange(2000) / 100
    kept_s, times_s = gaze_times(true_s, true_s + step_s * (true_s >= 5), true_s)
    assert len(kept_s) == len(true_s)
    assert times_s == pytest.approx(kept_s, abs=1e-6)


def test_one_garbled_time_costs_few_samples():
    true_s = np.arange(1000) / 100
    kept_s, times_s = gaze_times(true_s, np.where(true_s == 5.03, 9e9, true_s), true_s)
    assert len(kept_s) > 990
    assert np.abs(times_s - kept_s).max() < 0.1


def test_a_block_that_is_repeated_for_ever_comes_out_once():
    device_s = np.tile(np.arange(10) / 100, 100)
    kept_s, _ = gaze_times(np.arange(1000.0), device_s, np.arange(1000) / 100)
    assert kept_s[:10].tolist() == list(range(10))
    # The last repeat is still waiting when the test flushes; a live stream is never flushed.
    assert kept_s[10:].min(initial=990) >= 990


@given(
    st.lists(st.tuples(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), st.floats(0, 3)), max_size=30)
)
def test_whatever_a_device_claims_times_rise_and_stay_out_of_the_future(reads):
    timeline, now_s, latest_s = Timeline(), 0.0, -np.inf
    for device_s, waited_s in reads:
        now_s += waited_s
        for block in timeline.place(GazeBlock(np.array(device_s), None, None), now_s):
            assert (np.diff(block.times_s, prepend=latest_s) > 0).all()
            latest_s = block.time_s
            assert latest_s < now_s + 0.3


@pytest.mark.parametrize("rate_hz", [125, 128, 250, 256, 500, 512, 800, 1000])
def test_the_rate_is_measured_through_rounding_bursts_and_gaps(rate_hz):
    true_s = np.arange(10 * rate_hz) / rate_hz
    with_gap_s = true_s + 3 * (true_s > 6)
    for stamps_s in (true_s, with_gap_s, true_s.round(3), true_s.round(2), arrivals(with_gap_s, 0.1, 0.005)):
        assert measured_rate_hz(stamps_s) == pytest.approx(rate_hz, rel=0.002)
    assert measured_rate_hz(true_s.round()) is None
