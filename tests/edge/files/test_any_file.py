"""What holds for every format: damage never ends in a traceback, and length costs no memory."""

import re
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import sample_files
from tests.support.sample_files import FORMATS, make, parts, read_or_refuse
from towerwatch.errors import InputError
from towerwatch.files import contents, edf, neon, stamps, tobii, xdf
from towerwatch.files.recorded import open_recorded
from towerwatch.sensors.settings import EegSettings, GazeSettings

PIECES = st.binary(max_size=8) | st.sampled_from(sample_files.PIECES)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.booleans(), PIECES), min_size=1, max_size=4)


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_give_rising_times_or_one_line(name, tmp_path):
    kind, path = make(name, tmp_path, 1)
    targets = parts(path)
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


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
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
    with pytest.raises(InputError, match=re.escape(path.name)):
        open_recorded((GazeSettings if kind is EegSettings else EegSettings)(source=str(path)))


@pytest.mark.parametrize("name", FORMATS)
def test_a_longer_file_needs_no_more_memory_and_loses_nothing_between_chunks(name, tmp_path, monkeypatch):
    # Small chunks make a minute stand for hours.
    monkeypatch.setattr("towerwatch.tables.numbers._CHUNK_CHARACTERS", 4000)
    monkeypatch.setattr("towerwatch.tables.layout._HEAD_CHARACTERS", 4000)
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
        assert count == (250 if name == "brainflow" else 100) * seconds
    # Holding the extra samples would take over twice this.
    assert peaks[2] < peaks[1] + 80_000
