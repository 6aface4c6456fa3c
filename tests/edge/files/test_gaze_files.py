import gzip
import re

import numpy as np
import pytest

from tests.support.fake_files import read_gaze, write_neon, write_table, write_tobii
from tests.support.fake_tobii import TRACKED
from towerwatch.errors import InputError

TIMES_S = np.arange(400) / 200
ONES = np.ones(400)


def test_tobii_by_file_folder_or_unpacked(tmp_path):
    path = write_tobii(tmp_path / "gazedata.gz", [TRACKED, {}] * 2000)
    (tmp_path / "unpacked").write_bytes(gzip.decompress(path.read_bytes()))
    (tmp_path / "recording.g3").write_text("{}")
    for given in (path, tmp_path, tmp_path / "unpacked", tmp_path / "recording.g3"):
        gaze = read_gaze(given)
        np.testing.assert_allclose(gaze["times_s"], np.arange(4000) / 100, atol=1e-9)
        np.testing.assert_allclose(gaze["direction_deg"][-2:], [[45, 0], [np.nan, np.nan]])
        assert gaze["lid_opening"] is None


def test_tobiis_other_files_are_refused(tmp_path):
    path = write_tobii(tmp_path / "gazedata.gz", [TRACKED] * 100)
    imu = gzip.compress(b'{"type":"imu","timestamp":1,"data":{}}\n')
    for data, cause in (
        (gzip.compress(b"\n" * 10**7), "more lines than bytes"),
        (imu, "no gaze"),
        (gzip.compress(b"a,b"), "line 1"),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            read_gaze(path)


def test_a_neon_folder_of_several_parts(tmp_path):
    for part, aperture_mm in ((1, 9), (2, 0), (10, 5)):
        write_neon(tmp_path, part * 3 + TIMES_S, [[1200, 600]] * 400, aperture_mm, TIMES_S < 1.5, part)
    gaze = read_gaze(tmp_path)
    assert gaze["times_s"][[0, 400, 800]] == pytest.approx([0, 3, 27], abs=1e-5)
    np.testing.assert_allclose(gaze["lid_opening"][[0, 399, 400, 800], 1], [0.9, np.nan, 0, 0.5])
    assert gaze["direction_deg"][0] == pytest.approx([25.75, 0])
    assert gaze["pupil_mm"][0].tolist() == [3.25, 3.5]
    assert gaze["worn"].mean() == 0.75


def test_neon_eye_state_is_matched_by_time_and_a_part_is_trimmed_to_its_stamps(tmp_path, caplog):
    write_neon(tmp_path, TIMES_S, [[0, 0]] * 400, TIMES_S, ONES)
    for name, size in (("eye_state ps1.raw", 80), ("eye_state ps1.time", 8)):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[100 * size :])
    lid = read_gaze(tmp_path / "gaze ps1.raw")["lid_opening"][:, 0]
    np.testing.assert_allclose(lid, np.where(TIMES_S < 0.5, np.nan, TIMES_S / 10), rtol=1e-6)
    (tmp_path / "gaze ps1.time").write_bytes((tmp_path / "gaze ps1.time").read_bytes()[:-8])
    np.testing.assert_array_equal(read_gaze(tmp_path)["lid_opening"][:, 0], lid[:-1])
    assert "gaze samples without a time or a value: 1" in caplog.text


def test_pupil_clouds_export_takes_its_lids_from_the_second_file(tmp_path):
    stamps_ns = 1_700_000_000 * 10**9 + 5_000_000 * np.arange(400)
    header = [
        "section id",
        "timestamp [ns]",
        "gaze x [px]",
        "gaze y [px]",
        "worn",
        "blink id",
        "azimuth [deg]",
        "elevation [deg]",
    ]
    path = write_table(
        tmp_path / "gaze.csv",
        header,
        [["a-1"] * 400, stamps_ns, ONES, ONES, ONES, [""] * 400, TIMES_S, -ONES],
    )
    assert read_gaze(path)["lid_opening"] is None
    header = ["timestamp [ns]", "pupil diameter left [mm]", "eyelid aperture right [mm]"]
    write_table(tmp_path / "3d_eye_states.csv", header, [stamps_ns, 3 * ONES, TIMES_S])
    gaze = read_gaze(tmp_path)
    np.testing.assert_allclose(gaze["direction_deg"], np.column_stack([TIMES_S, -ONES]))
    np.testing.assert_allclose(gaze["lid_opening"][:, 1], TIMES_S / 10)
    assert (gaze["pupil_mm"][:, 0] == 3).all()
    no_gaze = dict.fromkeys(("x", "y", "worn", "azimuth", "elevation"), "-")
    np.testing.assert_allclose(read_gaze(tmp_path, columns=no_gaze)["lid_opening"][:, 1], TIMES_S / 10)


def test_pupil_cores_export_whose_samples_overtake_each_other(tmp_path):
    stamps_s = 5000 + TIMES_S
    stamps_s[[10, 11]] = stamps_s[[11, 10]]
    header = [
        "gaze_timestamp",
        "confidence",
        "norm_pos_x",
        "norm_pos_y",
        *(f"gaze_point_3d_{axis}" for axis in "xyz"),
    ]
    write_table(
        tmp_path / "gaze_positions.csv", header, [stamps_s, TIMES_S < 1, ONES, ONES, 0 * ONES, -ONES, ONES]
    )
    gaze = read_gaze(tmp_path)
    assert len(gaze["times_s"]) == 399
    np.testing.assert_allclose(gaze["direction_deg"][[0, -1]], [[0, 45], [np.nan, np.nan]])


def test_a_headsets_lid_table(tmp_path):
    header = [
        "frame",
        "Timestamp",
        "openness_L",
        "openness_R",
        "pupil_diameter_L(mm)",
        "pupil_diameter_R(mm)",
        "",
    ]
    stamps = [f"2022-12-16 12:36:{time_s:07.4f}" for time_s in TIMES_S]
    gaze = read_gaze(
        write_table(
            tmp_path / "a.csv", header, [range(400), stamps, ONES, 0 * ONES, 4 * ONES, -ONES, [""] * 400], ";"
        )
    )
    np.testing.assert_allclose(gaze["times_s"], TIMES_S, atol=1e-6)
    np.testing.assert_array_equal([gaze["lid_opening"][0], gaze["pupil_mm"][0]], [[1, 0], [4, np.nan]])
    assert gaze["direction_deg"] is None


@pytest.mark.parametrize(
    ("header", "columns", "advice", "settings"),
    [
        (["lid_left"], [ONES], "gaze.rate_hz", {"rate_hz": 200}),
        (["time", "lid_left"], [TIMES_S.round(), ONES], "gaze.rate_hz", {"rate_hz": 200}),
        (["time [s]", "lid_left"], [TIMES_S * 1000, ONES], "gaze.time_unit", {"time_unit": "ms"}),
        (["time", "lid_left"], [TIMES_S, 10 * ONES], "lid_left_mm", {"columns": {"lid_left_mm": "lid_left"}}),
        (
            ["zeit", "auge"],
            [TIMES_S, ONES],
            "gaze.columns",
            {"columns": {"time": "zeit", "lid_left": "auge"}},
        ),
    ],
)
def test_what_cannot_be_known_is_asked_for_and_then_works(tmp_path, header, columns, advice, settings):
    path = write_table(tmp_path / "a.csv", header, columns)
    with pytest.raises(InputError, match=advice):
        read_gaze(path)
    gaze = read_gaze(path, **settings)
    np.testing.assert_allclose([gaze["times_s"], gaze["lid_opening"][:, 0]], [TIMES_S, ONES])


@pytest.mark.parametrize(
    ("header", "size", "field", "expected"),
    [(["Lid"], 8, "lid_opening", 0.8), (["left pupil", "right pupil"], 0.004, "pupil_mm", 4)],
)
def test_the_settings_that_a_refusal_spells_out_work_as_they_stand(tmp_path, header, size, field, expected):
    path = write_table(tmp_path / "a.csv", ["time", *header], [TIMES_S, *[size * ONES] * len(header)])
    with pytest.raises(InputError) as refusal:
        read_gaze(path)
    advised = re.findall(r"gaze\.columns\.(\w+)=(?:'(.*?)'|(\w+))", str(refusal.value))
    gaze = read_gaze(path, columns={key: quoted or bare for key, quoted, bare in advised})
    np.testing.assert_allclose(gaze[field], expected)


def test_glasses_are_worn_unless_the_table_says_otherwise(tmp_path):
    worn = ["", "false", "1", "0"] * 100
    gaze = read_gaze(write_table(tmp_path / "a.csv", ["time", "lid", "worn"], [TIMES_S, ONES, worn]))
    np.testing.assert_array_equal(gaze["lid_opening"][:4, 0], [1, np.nan, 1, np.nan])


def test_real_gaze_files(real_data):
    tobii, neon, invisible = (
        read_gaze(real_data / "devices" / name) for name in ("tobii_g3", "neon", "pupil_invisible")
    )
    assert [len(gaze["times_s"]) for gaze in (tobii, neon, invisible)] == [6547, 1788, 5338]
    assert tobii["direction_deg"][0] == pytest.approx([8.61, -2.02], abs=0.01)
    assert np.median(neon["lid_opening"]) == pytest.approx(0.66, abs=0.05)
    assert invisible["direction_deg"][0] == pytest.approx([-6.125, 1.44], abs=0.001)
    minutes = sum(read_gaze(path)["times_s"][-1] for path in (real_data / "gaze/vr_lids").iterdir()) / 60
    assert minutes == pytest.approx(65, abs=2)
