"""Short cuts that people take in a sheet. None may date a small fetus by its own size."""

import re
from pathlib import Path

import pytest

from fetometry.cohorts.audit import Audit
from tests.cohorts.support import AT_20, AT_30, LENGTHS, cohort_of, column, of_sheet
from tests.exams.made_up import study

LMP = "2025-09-22"
"""By it the fetus is 23 and 33 weeks old at its two scans, and far under the 3rd centile."""


def two_visits(heading, first, second, ids=("h7", "h7")):
    return of_sheet(
        f"MRN,Date,{heading},{LENGTHS}",
        f"{ids[0]},2026-03-02,{first},{AT_20}",
        f"{ids[1]},2026-05-11,{second},{AT_30}",
    )


@pytest.mark.parametrize(
    "cells",
    [
        ("Age", "23+0", "33+0"),
        ("Age", "23", "33"),
        ("Age", "161", "231"),
        ("SSW", "23.0", "33.0"),
        ("Tage", "161", "231"),
        ("Notes", "LMP 22/9/25 sure", ""),
    ],
)
def test_an_age_or_a_date_that_is_not_read_is_tried_for_flags(cells):
    _, row = two_visits(*cells)
    assert row["excluded"] == "unread-column"
    assert "EFW:below-3rd" in row["possible_flags"]


@pytest.mark.parametrize("years", [("23", "23"), ("23", "24")])
def test_the_mothers_age_is_no_date(years):
    _, row = two_visits("Age", *years)
    assert (row["dating_source"], row["excluded"]) == ("first scan", None)


@pytest.mark.parametrize(
    "ids",
    [
        ("h7", '""""'),
        ("h7", "As above"),
        ("H-1042", "H1042"),
        ("943 476 5919", "9434765919"),
    ],
)
def test_an_id_links_its_visits_however_it_is_repeated(ids):
    assert column(two_visits("LMP", LMP, "", ids), "dated_age_days") == [161, 231]


@pytest.mark.parametrize("ids", [("1-23", "12-3"), ("REDACTED", "REDACTED")])
def test_an_id_that_may_be_anothers_lends_no_date(ids):
    assert column(two_visits("LMP", LMP, "", ids), "dated_age_days") == [161, None]


def test_a_ditto_mark_under_an_lmp_takes_none_from_another_patient():
    _, row = two_visits("LMP", LMP, "same", ("h7", "h8"))
    assert (row["dated_age_days"], row["excluded"]) == (None, "bad-cell")


@pytest.mark.parametrize(
    ("heading", "above", "below"),
    [
        ("LMP", f"2026-03-02,{LMP}", "2026-05-11,"),
        ("LMP", f"2026-05-11,{LMP}", ","),
        ("GA", "2026-05-11,33+0", ","),
    ],
)
def test_a_row_that_is_blank_where_cells_were_merged_is_tried_by_the_row_above(
    heading, above, below
):
    _, row = of_sheet(f"MRN,Date,{heading},{LENGTHS}", f"h7,{above},{AT_20}", f",{below},{AT_30}")
    assert row["excluded"] == "bad-cell" and "the row above" in row["excluded_detail"]
    assert "EFW:below-3rd" in row["possible_flags"]


@pytest.mark.parametrize("day", ["2026-05-11", ""])
@pytest.mark.parametrize(("age", "is_whole"), [("30", True), ("30+0", False)])
def test_an_age_in_whole_weeks_is_tried_at_the_end_of_its_week(day, age, is_whole):
    (row,) = of_sheet(f"MRN,Date,GA,{LENGTHS}", f"h7,{day},{age},272,244,54")
    assert (row["dated_age_days"], row["flags"]) == (210, "")
    assert ("EFW:below-" in row["possible_flags"]) == is_whole
    assert ("whole-weeks" in row["notices"]) == is_whole


@pytest.mark.parametrize(
    ("cell", "flags", "possible", "notices"),
    [
        ("anhydramnios", "AFI:oligohydramnios", "", ""),
        ("reduced", "", "AFI:oligohydramnios", "bad-cell"),
        ("none", "", "AFI:oligohydramnios", "bad-cell"),
        ("increased", "", "AFI:polyhydramnios", "bad-cell"),
        ("Normal", "", "", ""),
        ("4 cm", "", "", "bad-cell"),
    ],
)
def test_a_heading_that_only_says_fluid_takes_words_and_no_number(cell, flags, possible, notices):
    (row,) = of_sheet(f"MRN,GA,{LENGTHS},Liquor volume,AFI (cm)", f"h7,30+0,{AT_30},{cell},")
    assert (row["flags"], row["possible_flags"], row["notices"]) == (flags, possible, notices)


def test_the_flow_counts_as_excluded_each_row_that_the_table_does():
    rows = two_visits("Notes", "", "")
    assert column(rows, "excluded") == ["dated-by-this-scan", None]
    assert re.search(r"Excluded +\| 1 ", rows.flow)


def test_an_operator_is_one_with_or_without_a_middle_initial_and_a_likeness_is_said():
    names = "Lee^Ann", "LEE, Ann M.", "Cleo", "Cleo M", "Tech 1", "Tech 2"
    results = [
        each
        for n in range(6)
        for each in study(folder=str(Path("export", str(n)).absolute()), StudyInstanceUID=f"1.{n}")
    ]
    rows = (f'{number},"{name}",182' for number, name in enumerate(names))
    audit = Audit.of(cohort_of(results, "Folder,Operator,HC", *rows))
    assert [pair.operator for pair in audit.pairs] == ["Lee^Ann", "Lee^Ann", *names[2:]]
    alike = [each.facts for each in audit.notices if each.code == "alike-operators"]
    assert alike == [{"first": "Cleo", "second": "Cleo M"}]
