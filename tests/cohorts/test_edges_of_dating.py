"""The rules that weigh a sheet's dates against its sizes, from both sides of their limits."""

from datetime import date, timedelta

import pytest

from tests.cohorts.support import AT_20, AT_28, LENGTHS, of_sheet

START = date(2026, 1, 1)


def day(days):
    return START + timedelta(days)


@pytest.mark.parametrize(
    ("first_shift", "later_shift", "age_days"),
    [(40, 0, 140), (-40, 0, 140), (40, 5, 100), (15, -25, 125)],
)
def test_the_first_due_date_falls_only_if_its_own_size_and_all_later_ones_deny_it(
    first_shift, later_shift, age_days
):
    rows = of_sheet(
        f"patient_id,scan_date,edd,{LENGTHS}",
        f"P,{day(196)},{day(280 + later_shift)},{AT_28}",
        f"P,{day(140)},{day(280 + first_shift)},{AT_20}",
    )
    (first,) = [row for row in rows if row["HC_mm"] == 172]
    assert first["dated_age_days"] == age_days


@pytest.mark.parametrize(
    ("crl_mm", "lengths", "is_dated_by_it"),
    [(80, "95,78,12", True), (55, "95,78,12", True), (80, AT_20, False), (80, "120,98,18", False)],
)
def test_a_crl_beside_the_sizes_of_an_older_fetus_is_an_older_one(crl_mm, lengths, is_dated_by_it):
    (row,) = of_sheet(f"scan_date,CRL_mm,{LENGTHS}", f"{day(140)},{crl_mm},{lengths}")
    assert (row["dating_source"] == "CRL") == is_dated_by_it


@pytest.mark.parametrize(("first_day", "source"), [(100, "CRL"), (108, "CRL"), (109, "LMP")])
def test_without_sizes_a_repeated_crl_is_an_older_one_if_the_dates_are_far_past_it(
    first_day, source
):
    rows = of_sheet(
        "patient_id,scan_date,lmp,CRL_mm",
        f"P,{day(first_day)},{START},60",
        f"P,{day(140)},{START},60",
    )
    assert rows[0]["dating_source"] == source


@pytest.mark.parametrize(
    ("columns", "cells", "is_told"),
    [
        ("transfer_date", f"{day(19)}", True),
        ("transfer_date,embryo_days", f"{day(19)},5", False),
        ("conception_date", f"{day(14)}", False),
    ],
)
def test_a_transfer_without_the_embryos_age_is_told_of(columns, cells, is_told):
    (row,) = of_sheet(f"scan_date,{columns},{LENGTHS}", f"{day(140)},{cells},{AT_20}")
    assert ("embryo" in str(list(row.values()))) == is_told
    assert row["dated_age_days"] == pytest.approx(140, abs=2)


def test_a_crl_denies_a_first_due_date_as_a_size_does():
    rows = of_sheet(
        "patient_id,scan_date,edd,CRL_mm",
        f"P,{day(87)},{day(240)},60",
        f"P,{day(140)},{day(280)},",
    )
    assert rows[0]["dated_age_days"] == 87
