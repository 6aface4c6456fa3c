"""What holds for every format: damage is refused in one line, and length costs no memory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.fake_files import XdfWriter, brain_uv, write_edf, write_neon, write_table, write_tobii
from tests.support.fake_tobii import TRACKED
from towerwatch.errors import InputError
from towerwatch.files import contents, edf, neon, stamps, tobii, xdf
from towerwatch.files.recorded import open_recorded
from towerwatch.sensors.settings import EegSettings, GazeSettings


def make(name, folder, seconds):
    """The settings' class and the file."""
    path, brain, times_s = folder / name, brain_uv(2, seconds, 100), np.arange(100 * seconds) / 100
    if name == "edf":
        return EegSettings, write_edf(path, ["Cz", "O1"], brain, 100)
    if name == "eeg table":
        return EegSettings, write_table(path, ["time", "Cz", "O1"], [times_s, *brain])
    if name == "openbci":
        columns = [np.arange(len(times_s)) % 256, *np.tile(brain, (4, 1))]
        return EegSettings, write_table(path, [], columns, above="%OpenBCI\n%Sample Rate = 100 Hz\n")
    if name == "gaze table":
        stamps = [f"12:{int(time_s // 60):02}:{time_s % 60:05.2f}" for time_s in times_s]
        return GazeSettings, write_table(path, ["time", "azimuth", "elevation"], [stamps, *brain], ";")
    if name == "tobii":
        return GazeSettings, write_tobii(path, [TRACKED] * len(times_s))
    if name == "neon":
        return GazeSettings, write_neon(path, times_s, brain.T, 8, times_s >= 0) / "gaze ps1.raw"
    writer = XdfWriter()
    writer.stream(1, "cap", "EEG", 100, [{"label": "Cz", "unit": "uV"}, {"label": "O1", "unit": "uV"}])
    for start in range(0, len(times_s), 50):
        writer.samples(1, [times_s[start]] + [None] * 49, brain.T[start : start + 50])
    writer.clock_offset(1, 0, 0)
    return EegSettings, writer.write(path)


FORMATS = ["edf", "eeg table", "openbci", "gaze table", "tobii", "neon", "xdf"]
PIECES = st.binary(max_size=8) | st.sampled_from(
    [b"-", b"1e300", b"nan", b'"', b"\n", b",", b";", b"9" * 20, b"\xff" * 8, b"0"]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.booleans(), PIECES), min_size=1, max_size=4)


def read_or_refuse(kind, path):
    try:
        blocks = list(open_recorded(kind(source=str(path))))
    except InputError as refusal:
        assert "\n" not in str(refusal)
        return
    times_s = np.concatenate([block.times_s for block in blocks])
    assert np.isfinite(times_s).all()
    assert times_s[0] >= 0
    assert (np.diff(times_s) > 0).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_give_rising_times_or_one_line(name, tmp_path):
    kind, path = make(name, tmp_path, 1)
    targets = (
        [path.with_suffix(".time"), path.with_name("eye_state.dtype"), path] if name == "neon" else [path]
    )
    originals = {target: target.read_bytes() for target in targets}

    @given(EDITS, st.sampled_from(targets), st.none() | st.floats(0, 1))
    def check(edits, target, kept):
        data = bytearray(originals[target])
        for where, overwrite, piece in edits:
            at = int(where**2 * len(data))
            data[at : at + overwrite * len(piece)] = piece
        target.write_bytes(data[: None if kept is None else int(kept * len(data))])
        try:
            read_or_refuse(kind, path)
        finally:
            target.write_bytes(originals[target])

    check()


@pytest.mark.filterwarnings("error")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([b"", b"XDF:", b"0       ", b"\x1f\x8b", b"{", b"time,Cz,lid\n"]),
    st.lists(PIECES).map(b"".join),
)
def test_pure_garbage(tmp_path, start, garbage):
    (tmp_path / "file").write_bytes(start + garbage)
    for kind in (EegSettings, GazeSettings):
        read_or_refuse(kind, tmp_path / "file")


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_of_the_other_kind_is_refused(name, tmp_path):
    kind, path = make(name, tmp_path, 1)
    with pytest.raises(InputError, match=path.name):
        open_recorded((GazeSettings if kind is EegSettings else EegSettings)(source=str(path)))


@pytest.mark.parametrize("name", FORMATS)
def test_a_longer_file_needs_no_more_memory_and_loses_nothing_between_chunks(name, tmp_path, monkeypatch):
    # Small chunks make a minute stand for hours.
    monkeypatch.setattr("towerwatch.tables.table._CHUNK_CHARACTERS", 4000)
    monkeypatch.setattr(contents, "_HEAD_ROWS", 200)
    monkeypatch.setattr(stamps, "_REACH", 100)
    monkeypatch.setattr(edf, "_CHUNK_BYTES", 2000)
    for module in (neon, tobii, xdf):
        monkeypatch.setattr(module, "_SAMPLES_AT_A_TIME", 200)
    peaks = []
    for seconds in (15, 15, 90):
        kind, path = make(name, tmp_path, seconds)
        tracemalloc.start()
        count = sum(len(block.times_s) for block in open_recorded(kind(source=str(path)), block_s=10))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert count == 100 * seconds
    # Holding the extra samples would take over twice this.
    assert peaks[2] < peaks[1] + 80_000
