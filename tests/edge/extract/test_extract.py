import io
import stat

import mne
import numpy as np
import pandas as pd
import pytest

from tests.support.commands import assert_refused, run
from tests.support.console import record_shift
from towerwatch.extract import edf
from towerwatch.recording.format import Header
from towerwatch.recording.reader import Recording
from towerwatch.samples import EegBlock
from towerwatch.simulator.shift import Shift

HEADER = Header(
    towerwatch_version="", boot_id="", start_s=100, wall_start_s=1.8e9, settings={}, feature_names=()
)


def test_tables_open_in_pandas_and_the_eeg_in_mne(tmp_path):
    path, out = tmp_path / "shift.mcap", tmp_path / "out"
    commands = [(2, {"action": "rating", "scale": "kss", "value": 8}), (11, {"action": "ack", "by": "=1+1"})]
    shift = Shift((("rested", 6.0), ("eyes_shut", 4.0), ("rested", 4.0)))
    record_shift(path, shift, commands, camera="sim", eeg="sim", gaze="sim")
    assert run("extract", path, "--out", out).returncode == 0
    tables = {file.stem: pd.read_csv(file) for file in out.glob("*.csv")}
    assert {stat.S_IMODE(file.stat().st_mode) for file in out.iterdir()} == {0o600}
    assert len(tables["frames"]) == 14 * 15 and tables["frames"].eye1_closed_log_odds.max() > 0
    assert "asleep" in set(tables["states"].state) and tables["states"].simulated.all()
    assert tables["closures"].duration_s.round().tolist().count(4) == 1
    assert tables["commands"][["value", "by"]].astype(object).fillna("").values.tolist() == [
        [8, ""],
        ["", "'=1+1"],
    ]
    assert tables["gaze"].lid_left[tables["gaze"].time_s.between(7, 9)].max() < 0.2
    features = pd.read_csv(io.StringIO(run("features", path).stdout))
    assert features.shape[1] == 101 and np.allclose(features, tables["features"], atol=1e-3, equal_nan=True)

    raw = mne.io.read_raw_edf(out / "eeg.edf", verbose="error")
    recorded = np.hstack([block.samples_uv for block in Recording(path).read([EegBlock])])
    assert np.abs(raw.get_data(units="uV")[:, : recorded.shape[1]] - recorded).max() < 0.05
    notes = dict(zip(raw.annotations.description, raw.annotations.onset, strict=True))
    assert notes["KSS rating 8 of 9"] == pytest.approx(2, abs=0.3)
    assert notes["fatigue raised: microsleep sleep"] == pytest.approx(tables["events"].time_s[0], abs=0.01)
    assert_refused(run("extract", path, "--out", out), "exists already")


def written(folder, spans_s, rate_hz=250.0, scale_uv=1.0):
    """A channel whose value tells the time."""
    writer = edf.EdfWriter(folder, HEADER)
    for start_s, end_s in spans_s:
        times_s = start_s + np.arange(round((end_s - start_s) * rate_hz)) / rate_hz
        writer.add(
            EegBlock(100 + times_s, np.array([scale_uv * times_s, 0 * times_s]), ("Fp1", "Cz"), rate_hz)
        )
        writer.note(100 + start_s + 1, "mark")
    writer.write()
    return [mne.io.read_raw(path, verbose="error") for path in writer.paths]


@pytest.mark.parametrize("rate_hz", [250.0, 128.0, 199.7])
def test_lost_samples_are_marked_and_shift_nothing(tmp_path, rate_hz):
    (raw,) = written(tmp_path, [(0, 10), (33, 40)], rate_hz)
    assert raw.info["meas_date"].timestamp() == 1.8e9
    assert raw.get_data(units="uV")[0, raw.time_as_index(35)[0]] == pytest.approx(35, abs=0.02)
    assert list(raw.annotations.description[:3]) == ["mark", "BAD_no_data", "mark"]
    assert [*raw.annotations.onset[:3], raw.annotations.duration[1]] == pytest.approx(
        [1, 10, 34, 23], abs=0.02
    )


def test_a_long_gap_or_a_full_file_begins_another(tmp_path, monkeypatch):
    monkeypatch.setattr(edf, "_MOST_VALUES", 4000)
    parts = written(tmp_path, [(0, 10), (10, 12), (5000, 5003)])
    assert [raw.info["meas_date"].timestamp() - 1.8e9 for raw in parts] == [0, 10, 5000]
    assert [raw.annotations.onset.tolist() for raw in parts] == [[1], [1], [1]]


def test_eeg_too_wide_for_16_bits_is_also_written_in_24(tmp_path):
    _, fine = written(tmp_path, [(0, 10)], scale_uv=30_000)
    assert np.abs(fine.get_data(units="uV")[0] - 30_000 * fine.times).max() < 0.05
