import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.eye_crops import mrl_name, sorted_names, write_crops
from towerwatch.errors import InputError
from towerwatch_training.eyes.batches import balancing_weights
from towerwatch_training.eyes.dataset import choose_people, load_eyes


@pytest.mark.parametrize(
    "labels",
    [
        {
            "open/Ann_0001_L.jpg": ("Ann_0001", False),
            "closed/eye_2.jpg_face_1_R.jpg": ("eye_2.jpg_face_1", True),
        },
        {
            "set/Open/c7_frame000012-0a1b2c3d_left.png": ("c7", False),
            "set/CLOSED/c7_frame000013-0a1b2c3d_right.png": ("c7", True),
        },
        {"c1/open/1.png": ("c1", False), "c2/closed/1.png": ("c2", True)},
        {"open/1.png": ("monday", False), "closed/2.png": ("monday", True)},
        {"open/c1/1.png": ("c1", False), "closed/c2/1.png": ("c2", True)},
        {"openLeftEyes/a_L.jpg": ("a", False), "closed_eyes/b_R.jpg": ("b", True)},
        {
            mrl_name(3, 1, closed=True): ("s0003", True),
            "closed/" + mrl_name(4, 1, closed=False): ("s0004", True),
        },
    ],
)
def test_person_and_state_come_from_names_and_folders(tmp_path, labels):
    eyes = load_eyes(write_crops(tmp_path / "monday", labels))
    assert dict(zip(eyes.names, zip(eyes.people, eyes.closed, strict=True), strict=True)) == labels


def test_cut_crops_keep_their_person_in_any_folder(tmp_path):
    names = [
        "open/looks-open/c7_frame000001-0a1b2c3d_left.png",
        "closed/monday/c7_frame000009-0a1b2c3d_left (2).png",
    ]
    assert load_eyes(write_crops(tmp_path, names)).everyone == {"c7"}


def test_crops_that_nobody_has_sorted_are_not_labels(tmp_path):
    write_crops(tmp_path, ["unsorted/looks-open/a.png", "unsorted/looks-closed/b.png"])
    with pytest.raises(InputError, match="sort them"):
        load_eyes(tmp_path)
    assert load_eyes(write_crops(tmp_path, ["open/c.png"])).names.tolist() == ["open/c.png"]


@pytest.fixture(scope="module")
def ten_people(tmp_path_factory):
    return load_eyes(write_crops(tmp_path_factory.mktemp("ten"), sorted_names("abcdefghij")))


@given(st.integers(0, 99), st.integers(0, 99))
def test_a_larger_share_only_adds_people_and_never_takes_all(ten_people, first, second):
    small, large = (choose_people(ten_people, f"{share}%") for share in sorted((first, second)))
    assert small <= large < ten_people.everyone


def test_people_are_chosen_by_share_or_by_name(ten_people):
    assert len(choose_people(ten_people, "30%")) == 3
    assert choose_people(ten_people, "0%") == set()
    assert choose_people(ten_people, "a, c") == {"a", "c"}
    with pytest.raises(InputError, match="no person 'z'"):
        choose_people(ten_people, "a,z")


def test_balancing_evens_the_classes_and_tempers_a_much_filmed_person(tmp_path):
    names = [mrl_name(3, index, closed=True) for index in range(16)]
    names += [mrl_name(4, 0, closed=True), mrl_name(4, 1, closed=False, glasses=True, sensor=2)]
    eyes = load_eyes(write_crops(tmp_path, names))
    assert (eyes.sensors[-1], eyes.glasses[-1]) == ("sensor 02", "glasses")
    weights = balancing_weights(eyes).numpy()
    assert [weights[:16].sum(), weights[16], weights[17]] == pytest.approx([0.8, 0.2, 1])
