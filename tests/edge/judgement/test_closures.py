import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towerwatch.judgement.closures import Closures
from towerwatch.judgement.settings import PolicySettings
from towerwatch.judgement.sliding import SlidingSum

DROPPED = "dropped"


def watch(script, fps=30, drop_share=0.0, **settings):
    closures, dice, frame = Closures(PolicySettings(**settings), []), random.Random(0), 0
    for verdict, seconds in script:
        for _ in range(round(seconds * fps)):
            if verdict != DROPPED and dice.random() >= drop_share:
                closures.add(frame / fps, verdict)
            frame += 1
    return closures


@pytest.mark.parametrize("fps", [10, 20, 30, 60])
@pytest.mark.parametrize("drop_share", [0, 0.05])
def test_perclos_and_blinks_do_not_depend_on_the_frame_rate(fps, drop_share):
    closures = watch([(False, 4), (True, 0.2), (False, 4.8), (True, 1)] * 12 + [(False, 2)], fps, drop_share)
    found = closures.statistics(closures.time_s)
    assert found.perclos == pytest.approx(0.1, abs=0.006)
    assert found.blinks_per_min == pytest.approx(6, abs=0.2)
    assert found.blink_duration_s == pytest.approx(0.2, abs=0.04)
    assert found.long_closures == 6
    assert found.coverage == pytest.approx(1, abs=0.02)


def test_a_blink_length_of_zero_gives_the_papers_formula():
    closures = watch([(False, 1.8), (True, 0.2)] * 25, blink_s=0)
    assert closures.perclos(closures.time_s) == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize("unseen", [None, DROPPED])
def test_unobserved_time_is_neither_open_nor_closed(unseen):
    closures = watch([(False, 15), (True, 1), (unseen, 20), (False, 13)])
    assert closures.perclos(closures.time_s) is None
    closures = watch([(False, 20), (True, 1), (unseen, 15), (False, 19)])
    assert closures.perclos(closures.time_s) == pytest.approx(1 / 40, abs=0.001)
    assert closures.statistics(closures.time_s).coverage == pytest.approx(40 / 60, abs=0.01)


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("interruption", [None, False, DROPPED])
def test_short_gaps_are_bridged_and_longer_ones_restart_the_timer(fps, interruption):
    bridged = watch([(False, 5), (True, 1), (interruption, 0.3), (True, 2)], fps)
    assert bridged.longest_s == pytest.approx(3.3 - 1 / fps, abs=0.01)
    broken = watch([(False, 5), (True, 1), (interruption, 0.4), (True, 1)], fps)
    assert broken.longest_s == pytest.approx(1 - 1 / fps, abs=0.01)


def test_open_time_does_not_count_towards_a_microsleep():
    assert watch([(False, 5), (True, 0.7), (False, 0.3), (True, 0.7)], 10).longest_s == pytest.approx(
        1.3, abs=0.01
    )


@pytest.mark.parametrize("pattern", [[(True, 0.2), (False, 0.2)], [(True, 0.1), (None, 0.2)]])
def test_fluttering_lids_and_stray_frames_are_no_microsleep(pattern):
    assert watch(pattern * 20).longest_s < 0.5


@given(st.lists(st.tuples(st.floats(0, 30), st.integers(0, 9)), min_size=1))
def test_a_sliding_sum_holds_its_window_to_within_a_bin(steps):
    recent, now_s, added = SlidingSum(60), 0.0, []
    for elapsed_s, amount in steps:
        now_s += elapsed_s
        recent.add(now_s, amount)
        added.append((now_s, amount))
    surely, at_most = (sum(n for time_s, n in added if now_s - time_s <= span_s) for span_s in (59.4, 60.1))
    assert surely <= recent.total(now_s) <= at_most
