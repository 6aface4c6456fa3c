"""Channel and column names."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from towerwatch.errors import InputError
from towerwatch.sensors.channels.gaze_columns import GazeColumns
from towerwatch.sensors.channels.gaze_names import meaning
from towerwatch.sensors.channels.montage import choose_channels, position
from towerwatch.sensors.channels.streams import Channel, Stream, gaze_columns
from towerwatch.sensors.settings import GazeSettings


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        *[
            (label, "Fp1")
            for label in ("EEG Fp1-REF", "FP1", "Fp1.", "Fp1-A2", "EEG FP1-LE", "Fp1 (uV)", "fp1_mV")
        ],
        *[
            ("T3", "T7"),
            ("EEG T6", "P8"),
            ("RAW_TP10", "TP10"),
            ("EEG.AF3", "AF3"),
            ("FCZ", "FCz"),
            ("FFC1h", "FFC1h"),
        ],
        *[
            (label, None)
            for label in (
                "ECG",
                "EEG A2-A1",
                "M1",
                "Delta_TP9",
                "CQ.AF3",
                "Right AUX",
                "T",
                "",
                "Fp1_quality",
            )
        ],
    ],
)
def test_positions(label, expected):
    assert position(label) == expected


@pytest.mark.parametrize(
    ("labels", "override", "expected"),
    [
        (["ECG", "EEG O1", "EOG left", "Status"], None, {1: "O1"}),
        (["Fp1-F7", "Fp1-F3"], None, {0: "Fp1"}),
        (["EEG 001", "EEG 002", "EOG 061"], None, {0: "ch1", 1: "ch2"}),
        (["", "", "Trigger"], None, {0: "ch1", 1: "ch2"}),
        (["A3", "A4", "C3", "EXG1", "Status"], None, {0: "ch1", 1: "ch2", 2: "ch3"}),
        (["Counter", "ch1", "ch2"], ["O1", "-"], {1: "O1"}),
        (["a", "b", "c"], ["ECG", "t3", "ch"], {1: "T7", 2: "ch3"}),
    ],
)
def test_choosing_channels(labels, override, expected):
    assert choose_channels(labels, override, "source") == expected


@pytest.mark.parametrize("override", [["O1"], ["O1", "o1"], ["O1", "Q9"], ["-", "-"]])
def test_a_wrong_override_names_the_setting(override):
    with pytest.raises(InputError, match=r"eeg\.channels"):
        choose_channels(["ch1", "ch2"], override, "source")


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("pupil_diameter_L(mm)", ("pupil", "left", "mm")),
        ("PUPIL_DIAMETER_R(MM)", ("pupil", "right", "mm")),
        ("LeftPupilSize", ("pupil", "left", "")),
        ("PupilDiameter-1", ("pupil", "right", "")),
        ("diameter0_3d", ("pupil", "right", "")),
        ("openness_L", ("lid", "left", "")),
        ("Eye openness right [%]", ("lid", "right", "percent")),
        ("eyelid aperture left [mm]", ("lid", "left", "mm")),
        ("gaze_y_deg", ("elevation", "", "deg")),
        ("gaze x [px]", ("x", "", "px")),
        *[
            (label, None)
            for label in ("diameter0_2d", "pupil [px]", "EyelidAngleTopLeft", "PupilX", "blink id", "")
        ],
    ],
)
def test_gaze_names(label, expected):
    assert meaning(label) == expected


def read(labels, *rows, **settings):
    columns = GazeColumns(labels, GazeSettings(source="table", **settings))
    return columns.block(np.arange(len(rows), dtype=float), np.array(rows, dtype=float)[:, columns.indices])


def test_tracking_loss_is_not_a_shut_eye_but_a_shut_eye_is():
    labels = ["openness_left", "pupil_left", "left_openness_validity", "confidence", "worn"]
    shut, marked, invalid, unworn = [0, -1, 1, 0, 1], [-1, -1, 1, 0, 1], [0, 0, 0, 0, 1], [0, 3, 1, 1, 0]
    block = read(labels, shut, marked, invalid, unworn, [np.nan, np.nan, 1, 1, 1])
    assert np.array_equal(block.lid_opening[:, 0], [0, np.nan, np.nan, np.nan, np.nan], equal_nan=True)
    assert np.isnan(block.pupil_mm).all()
    assert np.isnan(block.lid_opening[:, 1]).all()


def test_pixels_need_the_pictures_size():
    with pytest.raises(InputError, match=r"gaze\.scene_px"):
        read(["x", "y"], [0, 0])
    block = read(["x", "y"], [1920, 0], scene_px="1920,1080", scene_deg="50,30")
    assert block.direction_deg.tolist() == [[25, 15]]
    assert read(["x", "y", "pupil"], [0, 0, 3], columns={"x": "-"}).direction_deg is None


def test_columns_may_be_named_by_the_user():
    block = read(
        ["PD_L", "lid_left"], [0.003, 7], columns={"pupil_left_m": "pd_l", "lid_left_mm": "lid_left"}
    )
    assert [block.pupil_mm[0, 0], block.lid_opening[0, 0]] == pytest.approx([3, 0.7])
    for columns in ({"colour": "PD_L"}, {"pupil_left_mm": "PD_X"}):
        with pytest.raises(InputError, match=r"gaze\.columns"):
            read(["PD_L"], [1], columns=columns)


def read_stream(channels, row, **settings):
    stream = Stream("tracker", "Gaze", 0, "double64", tuple(Channel(*channel) for channel in channels))
    columns = gaze_columns(stream, GazeSettings(source="lsl:tracker", **settings))
    return columns.block(np.zeros(1), np.array([row], dtype=float)[:, columns.indices])


def test_pupil_cores_stream_in_which_eye_0_is_the_right():
    channels = [
        ("confidence", "Confidence", "normalized", "both"),
        *[(f"norm_pos_{axis}", f"Screen{axis.upper()}", "normalized", "both") for axis in "xy"],
        *[(f"gaze_point_3d_{axis}", f"Direction{axis.upper()}", "mm", "both") for axis in "xyz"],
        *[(f"gaze_normal0_{axis}", f"Position{axis.upper()}", "mm", "right") for axis in "xyz"],
        ("diameter0_2d", "Diameter", "pixels", "right"),
        ("diameter0_3d", "Diameter", "mm", "right"),
        ("diameter1_3d", "Diameter", "mm", "left"),
    ]
    row = [0.5, 0.5, 100, 0, 100, 0, 0, 1, 5, 3, 4]
    block = read_stream(channels, [0.9, *row])
    assert block.direction_deg[0] == pytest.approx([45, 0])
    assert block.pupil_mm.tolist() == [[4, 3]]
    assert block.lid_opening is None
    assert np.isnan(read_stream(channels, [0.1, *row]).direction_deg).all()


@pytest.mark.parametrize(
    "label", ["EyelidApertureLeft", "eyelid_aperture_left_mm", "eyelid aperture left [mm]"]
)
def test_neons_lids_are_in_millimetres_whether_or_not_they_say_so(label):
    stream = Stream("Desk 4_Neon Gaze", "Gaze", 0, "double64", (Channel(label),))
    columns = gaze_columns(stream, GazeSettings(source="lsl:neon"))
    assert columns.block(np.zeros(1), np.array([[0.8]])).lid_opening[0, 0] == pytest.approx(0.08)


def test_xdfs_conventions_need_no_labels():
    channels = [("", f"Screen{axis}", "normalized", eye) for eye in ("left", "right") for axis in "XY"]
    block = read_stream(
        [*channels, ("p", "Diameter", "mm", "left")], [0.7, 0.5, 0.9, np.nan, 3], scene_deg=(50, 30)
    )
    assert block.direction_deg[0] == pytest.approx([15, 0])
    assert block.pupil_mm[0, 0] == 3


WORDS = st.sampled_from(
    [
        "pupil",
        "lid",
        "x",
        "y",
        "z",
        "left",
        "right",
        "mm",
        "px",
        "deg",
        "%",
        "worn",
        "direction",
        "EEG",
        "Fp1",
        "ch",
        "3",
        "-",
        "_",
        "[",
        "]",
        "(",
        ")",
    ]
)
LABELS = st.lists(st.text(max_size=12) | st.lists(WORDS, max_size=4).map(" ".join), min_size=1, max_size=8)


@given(LABELS, st.floats())
def test_any_labels_are_read_or_refused(labels, value):
    with suppress(InputError):
        names = list(choose_channels(labels, None, "source").values())
        assert len(set(names)) == len(names)
    with suppress(InputError):
        block = read(labels, [value] * len(labels))
        for values in (block.direction_deg, block.pupil_mm, block.lid_opening):
            assert values is None or not np.isinf(values).any()
