"""Vendors' exports, with no settings. The files are made here, after each program's layout."""

import numpy as np
import pytest

from tests.support.fake_files import brain_uv, read_eeg, read_gaze, write_table

COUNT = 600
ONES = np.ones(COUNT)


def table(folder, columns, delimiter=",", above=""):
    filled = [np.broadcast_to(values, COUNT) for values in columns.values()]
    return write_table(folder / "export", list(columns), filled, delimiter, above)


@pytest.mark.parametrize("with_units", [False, True])
@pytest.mark.parametrize("per_s", [1e3, 1e6])
@pytest.mark.parametrize(("frame", "vector"), [("DACS", (0.5, -0.5, -0.5)), ("HUCS", (-0.5, 0.5, 0.5))])
def test_tobii_pro_lab_from_a_screen_or_glasses(tmp_path, frame, vector, per_s, with_units, caplog):
    """The person looks to the right and up."""
    mm, norm = (" [mm]", f" [{frame} norm]") if with_units else ("", "")
    columns = {
        "Recording timestamp": np.round(np.arange(COUNT) / 50 * per_s).astype(int),
        "Sensor": np.where(np.arange(COUNT) == 20, "Eye\N{NO-BREAK SPACE}Tracker", "Eye Tracker"),
        "Gaze point X": 900,
        "Gaze point Y": 500,
        f"Pupil diameter filtered{mm}": 9,
    }
    for eye, lid_mm in (("left", 0.8), ("right", 9)):
        columns |= {
            f"Gaze direction {eye} {axis}{norm}": value for axis, value in zip("XYZ", vector, strict=True)
        }
        columns |= {f"Pupil diameter {eye}{mm}": 3.5, f"Eye openness {eye}{mm}": lid_mm}
        columns[f"Validity {eye}"] = np.where(np.arange(COUNT) == 9, "Invalid", "Valid")
    lines = table(tmp_path, columns, "\t").read_text().replace(".", ",").splitlines()
    for at, sensor in ((300, "Mouse"), (200, "Gyroscope"), (1, "")):
        lines.insert(at, lines[at].split("\t")[0] + f"\t{sensor}" + "\t" * (len(columns) - 2))
    (tmp_path / "export").write_text("\n".join(lines))
    gaze = read_gaze(tmp_path / "export")
    np.testing.assert_allclose(gaze["times_s"], np.arange(COUNT) / 50, atol=1e-9)
    np.testing.assert_allclose(gaze["direction_deg"][8:10], [[45, 35.26], [np.nan] * 2], atol=0.01)
    np.testing.assert_allclose(gaze["pupil_mm"][8:10], [[3.5] * 2, [np.nan] * 2])
    np.testing.assert_allclose(gaze["lid_opening"], np.outer(ONES, [0.08, 0.9]))
    assert not caplog.text


def test_the_settings_that_tobii_pro_lab_once_needed_still_work(real_data):
    named = {f"lid_{eye}_mm": f"Eye openness {eye}" for eye in ("left", "right")}
    for path in (real_data / "gaze/tobii_lids").iterdir():
        gaze = read_gaze(path)
        assert np.isfinite(gaze["direction_deg"]).mean() > 0.3
        np.testing.assert_array_equal(gaze["lid_opening"], read_gaze(path, columns=named)["lid_opening"])


@pytest.mark.parametrize(("pupil", "valid", "size"), [("PMM", "PMMV", 3.5), ("PUPILD", "PUPILV", 0.0035)])
def test_gazepoint_gives_pupils_and_with_the_screens_size_gaze(tmp_path, pupil, valid, size, caplog):
    columns = {
        "MEDIA_NAME": "radar",
        "TIME(2024/03/01 12:00:00.000)": (np.arange(COUNT) / 60).round(5),
        "TIMETICK(f=10000000)": np.arange(COUNT) * 166_667,
        "BPOGX": 0.75,
        "BPOGY": 0.25,
        "BPOGV": 1,
        "LPD": 17,
        "RPD": 17,
        f"L{pupil}": size,
        f"L{valid}": 1,
        f"R{pupil}": size,
        f"R{valid}": 0,
        "": "",
    }
    gaze = read_gaze(path := table(tmp_path, columns))
    np.testing.assert_allclose(gaze["pupil_mm"], np.outer(ONES, [3.5, np.nan]))
    np.testing.assert_allclose(gaze["times_s"], np.arange(COUNT) / 60, atol=1e-5)
    assert gaze["direction_deg"] is None
    assert "gaze.scene_deg" in caplog.text
    assert read_gaze(path, scene_deg="48,28")["direction_deg"][0].tolist() == [12, 7]


@pytest.mark.parametrize("program", ["TestBench", "EmotivPRO"])
def test_emotiv_leaves_out_what_the_radio_lost_or_the_program_made_up(tmp_path, program):
    numbers = np.delete(np.arange(COUNT + 30), np.s_[120:150])
    made_up = (numbers >= 400) & (numbers < 410)
    brain = 4200 + brain_uv(2, COUNT / 128, 128)
    if program == "TestBench":
        above = "title:a, sampling:128, labels:COUNTER INTERPOLATED AF3 O1 CQ_AF3, chan:5, units:emotiv\n"
        path = write_table(
            tmp_path / "a.csv", [], [numbers % 129, 1 * made_up, *brain, 4 * ONES], ", ", above
        )
    else:
        above = "title:a, start timestamp:1700000000.0, sampling rate:eeg_128;mot_32;pow_8, samples:600\n"
        columns = {
            "Timestamp": 1.7e9 + numbers / 128,
            "EEG.Counter": numbers % 128,
            "EEG.Interpolated": 1.0 * made_up,
        }
        path = table(tmp_path, columns | {"EEG.AF3": brain[0], "EEG.O1": brain[1], "CQ.AF3": 4}, above=above)
    times_s, samples_uv, block = read_eeg(path)
    assert (block.channels, block.rate_hz) == (("AF3", "O1"), 128)
    np.testing.assert_allclose(times_s, numbers[~made_up] / 128, atol=1e-6)
    np.testing.assert_allclose(samples_uv, brain[:, ~made_up])
