"""Each reader against an independent one, on files with gaps, stray stamps, clock jumps and cut ends."""

import gzip
import io
import logging
import zlib
from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
import pytest
import pyxdf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.commands import run
from tests.support.fake_files import (
    XdfWriter,
    brain_uv,
    read_eeg,
    read_gaze,
    write_edf,
    write_neon,
    write_table,
    write_tobii,
)
from towerwatch.errors import InputError
from towerwatch.files import stamps

RATE_HZ, SECTION, SECTIONS = 200, 300, 8
BRAIN = brain_uv(2, SECTION * SECTIONS / RATE_HZ, RATE_HZ)
stories = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """So that mishaps also fall on the seams between chunks."""
    monkeypatch.setattr(stamps, "_REACH", 100)
    monkeypatch.setattr("towerwatch.tables.numbers._CHUNK_CHARACTERS", 3000)
    for module in ("xdf", "neon", "tobii"):
        monkeypatch.setattr(f"towerwatch.files.{module}._SAMPLES_AT_A_TIME", 170)


@dataclass
class Story:
    true_s: np.ndarray
    stamps_s: np.ndarray
    kept: float
    """The share of the file that is left."""
    harmed: bool


@st.composite
def story(draw):
    """In each section of the recording one thing may go wrong."""
    true_s = np.arange(SECTION * SECTIONS) / RATE_HZ
    error_s, harmed = np.zeros_like(true_s), False
    for section in range(1, SECTIONS - 1):
        at = section * SECTION + draw(st.integers(0, 150))
        mishap = draw(st.sampled_from(["none", "gap", "stray", "jump"]))
        if mishap == "gap":
            true_s[at:] += draw(st.sampled_from([1.005, 2.5, 23, 4000]))
        elif mishap == "stray":
            by_s = draw(st.sampled_from([-1, 1])) * draw(st.sampled_from([0.3, 2, 900, 1e6]))
            error_s[at : at + draw(st.sampled_from([1, 2, 40]))] += by_s
        elif mishap == "jump":
            error_s[at:] += draw(st.sampled_from([-0.4, -3, -3600, 1e7]))
        harmed |= mishap != "none"
    return Story(true_s, 2e6 + true_s + error_s, draw(st.just(1) | st.floats(0.3, 0.999)), harmed)


def cut(path, told):
    data = path.read_bytes()
    path.write_bytes(data[: int(told.kept * len(data))])
    return path.read_bytes()


def assert_true(times_s, values, expected, told, caplog, extra=0):
    """`expected` are the samples that the other reader finds whole; ours may save `extra` more."""
    # A run of strays that the cut has left at the very end has nothing to show its time.
    assert len(expected) - 40 * (told.kept < 1) <= len(times_s) <= len(expected) + extra
    np.testing.assert_allclose(values[: len(expected)], expected[: len(values)], rtol=1e-6)
    sure = len(times_s) - 40 * (told.kept < 1)
    np.testing.assert_allclose(times_s[:sure], told.true_s[:sure], atol=1e-5)
    lines = [record for record in caplog.records if record.name.startswith("towerwatch")]
    assert len(lines) == told.harmed if told.kept == 1 else len(lines) <= 1
    caplog.clear()


@stories
@given(story(), st.sampled_from([",", ";", "\t"]))
def test_eeg_tables_read_as_pandas_reads_them(tmp_path, caplog, told, delimiter):
    columns = [[f"{value:.3f}" for value in column] for column in (told.stamps_s, *BRAIN)]
    data = cut(path := write_table(tmp_path / "a.csv", ["time", "Cz", "O1"], columns, delimiter), told)
    expected = pd.read_csv(io.BytesIO(data[: data.rindex(b"\n")]), sep=delimiter)[["Cz", "O1"]].to_numpy()
    times_s, samples_uv, _ = read_eeg(path)
    np.testing.assert_array_equal(samples_uv, BRAIN[:, : len(times_s)])
    assert_true(times_s, samples_uv.T, expected, told, caplog, extra=1)


@stories
@given(story())
def test_gaze_tables_read_as_pandas_reads_them(tmp_path, caplog, told):
    columns = [np.round(told.stamps_s * 1e6).astype(int), *BRAIN, ["note"] * len(told.true_s)]
    data = cut(
        path := write_table(tmp_path / "a.csv", ["timestamp", "azimuth", "elevation", "n"], columns), told
    )
    expected = pd.read_csv(io.BytesIO(data[: data.rindex(b"\n")]))[["azimuth", "elevation"]].to_numpy()
    gaze = read_gaze(path)
    assert_true(gaze["times_s"], gaze["direction_deg"], expected, told, caplog, extra=1)


@stories
@given(story(), st.sampled_from(["EEG", "Gaze"]), st.sampled_from([7, 100]))
def test_xdf_reads_as_pyxdf_reads_it(tmp_path, caplog, told, kind, per_chunk):
    xdf, labels = XdfWriter(), ("Cz", "O1") if kind == "EEG" else ("azimuth", "elevation")
    xdf.stream(1, "a", kind, RATE_HZ, [{"label": label} for label in labels])
    follows = np.isclose(np.diff(told.stamps_s, prepend=0), 1 / RATE_HZ)
    stamps_s = np.where(follows, None, told.stamps_s)
    for start in range(0, len(stamps_s), per_chunk):
        xdf.samples(1, stamps_s[start : start + per_chunk], BRAIN.T[start : start + per_chunk])
    cut(path := xdf.write(tmp_path / "a.xdf"), told)
    with caplog.at_level(logging.CRITICAL, "pyxdf"):
        expected = pyxdf.load_xdf(path, synchronize_clocks=False, dejitter_timestamps=False)[0][0]
    caplog.set_level(logging.WARNING)
    if kind == "EEG":
        times_s, values = (read := read_eeg(path))[0], read[1].T
    else:
        times_s, values = (gaze := read_gaze(path))["times_s"], gaze["direction_deg"]
    np.testing.assert_allclose(values, BRAIN.T[: len(values)], rtol=1e-6)
    assert_true(times_s, values, expected["time_series"], told, caplog, extra=per_chunk)


@stories
@given(story())
def test_tobii_reads_as_pandas_reads_it(tmp_path, caplog, told):
    samples = [{"eyeleft": {"pupildiameter": 4 + value / 100}} for value in BRAIN[0]]
    data = cut(path := write_tobii(tmp_path / "gazedata.gz", samples, told.stamps_s), told)
    text = zlib.decompressobj(31).decompress(data)
    lines = pd.read_json(io.BytesIO(text[: text.rindex(b"\n")]), lines=True, dtype=False)
    expected = np.array([sample["eyeleft"]["pupildiameter"] for sample in lines["data"]])
    gaze = read_gaze(path)
    assert_true(gaze["times_s"], gaze["pupil_mm"][:, 0], expected, told, caplog, extra=1)


@stories
@given(story(), st.sampled_from(["gaze ps1.raw", "gaze ps1.time"]))
def test_neon_is_trimmed_to_what_has_both_a_time_and_a_value(tmp_path, caplog, told, name):
    aperture_mm = 8 + BRAIN[0] / 20
    write_neon(tmp_path, told.stamps_s, BRAIN.T, aperture_mm, told.true_s >= 0)
    count = len(cut(tmp_path / name, told)) // 8
    gaze = read_gaze(tmp_path)
    lids = gaze["lid_opening"][:, 0]
    if told.kept < 1:
        lids[-40:] = (aperture_mm / 10)[: len(lids)][-40:]
    assert_true(gaze["times_s"], lids, aperture_mm[:count] / 10, told, caplog)


@pytest.mark.filterwarnings("ignore:Number of records")
@stories
@given(
    st.sampled_from(["edf", "bdf"]), st.sampled_from([-1, 0, 3, 12, 99, ""]), st.just(1) | st.floats(0.3, 1)
)
def test_edf_reads_as_mne_reads_it_whatever_count_it_states(tmp_path, caplog, suffix, count, kept):
    path = write_edf(tmp_path / f"a.{suffix}", ["Cz", "O1"], BRAIN, RATE_HZ, bdf=suffix == "bdf")
    whole = path.read_bytes()
    data = whole[: int(kept * len(whole))]
    path.write_bytes(data)
    expected_uv = mne.io.read_raw(path, verbose="error").get_data() * 1e6
    path.write_bytes(data[:236] + f"{count:<8}".encode() + data[244:])
    caplog.clear()
    times_s, samples_uv, _ = read_eeg(path)
    np.testing.assert_allclose(samples_uv, expected_uv, atol=1e-6)
    np.testing.assert_allclose(times_s, np.arange(len(times_s)) / RATE_HZ, atol=1e-9)
    if kept == 1:
        assert len(caplog.messages) == (count in (3, 99))


@pytest.mark.parametrize("onset", [b"+9", b"+0", b"??"])
def test_a_discontinuous_edf_with_one_wrong_start_loses_at_most_that_record(tmp_path, onset):
    path = write_edf(tmp_path / "a.edf", ["Cz", "O1"], BRAIN, RATE_HZ)
    path.write_bytes(
        path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+4\x14\x14", onset + b"\x14\x14")
    )
    times_s, samples_uv, _ = read_eeg(path)
    assert len(times_s) == BRAIN.shape[1] - RATE_HZ * (onset == b"??")
    np.testing.assert_allclose(samples_uv, BRAIN[:, np.round(times_s * RATE_HZ).astype(int)], atol=0.01)


def test_xdf_goes_on_from_the_next_boundary_and_outvotes_a_wild_clock_offset(tmp_path, caplog):
    xdf, times_s = XdfWriter(), np.arange(BRAIN.shape[1]) / RATE_HZ
    xdf.stream(1, "a", "EEG", RATE_HZ, [{"label": "Cz"}, {"label": "O1"}])
    for second in range(12):
        if second % 3 == 0:
            xdf.boundary()
        start, span = len(xdf.data), slice(second * RATE_HZ, (second + 1) * RATE_HZ)
        xdf.samples(1, times_s[span], BRAIN.T[span])
        xdf.clock_offset(1, second + 0.5, 70 if second == 8 else 5)
        if second == 4:
            xdf.data[start : start + 20] = bytes(20)
    read_s, samples_uv, _ = read_eeg(xdf.write(tmp_path / "a.xdf"))
    intact = (times_s < 4) | (times_s >= 6)
    np.testing.assert_allclose(read_s, times_s[intact], atol=1e-6)
    np.testing.assert_allclose(samples_uv, BRAIN[:, intact], rtol=1e-6)
    assert "damaged stretches left out: 1; seconds without samples: 2 (from 4.0 s)" in caplog.text


@pytest.mark.parametrize("wrong_s", [0, -5e5, 9e5, 1e15, np.nan])
@pytest.mark.parametrize("at", [0, 700, -1])
def test_one_wrong_stamp_anywhere_costs_at_most_its_sample(tmp_path, at, wrong_s):
    stamps_s = 5000 + np.arange(BRAIN.shape[1]) / RATE_HZ
    stamps_s[at] = wrong_s
    times_s, samples_uv, _ = read_eeg(
        write_table(tmp_path / "a.csv", ["time", "Cz", "O1"], [stamps_s, *BRAIN])
    )
    assert len(times_s) >= len(stamps_s) - 1
    np.testing.assert_array_equal(samples_uv, BRAIN[:, np.round(times_s * RATE_HZ).astype(int) + (at == 0)])


def test_a_first_sample_before_a_short_pause_is_no_stray(tmp_path):
    stamps_s = np.r_[0, 5 + np.arange(500) / 100]
    gaze = read_gaze(write_table(tmp_path / "a.csv", ["time", "lid"], [stamps_s, np.ones(501)]))
    np.testing.assert_allclose(gaze["times_s"], stamps_s)


def test_rows_that_were_written_twice_or_do_not_belong_move_nothing(tmp_path):
    rows = np.vstack([np.arange(BRAIN.shape[1]) / RATE_HZ, BRAIN])
    written = np.hstack([rows[:, :500], rows[:, 440:900], [[777], [1], [1]], rows[:, 900:]])
    times_s, samples_uv, _ = read_eeg(write_table(tmp_path / "a.csv", ["time", "Cz", "O1"], written))
    np.testing.assert_allclose(np.vstack([times_s, samples_uv]), rows, atol=1e-6)


@stories
@given(
    st.lists(st.tuples(st.integers(20, 300), st.integers(1, 700)), min_size=1, max_size=12),
    st.sampled_from([0.008, 0.1]),
)
def test_radio_dropouts_of_any_length_and_number_shift_nothing(tmp_path, stretches, burst_s):
    numbers = np.cumsum(
        np.concatenate([[1] * 5, *([1] * kept + [1 + lost] for kept, lost in stretches), [1] * 400])
    )
    true_s = (numbers - 1) / 125
    rows = np.zeros((32, len(numbers)))
    rows[0], rows[1:17], rows[30] = 2 * numbers % 256, numbers, 1.7e9 + np.ceil(true_s / burst_s) * burst_s
    times_s, samples_uv, _ = read_eeg(write_table(tmp_path / "a.csv", [], rows, "\t"), board="daisy")
    np.testing.assert_array_equal(samples_uv[0], numbers)
    np.testing.assert_allclose(times_s, true_s, atol=burst_s + 1e-6)


@stories
@given(st.lists(st.tuples(st.integers(3, 80), st.integers(4, 200)), min_size=1, max_size=10))
def test_nor_do_they_without_a_counter_among_stamps_that_jitter(tmp_path, stretches):
    steps = np.concatenate([[1] * 100, *([1 + lost] + [1] * kept for kept, lost in stretches), [1] * 60])
    packets = np.cumsum(steps)
    arrived_s = packets * 12 / 256 + np.random.default_rng(0).exponential(0.005, len(packets))
    numbers = np.add.outer(12 * (packets - 1), np.arange(12)).ravel()
    columns = [1.7e9 + np.repeat(arrived_s, 12).round(3), numbers]
    xdf = XdfWriter()
    xdf.stream(1, "a", "EEG", 256, [{"label": "TP9", "unit": "uV"}])
    for start in range(0, len(numbers), 120):
        xdf.samples(1, columns[0][start : start + 120], numbers[start : start + 120, None])
    table = write_table(tmp_path / "a.csv", ["TimeStamp", "RAW_TP9"], columns)
    for path in (table, xdf.write(tmp_path / "a.xdf")):
        times_s, samples_uv, _ = read_eeg(path)
        np.testing.assert_array_equal(samples_uv[0], numbers)
        np.testing.assert_allclose(times_s, numbers / 256, atol=0.08)


def test_without_times_the_counter_places_the_gaps_and_a_garbled_count_makes_none(tmp_path):
    numbers = np.delete(np.arange(2400), np.r_[300:500, 900:1100, 1500:1510])
    counts = numbers % 256
    counts[100] = 7
    columns = [counts, *np.tile(BRAIN[:, numbers], (4, 1))]
    times_s = read_eeg(
        write_table(tmp_path / "a.txt", [], columns, above="%OpenBCI\n%Sample Rate = 250 Hz\n")
    )[0]
    np.testing.assert_allclose(times_s, numbers / 250, atol=1e-6)


def test_a_damaged_line_keeps_its_place_but_a_table_full_of_them_is_refused(tmp_path, caplog):
    cells = BRAIN.astype(object)
    cells[:, 1000] = "#VALUE!"
    times_s = read_eeg(write_table(tmp_path / "a.csv", ["Cz", "O1"], cells), rate_hz=RATE_HZ)[0]
    np.testing.assert_allclose(times_s, np.delete(np.arange(2400), 1000) / RATE_HZ, atol=1e-6)
    assert "damaged lines: 1 (line 1002: '#VALUE!' under Cz is not a plain number)" in caplog.text
    cells[0] = "4'200.5"
    with pytest.raises(InputError, match=r"line 2: .* not a plain number"):
        read_eeg(write_table(tmp_path / "a.csv", ["Cz", "O1"], cells), rate_hz=RATE_HZ)


def test_a_damaged_tobii_line_costs_one_sample(tmp_path):
    lines = gzip.decompress(write_tobii(path := tmp_path / "gazedata", [{}] * 100).read_bytes()).splitlines()
    path.write_bytes(b"\n".join([*lines[:50], lines[50][:20], *lines[51:]]))
    np.testing.assert_allclose(read_gaze(path)["times_s"], np.delete(np.arange(100), 50) / 100, atol=1e-9)


def test_the_command_succeeds_and_says_one_safe_line(tmp_path):
    path = write_edf(tmp_path / "night\x1b[2J.edf", ["Cz", "O1"], BRAIN, RATE_HZ)
    path.write_bytes(path.read_bytes()[:-10])
    result = run("features", "--eeg", path)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 5)
    assert result.stderr.endswith(
        "night\\x1b[2J.edf: its end is cut off (after 11 records). The rest was read.\n"
    )
    assert len(result.stderr.splitlines()) == 1
