"""When a sheet and the headers of its scans contradict each other, and when they only differ."""

from datetime import date
from pathlib import Path

import pytest

from fetometry.decisions.decision import ExamReview
from fetometry.decisions.store import DecisionStore
from fetometry.exams.exam_reviews import identity_of
from tests.cohorts.support import cohort_of, column, rows_of
from tests.cohorts.test_linking import study

LMP, OTHER_LMP = "20260126", "20260105"
SHIFTED = {"LongitudinalTemporalInformationModified": "MODIFIED"}


def paired(sheet_ids, header_ids, heading="patient_id", more_rows=()):
    """A row and a folder for each pair of IDs, all of one day."""
    results, rows = [], []
    for number, (in_sheet, in_header) in enumerate(zip(sheet_ids, header_ids, strict=True)):
        results += study(f"f{number}", PatientID=in_header)
        rows.append(f"f{number},{in_sheet},2026-06-15")
    return cohort_of(results, f"folder,{heading},scan_date", *rows, *more_rows)


def withheld(cohort):
    return [match.number for match in cohort.matches if match.fault]


def codes(notices):
    return [notice.code for notice in notices]


def with_saved(dates, results, *lines):
    (match,) = cohort_of(results, *lines).matches
    DecisionStore(Path("d.sqlite"), create=True).save_exam(identity_of(match.groups[0]), dates)
    return cohort_of(results, *lines, decisions=Path("d.sqlite"))


@pytest.mark.parametrize(
    ("sheet_ids", "header_ids", "heading", "has_own_numbering"),
    [
        (["S1", "S2", "S3"], ["H1", "H2", "H3"], "patient_id", True),
        (["S1", "S2"], ["H1", "H2"], "patient_id", False),  # These may be two slips.
        (["S1", "S2"], ["H1", "H2"], "study_id", True),
        (["S1", "S2"], ["ANON1", "ANON1"], "patient_id", True),
        (["S1"], ["H1"], "patient_id", False),
        (["S1", "S2", "H3"], ["H1", "H2", "H3"], "patient_id", False),
        (["S1", "S2", "S3"], ["", "", ""], "patient_id", False),
        (["", "", ""], ["H1", "H2", "H3"], "study_id", False),
    ],
)
def test_a_sheet_has_its_own_numbering_only_if_no_id_is_shared_and_that_is_no_slip(
    sheet_ids, header_ids, heading, has_own_numbering
):
    cohort = paired(sheet_ids, header_ids, heading)
    assert ("own-numbering" in codes(cohort.account)) == has_own_numbering


def test_rows_without_scans_are_no_evidence_of_another_numbering():
    cohort = paired(["S1"], ["H1"], more_rows=[",S2,2026-06-15", ",S3,2026-06-15"])
    assert withheld(cohort) == [0]


@pytest.mark.parametrize(
    ("sheet_ids", "header_ids", "strays"),
    [
        ("ABCA", "WXYX", [3]),
        ("ABCA", "WXYZ", []),  # An anonymiser may give each study an ID of its own.
        ("ABCD", "WXYY", []),
        (["A", "B", "C", "A", ""], ["W", "X", "Y", "Z", "W"], []),
    ],
)
def test_under_two_numberings_a_folder_is_mixed_up_only_where_both_ids_cross(
    sheet_ids, header_ids, strays
):
    in_sheet = [letter and f"S-{letter}" for letter in sheet_ids]
    assert withheld(paired(in_sheet, [f"H-{letter}" for letter in header_ids])) == strays


@pytest.mark.parametrize(
    ("day", "trusts_sheet", "is_told"),
    [("2026-06-15", False, False), ("2026-06-01", True, True), ("2026-06-01", False, False)],
)
def test_the_headers_day_is_listed_where_the_sheets_replaces_it(day, trusts_sheet, is_told):
    cohort = cohort_of(study("a"), "folder,scan_date", f"a,{day}", trusts_sheet=trusts_sheet)
    assert ("scan-date-replaced" in codes(cohort.matches[0].notices)) == is_told


def test_comparing_with_the_headers_does_not_clear_a_rows_earlier_fault():
    cohort = cohort_of(
        study("a"), "folder,patient_id,scan_date", "a,A111,2026-06-15", "a,B222,2026-06-15"
    )
    assert codes(match.fault for match in cohort.matches[:2]) == ["ambiguous-match"] * 2


def test_a_scan_date_saved_in_review_settles_a_contradiction():
    lines = "folder,scan_date,lmp", "a,2026-06-01,2026-01-26"
    assert withheld(cohort_of(study("a"), *lines)) == [0]
    settled = with_saved(ExamReview(scan_date=date(2026, 6, 15)), study("a"), *lines)
    assert column(rows_of(settled), "dated_age_days") == [140]


def test_a_date_saved_in_review_settles_two_lmps_that_may_be_of_two_calendars():
    results, lines = study("a", LastMenstrualDate=OTHER_LMP), ("folder,lmp", "a,2026-01-26")
    assert withheld(cohort_of(results, *lines)) == [0]
    settled = with_saved(ExamReview(age_days=141), results, *lines)
    assert column(rows_of(settled), "dated_age_days") == [141]


@pytest.mark.parametrize(
    ("heading", "cell", "age_days"), [("edd", "2026-11-02", None), ("GA", "20w0d", 140)]
)
def test_a_sheets_date_is_never_counted_to_a_headers_shifted_day_but_an_age_is(
    heading, cell, age_days
):
    cohort = cohort_of(study("a", **SHIFTED), f"folder,{heading}", f"a,{cell}")
    assert column(rows_of(cohort), "dated_age_days") == [age_days]


@pytest.mark.parametrize(
    ("in_sheet", "tags", "later_age_days"),
    [
        ("2026-01-26,", {}, None),
        (",60", {}, None),
        (",", {"LastMenstrualDate": LMP}, None),
        (",", {}, 210),
    ],
)
def test_size_does_not_date_a_pregnancy_whose_only_date_is_in_a_withheld_row(
    in_sheet, tags, later_age_days
):
    results = study("a", day="20260610", PatientID="B222", **tags) + study("b")
    cohort = cohort_of(
        results,
        "folder,patient_id,scan_date,lmp,CRL_mm",
        f"a,A111,2026-06-10,{in_sheet}",
        "b,A111,2026-06-15,,",
        ",A111,2026-08-24,,",
    )
    assert withheld(cohort) == [0]
    assert rows_of(cohort)[2]["dated_age_days"] == pytest.approx(later_age_days, abs=5)


def test_a_withheld_row_neither_gives_its_date_nor_takes_away_another_rows():
    cohort = cohort_of(
        study("a", PatientID="B222") + study("b"),
        "folder,patient_id,scan_date,lmp,edd",
        "a,A111,2026-06-14,,2026-10-30",
        "b,A111,2026-06-15,2026-01-26,",
    )
    assert column(rows_of(cohort), "dated_age_days") == [None, 140]
