import re

from tests.support.commands import assert_refused, run
from tests.support.console import record_shift
from towerwatch.recording.reader import Recording
from towerwatch.report.page import render
from towerwatch.report.timeline import read_timeline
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
    assert len(re.findall(r'<section class="lane (thin)?">', page)) == 9
    assert not re.search(r"https?:|src=", page)
    assert "Simulated" in page
    assert "Samn-Perelli rating 6" in page
    first, second = (re.sub("<[^>]*>", " ", row).split() for row in re.findall("<tr data-from.*?</tr>", page))
    assert first[2:] == ["microsleep,", "sleep", "recovered", "asleep"]
    assert second[2:] == ["microsleep", "still", "open", "fatigued"]

    timeline = read_timeline(Recording(path), lambda _: None)
    assert [round(length_s) for length_s in timeline.closures_s.values() if length_s > 1] == [4, 2]
    next(iter(timeline.alarms.values())).reasons = ["<script>alert(1)</script>"]
    assert "<script>alert" not in render(Recording(path), timeline)


def test_a_camera_alone_leaves_the_other_lanes_marked_empty(tmp_path):
    path = tmp_path / "camera.mcap"
    record_shift(path, Shift((("eyes_shut", 3.5),)), camera="sim", recording={"faces": True})
    recording = Recording(path)
    page = render(recording, read_timeline(recording, lambda _: None))
    assert page.count('class="lane empty"') == 6
    assert "data:image/jpeg" in page
    assert_refused(run("report", path, "--out", path), "also an input")
