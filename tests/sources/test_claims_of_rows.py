"""What each kind of dating cell claims, and when it only repeats another cell or the size."""

import pytest

from fetometry.model.claims import DatingMethod
from fetometry.sources.sheets.claims import SeenVisit, sheet_claims
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.visit import StatedDate
from tests.cohorts.rows import day, row, start_of


def seen(on, *dates, size=None):
    match = row(on, dates=dates)
    return SeenVisit(match.visit, match.scan_date, size)


def claimed(*rows):
    return [(start_of(claim), claim.objection) for claim in sheet_claims(rows)]


@pytest.mark.parametrize(
    ("role", "on", "method"),
    [
        (Role.CONCEPTION_DATE, 14, DatingMethod.CONCEPTION),
        (Role.TRANSFER_DATE, 19, DatingMethod.CONCEPTION),
        (Role.EDD, 280, DatingMethod.DUE_DATE),
        (Role.EDD_BY_LMP, 280, DatingMethod.LMP),
    ],
)
def test_each_kind_of_date_gives_its_method_and_the_same_start(role, on, method):
    (claim,) = sheet_claims([seen(140, StatedDate(role, day(on)))])
    assert (claim.method, start_of(claim)) == (method, 0)


def test_a_guess_does_not_hide_the_date_after_it():
    guess = StatedDate(Role.LMP, day(30), is_open=True, is_guess=True)
    assert claimed(seen(140, guess, StatedDate(Role.LMP, day(0)))) == [
        (None, "unreadable"),
        (0, None),
    ]


def test_the_transfer_of_a_frozen_embryo_outranks_its_conception():
    dates = StatedDate(Role.CONCEPTION_DATE, day(-86)), StatedDate(Role.TRANSFER_DATE, day(19))
    assert claimed(seen(140, *dates)) == [(-100, "outranked"), (0, None)]


BY_SCAN = StatedDate(Role.EDD_BY_SCAN, day(280))


@pytest.mark.parametrize(("size", "objection"), [(150, "from-size"), (151, None), (None, None)])
def test_a_due_date_by_scan_comes_from_a_size_that_is_within_ten_days(size, objection):
    assert claimed(seen(140, BY_SCAN, size=size)) == [(0, objection)]


@pytest.mark.parametrize(
    ("earlier", "objection"),
    [
        (seen(90, BY_SCAN), None),
        (seen(None, BY_SCAN), "from-size"),
        (seen(90, StatedDate(Role.EDD_BY_SCAN, day(283))), "from-size"),
        (seen(90, StatedDate(Role.EDD, day(280))), "from-size"),
    ],
)
def test_a_due_date_by_scan_is_not_from_size_if_an_earlier_scan_gave_it(earlier, objection):
    assert claimed(earlier, seen(140, BY_SCAN, size=140))[-1] == (0, objection)


@pytest.mark.parametrize(
    ("lmp", "is_whole_weeks", "is_dropped"),
    [(-1, False, True), (-2, False, False), (-6, True, True), (-7, True, False)],
)
def test_an_age_that_only_rounds_the_lmps_is_no_claim(lmp, is_whole_weeks, is_dropped):
    age = StatedDate(Role.GA, age_days=140, is_whole_weeks=is_whole_weeks)
    claims = claimed(seen(140, StatedDate(Role.LMP, day(lmp)), age))
    assert ((0, None) not in claims) == is_dropped
