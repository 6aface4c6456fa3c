"""What must happen, story by story, for someone who nods off, reads, yawns, slumps or goes home."""

import math

import pytest

from tests.support.stories import (
    BEHIND_HANDS,
    BOWED,
    COVERED,
    DRINKING,
    HIDDEN,
    LAUGHING,
    NOBODY,
    OPEN,
    READING,
    RISING,
    SHUT,
    SILENT,
    SINKING,
    SLUMPED,
    YAWNING,
    Story,
)
from towerwatch.inputs import BoxTrouble
from towerwatch.measures import EyeMeasures
from towerwatch.messages import Audit, Event

SLUMPS = {"in view": [(1, SINKING), (40, SLUMPED)], "below the picture": [(1, SINKING), (40, NOBODY)]}


@pytest.fixture(params=[5, 30])
def rested(request):
    return Story(request.param).play(40, OPEN)


def tell(story, scenes, times=1):
    for seconds, camera in scenes * times:
        story.play(seconds, camera)
    return story


def since(story, count):
    return {state.state for state in story.states[count:]}


def all_events(story):
    return [message for message in story.messages if isinstance(message, Event)]


def test_one_microsleep_is_a_nudge_and_no_event(rested):
    rested.play(2, SHUT).play(1, OPEN)
    assert rested.first_nudge_s == pytest.approx(41.5, abs=0.2)
    assert (rested.last.state, rested.last.nudge, rested.last.microsleeps) == ("normal", False, 1)
    assert all_events(rested.play(100, OPEN)) == []


def test_a_lash_line_on_a_steeply_bowed_head_is_not_an_open_eye(rested):
    assert rested.play(35, OPEN | {"pitch_deg": 60.0}).last.state == "asleep"


def test_an_open_alarm_names_every_fault_that_it_has_had(rested):
    for fault in ("wake_failed", "recording_stopped", "wake_failed"):
        rested.take(BoxTrouble(rested.now_s, (fault,)))
        rested.play(2.5, OPEN)
    assert [event.phase for event in all_events(rested)] == ["raised", "escalated"]
    assert rested.last.equipment_alarms[0].reasons == ("wake_failed", "recording_stopped")


def test_lids_seen_in_profile_are_no_closure(rested):
    assert all_events(rested.play(8, SHUT | {"yaw_deg": 70.0}).play(5, OPEN)) == []
    assert rested.last.microsleeps == 0


def test_narrow_eyes_that_stray_into_the_unclear_band_raise_nothing():
    narrow, narrower = (OPEN | {"eyes": (EyeMeasures(log_odds, -5.0),) * 2} for log_odds in (-0.2, 0.6))
    story = tell(Story().play(40, narrow), [(15, narrower), (0.2, SHUT), (20, narrow)], 2)
    assert all_events(story) == []
    assert story.play(3.3, SHUT).last.state == "asleep"


def test_with_one_microsleep_needed_it_alarms_and_recovers_within_a_minute():
    story = Story(policy={"microsleeps": 1}).play(40, OPEN).play(2, SHUT).play(61, OPEN)
    assert [event.reasons for event in story.events()] == [("microsleep",), ("recovered",)]


@pytest.mark.parametrize("every_s", [60, 90])
def test_repeated_microsleeps_are_fatigued_by_the_third_and_stay_so(rested, every_s):
    assert tell(rested, [(2, SHUT), (every_s - 2, OPEN)], 2).events() == []
    assert tell(rested, [(2, SHUT), (every_s - 2, OPEN)], 8).phases() == ["raised"]


def test_closures_just_short_of_a_microsleep_add_up(rested):
    tell(rested, [(1.4, SHUT), (8.6, OPEN)], 60)
    assert rested.first_s("fatigued") < 40 + 120
    assert rested.phases() == ["raised"]


@pytest.mark.parametrize("unseen", [HIDDEN, BOWED, NOBODY, SLUMPED])
def test_nodding_is_fatigued_within_a_minute_and_never_recovers(rested, unseen):
    tell(rested, [(0.8, OPEN), (1.3, SHUT), (2.5, unseen)], 130)
    assert rested.events()[0].uptime_s < 40 + 60
    assert "cleared" not in rested.phases()


def test_each_sleep_is_an_event_and_one_that_goes_on_is_repeated(rested):
    rested.play(4, SHUT).play(55, OPEN).play(1200, SHUT)
    assert rested.phases() == ["raised", *["escalated"] * 40]
    assert [event.uptime_s for event in rested.events()[1:3]] == pytest.approx([102, 132], abs=0.3)


def test_a_second_sleep_is_an_event_even_when_shelved_or_barely_awake_between(rested):
    rested.play(4, SHUT).command("shelve").play(1, OPEN).play(4, SHUT).play(20, OPEN).play(4, SHUT)
    assert rested.phases() == ["raised", "escalated", "escalated"]


def test_an_acknowledgement_stops_reminders_until_the_next_sleep(rested):
    rested.play(4, SHUT).command("ack", by="watch supervisor").play(100, SHUT)
    assert (rested.last.state, rested.last.acknowledged, rested.phases()) == ("asleep", True, ["raised"])
    rested.play(5, OPEN).play(4, SHUT)
    assert (rested.last.acknowledged, rested.phases()) == (False, ["raised", "escalated"])


def test_an_acknowledgement_covers_neither_a_later_alarm_nor_another(rested):
    rested.command("ack").play(4, SHUT).command("ack", id="another").play(3, SHUT)
    assert not rested.last.acknowledged


@pytest.mark.parametrize("slump", SLUMPS.values(), ids=SLUMPS)
@pytest.mark.parametrize(
    "before", [[(4, SHUT), (0.7, OPEN)], [(0.4, SHUT)], []], ids=["woke", "blinked", "awake"]
)
def test_a_slump_alarms_and_stays(rested, before, slump):
    tell(rested, before + slump)
    assert rested.events()[0].uptime_s < 40 + 30
    assert tell(rested, slump[-1:], 10).last.state == "asleep"
    assert "vacant" not in rested.seen
    assert "cleared" not in rested.phases()


@pytest.mark.parametrize("slump", SLUMPS.values(), ids=SLUMPS)
@pytest.mark.parametrize("upset", [Story.restart, lambda story: story.command("handover")])
def test_a_slump_is_raised_anew_after_a_restart_or_a_hand_over(rested, slump, upset):
    told = len(upset(tell(rested, slump)).states)
    *_, closing, fresh = rested.play(25, slump[-1][1]).events()
    assert (closing.phase, fresh.phase, fresh.state) == ("cleared", "raised", "asleep")
    assert "vacant" not in since(rested, told)


def test_a_cold_start_on_a_slump_alarms():
    assert Story().play(21, SLUMPED).last.reasons == ("head_down",)


def test_an_old_sleep_does_not_haunt_an_empty_seat_after_a_long_outage(rested):
    assert tell(rested, SLUMPS["in view"]).restart(down_s=3600).play(30, NOBODY).last.state == "vacant"


def test_an_acknowledged_alarm_ends_where_nobody_is_seen_and_not_where_someone_is(rested):
    assert tell(rested, SLUMPS["in view"]).command("ack").play(200, SLUMPED).last.state == "asleep"
    rested.play(60, NOBODY)
    assert (rested.last.state, rested.events()[-1].reasons) == ("vacant", ("acknowledged",))


@pytest.mark.parametrize("leaving", [[(0.6, OPEN)], [(1, RISING)], [(1, RISING | {"head_px": (300, 110)})]])
def test_someone_who_leaves_after_a_microsleep_leaves_a_vacant_seat(rested, leaving):
    tell(rested, [(1.7, SHUT), *leaving, (60, NOBODY)])
    assert (rested.last.state, rested.last.nudge, rested.events()) == ("vacant", False, [])


def test_a_sleeper_who_topples_sideways_out_of_the_picture_has_not_left(rested):
    tell(rested, [(4, SHUT), (1, SINKING | {"head_px": (300, 130)}), (300, NOBODY)])
    assert rested.last.state == "asleep"


def test_waking_and_then_reading_strips_ends_a_sleep(rested):
    assert rested.play(5, SHUT).play(2, OPEN).play(5, READING).last.state == "fatigued"


def test_reading_strips_is_no_alarm(rested):
    rested.play(15, READING).play(2, OPEN).play(15, BOWED).play(2, OPEN)
    for _ in range(40):
        rested.command("activity").play(3, SHUT)
    for _ in range(40):
        rested.command("activity").play(3, BOWED)
    assert (all_events(rested), rested.last.state) == ([], "normal")


def test_activity_explains_only_while_it_keeps_coming(rested):
    assert rested.command("activity").play(8, SHUT).first_s("asleep") == pytest.approx(47, abs=0.3)


def test_a_head_that_is_down_and_still_is_nudged_first(rested):
    rested.play(31, BOWED)
    times_s = (rested.first_nudge_s, rested.first_s("fatigued"), rested.first_s("asleep"))
    assert times_s == pytest.approx((50, 60, 70), abs=0.5)


def test_an_answered_nudge_ends(rested):
    assert rested.play(12, BOWED).last.nudge
    assert not rested.play(2, READING).last.nudge


def test_eyes_that_shut_before_the_head_sinks_are_not_explained(rested):
    assert rested.play(1, SHUT).play(2.3, BOWED).last.state == "asleep"


@pytest.mark.parametrize(("doing", "yawns"), [(YAWNING, 3), (LAUGHING, 0), (DRINKING, 0)])
def test_a_yawn_a_laugh_or_a_drink_is_no_alarm(rested, doing, yawns):
    tell(rested, [(0.6, SHUT), (5, doing), (0.4, SHUT), (15, OPEN)], 3)
    assert (rested.first_nudge_s, all_events(rested), rested.last.yawns) == (None, [], yawns)


@pytest.mark.parametrize(
    ("first", "then", "alarms"), [(0.2, 0.17, False), (0.17, 0.17, True), (0.2, 0.15, True)]
)
def test_a_yawn_goes_on_while_the_mouth_stays_nearly_as_wide(rested, first, then, alarms):
    rested.play(0.5, SHUT | {"mouth_opening": first}).play(6, SHUT | {"mouth_opening": then})
    assert rested.alarmed == alarms


@pytest.mark.parametrize("doing", [YAWNING, LAUGHING, DRINKING])
def test_no_explanation_is_unlimited(rested, doing):
    assert rested.play(60, doing).first_s("asleep") == pytest.approx(40 + 11, abs=0.5)
    assert rested.last.state == "asleep"


def test_a_jaw_that_hangs_open_does_not_excuse_one_nod_after_another(rested):
    assert tell(rested, [(6, YAWNING), (1, OPEN | {"mouth_opening": 0.35})], 3).alarmed


def test_a_jaw_that_drops_in_sleep_changes_nothing(rested):
    told = len(rested.play(4, SHUT).states)
    assert since(rested.play(20, YAWNING), told) == {"asleep"}


def test_blinks_are_counted_while_talking(rested):
    tell(rested, [(2.8, LAUGHING | {"eyes": OPEN["eyes"]}), (0.2, LAUGHING)], 25)
    assert rested.last.blinks_per_min == pytest.approx(20, abs=1.5)


def test_a_nudge_that_nothing_can_see_answered_reaches_the_supervisor(rested):
    rested.play(2, SHUT).play(15, SILENT)
    assert ([event.reasons for event in rested.events()], rested.last.nudge) == ([("unanswered",)], True)
    assert not rested.command("ack").play(1, SILENT).last.nudge


def test_a_sleep_that_outlasts_a_gap_is_announced_again(rested):
    rested.play(4, SHUT).command("ack").play(20, SILENT).play(4, SHUT)
    assert (rested.phases(), rested.last.acknowledged) == (["raised", "escalated"], False)


def test_fluttering_lids_are_never_normal():
    story = tell(Story(), [(0.3, SHUT), (0.35, OPEN)], 200)
    assert story.last.state == "fatigued"
    assert "normal" not in since(story, 5)


def test_a_covered_face_is_unknown(rested):
    assert rested.play(60, BEHIND_HANDS).last.reasons == ("face_hidden",)
    assert (rested.events(), rested.phases("monitoring")) == ([], ["raised"])


def test_a_poster_and_a_coat_are_nobody():
    poster, coat = OPEN | {"movement": 0.0}, SLUMPED | {"head_log_odds": -1.5}
    for thing in (poster, coat):
        story = Story().play(300, thing)
        assert (story.last.state, story.first_nudge_s, all_events(story)) == ("vacant", None, [])


def test_a_closed_position_raises_nothing_until_someone_is_seen(rested):
    rested.command("close").play(20, OPEN).play(1, RISING).play(5, NOBODY).play(600, COVERED)
    rested.restart().play(600, SILENT)
    assert (rested.last.state, rested.last.reasons, all_events(rested)) == (
        "vacant",
        ("position_closed",),
        [],
    )
    assert not rested.play(2, OPEN).last.position_closed
    assert rested.play(9, COVERED).phases("camera") == ["raised"]


def test_closing_a_position_never_hides_the_person_in_it(rested):
    assert rested.command("close").play(4, SHUT).last.state == "asleep"
    assert rested.command("close").play(4, SHUT).phases() == ["raised", "cleared", "raised"]
    assert not rested.command("close").play(125, OPEN).last.position_closed


def test_closing_clears_equipment_alarms_and_opening_raises_them_again(rested):
    rested.play(10, COVERED).command("close").play(10, COVERED).command("open").play(10, COVERED)
    assert [event.reasons for event in rested.events("camera")] == [
        ("camera_covered",),
        ("closed",),
        ("camera_covered",),
    ]


def test_the_state_lists_open_equipment_alarms(rested):
    (alarm,) = rested.play(10, COVERED).last.equipment_alarms
    assert (alarm.id, alarm.subject, alarm.acknowledged) == (rested.events("camera")[0].id, "camera", False)
    assert rested.command("ack").play(1, COVERED).last.equipment_alarms[0].acknowledged
    assert rested.play(7, OPEN).last.equipment_alarms == ()


def test_one_open_equipment_alarm_does_not_swallow_the_next_fault(rested):
    rested.take(BoxTrouble(rested.now_s, ("recording_stopped",))).play(1, OPEN).play(40, HIDDEN)
    assert [(event.phase, event.reasons) for event in rested.events("monitoring")] == [
        ("raised", ("recording_stopped",)),
        ("escalated", ("recording_stopped", "eyes_hidden")),
    ]


def test_every_command_but_activity_is_audited(rested):
    rested.play(4, SHUT).command("activity").command("ack", by="night watch").command("shelve", duration_s=5)
    audits = [message for message in rested.play(1, OPEN).messages if isinstance(message, Audit)]
    assert [(audit.seq, audit.action, audit.by) for audit in audits] == [
        (0, "ack", "night watch"),
        (1, "shelve", None),
    ]
    assert (audits[0].alarm_ids, audits[1].command["duration_s"]) == ((rested.events()[0].id,), 5)


def test_glasses_that_lose_a_sleeper_keep_the_alarm():
    story = Story(camera=False, gaze="neon:127.0.0.1").play(9, SILENT, 1).play(4, SILENT, 0)
    assert story.play(300, SILENT, math.nan).last.state == "asleep"
