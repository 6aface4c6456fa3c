import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from towerwatch.ratings import TimedRating
from towerwatch.trial.answer import answer
from towerwatch.trial.intervals import binomial_interval, poisson_interval
from towerwatch.trial.tally import Rate, Tally
from towerwatch.trial.turns import Turn
from towerwatch.trial.validation import Sensitivity, Validation, spans_of


@given(st.integers(0, 3000))
def test_poisson_intervals_are_scipys(count):
    low = stats.chi2.ppf(0.025, 2 * count) / 2 if count else 0
    assert poisson_interval(count) == pytest.approx((low, stats.chi2.ppf(0.975, 2 * count + 2) / 2))


@given(st.integers(0, 60), st.integers(0, 60))
def test_binomial_intervals_are_scipys(hits, misses):
    if hits + misses:
        expected = stats.binomtest(hits, hits + misses).proportion_ci()
        assert binomial_interval(hits, hits + misses) == pytest.approx(tuple(expected), abs=1e-7)


def spans(*ratings):
    turn = Turn("north", True, "c1", [], 0, math.inf, [TimedRating(60 * m, "kss", v) for m, v in ratings])
    return [(span.start_s / 60, span.end_s / 60, *span[2:]) for span in spans_of(turn)]


def test_like_ratings_join_up_to_an_hour_apart_and_a_six_parts_them():
    assert spans((30, 2), (90, 4), (200, 3)) == [(20, 90, False, False), (190, 200, False, False)]
    assert spans((30, 7), (35, 8), (40, 6), (45, 7)) == [(20, 40, True, True), (40, 55, True, False)]


def decision(false, rested_hours, warned, spells, blind_hours=1, rejected=0):
    share = warned / spells if spells else None
    people = dict.fromkeys("ab", Sensitivity(warned, spells, share, 0, 1)) if spells else {}
    alarms = Validation(warned, spells, share, share and share / 2, people, Rate.of(false, rested_hours))
    total = Tally(
        100, blind_hours, 0, 0, false + warned + rejected, 0, 0, Rate.of(0, 1), Rate.of(0, 1), None, 0
    )
    return answer(total, alarms, 0, rejected, simulated=False).switch_on


def test_the_answer_is_yes_only_with_enough_evidence_on_every_test():
    assert decision(2, 80, 8, 12) is True
    assert decision(0, 10, 8, 12) is None
    assert decision(2, 80, 3, 3) is None
    assert decision(0, 0, 0, 0) is None
    assert decision(30, 80, 8, 12) is False
    assert decision(2, 80, 2, 12) is False
    assert decision(2, 80, 8, 12, blind_hours=20) is False
    assert decision(2, 80, 8, 12, rejected=40) is False
