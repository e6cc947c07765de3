"""How much must speak against the date that would stand, from both sides of each limit."""

import pytest

from fetometry.cohorts.doubts import settle_with_doubts
from fetometry.cohorts.linking import SHARED_ID
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.model.claims import DatingClaim, DatingMethod, Objection
from fetometry.model.observations import Source
from tests.cohorts.rows import FORMULA, row
from tests.exams.test_dating import AGE, CRL, DUE, LMP, SIZE, claim


def stands(*claims, rows=(), **doubts):
    pregnancy = Pregnancy("", "", "", list(rows), **doubts)
    return settle_with_doubts(pregnancy, claims, FORMULA).winner is not None


def unusable(method, shift, week=20):
    return claim(method, shift, week, objection=Objection.UNREADABLE)


@pytest.mark.parametrize(
    ("winner", "other", "week", "most_days"),
    [
        (DUE, DUE, 20, 2),  # It would have been agreed first.
        (DUE, DUE, 30, 7),
        (DUE, DUE, 32, 7),
        (LMP, DUE, 32, 7),
        (LMP, LMP, 20, 7),
        (DUE, LMP, 20, 21),
        (CRL, DUE, 20, 21),
    ],
)
def test_a_lone_date_falls_beside_an_unusable_one_that_is_too_far_from_it(
    winner, other, week, most_days
):
    assert stands(claim(winner, 0, 30), unusable(other, most_days, week))
    assert not stands(claim(winner, 0, 30), unusable(other, most_days + 1, week))


@pytest.mark.parametrize(
    ("support", "is_enough"),
    [
        (claim(LMP, 0, 30), True),
        (claim(CRL, 7, 20), True),
        (claim(CRL, 8, 20), False),
        (claim(SIZE, 0, 20), False),
        (claim(LMP, 0, 30, objection=Objection.SUPERSEDED), False),
    ],
)
def test_an_lmp_outlasts_an_unusable_one_if_another_date_bears_it_out(support, is_enough):
    assert stands(claim(LMP, 0, 20), unusable(LMP, 30), support) == is_enough


def test_an_unusable_age_on_an_unknown_day_denies_nothing():
    age = DatingClaim(AGE, Source.SHEET, None, None, 200, Objection.UNREADABLE)
    assert stands(claim(LMP, 0, 20), age)


def test_a_later_crl_denies_only_a_crl_and_only_from_over_three_weeks_away():
    assert stands(claim(CRL, 0, 9), claim(CRL, 21, 13))
    assert not stands(claim(CRL, 0, 9), claim(CRL, 22, 13))
    assert stands(claim(LMP, 0, 9), claim(CRL, 0, 9), claim(CRL, 22, 13))


@pytest.mark.parametrize("others", ["with_same_lmp", "possible_relatives"])
@pytest.mark.parametrize(("shift", "does_stand"), [(2, True), (3, False)])
def test_an_unlinked_visits_date_is_a_rival_unless_it_differs_only_by_rounding(
    others, shift, does_stand
):
    doubts = {"doubt": SHARED_ID(), others: [row(196, edd=shift)]}
    assert stands(claim(LMP), **doubts) == does_stand


def test_a_crl_is_in_no_doubt_for_being_given_once():
    assert stands(claim(CRL), doubt=SHARED_ID(), possible_relatives=[row(196, edd=20)])


@pytest.mark.parametrize(
    ("lead_days", "does_stand"), [(21, True), (22, False), (-56, True), (-57, False)]
)
def test_size_denies_a_date_only_where_the_links_are_in_doubt(lead_days, does_stand):
    rows = [row(210, 210 + lead_days)]
    assert stands(claim(LMP), rows=rows, doubt=SHARED_ID()) == does_stand
    assert stands(claim(LMP), rows=rows)


def test_when_no_date_stands_a_size_is_not_listed_as_one_that_lost():
    claims = claim(LMP, 0, 20), unusable(LMP, 30), claim(SIZE, 5, 20)
    dates = settle_with_doubts(Pregnancy("", "", "", []), claims, FORMULA)
    assert [lost.claim.method for lost in dates.losers] == [LMP, LMP]


@pytest.mark.parametrize(
    ("witnesses", "does_stand"),
    [
        ((claim(CRL, -36, 12), claim(LMP, -43, 12)), False),
        ((claim(CRL, -36, 12), claim(LMP, -44, 12)), True),  # They do not agree.
        ((claim(CRL, -35, 12), claim(LMP, -36, 12)), True),  # A due date may be moved so far.
        ((claim(CRL, -36, 12),), True),
        ((claim(LMP, -36, 12),), True),
        ((claim(CRL, -36, 12), claim(LMP, -36, 12, objection=Objection.SUPERSEDED)), True),
    ],
)
def test_a_date_falls_if_a_crl_and_another_date_agree_over_five_weeks_from_it(
    witnesses, does_stand
):
    assert stands(claim(DatingMethod.CONCEPTION), *witnesses) == does_stand
