"""The page, its downloads, `exam` and `cohort` give each exam the same age."""

import csv
from pathlib import Path

import fetometry
from tests.review.scenes import BLANK
from tests.review.serving import DECISIONS, served
from tests.review.support import call, edit_exam, stored, undo
from tests.support import dicom, save_dicom

MAY, JUNE, JULY = "2026-05-15", "2026-06-15", "2026-07-15"
EXAMS, COHORT = "api/exam-table.csv", "api/cohort-table.csv"


def save_visit(day, patient="7", **tags):
    study = day.replace("-", "")
    scan = dicom(BLANK, study=study, PatientID=patient, StudyDate=study, **tags)
    save_dicom(Path("export", day, "scan"), scan)


def type_date(link, day, when, dated_by="lmp", scan_date=""):
    return edit_exam(link, "SetDates", day, dated_by=dated_by, when=when, scan_date=scan_date)


def ages_in(link, table):
    rows = csv.DictReader(call(link, table)[1].decode("utf-8-sig").splitlines())
    return [int(row["dated_age_days"] or 0) or None for row in rows]


def ages_by_exam(folder):
    results = [
        each for path in sorted(Path(folder).rglob("scan")) for each in fetometry.measure(path)
    ]
    exams = fetometry.assess_all(results, decisions=DECISIONS)
    return [exam.dating and exam.dating.age_days for exam in exams]


def agreed_ages(link):
    ages = ages_by_exam("export")
    assert ages_in(link, EXAMS) == ages_in(link, COHORT) == ages
    return ages


def test_a_date_typed_at_any_visit_holds_for_its_pregnancy_and_for_no_other():
    save_visit("2025-01-15", LastMenstrualDate="20240901")
    save_visit(MAY, LastMenstrualDate="20260110")
    save_visit(JUNE)
    save_visit(JULY, patient="8")
    link = served("export")
    assert agreed_ages(link) == [136, 125, 156, None]

    typed = type_date(link, JUNE, "2026-01-01")
    assert agreed_ages(link) == [136, 134, 165, None]
    assert stored(link, MAY)["lmp_in_force"] == "2026-01-01"
    assert ages_by_exam(f"export/{MAY}") == [134]
    assert ages_by_exam("export/2025-01-15") == [136]
    assert ages_by_exam(f"export/{JULY}") == [None]

    undo(link, typed)
    assert agreed_ages(link) == [136, 125, 156, None]
    assert ages_by_exam(f"export/{MAY}") == [125]


def test_a_later_visit_that_is_opened_alone_takes_the_typed_date_and_can_correct_it():
    save_visit(MAY)
    type_date(served("export"), MAY, "2026-10-08", dated_by="edd")
    save_visit(JUNE, LastMenstrualDate="20260110")
    link = served(f"export/{JUNE}")
    assert ages_in(link, EXAMS) == ages_in(link, COHORT) == [165]
    assert "at the visit of 15 May 2026" in " ".join(stored(link)["fetuses"][0]["notes"])

    type_date(link, JUNE, "2026-01-05")
    assert ages_in(link, EXAMS) == [161]
    assert ages_by_exam(f"export/{MAY}") == [130]
    assert agreed_ages(served("export")) == [130, 161]


def test_a_corrected_scan_date_joins_a_visit_to_its_pregnancy_at_once():
    save_visit("2020-01-01")
    save_visit(MAY, LastMenstrualDate="20260110")
    link = served("export")
    assert agreed_ages(link) == [None, 125]
    type_date(link, "2020-01-01", "", scan_date=JUNE)
    assert agreed_ages(link) == [156, 125]


def test_a_typed_date_is_counted_to_no_day_that_is_known_to_be_shifted():
    for day in (MAY, JUNE):
        save_visit(day, LongitudinalTemporalInformationModified="MODIFIED")
    link = served("export")
    type_date(link, MAY, "2026-01-01")
    assert agreed_ages(link) == [None, None]
    type_date(link, MAY, "2026-01-01", scan_date="2026-05-01")
    assert agreed_ages(link) == [120, None]
    type_date(link, MAY, "20w0d", dated_by="age")
    assert agreed_ages(link) == [140, 171]
