"""Whom a date that was typed in review reaches, when its own visit's scans are not there."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from fetometry import assess_all
from fetometry.cohorts.absent_visits import dated_now
from fetometry.decisions.decision import ExamReview
from fetometry.decisions.store import DecisionStore
from fetometry.exams.exam_reviews import identity_of
from fetometry.exams.grouping import grouped
from tests.cohorts.support import cohort_of, column, rows_of
from tests.cohorts.test_linking import MM_20, MM_28, study
from tests.test_stored_formats import DECISIONS_1, database

DECISIONS, LMP = Path("d.sqlite"), date(2026, 1, 26)


def visit(name, lengths_mm, day, **tags):
    return [replace(each, study_uid=name) for each in study(name, lengths_mm, day, **tags)]


def in_june(patient="A111"):
    return visit(f"june-{patient}", MM_20, "20260615", PatientID=patient)


def in_august(patient="A111"):
    return visit(f"august-{patient}", MM_28, "20260810", PatientID=patient)


def type_at(results, **dates):
    (group,), _ = grouped(results)
    review = ExamReview(**dates, dated_visit=dated_now(group))
    DecisionStore(DECISIONS, create=True).save_exam(identity_of(group), review)


def ages(results):
    exams = assess_all(results, decisions=DECISIONS)
    return [exam.dating and exam.dating.age_days for exam in exams]


def ages_in_cohort(results, *lines):
    return column(rows_of(cohort_of(results, *lines, decisions=DECISIONS)), "dated_age_days")


@pytest.mark.parametrize("typed", [{"lmp": LMP}, {"age_days": 140}])
def test_a_typed_date_reaches_her_other_visit_and_no_other_patients(typed):
    type_at(in_june(), **typed)
    assert ages(in_august() + in_august("B222")) == [196, None]


def test_a_typed_date_does_not_reach_a_visit_that_cannot_have_grown_from_its_own():
    type_at(in_june(), lmp=LMP)
    assert ages(visit("july", MM_28, "20260620")) == [None]


def test_without_an_id_a_typed_date_reaches_no_other_visit():
    type_at(in_june(""), lmp=LMP)
    assert ages(in_august("")) == [None]


def test_a_typed_date_does_not_reach_scans_that_review_has_split_off():
    type_at(in_june(), lmp=LMP)
    assert ages([replace(each, part="2") for each in in_august()]) == [None]


def test_a_typed_date_does_not_come_by_way_of_another_patients_scans():
    type_at(in_june("B222"), lmp=LMP)
    lines = "folder,patient_id", "august-B222,A111", "august-A111,A111"
    assert ages_in_cohort(in_august("B222") + in_august(), *lines) == [None, None]


def test_a_typed_date_does_not_cross_between_visits_that_the_sheet_keeps_apart():
    type_at(in_june(), lmp=LMP)
    lines = "folder,pregnancy", "june-A111,P17", "august-A111,P18"
    assert ages_in_cohort(in_june() + in_august(), *lines) == [140, None]


def test_a_typed_date_reaches_no_pregnancy_whose_links_are_in_doubt():
    type_at(in_june(), lmp=LMP)
    type_at(in_june("B222"), lmp=LMP)
    clashing = in_august() + visit("far-smaller", MM_20, "20260811")
    assert ages(clashing + in_august("B222")) == [None, None, 196]


def test_decisions_of_format_1_have_no_typed_dates_to_look_for():
    (exam,) = assess_all(in_august(), decisions=database(DECISIONS_1))
    assert exam.dating is None
