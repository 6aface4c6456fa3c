from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from openpyxl import Workbook

from towerwatch.errors import InputError
from towerwatch.trial.dates import Calendar
from towerwatch.trial.sheets import read_ratings, read_roster, read_verdicts

OSLO = ZoneInfo("Europe/Oslo")
WHEN_S = datetime(2027, 3, 4, 22, 5, tzinfo=OSLO).timestamp()
MARCH = Calendar(OSLO, WHEN_S - 3 * 86_400, WHEN_S + 10 * 86_400)


def saved(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    "text",
    [
        "time,controller,kss\n2027-03-04 22:05,c7,8",
        "TIME;Controller;KSS (1-9)\n04.03.2027 22:05;c7;8,0",
        "Ratings, March\n\nTime\tPerson\tKSS\n\n3/4/2027 10:05 PM\tc7\t8\n\t\t\n",
        "Date,Time,Controller,KSS,Samn-Perelli\n4 Mar 2027,22.05,c7,8,\n5 Mar 2027,10:00,c7,-,",
        "date,time (UTC),controller,scale,rating\n04/03/27,2105,c7,KSS,8",
        "time,controller,kss\n46450.9201388889,c7,8",
        "date,time,controller,kss\n2027-03-04,2105Z,c7,8",
        "timestamp,controller,kss\n2027-03-04T16:05:00-05:00,c7,8",
        'time,controller,kss\n"March 4, 2027 22:05",c7,8',
    ],
)
def test_ratings_are_the_same_however_they_were_typed(tmp_path, text):
    assert list(read_ratings(saved(tmp_path, text), MARCH)) == [((WHEN_S, "kss", 8), "c7", "")]


def test_an_excel_workbook_is_read_with_its_own_dates_and_times(tmp_path):
    book = Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet()
    for row in (["Ratings"], [], ["Date", "Time", "Controller", "Samn-Perelli"]):
        sheet.append(row)
    sheet.append([datetime(2027, 3, 4), datetime(2027, 3, 4, 22, 5).time(), "c7", 6])
    book.save(path := tmp_path / "ratings.xlsx")
    assert list(read_ratings(path, MARCH)) == [((WHEN_S, "samn_perelli", 6), "c7", "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,kss\n22:05,8", "line 2.*not a date and a time"),
        ("time,kss\n2027-03-04,8", "not a date and a time"),
        ("date,time,kss\nMonday,22:05,8", "under date is not a date"),
        ("time,kss\n2027-03-04 22:05 XYZ,8", "not a date and a time"),
        ("time,samn_perelli\n2027-03-04 22:05,8", "from 1 to 7"),
        ("time,kss\n2027-03-04 22:05,tired", "not a number"),
        ("time,rating\n2027-03-04 22:05,8", "needs the columns"),
        ("time,when,kss\n2027-03-04 22:05,x,8", "mean the same"),
    ],
)
def test_what_cannot_be_known_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        list(read_ratings(saved(tmp_path, text), MARCH))


def test_a_date_that_fits_the_trial_both_ways_is_refused(tmp_path):
    spring = Calendar(UTC, WHEN_S, WHEN_S + 60 * 86_400)
    with pytest.raises(InputError, match="day or its month first"):
        list(read_ratings(saved(tmp_path, "time,kss\n04/03/2027 22:05,8"), spring))


def test_a_night_duty_ends_the_next_morning_across_the_change_to_summer_time(tmp_path):
    path = saved(tmp_path, "controller,from,to\nc7,2027-03-27 22:00,06:00")
    (duty,) = read_roster(path, MARCH, ["north"])
    assert (duty.end_s - duty.start_s, duty.console) == (7 * 3600, "north")
    with pytest.raises(InputError, match="console"):
        read_roster(path, MARCH, ["north", "south"])


def test_a_verdict_is_true_false_or_empty(tmp_path):
    verdicts = read_verdicts(saved(tmp_path, "Alarm ID,Verdict\na-1,TRUE\na-2,no\na-3,"), MARCH)
    assert [(each.alarm_id, each.true) for each in verdicts] == [("a-1", True), ("a-2", False)]
    with pytest.raises(InputError, match="neither true nor false"):
        list(read_verdicts(saved(tmp_path, "alarm_id,verdict\na-1,perhaps"), MARCH))
