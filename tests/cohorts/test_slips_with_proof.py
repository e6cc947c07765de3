"""Slips that one row cannot show, and that the rest of the sheet or its scans can."""

from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.cohorts.support import AT_20, AT_28, AT_30, LENGTHS, cohort_of, column, of_sheet, rows_of
from tests.cohorts.test_linking import MM_20, MM_28, study
from tests.department.judging import Outcome, verdicts
from tests.exams import made_up

FIRST_DUE_DATE = date(2025, 3, 1)


def followed(women, visits=((140, AT_20), (196, AT_28))):
    """Under one ID, each with a due date 40 days after the last one's."""
    due_dates = [FIRST_DUE_DATE + timedelta(40 * woman) for woman in range(women)]
    return [
        f"99999,{due - timedelta(280 - age_days)},{due},{lengths}"
        for due in due_dates
        for age_days, lengths in visits
    ]


def last_under_one_id(others, due_date):
    """The first woman's visit at 34 weeks, with the size of 30."""
    visit = f"99999,{FIRST_DUE_DATE - timedelta(42)},{due_date},{AT_30}"
    return of_sheet(f"MRN,Date,EDD,{LENGTHS}", *others, visit)[-1]


def test_under_one_id_a_due_date_that_no_other_visit_gives_hides_no_small_fetus():
    moved = FIRST_DUE_DATE + timedelta(25)
    row = last_under_one_id(followed(6), moved)
    assert row["excluded"] == "conflicting-dates" and "EFW:below-3rd" in row["possible_flags"]
    assert last_under_one_id(followed(6), FIRST_DUE_DATE)["dated_age_days"] == 238


def test_a_date_given_once_stands_where_women_are_seen_once():
    seen_once = followed(12, visits=[(196, AT_28)])
    assert last_under_one_id(seen_once, FIRST_DUE_DATE + timedelta(25))["dated_age_days"] == 213


def test_a_visit_that_is_linked_in_doubt_is_not_dated_by_a_crl_that_it_has_outgrown():
    rows = of_sheet(
        f"MRN,Date,CRL,{LENGTHS}",
        "a1,2024-12-21,,168,139,30.5",
        "a1,2025-03-06,,280,242,54",
        "a1,2025-04-17,,304,298,63",
        "a1,2025-01-10,75,,,",  # Of her next pregnancy, a year later.
    )
    assert rows[2]["EFW_centile"] is None


def test_a_due_date_that_alone_parts_a_visit_from_her_small_fetus_does_not_stand():
    visits = "h18,2023-06-08,2023-10-27,152,124,25.6", "h18,2023-10-14,2023-12-27,287,263,58"
    first, second = of_sheet(f"MRN,Date,EDD,{LENGTHS}", *visits)
    assert (first["dated_age_days"], second["excluded"]) == (139, "conflicting-dates")
    assert "EFW:below-3rd" in second["possible_flags"]


IN_DAY_ORDER = [f"b{day},{day}/06/2026,{day}/01/2026,{AT_20}" for day in range(13, 19)]


def among_day_first(*rows):
    return of_sheet(f"MRN,Date,LMP,{LENGTHS}", *IN_DAY_ORDER, *rows)[len(IN_DAY_ORDER) :]


@pytest.mark.parametrize("others", [[], [f"c,06/20/2026,2026-01-30,{AT_20}"]])
def test_an_early_scan_that_is_weeks_ahead_of_its_date_may_have_it_swapped(others):
    row, *_ = among_day_first("a,03/02/2024,19/10/2023,156,132,26", *others)
    assert row["excluded"] == "bad-cell" and "swapped" in row["excluded_detail"]


@pytest.mark.parametrize("lengths", ["270,246,54", "258,232,51"])
def test_a_last_scan_whose_swapped_date_would_undo_a_stall_is_left_open(lengths):
    earlier = f"a,02/03/2026,13/10/2025,{AT_20}"
    _, row = among_day_first(earlier, f"a,05/06/2026,13/10/2025,{lengths}")
    assert row["excluded"] == "bad-cell" and "EFW:below-3rd" in row["possible_flags"]
    _, row = among_day_first(earlier, f"a,03/06/2026,13/10/2025,{lengths}")
    assert "EFW:below-3rd" in row["flags"]


@pytest.mark.parametrize("day", ["2026-06-05", "5 June 2026"])
def test_a_date_in_doubt_is_settled_by_spelling_it_out(day):
    _, row = among_day_first(f"a,02/03/2026,13/10/2025,{AT_20}", f"a,{day},13/10/2025,270,246,54")
    assert row["dated_age_days"] == 235 and "EFW:below-3rd" in row["flags"]


def test_many_dates_that_are_spelled_out_are_not_swapped_back():
    spelled = [f"a{day},2026-06-0{day},20+0,{AT_20}" for day in range(1, 10)]
    rows = of_sheet(f"MRN,Date,GA,{LENGTHS}", *spelled, f"b,15/06/2026,20+0,{AT_20}")
    assert column(rows, "notices") == [""] * 10


def test_a_half_converted_column_is_noticed_in_a_text_file_too():
    converted = [f"a{day},2026-06-{20 + day},2026-0{day}-02,{AT_20}" for day in (1, 3, 4, 5)]
    rows = of_sheet(f"MRN,Date,LMP,{LENGTHS}", *converted, f"b,2026-06-15,26/01/2026,{AT_20}")
    assert column(rows, "dated_age_days") == [140] * 5


@pytest.mark.parametrize(("day", "age_days"), [("04/07/2024", 133), ("2024-07-04", 159)])
def test_a_lost_pregnancys_scan_with_a_swapped_date_does_not_date_the_next(day, age_days):
    visits = f"{day},8+5,,,,20.7", "10/10/2024,19+0,166,143,30", "16/12/2024,28+4,274,256,55"
    others = (f"b{number},{number}/06/2024,20+0,{AT_20}" for number in range(13, 19))
    rows = of_sheet(f"MRN,Date,GA,{LENGTHS},CRL", *(f"h7,{each}" for each in visits), *others)
    assert rows[1]["dated_age_days"] == age_days
    assert "EFW:below-3rd" in rows[1]["flags"] + rows[1]["possible_flags"]


def test_the_first_agreed_age_stands_though_its_scan_date_could_be_swapped():
    visits = "04/07/2024,12+0,,,,53", "10/10/2024,23+0,205,180,39", "16/12/2024,32+4,285,262,58"
    others = (f"b{number},{number}/06/2024,20+0,{AT_20}" for number in range(13, 19))
    rows = of_sheet(f"MRN,Date,GA,{LENGTHS},CRL", *(f"h7,{each}" for each in visits), *others)
    assert rows[1]["dated_age_days"] == 182


def test_under_one_id_a_twins_moved_due_date_is_tried_against_that_twin():
    twins = (
        *("2023-09-11,2023-11-02,269,236,52.5,A", "2023-09-11,2023-11-02,307,285,62,B"),
        *("2023-10-21,2023-11-20,287,246,60,A", "2023-10-21,2023-11-20,334,347,71,B"),
    )
    rows = of_sheet(
        f"MRN,Date,EDD,{LENGTHS},Twin", *(f"99999,{each}" for each in twins), *followed(20)
    )
    assert column(rows[2:4], "excluded") == ["conflicting-dates"] * 2


def test_under_one_id_a_scan_date_is_tried_against_the_rows_with_its_due_date():
    visits = "13/01/2026,2026-03-30,267.5,235,52", "02/01/2026,2026-03-30,281,272,57.6"
    others = f"99999,20/02/2026,2026-05-15,{AT_28}", *followed(20)
    rows = of_sheet(f"MRN,Date,EDD,{LENGTHS}", *(f"99999,{each}" for each in visits), *others)
    assert column(rows[:2], "dated_age_days", "excluded") == [(204, None), (None, "bad-cell")]


def test_the_crls_in_two_reports_part_a_loss_from_the_pregnancy_soon_after(tmp_path):
    found = [each for each in verdicts(101591, tmp_path) if ", p6v" in each.where]
    assert [each.outcome for each in found] == [Outcome.RIGHT] * 4


def test_a_large_fetus_that_gains_on_its_age_keeps_a_date_that_fits_its_lmp():
    rows = among_day_first(
        "a,09/10/2024,18/05/2024,195.2,169.9,36.9", "a,18/01/2025,18/05/2024,344.7,341.4,72.1"
    )
    assert column(rows, "dated_age_days") == [144, 245]


@pytest.mark.parametrize("formula", ["=A1+1", "#REF!"])
def test_a_formula_under_an_unknown_heading_keeps_size_from_dating(formula):
    (row,) = of_sheet(f"MRN,Date,Transfert,{LENGTHS}", f"a,2026-03-02,{formula},{AT_20}")
    assert row["excluded"] == "unread-column"


def test_a_placeholder_in_the_sheet_contradicts_only_the_headers_that_no_other_visit_bears_out():
    results, lines = [], []
    for woman in range(4):
        lmp = date(2025, 1, 1) + timedelta(50 * woman)
        for age_days, lengths_mm in ((140, MM_20), (196, MM_28)):
            folder, day = f"{woman}-{age_days}", lmp + timedelta(age_days)
            patient = "stray" if folder == "3-196" else f"h{woman}"
            results += study(folder, lengths_mm, f"{day:%Y%m%d}", PatientID=patient)
            lines.append(f"{folder},99999,{day},{lmp}")
    rows = rows_of(cohort_of(results, "folder,MRN,Date,LMP", *lines))
    assert column(rows, "excluded") == [None] * 6 + ["contradicts-headers"] * 2


@pytest.mark.parametrize(("edd", "age_days"), [("2026-02-15", 145), ("2026-02-16", 154)])
def test_a_due_date_by_naegeles_rule_is_the_lmp_and_falls_with_it(edd, age_days):
    visits = f"a,2025-08-14,2025-05-08,{edd},56,,,", f"a,2025-10-13,2025-05-08,{edd},,175,150,33"
    assert of_sheet(f"MRN,Date,LMP,EDD,CRL,{LENGTHS}", *visits)[1]["dated_age_days"] == age_days


@pytest.mark.parametrize(("crl_day", "age_days"), [("2025-12-22", None), ("2025-11-28", 207)])
def test_size_does_not_date_in_place_of_a_crl_in_centimetres(crl_day, age_days):
    visits = f"a,{crl_day},5.5,,,", f"a,2026-03-02,,{AT_20}", "a,2026-05-11,,262,215,52"
    assert of_sheet(f"MRN,Date,CRL,{LENGTHS}", *visits)[2]["dated_age_days"] == age_days


@pytest.mark.parametrize(
    ("ids", "age_days"), [(("1042.0", "001042"), 231), (("1.23E+11", "1.23E+11"), 210)]
)
def test_an_id_that_a_program_has_rewritten_links_only_what_it_still_tells(ids, age_days):
    first, second = ids
    visits = f"{first},2026-03-02,23 0/7 wks,{AT_20}", f"{second},2026-05-11,30+0,{AT_30}"
    assert column(of_sheet(f"MRN,Date,GA,{LENGTHS}", *visits), "dated_age_days") == [161, age_days]


@pytest.mark.parametrize(
    ("heading", "cell", "possible"),
    [
        ("Umb PI", "raised", "UA_PI:above-95th"),
        ("Umb PI", "Abnormal", "UA_PI:above-95th"),
        ("Umb PI", ">95th", "UA_PI:above-95th"),
        ("Umb PI", ">2", "UA_PI:above-95th"),
        ("Umb PI", "erhöht", "UA_PI:above-95th"),
        ("Umb PI", "not normal", "UA_PI:above-95th"),
        ("Left uterine PI", "notch", "UtA_left_PI:above-95th"),
        ("MCA PI", "low", "MCA_PI:below-5th"),
        ("CPR", "<1", "CPR:below-5th"),
        ("MCA PSV", "high", "MCA_PS:high-velocity"),
        ("Ventricle (mm)", "dilated", "ventricle:ventriculomegaly"),
        ("Umb PI", "↑", "UA_PI:above-95th"),
        ("MCA PI", "↓↓", "MCA_PI:below-5th"),
        ("AFI (cm)", "↓", "AFI:oligohydramnios"),
        ("Umb PI", "low", ""),
        ("MCA PI", "raised", ""),
        ("Umb PI", "normal", ""),
        ("Umb PI", "<95th", ""),
        ("Umb PI", "not obtained", ""),
        ("CPR", "#DIV/0!", ""),
    ],
)
def test_words_in_place_of_a_value_give_a_possible_flag(heading, cell, possible):
    (row,) = of_sheet(f"GA,{LENGTHS},{heading}", f"30+0,{AT_30},{cell}")
    assert (row["flags"], row["possible_flags"]) == ("", possible)


def test_a_small_fetus_does_not_catch_up_by_a_swapped_scan_date():
    visits = "13/02/2024,137,116,23.5", "04/03/2024,215,176,41", "26/04/2024,239,201,46"
    rows = of_sheet(f"MRN,Date,{LENGTHS},EDD", *(f"h7,{each},2024-07-08" for each in visits))
    assert rows[1]["excluded"] == "bad-cell" and "EFW:below-3rd" in rows[1]["possible_flags"]


def test_a_swapped_date_does_not_pass_for_a_large_fetus_that_would_then_have_shrunk():
    rows = of_sheet(
        f"MRN,Date,LMP,{LENGTHS}",
        "a1,06/10/2023,01/17/2023,157.6,134.7,30.0",
        "a1,07/16/2023,01/17/2023,218.6,187.8,42.4",
        "a1,07/08/2023,01/17/2023,250.7,217.4,48.4",  # Of 7 August.
        "a1,09/01/2023,01/17/2023,268.4,251.2,55.7",
    )
    (swapped,) = (row for row in rows if row["excluded"])
    assert swapped["HC_mm"] == 250.7 and "EFW:below-3rd" in swapped["possible_flags"]


@pytest.mark.parametrize(("lmp", "age_days"), [("2025-03-10", None), ("", 196)])
def test_a_due_date_does_not_stand_far_from_a_crl_and_an_lmp_that_agree(lmp, age_days):
    *_, row = of_sheet(
        f"MRN,Date,LMP,EDD,CRL,{LENGTHS}",
        f"a1,2025-06-05,{lmp},2025-10-20,60,,,",  # The CRL and the LMP give 15 December.
        f"a1,2025-07-28,,,,{AT_20}",
    )
    assert row["dated_age_days"] == age_days
    assert ("conflicting-dates" in (row["excluded"] or "")) == (age_days is None)


def test_two_crls_that_are_months_apart_date_nothing():
    visits = "2024-03-18,2024-02-19,13.6,,,", "2024-07-11,2024-04-24,61,,,"
    later = "2024-08-29,2024-04-24,,177,157,32"
    rows = of_sheet(f"MRN,Date,LMP,CRL,{LENGTHS}", *(f"h7,{each}" for each in (*visits, later)))
    assert rows[2]["excluded"] == "conflicting-dates"


def scans(folder, lengths_mm, **tags):
    return made_up.study(*lengths_mm, str(Path("export", folder).absolute()), **tags)


def test_a_header_that_is_shifted_by_a_month_does_not_swap_the_sheets_date():
    results = scans("a", (264, 238, 52), StudyDate="20250605", LastMenstrualDate="20241114")
    lines = "a,06/05/2025,15/10/2024", "b,19/04/2025,16/10/2024", "c,20/04/2025,17/10/2024"
    assert rows_of(cohort_of(results, "Folder,Date,LMP", *lines))[0]["dated_age_days"] == 203


@pytest.mark.parametrize(("lmp", "age_days"), [("2024-04-17", None), ("2024-04-28", 248)])
def test_a_lone_lmp_does_not_stand_against_that_of_a_withheld_row(lmp, age_days):
    results = scans("a", (168, 148, 32), StudyDate="20240915", PatientID="other")
    lines = "a,h7,2024-09-15,2024-05-01,,,", f",h7,2025-01-01,{lmp},324,313,67"
    rows = rows_of(cohort_of(results, f"Folder,MRN,Date,LMP,{LENGTHS}", *lines))
    assert column(rows, "dated_age_days") == [None, age_days]


def test_another_patients_scans_do_not_part_a_pregnancy():
    results = scans("a", (300, 285, 62), StudyDate="20260406", PatientID="other")
    visits = f",2026-03-02,{AT_20}", "a,2026-04-06,232,205,44", f",2026-05-11,{AT_30}"
    lines = (f"h7,2025-10-13,{each}" for each in visits)
    rows = rows_of(cohort_of(results, f"MRN,LMP,Folder,Date,{LENGTHS}", *lines))
    assert len(set(column(rows, "pregnancy"))) == 1
