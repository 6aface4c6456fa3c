from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

from tests.support.signals import between, carrying, eeg, muscle, named_features, noise, sine, streamed
from towerwatch.signals.names import BANDS_HZ
from towerwatch.simulator.eeg import MONTAGE

MUSE = ("TP9", "AF7", "AF8", "TP10")
HEADSETS = [(125, ("ch1",)), (256, MUSE), (1000, tuple(f"ch{number}" for number in range(1, 65)))]
CLEAN = {rate_hz: eeg(5, rate_hz, channels) for rate_hz, channels in HEADSETS}
FAULTS = {
    "zeros": ("flat", lambda block: 0.0),
    "missing": ("flat", lambda block: np.nan),
    "garbage": ("flat", lambda block: noise(block, 1e200)),
    "shorted": ("flat", lambda block: 3000 + noise(block, 0.3)),
    "at the rail": ("railed", lambda block: -187_500 + noise(block, 1)),
    "clipping": ("railed", lambda block: np.clip(sine(block, 2, 2000) + noise(block, 20), -1000, 1000)),
    "50 Hz only": ("hum", lambda block: sine(block, 50.1, 300) + noise(block, 5)),
    "60 Hz only": ("hum", lambda block: 40_000 + sine(block, 60, 30) + noise(block, 1)),
    "clenched jaw": ("muscle", lambda block: block.samples_uv + muscle(block, 200)),
    "loose electrode": ("artefact", lambda block: block.samples_uv + sine(block, 2.3, 800)),
}


@pytest.mark.parametrize("rate_hz", [125, 200, 512, 1000, 2048])
def test_band_powers_are_scipys_welch_despite_offset_drift_and_hum(rate_hz):
    clean = eeg(17, rate_hz, MONTAGE[:8])
    dirty = carrying(clean, clean.samples_uv + 60_000 - 20 * clean.times_s + sine(clean, 59.95, 150))
    features = named_features(dirty, index=6)
    bins_hz, density = welch(between(clean, 12, 17).samples_uv, rate_hz, nperseg=2 * rate_hz)
    for band, (low_hz, high_hz) in BANDS_HZ.items():
        expected = density[:, (bins_hz >= low_hz) & (bins_hz < high_hz)].sum(axis=1).mean() / 2
        assert features[f"eeg_abs_{band}"] == pytest.approx(expected, rel=0.02)


def test_known_waves_give_known_features():
    block = eeg(5, channels=("F3", "F4", "O1", "O2"))
    alpha_uv = np.array([[10], [20], [30], [30]])
    features = named_features(
        carrying(block, sine(block, 11, alpha_uv) + sine(block, 6, 10) + sine(block, 20, 5))
    )
    expected = {
        "eeg_abs_alpha": 287.5,
        "eeg_abs_theta": 50,
        "eeg_total_power": 350,
        "eeg_rel_beta": 12.5 / 350,
        "eeg_ratio_theta_beta": 4,
        "eeg_ratio_slow_beta": 27,
        "eeg_frontal_alpha": 125,
        "eeg_occipital_ratio_slow_beta": 40,
        "eeg_asym_f4_f3_alpha": np.log(4),
        "eeg_peak_alpha_hz": 11,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_what_a_headset_lacks_is_missing_and_never_zero():
    features = named_features(CLEAN[256])
    missing = [name for name, value in features.items() if name.startswith("eeg") and np.isnan(value)]
    assert len(missing) == 12 + 3 * 6
    assert features["eeg_frontal_alpha"] > 0


def test_a_bad_channel_is_left_out_of_every_feature():
    block = eeg(5, channels=("F3", "F4", "O1"))
    without = named_features(replace(block, samples_uv=block.samples_uv[1:], channels=("F4", "O1")))
    block.samples_uv[0] = sine(block, 50, 500)
    assert named_features(block) == pytest.approx(without, rel=1e-4, nan_ok=True)
    assert {name: how for name, how in streamed(block).electrodes().items() if how != "good"} == {"F3": "hum"}
    assert streamed(block).quality("eeg").usable_fraction == pytest.approx(2 / 3)


@pytest.mark.parametrize("rate_hz", CLEAN)
def test_healthy_channels_pass(rate_hz):
    quality = streamed(CLEAN[rate_hz]).quality("eeg")
    assert (quality.usable_fraction, quality.problem, quality.worn) == (1, None, True)


@pytest.mark.parametrize("rate_hz", CLEAN)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_on_every_channel_is_found_with_no_good_one_to_compare(rate_hz, fault):
    problem, make = FAULTS[fault]
    stream = streamed(replace(carrying(CLEAN[rate_hz], make(CLEAN[rate_hz])), rail_uv=187_500), mains_hz=50)
    assert stream.quality("eeg").problem == problem
    assert stream.quality("eeg").usable_fraction == 0
    assert np.isnan(stream.take(5)[0].features).all()


def test_one_wired_input_among_railed_ones_is_enough():
    block = eeg(5, channels=MONTAGE[:8])
    block.samples_uv[1:] = 187_500
    assert streamed(block).quality("eeg").problem is None


def test_a_headset_on_the_desk_is_reported_within_10_s_and_recovers_unaided():
    block = eeg(40)
    desk = carrying(block, 90_000 + sine(block, 50, 200) + noise(block, 2))
    stream = streamed(between(block, 0, 10.3), between(desk, 10.3, 18))
    assert (stream.quality("eeg").problem, stream.quality("eeg").worn) == ("hum", False)
    stream.add(between(desk, 18, 24.6))
    stream.add(between(block, 24.6, 31))
    assert stream.quality("eeg").usable_fraction == 1
    assert stream.take(31)[-1].features[:5] == pytest.approx(
        streamed(block).take(40)[13].features[:5], rel=0.05
    )


def test_talking_lowers_quality_but_the_headset_is_still_worn():
    block = eeg(5)
    block.samples_uv[10:] += muscle(block, 100)[10:]
    quality = streamed(block).quality("eeg")
    assert (quality.usable_fraction, quality.problem, quality.worn) == (10 / 16, None, True)
