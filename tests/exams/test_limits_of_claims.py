"""Which dating claim stands and what is said of the others, from both sides of each rule."""

from datetime import timedelta

import pytest

from fetometry.exams.assessing import assess_each
from fetometry.exams.dating import needs_sizes, settle
from fetometry.exams.evidence import Evidence
from fetometry.model.claims import DatingClaim, Objection
from fetometry.model.observations import Observation, Source
from tests.exams.test_dating import AGE, CRL, DUE, LMP, SIZE, START, claim, outcome

WEEK_20 = START + timedelta(weeks=20)
ORDINARY_AC = Observation("AC", 150, Source.SHEET)


def exam_of(*claims, day=WEEK_20, values=(ORDINARY_AC,)):
    case = Evidence(observations=values, scan_date=day, dates=settle(claims))
    return assess_each([case], "intergrowth")[0]


def age(method, days, source=Source.SHEET):
    """At a scan whose day is not known."""
    return DatingClaim.of_age(method, days, source, None)


def test_no_age_is_given_for_a_day_on_which_no_pregnancy_can_have_it():
    exam = exam_of(claim(LMP), day=START + timedelta(weeks=50))
    assert exam.dating is None
    assert [notice.code for notice in exam.notices] == ["impossible-dates"]


def test_one_lmp_by_which_the_scan_cannot_be_is_listed_and_not_used():
    assert outcome(claim(LMP, week=50)) == (None, {0: Objection.IMPOSSIBLE})


def test_without_the_day_of_the_scan_an_lmp_gives_no_age_and_both_are_asked_for():
    exam = exam_of(claim(LMP), day=None)
    assert [notice.code for notice in exam.notices] == ["no-scan-date", "undated"]


def test_an_lmp_cannot_be_shown_to_fit_a_crl_of_an_unknown_day():
    assert settle([claim(LMP), age(CRL, 84)]).winner.method == CRL


def test_of_twins_crls_the_larger_dates_them_even_on_an_unknown_day():
    assert settle([age(CRL, 80), age(CRL, 84)]).winner.age_days == 84


@pytest.mark.parametrize(
    ("crl_shift", "lmp_shift", "is_too_young"),
    [(28, 0, False), (29, 0, True), (29, -29, False), (56, None, False), (57, None, True)],
)
def test_a_crl_is_too_young_by_four_weeks_if_an_lmp_fits_better_and_else_by_eight(
    crl_shift, lmp_shift, is_too_young
):
    lmps = [] if lmp_shift is None else [claim(LMP, lmp_shift, week=20)]
    _, lost = outcome(claim(CRL, crl_shift, week=16), claim(SIZE, week=24), *lmps)
    assert (lost.get(crl_shift) == Objection.TOO_YOUNG) == is_too_young


@pytest.mark.parametrize(
    ("shift", "week", "objection"),
    [(5, 16, Objection.AGREED_LATER), (20, 16, Objection.FITS_WORSE)],
)
def test_of_tied_lmps_a_near_one_only_came_later_and_a_far_one_fits_worse(shift, week, objection):
    _, lost = outcome(claim(LMP, 0, 12), claim(LMP, shift, week), claim(CRL, 0, 12))
    assert lost[shift] == objection


def test_an_earlier_lmp_that_just_misses_the_crl_fits_worse():
    _, lost = outcome(claim(LMP, 9, 12), claim(LMP, 5, 16), claim(CRL, 0, 12))
    assert lost[9] == Objection.FITS_WORSE


def test_a_second_due_date_of_the_same_visit_was_not_given_later():
    _, lost = outcome(claim(DUE), claim(DUE, 9, source=Source.SR), claim(DUE, 4, week=20))
    assert lost == {9: Objection.OUTRANKED, 4: Objection.AGREED_LATER}


def test_a_due_date_that_follows_from_contradicted_lmps_is_no_banner():
    assert outcome(claim(LMP, 0), claim(LMP, 20), claim(DUE, 20))[0] is None


def test_a_date_from_size_is_listed_only_if_nothing_else_stands():
    by_size = claim(DUE, 9, objection=Objection.FROM_SIZE)
    assert outcome(by_size)[1] == {9: Objection.FROM_SIZE}
    assert outcome(by_size, claim(LMP))[1] == {}


def test_a_visit_keeps_its_centiles_if_its_date_by_size_is_not_the_one_that_stands():
    by_size = claim(DUE, 9, week=20, objection=Objection.FROM_SIZE)
    assert settle([claim(DUE), by_size]).sized_on == ()


def test_sizes_are_needed_where_every_date_has_been_objected_to():
    assert needs_sizes([claim(DUE, objection=Objection.FROM_SIZE)])


def test_an_exam_dated_by_its_own_size_says_why_it_has_no_centiles():
    exam = exam_of(claim(SIZE, week=20))
    assert exam.growth == {} and [each.code for each in exam.notices] == ["dated-by-this-scan"]


def test_a_date_that_lost_is_named_with_its_source_and_its_age_at_this_scan():
    exam = exam_of(claim(DUE), claim(LMP, 7, source=Source.SR))
    assert exam.notes[0].startswith("The report's LMP (8 Jan 2026, 19w0d) is not used")


@pytest.mark.parametrize(("days", "gap"), [(85, "1 day"), (86, "2 days")])
def test_the_gap_between_an_lmp_and_a_crl_is_given_in_days(days, gap):
    crl = DatingClaim.of_age(CRL, days, Source.SHEET, START + timedelta(weeks=12))
    assert f"is {gap} from it" in exam_of(claim(LMP), crl).notes[0]


def test_a_date_that_lost_and_gives_no_age_has_no_empty_brackets():
    stated = DatingClaim(AGE, Source.SR, START + timedelta(3), None)
    exam = exam_of(age(AGE, 140, Source.TYPED), stated, day=None)
    assert "()" not in exam.notes[0]


def possible(*claims, **fields):
    return [flag.message for flag in exam_of(*claims, **fields).possible_flags]


def test_every_date_that_lost_is_tried_but_one_that_came_from_size():
    old_crl = claim(CRL, -40, objection=Objection.NOT_OF_VISIT)
    assert possible(claim(DUE), old_crl) == []
    (message,) = possible(claim(DUE), old_crl, claim(AGE, -30, week=20))
    assert message == "By the unused stated age (24w2d), AC would be below the 3rd centile."


def test_a_date_of_another_calendar_is_tried_on_the_day_of_its_own_visit():
    shifted = claim(LMP, -400, week=-33, objection=Objection.OTHER_CALENDAR)
    assert "(24w1d)" in possible(claim(DUE), shifted)[0]


def test_an_earlier_visits_date_that_lost_is_tried_only_on_the_day_of_this_scan():
    assert possible(claim(DUE, week=8), claim(DUE, 1, week=16)) == []


def test_a_date_that_lost_is_tried_with_a_value_that_lost_and_both_are_named():
    values = ORDINARY_AC, Observation("AC", 141, Source.SR)
    messages = possible(claim(DUE), claim(AGE, -4, week=20), values=values)
    assert any("stated age (20w4d) and the unused AC 141.0 mm" in each for each in messages)
