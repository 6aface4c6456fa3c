import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.signals import between, cut, eeg, gaze, streamed
from towerwatch.errors import InputError
from towerwatch.sensors.blocks import at_most, delayed, part
from towerwatch.signals.names import EEG_COLUMNS, EYE_COLUMNS
from towerwatch.signals.windows import FEATURE_NAMES, WindowStream, windows_of

EEG, GAZE = eeg(21), gaze(21)
WHOLE = list(windows_of([[EEG], [GAZE]]))


def starts(windows):
    return [window.start_s for window in windows]


def has(window):
    return tuple(bool(np.isfinite(window.features[columns]).any()) for columns in (EEG_COLUMNS, EYE_COLUMNS))


def test_there_is_a_window_of_53_and_47_features_every_2_s():
    assert [name[:4] for name in dict.fromkeys(FEATURE_NAMES)] == ["eeg_"] * 53 + ["eye_"] * 47
    assert starts(WHOLE) == [0, 2, 4, 6, 8, 10, 12, 14, 16]
    assert np.isfinite([window.features for window in WHOLE]).all()


@settings(max_examples=15)
@given(st.lists(st.integers(1, 700), min_size=1, max_size=5).filter(lambda sizes: max(sizes) > 9))
def test_bursts_give_the_same_windows_as_even_delivery(sizes):
    windows = list(windows_of([cut(EEG, sizes), cut(GAZE, sizes)]))
    assert starts(windows) == starts(WHOLE)
    np.testing.assert_allclose([w.features for w in windows], [w.features for w in WHOLE], rtol=1e-6)


def test_the_grid_counts_from_the_start_on_any_clock():
    stream = WindowStream(604_800.123, 50)
    for block in (EEG, GAZE):
        stream.add(delayed(block, 604_800.123))
    windows = stream.take(604_830)
    assert starts(windows) == pytest.approx(604_800.123 + np.array(starts(WHOLE)), abs=1e-6)
    assert windows[-1].features == pytest.approx(WHOLE[-1].features, rel=0.02)


@pytest.mark.parametrize("block", [EEG, GAZE])
@pytest.mark.parametrize("in_one_block", [True, False])
def test_no_window_spans_a_gap(block, in_one_block):
    holed = part(block, (block.times_s < 9.2) | (block.times_s > 9.6))
    assert starts(windows_of([[holed] if in_one_block else cut(holed, [7])])) == [0, 2, 4, 10, 12, 14, 16]


@pytest.mark.parametrize("holed", [0, 1], ids=["EEG", "gaze"])
@pytest.mark.parametrize("gap_s", [(9, 11.5), (3, 200), (0, 31)])
def test_a_gap_in_one_file_costs_the_other_no_window(holed, gap_s):
    files = [eeg(220, 125, ("O1",)), gaze(220)]
    times_s = files[holed].times_s
    files[holed] = part(files[holed], (times_s < gap_s[0]) | (times_s > gap_s[1]))
    windows = list(windows_of([at_most(block, 10) for block in files]))
    for index, block in enumerate(files):
        assert [w.start_s for w in windows if has(w)[index]] == starts(windows_of([at_most(block, 10)]))


def test_after_a_long_gap_windows_come_back_on_the_same_grid():
    stream = streamed(between(EEG, 0, 7), delayed(between(EEG, 0, 9), 86_400.5))
    assert starts(stream.take(90_000)) == [0, 2, 86_402, 86_404]


@pytest.mark.parametrize("block", [EEG, GAZE])
def test_a_repeated_block_gives_no_fresh_window(block):
    stream = streamed(between(block, 0, 7))
    assert starts(stream.take(7)) == [0, 2]
    for _ in range(100):
        stream.add(between(block, 6, 7))
    assert stream.take(100) == []


def test_a_late_sensor_is_waited_for_briefly():
    stream = streamed(between(EEG, 0, 5), between(GAZE, 0, 4))
    assert stream.take(6) == []
    stream.add(between(GAZE, 4, 5))
    assert [has(window) for window in stream.take(6)] == [(True, True)]


def test_a_dead_sensor_does_not_hold_up_the_other():
    stream = streamed(between(EEG, 0, 5), between(GAZE, 0, 4))
    assert [has(window) for window in stream.take(6.5)] == [(True, False)]
    stream.add(between(EEG, 5, 9))
    assert starts(stream.take(9)) == [2, 4]


def test_what_arrives_after_its_window_has_gone_is_dropped():
    stream = streamed(between(EEG, 0, 5), between(GAZE, 0, 4))
    assert len(stream.take(6.5)) == 1
    stream.add(between(GAZE, 4, 5))
    assert stream.take(6.6) == []


def test_a_headset_may_come_back_with_other_channels_at_another_rate():
    stream = streamed(between(EEG, 0, 5))
    assert starts(stream.take(5)) == [0]
    stream.add(between(eeg(13, 500, ("O1", "O2")), 6, 13))
    assert starts(stream.take(13)) == [6, 8]


def test_eeg_too_slow_for_the_bands_is_refused():
    with pytest.raises(InputError, match="64 Hz"):
        streamed(eeg(1, rate_hz=64))


def test_memory_stays_flat_even_if_nobody_takes_the_windows():
    stream, block, sizes = WindowStream(0, 50), eeg(20, 125, ("O1",)), []
    tracemalloc.start()
    for repeat in range(20):
        stream.add(delayed(block, 20 * repeat))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[9] < 20_000
    assert starts(stream.take(400)) == list(range(2 * (198 - 64), 2 * 198, 2))


def test_the_live_path_never_imports_scipy():
    program = "import sys, towerwatch.fusion.scorer; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
