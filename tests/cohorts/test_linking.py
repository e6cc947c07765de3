"""Which visits are one pregnancy, how it is dated, and rows that contradict their scans."""

import hashlib
import os
import stat
from datetime import date
from pathlib import Path

import pytest
from pydicom import Dataset

from fetometry.cohorts.audit import Audit
from fetometry.decisions.decision import ExamReview
from fetometry.decisions.store import DecisionStore
from fetometry.exams.exam_reviews import identity_of
from fetometry.exams.pseudonyms import KEY_VARIABLE
from fetometry.reports.cohort_html import contents_of, index_page
from fetometry.reports.html import page_of
from fetometry.scans.dicom_header import header_of
from tests.cohorts.records import scans_in
from tests.cohorts.support import (
    AT_20,
    AT_28,
    AT_30,
    LENGTHS,
    SMALL_AT_34,
    cohort_of,
    column,
    of_sheet,
    rows_of,
)

MM_20, MM_28 = {"HC": 175, "AC": 150, "FL": 33}, {"HC": 260, "AC": 233, "FL": 51}


def study(folder, lengths_mm=MM_20, day="20260615", **tags):
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.update({"PatientID": "A111", "StudyDate": day, **tags})
    return scans_in(Path("export", folder), header_of(dataset), **lengths_mm)


def count(rows):
    return len({row.get("pregnancy_used") or row["pregnancy"] for row in rows})


@pytest.mark.parametrize("heading", ["patient_id", "pregnancy"])
@pytest.mark.parametrize(
    ("second", "age_days"),
    [
        (f"2026-03-03,2025-08-05,{AT_30}", 210),  # Ten weeks larger on the next day.
        (f"2026-05-11,2025-12-22,{AT_20}", 140),  # No larger after ten weeks.
        (f"2026-03-30,2025-09-15,{AT_28}", 196),  # Four weeks ahead, as its own LMP says.
        (f"2027-06-01,2027-01-12,{AT_20}", 140),
    ],
)
def test_an_id_or_a_label_joins_no_visits_that_cannot_be_one_pregnancy(heading, second, age_days):
    rows = of_sheet(
        f"{heading},scan_date,lmp,{LENGTHS}", f"1,2026-03-02,2025-10-13,{AT_20}", f"1,{second}"
    )
    assert column(rows, "dated_age_days", "days_since_previous") == [(140, None), (age_days, None)]
    assert count(rows) == 2


def test_an_id_that_many_share_links_none_even_where_two_could_be_one():
    rows = of_sheet(
        f"MRN,scan_date,{LENGTHS}",
        f"999,2026-03-02,{AT_20}",
        f"999,2026-03-03,{AT_28}",
        "999,2026-03-04,320,320,70",
        f"999,2026-05-11,{AT_30}",
    )
    assert count(rows) == 4
    assert column(rows, "EFW_centile") == [None] * 4
    assert "links none" in rows[3]["warnings"]


def test_a_column_of_kinds_is_no_label():
    rows = of_sheet(
        f"Study ID,Pregnancy,scan_date,edd,{LENGTHS}",
        f"A1,Singleton,2026-05-11,2026-07-20,{AT_30}",
        "B2,Singleton,2026-05-12,2026-07-10,290,268,59",
    )
    assert (count(rows), column(rows, "flags")) == (2, ["", ""])


def test_a_new_pregnancy_soon_after_a_loss_has_its_own_dates():
    rows = of_sheet(
        f"patient_id,scan_date,lmp,CRL,{LENGTHS}",
        "1,2025-09-22,2025-08-04,10,,,",
        f"1,2026-03-02,2025-10-13,,{AT_20}",
    )
    assert (count(rows), rows[1]["dated_age_days"]) == (2, 140)


@pytest.mark.parametrize("odd", range(3))
def test_one_visits_lmp_does_not_outvote_two_even_if_it_would_hide_slow_growth(odd):
    lmps = ["2026-01-12"] * 3
    lmps[odd] = "2026-02-09"
    visits = (f"2026-06-01,{AT_20}", f"2026-07-27,{AT_28}", f"2026-09-07,{SMALL_AT_34}")
    rows = of_sheet(f"patient_id,lmp,scan_date,{LENGTHS}", *map("7,{},{}".format, lmps, visits))
    assert column(rows, "dated_age_days") == [140, 196, 238]
    assert rows[2]["below_3rd"]


def test_of_two_agreed_due_dates_the_first_stands():
    rows = of_sheet(
        f"pregnancy,scan_date,edd,{LENGTHS}",
        f"1,2026-06-01,2026-10-19,{AT_20}",
        f"1,2026-09-07,2026-11-12,{SMALL_AT_34}",
    )
    assert column(rows, "dated_age_days", "below_3rd") == [(140, False), (238, True)]


@pytest.mark.parametrize(("crl_mm", "lengths"), [(55, AT_20), (55, ",,"), (84, "128,112,21")])
def test_a_crl_that_every_row_repeats_is_not_of_those_visits(crl_mm, lengths):
    first_day = "2026-03-02" if crl_mm == 55 else "2026-02-02"
    rows = of_sheet(
        f"patient_id,scan_date,lmp,CRL,{LENGTHS}",
        f"1,{first_day},2025-10-13,{crl_mm},{lengths}",
        f"1,2026-05-11,2025-10-13,{crl_mm},{AT_30}",
    )
    assert (rows[1]["dating_source"], rows[1]["dated_age_days"]) == ("LMP", 210)


def test_a_date_corrected_in_review_holds_for_the_whole_pregnancy():
    results = study("1") + study("2", MM_28, "20260810")
    lines = "patient_id,folder,lmp", "A111,1,2026-01-22", "A111,2,2026-01-22"
    later = cohort_of(results, *lines).matches[1].groups[0]
    store = DecisionStore(Path("decisions.sqlite"), create=True)
    store.save_exam(identity_of(later), ExamReview(lmp=date(2025, 12, 29)))
    rows = rows_of(cohort_of(results, *lines, decisions=Path("decisions.sqlite")))
    assert column(rows, "dated_age_days", "below_3rd") == [(168, True), (224, True)]


@pytest.mark.parametrize("name", ["ROË^JANE^M", "roë^jane", "ROE\u0308^JANE"])
def test_a_name_spelled_otherwise_splits_no_pregnancy(name):
    first = study("1", PatientName="ROË^JANE", LastMenstrualDate="20260122")
    rows = rows_of(cohort_of(first + study("2", MM_28, "20260810", PatientName=name)))
    assert column(rows, "dated_age_days") == [144, 200]


@pytest.mark.parametrize(
    "lines",
    [
        ["folder,patient_id,scan_date,lmp", "1,B222,2026-06-15,2025-12-29"],
        ["folder,scan_date,lmp", "1,2026-06-22,2025-12-29"],
        ["folder,lmp", "1,2025-12-29"],
    ],
)
def test_a_row_that_contradicts_its_headers_is_withheld_unless_the_sheet_is_trusted(lines):
    results = study("1", LastMenstrualDate="20260122")
    (row,) = rows_of(cohort_of(results, *lines))
    assert (row["excluded"], row["EFW_centile"]) == ("contradicts-headers", None)
    assert "EFW:below-3rd" in row["possible_flags"]
    (trusted,) = rows_of(cohort_of(results, *lines, trusts_sheet=True))
    assert trusted["below_3rd"]


def test_headers_that_an_anonymiser_has_shifted_and_renumbered_alike_are_no_conflict():
    tags = {"day": "20260525", "LastMenstrualDate": "20260101"}
    results = [each for n in "123" for each in study(n, PatientID=f"S{n}", **tags)]
    lines = (f"{n},H{n},2026-06-15,2026-01-22" for n in "123")
    cohort = cohort_of(results, "folder,MRN,scan_date,lmp", *lines)
    assert column(rows_of(cohort), "dated_age_days") == [144] * 3
    assert cohort.account[-1].code == "own-numbering"


def test_the_scans_tell_which_of_a_dates_numbers_is_the_day():
    results = study("1", day="20260601")
    (row,) = rows_of(cohort_of(results, "folder,scan_date,lmp", "1,06/01/2026,01/08/2026"))
    assert row["dated_age_days"] == 144


def test_a_length_that_the_scans_lack_comes_from_the_sheet():
    results = study("1", {"HC": 175, "AC": 150})
    (row,) = rows_of(cohort_of(results, f"folder,lmp,{LENGTHS}", f"1,2026-01-22,{AT_20}"))
    assert column([row], "HC_mm", "FL_mm", "values_from") == [(175, 31, "both")]


def test_a_fall_counts_from_32_weeks():
    visits = "2026-06-01,183,165,34", "2026-07-27,260,229,51", "2026-08-24,290,268,60"
    rows = of_sheet(f"id,lmp,scan_date,{LENGTHS}", *(f"1,2026-01-12,{each}" for each in visits))
    assert rows[0]["AC_centile"] - rows[1]["AC_centile"] > 50
    assert column(rows, "falling") == [None, False, True]


def test_an_earlier_visits_centile_carries_its_date_and_never_stands_in():
    visits = f"2026-06-01,{AT_20}", "2026-09-07,287,255,"
    lines = (f"1,2026-01-12,{each}" for each in visits)
    cohort = cohort_of([], f"id,lmp,scan_date,{LENGTHS}", *lines)
    earlier = cohort.entries[0].exam.growth["EFW"].centile_text
    assert f"<td>none <small>({earlier} on 1 Jun 2026)</small></td>" in index_page(cohort)
    page = page_of(contents_of(cohort.pregnancies[0], []))
    assert ">no centile, 7 Sep 2026<" in page
    assert ">centile &lt;1, 7 Sep 2026<" in page


def test_a_pseudonym_is_the_same_for_one_key_and_cannot_be_made_without_it(monkeypatch):
    def name():
        return of_sheet(f"MRN,GA,{LENGTHS}", f"1234567,20+0,{AT_20}")[0]["pregnancy"]

    first = name()
    assert name() == first
    (key,) = Path(os.environ["XDG_CONFIG_HOME"]).rglob("*.key")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    monkeypatch.setenv(KEY_VARIABLE, key.read_text())
    key.unlink()
    assert name() == first
    monkeypatch.setenv(KEY_VARIABLE, hashlib.sha256().hexdigest())
    assert name() != first


def test_a_wrong_date_leads_the_index_on_whos_chart_too():
    lines = f"pregnancy,GA,{LENGTHS}", f"small,21+3,{AT_20}", f"misdated,27+0,{AT_20}"
    page = index_page(cohort_of([], *lines, chart="who"))
    assert page.index(">misdated<") < page.index("Over 4 SD out") < page.index(">small<")


def test_a_visit_whose_scan_date_is_a_year_off_is_not_taken_into_her_earlier_pregnancy():
    rows = of_sheet(
        f"MRN,scan_date,lmp,{LENGTHS}",
        f"7,2025-06-01,2025-01-12,{AT_20}",
        f"7,2026-06-11,2026-01-22,{AT_20}",
        f"7,2025-08-06,2026-01-22,{AT_28}",
    )
    assert column(rows, "excluded") == [None, None, "impossible-dates"]


def test_a_first_age_that_its_own_size_and_all_later_visits_deny_is_a_slip():
    visits = f"2026-06-01,30+0,{AT_20}", f"2026-07-27,28+0,{AT_28}"
    rows = of_sheet(f"MRN,scan_date,GA,{LENGTHS}", *(f"7,{visit}" for visit in visits))
    assert column(rows, "dated_age_days") == [140, 196]


def test_a_visit_that_is_not_linked_says_what_the_others_dates_would_flag():
    rows = of_sheet(
        f"MRN,scan_date,lmp,{LENGTHS}",
        f"ANON1,2026-06-01,2026-01-12,{AT_20}",
        f"ANON1,2026-08-24,2026-02-09,{AT_28}",
    )
    assert column(rows, "dated_age_days", "flags") == [(140, ""), (196, "")]
    assert "EFW:below-3rd" in rows[1]["possible_flags"]


def test_a_row_with_no_day_and_no_dates_joins_neither_of_two_pregnancies():
    visits = "2024-06-01,2024-01-12", "2026-06-01,2026-01-12", ","
    assert count(of_sheet(f"MRN,scan_date,lmp,{LENGTHS}", *(f"7,{v},{AT_20}" for v in visits))) == 3


def test_scans_of_the_day_before_are_the_rows_and_an_audit_keeps_a_view_that_it_overrules():
    lines = f"MRN,scan_date,GA,{LENGTHS}", "A111,2026-06-16,32+0,300,274,59"
    cohort = cohort_of(study("1", {"HC": 223.7}), *lines)
    assert column(rows_of(cohort), "matched_by") == ["patient_id"]
    assert [(row.measure, row.n_gross) for row in Audit.of(cohort).rows] == [("HC", 1)]


@pytest.mark.parametrize(("name", "age_days"), [("ROE^JANE", 228), ("Anonymous", 200)])
def test_a_later_lmp_that_fits_the_size_splits_only_a_stand_in_id(name, age_days):
    first = study("1", PatientName=name, LastMenstrualDate="20260122")
    later = study("2", MM_28, "20260907", PatientName=name, LastMenstrualDate="20260219")
    assert column(rows_of(cohort_of(first + later)), "dated_age_days") == [144, age_days]
