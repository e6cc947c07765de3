"""When a date loses narrowly, and what an exam says of it."""

from datetime import date, timedelta

import pytest

from fetometry import assess
from fetometry.exams.dating import settle
from fetometry.model.claims import Objection
from fetometry.model.observations import Observation, Source
from tests.exams.test_dating import AGE, CRL, DUE, LMP, SIZE, START, claim, outcome
from tests.exams.test_edges_of_choosing import codes
from tests.exams.test_limits_of_claims import WEEK_20, age, exam_of
from tests.exams.test_limits_of_values import note


def test_the_due_date_is_280_days_from_the_start_on_every_day_that_a_scan_can_have():
    dates = settle([claim(LMP)])
    assert dates.on(WEEK_20).due_date == date(2026, 10, 8)
    assert dates.on(START + timedelta(weeks=45)) is None


@pytest.mark.parametrize(
    ("agreed", "crl_shift", "winner"),
    [
        (claim(DUE, 3), 20, (CRL, 20)),
        (claim(DUE, 4), 20, (DUE, 4)),
        (claim(DUE, -1), 20, (DUE, -1)),
        (claim(AGE, 2), 20, (AGE, 2)),
        (claim(DUE, 3), 9, (DUE, 3)),
        (claim(DUE, 3), -6, (DUE, 3)),
    ],
)
def test_a_due_date_by_naegeles_rule_falls_with_its_lmp_if_the_crl_fits_neither(
    agreed, crl_shift, winner
):
    assert outcome(claim(LMP), agreed, claim(CRL, crl_shift))[0] == winner


@pytest.mark.parametrize(("lag_days", "winner"), [(21, None), (22, (LMP, 22))])
def test_a_fetus_may_be_small_by_15_percent_of_its_age_at_20_weeks(lag_days, winner):
    lmps = claim(LMP, 0, week=20), claim(LMP, lag_days, week=24)
    assert outcome(*lmps, claim(SIZE, lag_days, week=20))[0] == winner


def test_of_two_lmps_of_one_visit_neither_is_said_to_have_come_later():
    assert outcome(claim(LMP, 0), claim(LMP, 5), claim(CRL, -3))[1][5] == Objection.FITS_WORSE


def test_a_date_that_was_typed_at_another_visit_says_where_whether_it_wins_or_loses():
    first, later = claim(DUE, 0, 12, Source.REVIEW), claim(DUE, 9, 16, Source.REVIEW)
    exam = exam_of(first, later)
    assert note(exam, "dated-at-other-visit") == (
        "The due date (8 Oct 2026) was typed in review, at the visit of 26 Mar 2026."
    )
    assert "typed at the visit of 23 Apr 2026" in note(exam, "date-agreed-later")
    by_age = exam_of(claim(AGE, 0, 12, Source.REVIEW))
    assert note(by_age, "dated-at-other-visit").startswith("The stated age was typed")
    assert exam_of(claim(DUE, 0, 20, Source.REVIEW)).notices == ()


@pytest.mark.parametrize(("age_days", "details"), [(1, "2026, 0w1d)"), (-3, "2026)")])
def test_a_lost_lmp_gives_its_age_unless_it_lies_after_the_scan(age_days, details):
    amended = claim(LMP, 140 - age_days, week=20, objection=Objection.SUPERSEDED)
    assert details in note(exam_of(amended), "date-superseded")


def test_the_gap_between_two_ages_needs_no_day_of_the_scan():
    exam = exam_of(age(LMP, 84), age(CRL, 87), day=None, values=())
    assert "is 3 days from it" in note(exam, "date-lmp-fits")


def test_a_date_that_lost_to_dates_that_all_fell_is_not_said_to_have_a_winner():
    typed = [claim(LMP, shift, 20, Source.TYPED) for shift in (0, 20)]
    exam = exam_of(*typed, claim(DUE, 40, week=20))
    assert exam.dating is None
    assert "none of those stands" in note(exam, "date-replaced")


def test_the_day_of_the_scan_is_not_asked_for_when_it_is_known():
    assert codes(exam_of().notices) == ["undated"]


def test_dates_are_not_compared_with_a_size_that_fits_or_is_missing():
    assert exam_of(claim(LMP)).notices == ()
    assert exam_of(claim(LMP), values=()).notices == ()


def test_a_crl_that_lost_to_the_lmp_is_still_a_length_of_its_visit():
    crl = Observation("CRL", 55, Source.SHEET)
    exam = exam_of(claim(LMP), claim(CRL, 2), day=START + timedelta(weeks=12), values=(crl,))
    assert list(exam.measurements) == ["CRL"]


def test_a_crl_of_an_earlier_visit_is_no_length_and_takes_no_other_with_it():
    lengths = Observation("CRL", 55, Source.SHEET), Observation("AC", 150, Source.SHEET)
    exam = exam_of(claim(CRL, 56, week=20), claim(SIZE, week=20), values=lengths)
    assert list(exam.measurements) == ["AC"]


def test_a_fetus_of_40_weeks_to_the_day_is_the_last_that_intergrowth_weighs():
    def is_weighed(age):
        return assess(hc_mm=340, ac_mm=350, age=age).weight is not None

    assert is_weighed("40w0d") and not is_weighed("40w1d")


@pytest.mark.parametrize("source", [Source.TYPED, Source.REVIEW])
def test_only_a_commands_date_waits_for_the_option_that_confirms_the_day_of_the_scan(source):
    waiting = claim(LMP, 0, 20, source, Objection.OTHER_CALENDAR)
    in_header = claim(LMP, 20, 20, Source.HEADER, Objection.CONTRADICTED)
    exam = exam_of(waiting, in_header, claim(DUE, 40, 20, objection=Objection.SUPERSEDED))
    is_typed = source == Source.TYPED
    assert ("scan date in the headers" in note(exam, "date-other-calendar")) == is_typed
    assert ("as another date was typed" in note(exam, "date-contradicted")) == is_typed
    assert ("until a date stands" in note(exam, "undated")) == is_typed
    assert "an amended report replaces it" in note(exam, "date-superseded")
