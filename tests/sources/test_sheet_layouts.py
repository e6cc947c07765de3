"""Visits side by side, repeats, quadrants, formulas, and words where numbers should be."""

from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from tests.cohorts.support import AT_20, AT_28, AT_30, column, of_sheet, saved

SMALL_AT_23_AND_33 = f"2026-03-02,{AT_20},2026-05-11,{AT_30}"


@pytest.mark.parametrize(
    "header",
    [
        "MRN,LMP,Scan date 1,HC 1,AC 1,FL 1,Scan date 2,HC 2,AC 2,FL 2",
        "MRN,LMP,date_v1,hc_v1,ac_v1,fl_v1,date_v2,hc_v2,ac_v2,fl_v2",
        "MRN,LMP,Date,HC,AC,FL,Date2,HC2,AC2,FL2",
        "MRN,LMP,Date,HC,AC,FL,Date,HC,AC,FL",
        "MRN,LMP,Date,HC,AC,FL,Date.1,HC.1,AC.1,FL.1",
        "MRN,LMP,1st scan date,HC (1st),AC (1st),FL (1st),2nd scan date,HC (2nd),AC (2nd),FL (2nd)",
        "MRN,LMP,Date 20w,HC 20w,AC 20w,FL 20w,Date 32w,HC 32w,AC 32w,FL 32w",
        ",,Visit 1,,,,Visit 2,,,\nMRN,LMP,Date,HC,AC,FL,Date,HC,AC,FL",
        ",,Anomaly,,,,Growth,,,\nMRN,LMP,Date,HC,AC,FL,Date,HC,AC,FL",
    ],
)
def test_visits_side_by_side_get_a_row_each(header):
    rows = of_sheet(
        header, f"7,2025-09-22,{SMALL_AT_23_AND_33}", f"8,2025-10-13,2026-03-02,{AT_20},,,,"
    )
    assert column(rows, "dated_age_days", "HC_mm", "below_3rd") == [
        (161, 172, True),
        (231, 278, True),
        (140, 172, False),
    ]
    assert rows[1]["days_since_previous"] == 70
    assert "side by side" in " ".join(rows.notes)


def test_each_block_keeps_its_own_date_when_pandas_has_numbered_the_headings():
    lines = (
        "LMP,Date,CRL,Date,HC,AC,FL,Date,HC,AC,FL",
        f"2025-10-13,2026-01-05,55,{SMALL_AT_23_AND_33}",
    )
    rows = fetometry.cohort(pd.read_csv(saved(*lines)))
    assert column(rows, "dated_age_days", "HC_mm") == [(84, None), (140, 172), (210, 278)]
    assert len(set(column(rows, "pregnancy"))) == 1


def test_a_bad_cell_names_its_visit_and_costs_no_other():
    rows = of_sheet("GA 1,HC 1,AC 1,FL 1,GA 2,HC 2,AC 2,FL 2", f"20+0,{AT_20},28+0,260,big,51")
    assert column(rows, "sheet_visit", "excluded") == [("1", None), ("2", "bad-cell")]
    assert "Line 2, visit 2" in rows[1]["excluded_detail"]


@pytest.mark.parametrize("headings", ["HC visit 1,HC visit 2,x,y", "HC 1,HC 2,GA 1,GA 2"])
def test_numbered_visits_never_share_one_scan_date(headings):
    (row,) = of_sheet(f"MRN,Date,LMP,{headings}", "7,2026-03-02,2025-10-13,172,175,20+0,20+2")
    assert row["HC_mm"] is None


@pytest.mark.parametrize(
    "headings",
    ["HC1,HC2,HC3", "HC (1),HC (2),HC mean", "HC,HC repeat,Third HC", "HC #1,HC #2,HC #3"],
)
def test_repeats_are_averaged_or_outvoted_or_withheld(headings):
    repeats = "170,174,172", "171,173,140", "140,172,200"
    rows = of_sheet(f"GA,{headings},AC,FL", *(f"20+0,{each},148,31" for each in repeats))
    assert column(rows, "HC_mm", "excluded") == [
        (172, None),
        (172, None),
        (None, "repeats-disagree"),
    ]
    assert rows[0]["reported_HC_mm"] == 172
    assert all("HC:below-3rd" in row["possible_flags"] for row in rows[1:])


@pytest.mark.parametrize("heading", ["Chorionicity", "Notes"])
def test_numbered_columns_of_twins_are_not_averaged(heading):
    (row,) = of_sheet(f"GA,{heading},HC1,HC2", "20+0,DCDA twins,170,176")
    assert row["HC_mm"] is None and "repeats or twins" in row["warnings"]


@pytest.mark.parametrize(
    ("headings", "cells", "index_mm"),
    [
        ("Q1 (cm),Q2 (cm),Q3 (cm),Q4 (cm)", "1.2,0,2,1", 42),
        ("RUQ (mm),LUQ (mm),RLQ (mm),LLQ (mm)", "12,0,20,10", 42),
        ("AFI Q1,AFI Q2,AFI Q3,AFI Q4", "1.2cm,0,2cm,1cm", 42),
        ("Q1 (cm),Q2 (cm),Q3 (cm),Q4 (cm)", "1.2,,2,1", None),
        ("Q1,Q2,Q3,Q4", "1,1,1,1", None),
    ],
)
def test_the_fluid_index_is_the_sum_of_four_quadrants(headings, cells, index_mm):
    (row,) = of_sheet(f"GA,AC,{headings}", f"28+0,233,{cells}")
    assert row["AFI_mm"] == index_mm
    assert ("oligohydramnios" in row["flags"]) == bool(index_mm)


@pytest.mark.parametrize(
    ("heading", "cell", "flag", "possible_flag"),
    [
        ("AFI", "Anhydramnios", "AFI:oligohydramnios", ""),
        ("AFI (cm)", "severe oligo", "AFI:oligohydramnios", ""),
        ("AFI", "poly", "AFI:polyhydramnios", ""),
        ("DVP", "<2", "DVP:oligohydramnios", ""),
        ("DVP", "< 1 cm", "DVP:oligohydramnios", ""),
        ("DVP (cm)", "<3", "", ""),
        ("DVP (cm)", "≤2", "", ""),
        ("DVP (cm)", ">2", "", ""),
        ("DVP (cm)", ">8", "DVP:polyhydramnios", ""),
        ("DVP", ">8", "", "DVP:polyhydramnios"),
        ("DVP", "nil", "", "DVP:oligohydramnios"),
        ("FHR", "<100", "FHR:bradycardia", ""),
        ("Ventricle", "<10", "", ""),
        ("Umb PI", "AEDF", "UA_EDF:absent-flow", ""),
        ("UA S/D", "absent", "UA_EDF:absent-flow", ""),
        ("UA PI", "1.1 (reversed)", "UA_EDF:reversed-flow", ""),
        ("UA PI", "normal", "", ""),
        ("EDF", "Absent EDF", "UA_EDF:absent-flow", ""),
        ("EDF", "abs/rev?", "", "UA_EDF:absent-flow"),
        ("EDF", "no", "", "UA_EDF:absent-flow"),
        ("EDF", "ARED", "UA_EDF:absent-flow", ""),
        ("EDF", "not seen", "", "UA_EDF:absent-flow"),
        ("EDF", "absnet", "", "UA_EDF:absent-flow"),
        ("EDF", "not done", "", ""),
        ("AFI", "reduced", "", "AFI:oligohydramnios"),
        ("Comments", "REDF on repeat", "", "UA_EDF:absent-flow"),
        ("Liquor", "oligo", "AFI:oligohydramnios", ""),
        ("Fruchtwasser", "oligo", "", "AFI:oligohydramnios"),
        ("Comments", "no AEDF or REDF", "", ""),
        ("REDF", "Yes", "UA_EDF:reversed-flow", ""),
        ("UA reversed flow", "1", "UA_EDF:reversed-flow", ""),
        ("Absent end-diastolic flow", "Y", "UA_EDF:absent-flow", ""),
        ("AEDF", "none", "", ""),
        ("AEDF", "present", "", "UA_EDF:absent-flow"),
    ],
)
def test_words_in_place_of_a_number(heading, cell, flag, possible_flag):
    (row,) = of_sheet(f"GA,HC,AC,FL,{heading}", f"28+0,{AT_28},{cell}")
    assert (row["flags"], row["possible_flags"]) == (flag, possible_flag)


def test_flow_is_present_only_if_it_is_neither_absent_nor_reversed():
    answers = "no,no", "no,", "no,yes", "yes,no"
    rows = of_sheet("GA,HC,AC,FL,AEDF,REDF", *(f"28+0,{AT_28},{each}" for each in answers))
    assert column(rows, "UA_EDF") == ["present", None, "reversed", "absent"]
    assert column(rows, "fgr") == ["no", "unknown", "early", "early"]


@pytest.mark.parametrize(
    ("cell", "kind"),
    [("di/di", "dichorionic"), ("Mono-Di", "monochorionic"), ("mo/mo twins", "monochorionic")],
)
@pytest.mark.parametrize("heading", ["Chorionicity", "Twin"])
def test_a_placenta_and_its_sacs(heading, cell, kind):
    (row,) = of_sheet(f"GA,AC,{heading}", f"28+0,233,{cell}")
    assert row.get("chorionicity_used", row.get("chorionicity")) == kind


def test_an_impossible_value_is_among_the_warnings():
    (row,) = of_sheet("GA,AC,UA PI", "28+0,233,145")
    assert "No fetus has UA PI 145" in row["warnings"]


def by_openpyxl(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("visits.xlsx")


def by_xlsxwriter(rows):
    with xlsxwriter.Workbook("visits.xlsx") as book:
        page = book.add_worksheet()
        for number, row in enumerate(rows):
            page.write_row(number, 0, row)


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter])
def test_a_formula_that_has_no_value_yet_is_neither_empty_nor_zero(write):
    header = ["MRN", "Date", "EDD", "HC", "AC", "FL", "AFI (cm)"]
    visit = [7, "2026-03-02", "=B2+119", 172, 148, 31, "=3+4"]
    write([header, visit, [None, None, "=B3+119"]])
    (row,) = fetometry.cohort("visits.xlsx")
    assert (row["dating_source"], row["AFI_mm"], row["excluded"]) == (None, None, "bad-cell")
    assert "formula has no value" in row["excluded_detail"]


def test_one_pregnancy_among_others_may_be_called_twins():
    rows = of_sheet("pregnancy,GA,AC", "small,20+0,140", "large,20+0,160", "twins,20+0,150")
    assert column(rows, "pregnancy") == ["small", "large", "twins"]


def test_two_numbered_sets_of_sizes_are_not_averaged_and_the_smaller_shows():
    (row,) = of_sheet("GA,HC1,AC1,FL1,HC2,AC2,FL2", f"30+0,{AT_30},270,240,54")
    assert (row["EFW_g"], row["excluded"]) == (None, "bad-cell")
    assert "EFW:below-10th" in row["possible_flags"] or "AC:below-10th" in row["possible_flags"]


def test_beside_twins_the_mothers_values_are_both_twins_and_an_unnamed_one_is_neithers():
    header = "GA,AC twin A,AC twin B,UtA PI,UA PI"
    rows = of_sheet(header, "30+0,254,230,1.5,", "30+0,,230,,1.9")
    assert column(rows, "fetus", "UtA_PI", "UA_PI") == [
        ("A", 1.5, None),
        ("B", 1.5, None),
        (None, None, 1.9),
        ("B", None, None),
    ]


@pytest.mark.parametrize(
    ("first", "second"), [("June 29", "29th Jun"), ("161", "231"), ("EDD is 29/06/2026", "well")]
)
def test_size_does_not_date_beside_an_unread_date_of_any_form(first, second):
    visits = f"2026-03-02,{AT_20},{first}", f"2026-05-11,{AT_30},{second}"
    rows = of_sheet("MRN,Date,HC,AC,FL,Remarks", *(f"7,{visit}" for visit in visits))
    assert column(rows, "excluded") == ["unread-column"] * 2


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        ("Jane Roe", "JANE M. ROE", True),
        ('"Roe, Jane"', '"Roe, Jane M"', True),
        ("North site A", "North site B", False),
    ],
)
def test_a_middle_initial_splits_no_patient_who_is_known_by_name(first, second, is_one):
    visits = f"{first},2026-03-02,2025-09-22,{AT_20}", f"{second},2026-05-11,,{AT_30}"
    rows = of_sheet("Patient,Date,LMP,HC,AC,FL", *visits)
    assert (rows[1]["dated_age_days"] == 231) == is_one


def test_one_value_of_an_earlier_visit_is_not_taken_as_this_ones():
    rows = of_sheet("GA,HC,AC,FL,Cervix 20w (mm)", f"28+0,{AT_28},21")
    assert column(rows, "cervix_mm", "excluded") == [(None, None)]
    assert "Cervix 20w" in rows.notes[1]


SUBJECTS = ["MRN", "Date", "GA", "LMP", "EDD", "CRL", "HC", "AC", "UA PI", "AEDF", "AFI Q1", "Twin"]
MARKS = ["", "", " 1", " 2", " visit 2", " twin A", " twin B", " (cm)"]
CELLS = ["", "7", "172", "20+0", "2026-03-02", "03/04/2026", "2025-10-13", "AEDF", "<2", "#REF!"]


@given(
    st.lists(st.tuples(st.sampled_from(SUBJECTS), st.sampled_from(MARKS)), min_size=3, max_size=9),
    st.randoms(use_true_random=False),
)
def test_any_such_header_gives_rows_for_every_line_or_a_message(headings, rng):
    lines = [",".join(["p1", *rng.choices(CELLS, k=len(headings)), "0"]) for _ in range(3)]
    header = ",".join(["pregnancy", *map("".join, headings), "parity"])
    with suppress(fetometry.UsageError):
        assert set(column(of_sheet(header, *lines), "sheet_line")) == {2, 3, 4}
