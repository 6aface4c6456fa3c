import io

import edfio
import numpy as np
import pytest
from scipy.signal import welch

from tests.support.commands import assert_refused, run
from tests.support.signals import eeg
from towerwatch.signals.names import BANDS_HZ, FEATURE_NAMES


def table(*arguments):
    result = run("features", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert "nan" not in result.stdout
    return np.genfromtxt(io.StringIO(result.stdout), delimiter=",", names=True)


def write_edf(path, seconds):
    block = eeg(seconds, channels=("O1",))
    edfio.Edf([edfio.EdfSignal(block.samples_uv[0], 250, label="O1", physical_dimension="uV")]).write(path)
    return path


def test_it_prints_a_row_per_window_with_empty_cells_for_what_is_missing(tmp_path):
    rows = table("--eeg", write_edf(tmp_path / "eeg.edf", 9))
    assert rows.dtype.names == ("start_s", *FEATURE_NAMES)
    assert rows["start_s"].tolist() == [0, 2, 4]
    assert (rows["eeg_occipital_alpha"] > 0).all()
    assert np.isnan(rows["eye_pupil_mean_mm"]).all()


def test_no_file_or_one_shorter_than_a_window_is_refused(tmp_path):
    assert_refused(run("features"), "--eeg")
    assert_refused(run("features", "--eeg", write_edf(tmp_path / "short.edf", 4)), "short.edf", "5 s")


def test_real_files_fill_every_column_and_agree_with_welch(real_data):
    edf = real_data / "devices/eeg_500hz.edf"
    rows = table("--eeg", edf, "--gaze", real_data / "devices/tobii_g3/gazedata.gz")
    assert all(np.isfinite(rows[name]).any() for name in FEATURE_NAMES)

    scalp_uv = np.array([signal.data for signal in edfio.read_edf(edf).signals[:19]])
    # The file's last 2 s are a flat line.
    for row in rows[rows["start_s"] <= 55]:
        bins_hz, density = welch(scalp_uv[:, int(row["start_s"]) * 500 :][:, :2500], 500, nperseg=1000)
        for band, (low_hz, high_hz) in BANDS_HZ.items():
            expected = density[:, (bins_hz >= low_hz) & (bins_hz < high_hz)].sum(axis=1).mean() / 2
            assert row[f"eeg_abs_{band}"] == pytest.approx(expected, rel=0.01)


def test_a_real_openbci_recording_is_usable_despite_its_offset_and_hum(real_data):
    rows = table("--eeg", real_data / "devices/openbci_gui_v6.txt")
    assert np.isfinite(rows["eeg_abs_alpha"]).mean() > 0.6
