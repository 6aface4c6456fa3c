"""The command, on simulated recordings whose answers are known."""

import json
import shutil
import stat
from datetime import timedelta

import cv2
import numpy as np
import pytest

from tests.support import trial
from tests.support.browser import chromium, expect, opened
from tests.support.cluster import dask_cluster
from tests.support.commands import assert_refused, run
from tests.support.trial import FIRST_DAY, record
from towerwatch.recording.entries import FacePicture
from towerwatch.simulator.measures import measures

PLANS = [
    plan
    for plan in trial.two_weeks(minutes=17)
    if plan.false_sleep or (plan.drowsy and plan.start.day in (1, 3, 5))
]


def result_of(folder, *options):
    ran = run("trial", folder, "--json", "--timezone", "UTC", *options)
    assert (ran.returncode, ran.stderr) == (0, "")
    return json.loads(ran.stdout)


def scene(*parts):
    """Looks with their seconds, and commands."""
    frame = 0
    for part in parts:
        if isinstance(part, dict):
            yield frame / 5, part
            continue
        for _ in range(round(5 * part[1])):
            yield measures(part[0], frame / 5)
            frame += 1


def handover(controller):
    return {"action": "handover", "controller": controller}


def kss(value):
    return {"action": "rating", "scale": "kss", "value": value}


def minutes_of(groups):
    return {name: round(60 * tally["monitored_hours"]) for name, tally in groups.items()}


SLEEP = (("eyes_open", 56), ("eyes_shut", 4), ("eyes_open", 120))


@pytest.fixture
def short(tmp_path):
    record(tmp_path / "a.mcap", FIRST_DAY, scene(handover("c1"), *SLEEP, kss(8)))
    return tmp_path


def test_a_simulated_fortnight_gives_its_known_answers(tmp_path):
    for plan in PLANS:
        trial.record_turn(tmp_path, plan, fps=12)
    trial.write_tables(tmp_path, PLANS)
    assert (
        "In this simulation only. No: "
        in run("trial", tmp_path, "--jobs", 2, "--timezone", "Asia/Tokyo").stdout
    )
    result = json.loads((tmp_path / "trial.json").read_text())
    assert trial.answers_found(result) == pytest.approx(trial.known_answers(PLANS), abs=0.01)
    assert result["simulated"] and not result["warnings"] and result["unrecorded_hours"] == 0
    assert result["verdicts"] == {"true": 4, "false": 2, "none": 0}
    assert list(result["by_controller"]) == [f"c{number}" for number in range(1, 7)]
    assert minutes_of(result["by_time_of_day"]) == {
        "00–03 h": 17,
        "09–12 h": 50,
        "12–15 h": 51,
        "21–24 h": 17,
    }
    drowsiness = result["against_ratings"]["drowsiness"]
    assert (drowsiness["warned"], drowsiness["false_per_rested_hour"]["count"]) == (6, 0)
    assert result["drowsiness_auc"] == 1

    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("trial.*")} == {0o600}
    with chromium() as browser, opened(browser, (tmp_path / "trial.html").as_uri()) as page:
        expect(page.locator(".simulated")).to_be_visible()
        expect(page.locator("#answer")).to_contain_text("Never warned: c5, c6")
        page.locator("summary").first.click()
        expect(page.locator("details[open] .lane h3")).to_have_text(
            ["Lids (1 is shut)", "Head (°)", "Mouth opening"]
        )


def test_a_sweep_replays_each_value_and_a_dask_cluster_gives_the_same(short):
    record(
        short / "b.mcap",
        FIRST_DAY + timedelta(hours=1),
        scene(("eyes_open", 30), ("eyes_shut", 2.6), SLEEP[2], kss(2)),
    )
    options = ("--sweep", "policy.sleep_s=2,3,5", "--out", short / "page.html")
    result = result_of(short, *options)
    swept = [(each["value"], each["against_ratings"]) for each in result["sweep"]]
    found = {value: (each["warned"], each["false_per_rested_hour"]["count"]) for value, each in swept}
    assert found == {2: (1, 1), 3: (1, 0), 5: (0, 0)}
    assert result["sweep"][1]["total"]["monitored_hours"] == result["monitored_hours"]
    assert (short / "page.html").read_text().count("<circle") == 3
    with dask_cluster() as (address, tasks_done):
        assert result_of(short, *options, "--scheduler", address) == result
        assert tasks_done() > 0


def test_turns_follow_hand_overs_breaks_restarts_and_the_roster(tmp_path):
    awake, away = ("eyes_open", 120), ("away", 150)
    first = (handover("c1"), awake, away, awake, ("away", 60), handover("c2"), away, awake)
    record(tmp_path / "a.mcap", FIRST_DAY, scene(*first))
    record(tmp_path / "b.mcap", FIRST_DAY + timedelta(seconds=740), scene(awake))
    record(tmp_path / "c.mcap", FIRST_DAY + timedelta(hours=2), scene(awake, awake))
    assert minutes_of(result_of(tmp_path)["by_controller"]) == {"(unnamed)": 6, "c1": 2, "c2": 4}
    (tmp_path / "roster.csv").write_text(
        "date,controller,start,end\n2027-02-28,c1,2300,0007\n2027-03-01,c3,01:30,02:02\n2027-03-01,c4,02:02,24:00"
    )
    result = result_of(tmp_path)
    assert minutes_of(result["by_controller"]) == {"c1": 4, "c2": 4, "c3": 2, "c4": 2}
    assert result["unrecorded_hours"] == pytest.approx(0.5, abs=0.01)


def test_a_slip_is_corrected_and_a_blind_spell_is_a_miss(tmp_path):
    record(
        tmp_path / "a.mcap",
        FIRST_DAY,
        scene(*SLEEP, kss(8), ("eyes_open", 2), kss(2), handover("c2"), ("covered", 60), kss(9)),
    )
    alarms = result_of(tmp_path)["against_ratings"]["alarms"]
    assert (alarms["warned"], alarms["spells"], alarms["false_per_rested_hour"]["count"]) == (0, 1, 1)
    assert list(alarms["by_controller"]) == ["c2"]


def test_copies_replays_damage_and_simulations_never_add_hours(short):
    alone = result_of(short)
    shutil.copy(short / "a.mcap", short / "copy.MCAP")
    (short / "junk.mcap").write_text("not a recording")
    run("replay", short / "a.mcap", "--set", "policy.sleep_s=9", "--record", short / "0.mcap")
    result = result_of(short)
    assert len(result.pop("warnings")) == 3 and result | {"warnings": []} == alone

    record(short / "real.mcap", FIRST_DAY, scene(("eyes_open", 240)), "south", camera="0")
    whole = (short / "real.mcap").read_bytes()
    for damaged in (
        whole[: len(whole) // 2],
        whole[: len(whole) // 2] + bytes(300) + whole[len(whole) // 2 :],
    ):
        (short / "real.mcap").write_bytes(damaged)
        result = result_of(short)
        assert (result["simulated"], minutes_of(result["by_console"])) == (False, {"south": 2})
        assert "only what comes before" in result["warnings"][-2] and "simulated" in result["warnings"][-1]


def test_the_boards_export_judges_alarms_and_stays_text_beside_the_pictures(tmp_path):
    jpeg = cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes()
    happenings = [*scene(*SLEEP), *(FacePicture(second, jpeg) for second in range(180))]
    record(tmp_path / "a.mcap", FIRST_DAY, sorted(happenings, key=lambda each: each.time_s))
    (alarm,) = result_of(tmp_path)["alarms"]
    (tmp_path / "history.csv").write_text(
        "time,site,console,kind,what,alarm_id,subject,state,detail,by,simulated,verdict,note\n"
        + "".join(
            f"2027-03-01T00:01:00.000+00:00,local,north,{row}\n"
            for row in (
                f"verdict,false,{alarm['id']},,,<b>,,true,,",
                f"event,cleared,{alarm['id']},controller,normal,,,true,false,<script>x</script>",
                f"event,raised,{alarm['id']},controller,asleep,,,true,false,<script>x</script>",
            )
        )
    )
    assert result_of(tmp_path, "--out", tmp_path / "page.html")["verdicts"] == {
        "true": 0,
        "false": 1,
        "none": 0,
    }
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;x" in page and "<script" not in page and page.count("data:image/jpeg") == 5


def test_ratings_in_another_zone_are_named_and_not_dropped_silently(short):
    (short / "ratings.csv").write_text("time,controller,kss\n2027-03-01 01:03,c1,3\n")
    assert "time zone" in result_of(short)["warnings"][0]
    assert not result_of(short, "--timezone", "Europe/Oslo")["warnings"]


def test_bad_input_gets_one_line(short):
    (short / "empty").mkdir()
    assert_refused(run("trial", short / "empty"), "holds no recordings")
    assert_refused(run("trial", short, "--sweep", "policy.sleeps=1,2"), "policy.sleep_s")
    assert_refused(run("trial", short, "--sweep", "camera.fps=1,2"), "threshold")
    assert_refused(run("trial", short, "--timezone", "Mars"), "Europe/Oslo")
    assert_refused(run("trial", short, "--out", short / "a.mcap"), ".html")
