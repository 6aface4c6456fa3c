"""The verdict, on traces of the DFNN's log-odds that drawn eyes cannot be made to give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from towerwatch.judgement.camera_lids import CameraLids
from towerwatch.judgement.head import HEAD_DOWN
from towerwatch.judgement.lids import Doubt

SURELY_SHUT, NARROW = 3.0, 1.0


class Trace:
    def __init__(self, fps=10, closed_fraction=0.8):
        self.lids, self.fps, self.frames = CameraLids(closed_fraction), fps, 0

    def hold(self, seconds, log_odds, *doubts):
        start, self.frames = self.frames, self.frames + round(seconds * self.fps)
        verdicts = [
            self.lids.verdict(n / self.fps, log_odds, list(doubts)) for n in range(start, self.frames)
        ]
        return [None if isinstance(verdict, Doubt) else verdict for verdict in verdicts]


@given(st.lists(st.tuples(st.floats(0.1, 20), st.floats(-6, 6)), max_size=30))
def test_no_history_makes_surely_shut_eyes_open(history):
    trace = Trace()
    for seconds, log_odds in history:
        trace.hold(seconds, log_odds)
    assert all(trace.hold(5, SURELY_SHUT))


def test_lids_that_sink_over_an_hour_end_up_shut():
    trace = Trace(fps=5)
    verdicts = [trace.hold(10, log_odds) for log_odds in np.linspace(-5, SURELY_SHUT, 360)]
    assert all(verdicts[-1])


def test_narrow_eyes_that_blink_are_never_taken_for_shut():
    trace = Trace()
    for _ in range(20):
        assert True not in trace.hold(4, NARROW)
        trace.hold(0.2, 5)
    assert all(trace.hold(5, 5))


def test_the_same_level_without_blinks_is_unobserved_and_then_shut():
    trace = Trace()
    assert set(trace.hold(10, NARROW)) == {None}
    assert all(trace.hold(400, NARROW))


def test_a_sleepers_flicker_is_not_taken_for_blinks_once_their_open_eyes_are_known():
    trace = Trace()
    trace.hold(5, -4)
    for _ in range(100):
        assert False not in trace.hold(3, NARROW) + trace.hold(0.2, 5)


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_a_sudden_half_closure_is_a_blink_but_does_not_last(fps):
    trace = Trace(fps)
    trace.hold(2, -5)
    half_shut = trace.hold(3, -1.8)
    assert half_shut[0]
    assert not any(half_shut[round(0.4 * fps) :])


def test_a_laxer_criterion_counts_drooping_lids():
    verdicts = {}
    for closed_fraction in (0.5, 0.8):
        trace = Trace(closed_fraction=closed_fraction)
        trace.hold(5, -4.5)
        verdicts[closed_fraction] = trace.hold(2, -1.2)[-1]
    assert verdicts == {0.5: True, 0.8: False}


def test_doubt_runs_out_of_patience():
    verdicts = Trace().hold(12, SURELY_SHUT, Doubt("unsure_face", outweighed_by=5))
    assert set(verdicts[:99]) == {None}
    assert all(verdicts[101:])


def test_open_eyes_need_no_benefit_of_doubt():
    assert set(Trace().hold(2, -4, HEAD_DOWN)) == {False}


def test_lids_that_are_more_than_half_shut_from_the_start_are_never_learned_as_open_under_em():
    sixty_percent_shut = -1.1
    assert all(Trace(closed_fraction=0.5).hold(60, sixty_percent_shut))
