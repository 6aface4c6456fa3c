"""The scenes of docs/states.md, told in simulated time."""

from itertools import pairwise

import pytest

from tests.support.stories import (
    BEHIND_HANDS,
    BOWED,
    COVERED,
    HIDDEN,
    NOBODY,
    OPEN,
    READING,
    SHUT,
    SILENT,
    Story,
)
from towerwatch.messages import Event
from towerwatch.samples import SensorFault


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
@pytest.mark.parametrize("awake_s", [0, 70])
def test_shut_eyes_alarm_while_still_shut(fps, awake_s):
    story = Story(fps).play(awake_s, OPEN).play(3.2, SHUT)
    assert story.first_nudge_s == pytest.approx(awake_s + 1.5, abs=1 / fps)
    assert story.first_s("asleep") == pytest.approx(awake_s + 3, abs=1 / fps)
    assert [(event.phase, event.reasons) for event in story.events()] == [("raised", ("microsleep", "sleep"))]
    assert {event.id for event in story.events()} == {story.last.episode_id}


def test_start_is_unknown_and_says_that_it_has_no_baseline():
    story = Story().play(2.1, OPEN)
    assert story.seen == ["unknown", "normal"]
    assert story.states[0].baseline_pending == ("camera", "blinks")
    assert story.last.perclos is None


def test_states_come_every_two_seconds():
    times_s = [state.uptime_s for state in Story().play(600, OPEN).states][2:]
    assert len(times_s) == 299
    assert all(1.7 < later - earlier < 2.3 for earlier, later in pairwise(times_s))


def test_waking_lowers_the_state_and_a_minute_of_recovery_clears_it():
    story = Story().play(60, OPEN).play(4, SHUT).play(2.8, OPEN)
    assert story.last.state == "asleep"
    assert story.play(0.6, OPEN).last.state == "fatigued"
    assert story.play(58, OPEN).last.state == "fatigued"
    assert story.play(3, OPEN).last.state == "normal"
    assert story.phases() == ["raised", "cleared"]
    assert story.events()[-1].reasons == ("recovered",)


def test_unobserved_time_is_not_recovery():
    story = Story().play(60, OPEN).play(4, SHUT).play(33, OPEN).play(100, HIDDEN)
    assert story.last.state == "fatigued"
    assert story.play(32, OPEN).last.state == "normal"


def test_many_closures_are_one_alarm():
    story = Story()
    for _ in range(10):
        story.play(20, OPEN).play(4, SHUT)
    assert story.phases() == ["raised", *["escalated"] * 9]
    assert len({event.id for event in story.events()}) == 1


def test_slow_closures_alarm_through_perclos():
    story = Story()
    for _ in range(8):
        story.play(4, OPEN).play(1, SHUT)
    assert story.events()[0].reasons == ("perclos",)
    assert story.first_s("fatigued") == pytest.approx(30, abs=0.4)


def test_slumping_out_of_view_escalates_and_is_never_vacant():
    # The classifier slips for a few frames as the head goes down.
    story = Story().play(10, OPEN).play(2, SHUT).play(0.2, OPEN).play(600, NOBODY)
    assert story.first_s("asleep") == pytest.approx(22.2, abs=0.4)
    assert (story.last.state, story.last.reasons) == ("asleep", ("slump",))
    assert story.phases() == ["raised", *["escalated"] * 19]
    assert "vacant" not in story.seen


def test_a_head_that_sinks_in_view_with_shut_eyes_is_a_slump():
    assert Story().play(10, OPEN).play(2, SHUT).play(11, BOWED).last.state == "asleep"


def test_reading_strips_is_no_alarm_but_a_still_bowed_head_is():
    story = Story().play(10, OPEN).play(25, READING).play(5, OPEN).play(19, BOWED)
    assert story.events() == []
    assert story.play(2, BOWED).last.reasons == ("head_down",)


def test_leaving_the_seat_is_vacant_and_no_alarm():
    story = Story().play(10, OPEN).play(600, NOBODY)
    assert story.first_s("vacant") == pytest.approx(20, abs=0.4)
    assert not [message for message in story.messages if isinstance(message, Event)]
    assert story.monitor.seated_since_s is None


def test_a_body_without_a_face_is_not_an_empty_seat():
    last = Story().play(10, OPEN).play(20, BEHIND_HANDS).last
    assert (last.state, last.reasons) == ("unknown", ("face_hidden",))


def test_a_face_in_the_furniture_does_not_fill_the_seat():
    story = Story()
    for _ in range(5):
        story.play(4, NOBODY).play(0.1, OPEN)
    assert story.seen == ["unknown", "vacant"]


def test_someone_who_wakes_and_leaves_is_not_left_asleep():
    story = Story().play(10, OPEN).play(4, SHUT).play(1, OPEN).play(11, NOBODY)
    assert story.last.state == "fatigued"
    assert story.play(110, NOBODY).last.state == "vacant"
    assert story.events()[-1].reasons == ("left_seat",)


def test_handover_closes_the_alarm_and_forgets_the_person():
    story = Story().play(40, OPEN).play(10, SHUT).command("handover").play(1, OPEN)
    assert story.events()[-1].reasons == ("handover",)
    assert (story.last.state, story.last.perclos) == ("normal", None)


@pytest.mark.parametrize(("fault", "reason"), [(COVERED, "camera_covered"), (SILENT, "camera_lost")])
def test_a_failed_camera_is_an_equipment_event_and_recovers(fault, reason):
    story = Story().play(10, OPEN).play(9, fault)
    assert [(event.category, event.reasons) for event in story.events("camera")] == [("equipment", (reason,))]
    assert (story.last.state, story.last.reasons) == ("unknown", (reason,))
    story.play(200, fault).play(6, OPEN)
    assert "vacant" not in story.seen
    assert story.last.state == "normal"
    assert story.phases("camera") == story.phases("monitoring") == ["raised", "cleared"]


def test_losing_the_camera_in_an_alarm_is_unknown_and_leaves_it_open():
    story = Story().play(10, OPEN).play(4, SHUT).play(300, SILENT)
    assert story.last.state == "unknown"
    assert story.phases() == ["raised"]
    assert story.last.episode_id == story.events()[0].id


def test_a_fault_is_published_with_its_fix():
    story = Story()
    story.take(SensorFault(story.now_s, "camera", "no such device; plug it in"))
    camera = story.play(1, SILENT).last.sensors.camera
    assert (camera.status, camera.detail) == ("lost", "no such device; plug it in")


def test_a_loose_cable_does_not_chatter():
    story = Story(10)
    for _ in range(30):
        story.play(12, OPEN).play(8, SILENT)
    assert story.phases("camera") == ["raised", "cleared", "raised"]


def test_hidden_eyes_are_no_unlimited_exemption():
    story = Story().play(10, OPEN)
    for _ in range(12):
        story.play(3, HIDDEN).play(0.1, OPEN)
    assert story.last.state == "unknown"
    assert story.events("monitoring")[0].uptime_s == pytest.approx(45, abs=0.6)


def test_a_wall_clock_step_moves_no_timer():
    def told(step_s):
        story = Story().play(10, OPEN).play(1, SHUT)
        story.wall_offset_s += step_s
        return [
            message.model_dump(exclude={"time"}) for message in story.play(3, SHUT).play(70, OPEN).messages
        ]

    assert told(-3600) == told(0) == told(86_400)


def test_shelving_holds_back_fatigue_events_until_it_expires():
    story = (
        Story(policy={"microsleeps": 1})
        .play(5, OPEN)
        .command("shelve", duration_s=30)
        .play(2, SHUT)
        .play(20, OPEN)
    )
    assert (story.last.state, story.events()) == ("fatigued", [])
    assert story.last.shelved_for_s < 12
    assert story.play(10, OPEN).phases() == ["raised"]
    assert story.last.shelved_for_s is None
    assert "shelved for 30 s" in story.notices[0]
    assert "no longer shelved" in story.notices[1]


def test_shelving_never_hides_sleep():
    story = Story().play(5, OPEN).command("shelve").play(3.1, SHUT)
    assert [(event.phase, event.state) for event in story.events()] == [("raised", "asleep")]


def test_alarms_of_the_last_run_are_closed_as_restart():
    earlier, closing, fresh = Story().play(4, SHUT).restart().play(4, SHUT).events()
    assert (closing.id, closing.phase, closing.reasons) == (earlier.id, "cleared", ("restart",))
    assert fresh.phase == "raised"
    assert fresh.id != closing.id


def test_a_simulated_source_never_judges_beside_a_real_one():
    assert Story(gaze="sim").play(5, OPEN, lids=1).play(5, OPEN, lids=0).seen == ["unknown", "normal"]
    story = Story(gaze="sim").play(10, COVERED, lids=1)
    assert story.seen == ["unknown"]
    assert story.last.simulated


def test_eyes_seen_only_shut_and_only_now_and_then_are_not_normal():
    story = Story().play(5, OPEN)
    for _ in range(4):
        story.play(1, SHUT).play(1, HIDDEN)
    assert story.last.state == "unknown"
    assert story.play(3, OPEN).last.state == "normal"


def test_a_camera_too_slow_to_judge_blames_its_rate():
    assert Story(fps=2).play(10, OPEN).last.reasons == ("camera_slow",)
    assert Story(fps=3).play(10, OPEN).last.state == "normal"
