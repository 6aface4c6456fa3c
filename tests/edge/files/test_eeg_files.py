from datetime import datetime, timedelta

import numpy as np
import pyedflib
import pytest
import pyxdf

from tests.support.fake_files import XdfWriter, brain_uv, read_eeg, read_gaze, write_edf, write_table
from towerwatch.errors import InputError
from towerwatch.sensors.channels import eeg_units

NAMES = ["Fp1", "Cz", "T7", "O2"]
BRAIN = brain_uv()
TIMES_S = np.arange(1000) / 250
UNITS = [("uV", 1), ("mV", 1e-3), ("V", 1e-6)]


def assert_brain(read, channels=NAMES, brain=BRAIN, rate_hz=250, late_s=1e-4):
    times_s, samples_uv, block = read
    assert block.channels == tuple(channels)
    assert block.rate_hz == rate_hz
    assert times_s[0] == 0
    np.testing.assert_allclose(times_s, np.arange(brain.shape[1]) / rate_hz, atol=late_s)
    np.testing.assert_allclose(samples_uv, brain, atol=0.02)


@pytest.mark.parametrize("bdf", [False, True])
@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(("unit", "scale"), UNITS)
def test_edf_and_bdf_in_any_unit(tmp_path, unit, scale, stated, bdf):
    labels = ["EEG FP1-REF", "EEG Cz", "T3", "O2", "ECG"]
    values = np.vstack([BRAIN, BRAIN[:1]]) * scale
    assert_brain(
        read_eeg(write_edf(tmp_path / "a.dat", labels, values, 250, unit * stated, 100 * scale, bdf))
    )


def test_a_long_edf_reads_as_another_library_reads_it(tmp_path):
    path = write_edf(tmp_path / "a.edf", NAMES, brain_uv(4, 600), limit=1000)
    with pyedflib.EdfReader(str(path)) as reader:
        expected = np.array([reader.readSignal(index) for index in range(4)])
    read = read_eeg(path)
    assert_brain(read, brain=expected)
    assert read[2].rail_uv == 1000


def test_a_discontinuous_edf_keeps_its_gap(tmp_path):
    path = write_edf(tmp_path / "a.edf", NAMES, BRAIN)
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+3\x14\x14", b"+9\x14\x14"))
    times_s, _, block = read_eeg(path)
    assert times_s[[749, 750]] == pytest.approx([2.996, 9])
    assert block.rail_uv is None


def test_an_edf_that_is_cut_before_its_first_record_is_refused(tmp_path):
    path = write_edf(tmp_path / "a.edf", NAMES, BRAIN)
    data = path.read_bytes()
    for length in (2000, 300, 10):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match="cut"):
            read_eeg(path)


@pytest.mark.parametrize("version", [b"20160817", b"0\0\0\0\0\0\0\0"])
def test_an_edf_header_as_emotiv_writes_it(tmp_path, version):
    path = write_edf(tmp_path / "a.edf", ["COUNTER", *NAMES], np.vstack([np.arange(1000) % 129, BRAIN]))
    data = path.read_bytes()
    path.write_bytes(version + data[8:256] + data[256:1792].replace(b"  ", b"\0\0") + data[1792:])
    assert_brain(read_eeg(path))


@pytest.mark.parametrize(("rate_hz", "limit"), [(50, 100), (250, 1e6)])
def test_an_edf_that_is_too_coarse(tmp_path, rate_hz, limit):
    with pytest.raises(InputError, match="too coarse for spectra"):
        read_eeg(write_edf(tmp_path / "a.edf", NAMES, BRAIN, rate_hz, limit=limit))


@pytest.mark.parametrize("spelling", ["{}", "{} ({unit})", "{}_{unit}"])
@pytest.mark.parametrize(("unit", "scale"), UNITS)
def test_a_plain_table_in_any_unit(tmp_path, unit, scale, spelling):
    header = ["time", *(spelling.format(name, unit=unit) for name in NAMES)]
    assert_brain(read_eeg(write_table(tmp_path / "a.csv", header, [TIMES_S, *BRAIN * scale])))


def dates(pattern, start=datetime(2024, 3, 1, 23, 59, 58)):
    return [(start + timedelta(seconds=time_s)).strftime(pattern) for time_s in TIMES_S]


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("Time (ms)", TIMES_S * 1000),
        ("timestamp", 1.7e9 + TIMES_S),
        ("timestamp", 1_700_000_000_000 + 4 * np.arange(1000)),
        ("t", 4000 * np.arange(1000)),
        ("timestamp [ns]", 1_700_000_000 * 10**9 + 4_000_000 * np.arange(1000)),
        ("TimeStamp", dates("%Y-%m-%dT%H:%M:%S.%f+01:00")),
        ("TimeStamp", dates("%d/%m/%Y %I:%M:%S.%f %p")),
        ("TimeStamp", dates("%H:%M:%S.%f")),
        ("time", np.where(TIMES_S < 2, 3600, 0) + TIMES_S),
    ],
)
def test_times_as_people_write_them_through_midnight_and_a_clock_change(tmp_path, name, times):
    assert_brain(read_eeg(write_table(tmp_path / "a.csv", [name, *NAMES], [times, *BRAIN])))


def test_lost_rows_are_a_gap_and_an_empty_cell_is_not_a_zero(tmp_path):
    columns = np.delete(np.vstack([TIMES_S, BRAIN]), np.s_[500:503], axis=1).astype(object)
    columns[1, 100] = ""
    times_s, samples_uv, _ = read_eeg(write_table(tmp_path / "a.csv", ["time", *NAMES], columns))
    assert times_s[500] == pytest.approx(503 / 250)
    assert np.argwhere(np.isnan(samples_uv)).tolist() == [[0, 100]]


@pytest.mark.parametrize(
    ("header", "columns", "advice", "settings"),
    [
        (NAMES, BRAIN, "eeg.rate_hz", {"rate_hz": 250}),
        (["time", *NAMES], [np.arange(1000), *BRAIN], "eeg.rate_hz", {"rate_hz": 250}),
        (["time", *NAMES], [TIMES_S.round(), *BRAIN], "eeg.rate_hz", {"rate_hz": 250}),
        (["time", *"abcd"], [TIMES_S, *BRAIN], "eeg.channels", {"channels": NAMES}),
        ([], BRAIN, "eeg.channels", {"channels": NAMES, "rate_hz": 250}),
    ],
)
def test_what_cannot_be_known_is_asked_for_and_then_works(tmp_path, header, columns, advice, settings):
    path = write_table(tmp_path / "a.csv", header, columns)
    with pytest.raises(InputError, match=f"--set {advice}"):
        read_eeg(path)
    assert_brain(read_eeg(path, **settings))


def test_a_size_that_fits_no_unit_is_asked_about(tmp_path):
    path = write_table(tmp_path / "a.csv", ["time", *NAMES], [TIMES_S, *BRAIN * 30])
    with pytest.raises(InputError, match=r"--set eeg\.unit"):
        read_eeg(path)
    assert_brain(read_eeg(path, unit="uv"), brain=BRAIN * 30)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ([TIMES_S, *(BRAIN * 1e-6).round(5)], "steps of 10 uV, too coarse"),
        ([TIMES_S * 10, *BRAIN], "25 samples a second, too coarse"),
        ([1.7e9 + TIMES_S * 125, *BRAIN], "2 samples a second, too coarse"),
        ([TIMES_S[::-1], *BRAIN], "oldest first"),
    ],
)
def test_unusable_tables_name_the_cause(tmp_path, columns, cause):
    with pytest.raises(InputError, match=cause):
        read_eeg(write_table(tmp_path / "a.csv", ["time", *NAMES], columns))


EIGHT = brain_uv(8) + 50_000
BURSTY_S = np.ceil((TIMES_S + 0.004) * 2) / 2
CLOCK = [f"12:00:{time_s:06.3f}" for time_s in BURSTY_S]
EXG = ["Sample Index", *(f"EXG Channel {number}" for number in range(8)), *["Accel Channel 0"] * 3]


@pytest.mark.parametrize(
    ("above", "header", "last_columns"),
    [
        ("%OpenBCI Raw EEG Data\n%\n%Sample Rate = 250.0 Hz\n%First Column = SampleIndex\n", [], []),
        ("%OpenBCI Raw EEG Data\n%\n%Sample Rate = 250.0 Hz\n%Last Column = Timestamp \n", [], [CLOCK]),
        (
            "%OpenBCI Raw EEG Data\n%Number of channels = 8\n%Sample Rate = 250.0 Hz\n"
            "%First Column = SampleIndex\n%Last Column = Timestamp \n%Other Columns = EEG data\n",
            [],
            [CLOCK, 1.5e12 + 1000 * BURSTY_S],
        ),
        (
            "%OpenBCI Raw EEG Data\n%Number of channels = 8\n%Sample Rate = 250 Hz\n%Board = Cyton\n",
            [*EXG, "Timestamp", "Timestamp (Formatted)"],
            [[f"{1.6 + time_s / 1e9:.15f}E9" for time_s in BURSTY_S], CLOCK],
        ),
        (
            "%OpenBCI Raw EXG Data\n%Number of channels = 8\n%Sample Rate = 250 Hz\n%Board = Cyton\n",
            [*EXG, "Timestamp", "Marker Channel", "Timestamp (Formatted)"],
            [1.5e12 + 1000 * BURSTY_S, [0] * 1000, CLOCK],
        ),
    ],
    ids=["v1", "v2", "v4", "v5", "v6"],
)
def test_every_openbci_header(tmp_path, above, header, last_columns):
    columns = [np.arange(1000) % 256, *EIGHT, *np.zeros((3, 1000)), *last_columns]
    path = write_table(tmp_path / "a.txt", header, columns, ", ", above)
    assert_brain(read_eeg(path), [f"ch{number}" for number in range(1, 9)], EIGHT, late_s=0.005)
    write_table(path, header, [np.delete(column, np.s_[600:650]) for column in columns], ", ", above)
    times_s, _, block = read_eeg(path, channels="Fp1,Fp2,C3,C4,P7,P8,O1,-")
    assert times_s[600] - times_s[599] == pytest.approx(51 / 250, rel=0.03)
    assert block.channels[-1] == "O1"


def test_a_brainflow_file_tells_its_board_where_only_one_fits(tmp_path):
    rows = np.zeros((24, 1000))
    rows[0], rows[1:9], rows[22] = np.arange(1000) % 256, EIGHT, 1.7e9 + BURSTY_S
    path = write_table(tmp_path / "a.csv", [], rows, "\t")
    for settings in ({}, {"board": "cyton"}):
        assert_brain(
            read_eeg(path, **settings),
            ["Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"],
            EIGHT,
            late_s=0.005,
        )
    with pytest.raises(InputError, match="muse_2 writes 8"):
        read_eeg(path, board="muse_2")
    with pytest.raises(InputError, match=r"--set eeg\.board"):
        read_eeg(write_table(path, [], rows[:20], "\t"))


def test_muse_files(tmp_path):
    muse, brain, times_s = ["TP9", "AF7", "AF8", "TP10"], brain_uv(4, 8, 256) * 20, np.arange(2048) / 256
    header = ["timestamps", *muse, "Right AUX"]
    path = write_table(tmp_path / "muselsl.csv", header, [(1.7e9 + times_s).round(3), *brain, brain[0]])
    assert_brain(read_eeg(path), muse, brain, 256, late_s=0.002)

    header = ["TimeStamp", "Delta_TP9", *(f"RAW_{name}" for name in muse), "HSI_TP9", "Elements"]
    stamps = [f"2024-03-01 12:00:{time_s:06.3f}" for time_s in np.ceil(times_s * 256 / 12) * 12 / 256]
    lines = write_table(path, header, [stamps, brain[0], *brain, brain[0]]).read_text().splitlines()
    for at in (700, 1):
        lines.insert(at, f"{stamps[at]},,,,,,,/muse/elements/blink")
    path.write_text("\n".join(lines))
    assert_brain(read_eeg(path), muse, brain, 256, late_s=0.01)


def two_stream_xdf(path):
    """The amplifier's clock restarts half-way; gaze starts 0.25 s before EEG."""
    xdf = XdfWriter()
    xdf.stream(7, "cap", "EEG", 250, [{"label": name, "unit": "millivolts"} for name in NAMES])
    xdf.stream(9, "glasses", "Gaze", 0, [{"label": "PupilDiameter", "eye": "left", "unit": "mm"}])
    xdf.samples(9, 99.75 + np.arange(400) / 100, np.full((400, 1), 3.5))
    for second, ahead_s in enumerate((5000, 5000, -90, -90)):
        first_s, values = 100 + second + ahead_s, BRAIN.T[250 * second :][:250] / 1000
        xdf.samples(7, [first_s] + [None] * 249 if second % 2 else first_s + np.arange(250) / 250, values)
        xdf.clock_offset(7, first_s + 1, -ahead_s)
    return xdf.write(path)


def test_xdf_reads_as_pyxdf_does_and_keeps_its_streams_aligned(tmp_path):
    path = two_stream_xdf(tmp_path / "a.xdf")
    times_s, samples_uv, _ = read_eeg(path)
    expected = pyxdf.load_xdf(path, 7, synchronize_clocks=False)[0][0]["time_series"]
    np.testing.assert_allclose(samples_uv, expected.T * 1000.0, rtol=1e-6)
    np.testing.assert_allclose(times_s, 0.25 + TIMES_S, atol=1e-6)
    assert read_gaze(path)["times_s"][0] == 0


def test_an_xdf_with_two_headsets_needs_a_name(tmp_path):
    xdf = XdfWriter()
    for number, name in enumerate(("ours", "theirs")):
        xdf.stream(number, name, "EEG", 250, [{"label": label} for label in NAMES])
        xdf.samples(number, TIMES_S, BRAIN.T * (1 + number))
    with pytest.raises(InputError, match=r"ours.*theirs.*--set eeg\.stream"):
        read_eeg(xdf.write(tmp_path / "a.xdf"))
    assert_brain(read_eeg(tmp_path / "a.xdf", stream="ours"))


@pytest.mark.parametrize(
    ("ids", "picks"), [(("Muse1A", "Muse2B"), ("Muse1A", "Muse2B")), (("", ""), ("#0", "#1"))]
)
def test_headsets_of_one_name_are_picked_as_the_refusal_lists_them(tmp_path, ids, picks):
    xdf = XdfWriter()
    for number, source_id in enumerate(ids):
        xdf.stream(number, "Muse", "EEG", 250, [{"label": label} for label in NAMES], source_id)
        xdf.samples(number, TIMES_S, BRAIN.T * (1 + number))
    with pytest.raises(InputError, match=".*".join(picks)):
        read_eeg(path := xdf.write(tmp_path / "a.xdf"))
    for number, pick in enumerate(picks):
        assert_brain(read_eeg(path, stream=pick), brain=BRAIN * (1 + number))


@pytest.mark.parametrize("apart_s", [1.7e9, 7200, -1.7e9])
def test_xdf_streams_on_different_clocks_each_start_at_0(tmp_path, apart_s, caplog):
    xdf = XdfWriter()
    xdf.stream(1, "cap", "EEG", 250, [{"label": label} for label in NAMES])
    xdf.stream(2, "glasses", "Gaze", 250, [{"label": "pupil"}])
    xdf.samples(1, 2e9 + apart_s + TIMES_S, BRAIN.T)
    xdf.samples(2, 2e9 + TIMES_S, np.full((1000, 1), 3.5))
    assert_brain(read_eeg(path := xdf.write(tmp_path / "a.xdf")))
    assert read_gaze(path)["times_s"][0] == 0
    assert "on another clock" in caplog.text


def test_an_absurd_rate_is_refused_and_the_advice_works(tmp_path):
    xdf = XdfWriter()
    xdf.stream(1, "cap", "EEG", 1e12, [{"label": label} for label in NAMES])
    xdf.samples(1, TIMES_S, BRAIN.T)
    with pytest.raises(InputError, match=r"over the limit.*eeg\.rate_hz"):
        read_eeg(path := xdf.write(tmp_path / "a.xdf"))
    assert_brain(read_eeg(path, rate_hz=250))


def test_a_title_that_counts_the_channels_is_no_header(tmp_path):
    path = write_table(tmp_path / "a.csv", [], BRAIN, above="chan:4, sampling:250\n")
    with pytest.raises(InputError, match=r"4 columns with --set eeg\.channels"):
        read_eeg(path)
    assert_brain(read_eeg(path, channels=NAMES))


def test_real_eeg_files(real_data):
    times_s, samples_uv, block = read_eeg(real_data / "devices/eeg_500hz.edf")
    assert (samples_uv.shape, block.channels[6], block.rate_hz) == ((19, 31_000), "T7", 500)
    times_s, samples_uv, _ = read_eeg(real_data / "devices/openbci_gui_v6.txt")
    assert samples_uv.shape == (8, 22_490)
    assert times_s[-1] == pytest.approx(89.84, abs=0.02)
    assert np.diff(times_s).max() < 0.0041


def test_real_xdf_files(real_data, monkeypatch):
    path = real_data / "devices/xdf/clock_resets.xdf"
    with pytest.raises(InputError, match=r"93\.49 samples a second, not 100"):
        read_eeg(path, unit="mV")
    monkeypatch.setattr(eeg_units, "MIN_RATE_HZ", 90)
    times_s, samples_uv, _ = read_eeg(path, unit="mV", rate_hz=93.49)
    expected = pyxdf.load_xdf(path, [{"type": "EEG"}], dejitter_timestamps=False)[0][0]
    np.testing.assert_allclose(samples_uv, expected["time_series"].T * 1000.0, rtol=1e-6)
    assert times_s[-1] == pytest.approx(np.ptp(expected["time_stamps"]), abs=0.05)
    for name, cause in (("minimal", "too coarse"), ("empty_streams", "no fitting eeg")):
        with pytest.raises(InputError, match=cause):
            read_eeg(path.with_stem(name))
