"""Which of a sheet's dates become claims, and which rows they join, from both sides."""

import pytest

from fetometry.cohorts.identities import by_identity
from tests.cohorts.support import AT_20, AT_28, LENGTHS, cohort_of
from tests.cohorts.test_edges_of_dating import day
from tests.cohorts.test_limits_of_linking import ages, linked


def notices_of_first(*lines):
    return [notice.code for notice in cohort_of([], *lines).entries[0].exam.notices]


def test_the_first_due_date_by_its_day_is_the_one_that_may_be_mistyped():
    """An unreadable one, or one on a row with no day, is not the first."""
    heading = f"patient_id,scan_date,edd,{LENGTHS}"
    rows = f"P,{day(140)},{day(320)},{AT_20}", f"P,{day(196)},{day(280)},{AT_28}"
    assert ages(heading, f"P,{day(120)},soon,,,", *rows)[1] == 140
    assert ages(heading, *rows, f"P,,{day(280)},,,")[0] == 140


def test_due_dates_on_rows_with_no_day_give_no_age_and_no_error():
    assert ages("patient_id,scan_date,edd", f"P,,{day(280)}", f"P,,{day(285)}") == [None, None]


def test_only_a_crl_is_read_as_one():
    assert ages("scan_date,lmp,FL_mm", f"{day(140)},{day(0)},33") == [140]
    assert "crl-out-of-range" not in notices_of_first("scan_date,HC_mm", f"{day(140)},175")


def test_a_crl_with_a_day_of_its_own_is_no_copy_on_a_later_row():
    heading = f"patient_id,scan_date,crl_date,CRL_mm,{LENGTHS}"
    rows = f"P,{day(140)},{day(87)},60,{AT_20}", f"P,{day(196)},{day(87)},60,{AT_28}"
    cohort = cohort_of([], heading, *rows)
    assert [entry.exam.dates.losers for entry in cohort.entries] == [(), ()]


def test_a_crl_of_an_unknown_day_gives_no_age():
    assert ages("patient_id,scan_date,CRL_mm", "P,,60") == [None]


def test_the_largest_crl_is_of_its_visit_beside_sizes_that_are_only_a_little_older():
    assert ages(f"scan_date,CRL_mm,{LENGTHS}", f"{day(140)},90,108,88,15") == [106]


def test_only_the_date_that_stands_is_told_to_be_inexact():
    heading = f"patient_id,scan_date,conception_date,GA,{LENGTHS}"
    rows = f"P,{day(140)},{day(14)},22,{AT_20}"
    assert "whole-weeks" not in notices_of_first(heading, rows)
    later = f"P,{day(140)},,20,{AT_20}", f"P,{day(196)},,30,{AT_28}"
    assert "whole-weeks" in notices_of_first(heading, *later)


def test_a_patient_who_is_known_by_name_is_one_however_it_is_written():
    rows = f'"Roe, Jane",{day(140)},{AT_20}', f"ROE^JANE,{day(196)},{AT_28}"
    matches = cohort_of([], f"patient_id,scan_date,{LENGTHS}", *rows).matches
    assert len(by_identity(matches)) == 1


@pytest.mark.parametrize(("second_lmp", "expected"), [(0, [[0, 1, 2]]), (1, [[0, 1], [2]])])
def test_a_date_that_two_visits_outvote_parts_nothing_while_the_size_fits(second_lmp, expected):
    rows = [
        f"H4711,{day(140)},{day(0)},{AT_20}",
        f"H4711,{day(147)},{day(second_lmp)},183,160,34",
        f"H4711,{day(238)},{day(42)},{AT_28}",
    ]
    assert linked(f"patient_id,scan_date,lmp,{LENGTHS}", *rows) == expected
