"""Which of a pregnancy's dates are objected to before the table of dating sees them."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from fetometry import assess_all
from fetometry.cohorts.contradictions import SHIFTED_HEADERS
from fetometry.cohorts.dating import notices_on_winner, pregnancy_claims
from fetometry.decisions.decision import DatedVisit, ExamReview, TypedValue
from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.observations import Source
from fetometry.obstetrics.dating import days_by_crl
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.visit import BAD_CELL, StatedDate
from tests.cohorts.rows import FORMULA, SHIFTED, day, header, row, scanned, start_of
from tests.cohorts.support import AT_20, LENGTHS, of_sheet
from tests.cohorts.test_absent_visits import DECISIONS, in_june, type_at
from tests.sources.reports import DUE, report, summary


def objected(*matches):
    """The objections, by the start that each date implies."""
    claims, _ = pregnancy_claims(matches, FORMULA)
    return {start_of(claim): claim.objection for claim in claims if claim.objection}


def reviewed(match, hour=0, **dates):
    visit = DatedVisit(datetime(2026, 9, 1, hour, tzinfo=UTC), "", match.scan_date, None)
    return replace(match, saved=ExamReview(**dates, dated_visit=visit))


def ambiguous(role, days):
    return (StatedDate(role, day(days), is_open=True),)


def test_a_crl_that_is_typed_in_review_dates_its_exam():
    scans = [each for each in in_june() if "FL" in each.measurements]
    scans[0].measurements.clear()
    type_at(scans, values=(TypedValue("CRL", 60),))
    (exam,) = assess_all(scans, decisions=DECISIONS)
    assert exam.dating.age_days == 87


def test_of_dates_typed_at_two_visits_only_the_one_typed_first_is_retyped():
    first, second = row(140, lmp=3), row(196, lmp=4)
    assert objected(reviewed(first, 9, lmp=day(1)), reviewed(second, 8, lmp=day(2))) == {
        2: "retyped"
    }
    shifted = reviewed(scanned(196, header(**SHIFTED)), 8, lmp=day(2))
    assert objected(reviewed(first, 9, lmp=day(1)), shifted) == {2: "other-calendar"}


@pytest.mark.parametrize(("size", "expected"), [(121, {}), (122, {40: "outvoted"})])
def test_a_first_due_date_falls_once_its_size_is_over_three_weeks_away(size, expected):
    assert objected(row(140, size, edd=40), row(196, edd=0)) == expected


def test_size_alone_denies_no_due_date_and_nothing_denies_a_typed_one():
    assert objected(row(140, 140, edd=40)) == {}
    assert objected(reviewed(row(140, 140), edd=day(320)), row(196, edd=0)) == {}


def test_an_ambiguous_due_date_is_not_the_first():
    rows = row(120, dates=ambiguous(Role.EDD, 280)), row(140, 140, edd=40), row(196, edd=0)
    assert objected(*rows) == {0: "unreadable", 40: "outvoted"}


def by_lmp(on, size=None, **fields):
    """A visit whose due date is that of its LMP."""
    return row(on, size, lmp=0, has_due_date_by_lmp=True, **fields)


@pytest.mark.parametrize(
    ("on", "size", "moved_by", "is_too_late"),
    [
        (140, 130, 30, True),
        (140, 129, 30, False),  # By ACOG, that size does not bear the LMP out.
        (140, 135, 11, True),
        (140, 135, 10, False),  # It fits that size as well as the LMP does.
        (153, 153, 14, True),
        (154, 154, 14, False),  # That is no early scan.
    ],
)
def test_a_due_date_is_moved_too_late_if_an_early_scan_fitted_the_lmps_better(
    on, size, moved_by, is_too_late
):
    expected = {moved_by: "agreed-later"} if is_too_late else {}
    assert objected(by_lmp(on, size), row(196, edd=moved_by)) == expected


def test_a_due_date_is_not_late_unless_the_lmps_was_agreed_and_borne_out_before_it():
    assert objected(row(140, 140, lmp=0), row(196, edd=14)) == {}
    assert objected(row(140, 140, lmp=0), row(196, edd=14), row(210, edd=0)) == {}
    assert objected(by_lmp(60), row(140, 140, edd=14)) == {}


def test_a_report_can_agree_the_lmps_due_date():
    in_report = report(summary({DUE: f"{day(280):%Y%m%d}"}), StudyDate=f"{day(140):%Y%m%d}")
    first = replace(row(140, 140, lmp=0), headers=[in_report.origin.header])
    assert objected(first, row(196, edd=14)) == {14: "agreed-later"}


def test_a_typed_due_date_or_a_conception_is_never_too_late():
    conception = (StatedDate(Role.CONCEPTION_DATE, day(34)),)
    later = reviewed(row(196, edd=14, dates=conception), edd=day(297))
    assert objected(by_lmp(140, 140), later) == {14: "agreed-later"}


def test_an_ambiguous_lmp_does_not_let_a_due_date_be_moved_late():
    later = row(196, edd=14, dates=ambiguous(Role.LMP, 30))
    assert objected(by_lmp(140, 140), later) == {14: "agreed-later", 30: "unreadable"}


def test_the_earliest_scan_bears_the_lmp_out_though_a_later_crl_does_not():
    rows = by_lmp(90, 90), row(97, crl_mm=60), row(196, edd=14)
    assert objected(*rows) == {14: "agreed-later"}


def test_withheld_scans_without_a_row_still_keep_size_from_dating():
    assert objected(scanned(140, header(lmp=0), fault=SHIFTED_HEADERS())) == {None: "unreadable"}


@pytest.mark.parametrize(("size", "expected"), [(161, {0: "unreadable"}), (162, {})])
def test_a_crl_is_in_centimetres_if_ten_times_it_is_within_three_weeks_of_a_size(size, expected):
    assert objected(row(87, crl_mm=6), row(140, size)) == expected


def test_a_crl_that_no_fetus_has_does_not_hide_the_one_before():
    claims, _ = pregnancy_claims([row(87, crl_mm=60), row(140, crl_mm=160)], FORMULA)
    assert list(map(start_of, claims)) == [0]


def test_a_crl_with_a_day_of_its_own_is_not_judged_by_its_rows_size():
    assert objected(row(196, 196, crl_mm=60, crl_date=day(87)), row(210, 210)) == {}
    copied = (row(on, crl_mm=60, crl_date=day(87)) for on in (140, 196))
    assert objected(*copied) == {}


@pytest.mark.parametrize(("subject", "expected"), [("CRL", {None: "unreadable"}), ("BPD", {})])
def test_of_unread_lengths_only_a_crl_is_an_unread_date(subject, expected):
    unread = ((subject, BAD_CELL(place="Line 2", heading=subject, why="")),)
    assert objected(row(87, unread=unread)) == expected


@pytest.mark.parametrize(
    ("crl_mm", "lead_days", "is_older"),
    [(60, 18, False), (60, 19, True), (84, 10, False), (84, 11, True)],
)
def test_a_crl_is_an_older_one_beside_a_size_past_15_weeks_and_over_ten_days_ahead(
    crl_mm, lead_days, is_older
):
    size = days_by_crl(crl_mm, FORMULA) + lead_days
    assert bool(objected(row(140, size, crl_mm=crl_mm))) == is_older


def test_an_ambiguous_lmp_does_not_make_a_repeated_crl_an_older_one():
    rows = row(140, crl_mm=60, dates=ambiguous(Role.LMP, 0)), row(196, crl_mm=60)
    assert objected(*rows) == {0: "unreadable", 109: "not-of-visit"}


def test_whole_weeks_are_told_of_whatever_visits_and_dates_come_before_them():
    dates = StatedDate(Role.LMP, day(-30)), StatedDate(Role.GA, age_days=140, is_whole_weeks=True)
    matches = [scanned(100, header()), row(140, dates=dates)]
    claims, _ = pregnancy_claims(matches, FORMULA)
    (age,) = [claim for claim in claims if claim.method == DatingMethod.STATED_AGE]
    assert [notice.code for notice in notices_on_winner(matches, age)] == ["whole-weeks"]


@pytest.mark.parametrize(
    ("headings", "cells", "is_told"),
    [
        ("GA by LMP", "20", True),
        ("GA by LMP", "20+0", False),
        ("GA by LMP,LMP", f"20,{day(0)}", False),
        ("LMP,GA by LMP", f"{day(0)},20", False),
    ],
)
def test_an_age_by_lmp_in_whole_weeks_is_told_of_unless_the_lmp_is_there(headings, cells, is_told):
    (cells,) = of_sheet(f"Date,{headings},{LENGTHS}", f"{day(140)},{cells},{AT_20}")
    assert (cells["dated_age_days"], "whole-weeks" in cells["notices"]) == (140, is_told)


@pytest.mark.parametrize(("embryo_days", "codes"), [(None, ["embryo-age-unknown"]), (3, [])])
def test_a_transfer_at_any_visit_is_told_of_if_it_lacks_the_embryos_age(embryo_days, codes):
    transfer = (StatedDate(Role.TRANSFER_DATE, day(19)),)
    matches = [row(100), row(140, dates=transfer, embryo_days=embryo_days)]
    (conception,), _ = pregnancy_claims(matches, FORMULA)
    assert [notice.code for notice in notices_on_winner(matches, conception)] == codes


def test_a_crl_of_an_unknown_day_makes_no_due_date_late():
    crl = DatingClaim(DatingMethod.CRL, Source.SR, day(0), None)
    first = replace(by_lmp(196), typed_claims=[crl])
    assert objected(first, row(210, edd=14)) == {}
