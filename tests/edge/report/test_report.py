import re
from itertools import combinations

from tests.support.browser import chromium, opened
from tests.support.commands import assert_refused, run
from tests.support.console import record_shift
from towerwatch.recording.reader import Recording
from towerwatch.report.chronicle import read_chronicle
from towerwatch.report.page import render
from towerwatch.simulator.shift import Shift

SHIFT = Shift((("rested", 35.0), ("eyes_shut", 4.0), ("rested", 70.0), ("eyes_shut", 2.0)))


def test_a_shift_becomes_one_page_that_needs_nothing_else(tmp_path):
    path = tmp_path / "shift.mcap"
    record_shift(
        path,
        SHIFT,
        [(20, {"action": "rating", "scale": "samn_perelli", "value": 6}), (21, {"action": "open"})],
        eeg="sim",
        gaze="sim",
        policy={"microsleeps": 1},
    )
    assert run("report", path).stdout == f"{tmp_path / 'shift.html'}\n"
    page = (tmp_path / "shift.html").read_text()
    assert len(re.findall(r'<section class="lane (thin|marks)?">', page)) == 10
    assert not re.search(r"https?:|src=", page)
    assert "Simulated" in page
    assert "Samn-Perelli rating 6 of 7" in page
    first, second = (re.sub("<[^>]*>", " ", row).split() for row in re.findall("<tr data-from.*?</tr>", page))
    assert first[2:] == ["microsleep,", "sleep", "recovered", "asleep"]
    assert second[2:] == ["microsleep", "still", "open", "fatigued"]

    chronicle = read_chronicle(Recording(path), lambda _: None)
    assert [round(length_s) for length_s in chronicle.closures_s.values() if length_s > 1] == [4, 2]
    next(iter(chronicle.alarms.values())).reasons = ["<script>alert(1)</script>"]
    assert "<script>alert" not in render(Recording(path), chronicle)


def test_a_camera_alone_leaves_the_other_lanes_marked_empty(tmp_path):
    path = tmp_path / "camera.mcap"
    record_shift(path, Shift((("eyes_shut", 3.5),)), camera="sim", recording={"faces": True})
    recording = Recording(path)
    page = render(recording, read_chronicle(recording, lambda _: None))
    assert page.count('class="lane empty"') == 7
    assert "data:image/jpeg" in page
    assert_refused(run("report", path, "--out", path), "also an input")


def test_the_page_says_where_its_date_and_thresholds_come_from(tmp_path):
    def page(name, *options):
        assert run("replay", *options, "--record", tmp_path / f"{name}.mcap").returncode == 0
        assert run("report", tmp_path / f"{name}.mcap").returncode == 0
        return (tmp_path / f"{name}.html").read_text()

    (lids := tmp_path / "lids.csv").write_text(
        "time_s,lid_left\n" + "".join(f"{n / 50},1\n" for n in range(400))
    )
    undated = page("undated", "--gaze", lids, "--controller", "c7")
    assert "do not say when they were made" in undated and " UTC" not in undated
    assert "Hand-over to c7" in undated and "Changed" not in undated
    page("dated", "--gaze", lids, "--start", "2026-05-04T03:02+02:00")
    changed = page("changed", tmp_path / "dated.mcap", "--set", "policy.sleep_s=2")
    assert "2026-05-04 01:02:00 UTC. A replay" in changed
    assert "<td>policy.sleep_s</td><td>2.0</td><td>3.0</td>" in changed
    assert_refused(run("replay", "--gaze", lids, "--controller", "Ann Lee"), "--controller")


def test_labels_name_their_scale_and_never_overlap(tmp_path):
    scales = ("kss", "samn_perelli")
    ratings = [(n / 4, {"action": "rating", "scale": scales[n % 2], "value": 5}) for n in (*range(8), 159)]
    record_shift(tmp_path / "shift.mcap", Shift((("rested", 40.0),)), ratings, gaze="sim")
    run("report", tmp_path / "shift.mcap")
    with chromium() as browser, opened(browser, (tmp_path / "shift.html").as_uri()) as page:
        shown = page.locator(".mark:not(.crowded)")
        assert set(shown.all_inner_texts()) == {"KSS 5 of 9", "Samn-Perelli 5 of 7"}
        boxes = [label.bounding_box() for label in shown.all()]
        for first, second in combinations(sorted(boxes, key=lambda box: box["x"]), 2):
            assert first["y"] != second["y"] or first["x"] + first["width"] <= second["x"]
