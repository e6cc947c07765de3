"""When a date is not counted to a header's day, which an anonymiser may have shifted."""

import pytest

from fetometry.cohorts.calendars import (
    apart_from_a_shifted_day,
    in_calendar_of,
    with_calendars_apart,
)
from fetometry.exams.dates import SettledDates
from fetometry.model.claims import DatingClaim
from fetometry.model.observations import Source
from tests.cohorts.rows import SHIFTED, day, header, scanned
from tests.exams.test_dating import AGE, CRL, DUE, LMP, claim

ANONYMISED = {"PatientIdentityRemoved": "YES"}
APART, CONTRADICTED = "other-calendar", "contradicted"


def typed(method, shift=0):
    return claim(method, shift, 20, Source.TYPED)


def in_header(shift, objection=None):
    return claim(LMP, shift, 20, Source.HEADER, objection)


def objections(given, *others, size=140, tags=None, **fields):
    """To a typed claim and to each other one, at a scan on day 140."""
    match = scanned(140, header(**tags or {}), size_days=size, typed_claims=[given], **fields)
    claims, _ = with_calendars_apart([given, *others], [match])
    return [each.objection for each in claims]


def test_an_age_at_this_very_scan_holds_on_a_shifted_day_and_no_other_date_does():
    claims = [typed(AGE), typed(CRL), typed(LMP), claim(CRL, 0, 12, Source.TYPED)]
    kept = apart_from_a_shifted_day(claims, scanned(140, header(**SHIFTED)))
    assert [each.objection for each in kept] == [None, None, APART, APART]


def test_two_calendars_cost_the_headers_their_dates_but_not_their_crl():
    crl = claim(CRL, 0, 20, Source.SR)
    assert objections(typed(LMP), in_header(20), crl) == [APART, CONTRADICTED, None]


def test_a_headers_lmp_that_cannot_stand_shows_no_other_calendar():
    assert objections(typed(LMP), in_header(-400)) == [None, None]
    assert objections(typed(LMP), in_header(20, "superseded")) == [None, "superseded"]


def test_a_reports_age_on_an_unknown_day_does_not_vouch_for_the_calendar():
    undated = DatingClaim.of_age(LMP, 140, Source.SR, None)
    assert objections(typed(LMP), in_header(20), undated)[0] == APART


def test_a_typed_day_or_a_typed_age_needs_no_headers_calendar():
    assert objections(typed(LMP), in_header(20), has_typed_day=True) == [None, None]
    assert objections(typed(AGE, 30), tags=ANONYMISED) == [None]


@pytest.mark.parametrize(("size", "objection"), [(150, None), (151, APART), (None, APART)])
def test_an_anonymised_day_is_used_only_as_far_as_acog_lets_the_size_differ(size, objection):
    assert objections(typed(LMP), size=size, tags=ANONYMISED) == [objection]


@pytest.mark.parametrize(
    ("shift", "in_headers", "objection"), [(20, 0, APART), (-20, 0, None), (20, 40, None)]
)
def test_a_due_date_is_suspect_only_if_outgrown_beside_an_lmp_that_fits(
    shift, in_headers, objection
):
    assert objections(typed(DUE, shift), in_header(in_headers))[0] == objection


def test_nothing_is_said_of_the_calendar_of_a_header_that_is_not_anonymised():
    match = scanned(140, header(), size_days=140, typed_claims=[typed(LMP)])
    assert with_calendars_apart([typed(LMP)], [match]) == ([typed(LMP)], [])


def visit(on, is_shifted, given_day=None):
    tags = SHIFTED if is_shifted else {}
    given = {"scan_date": day(given_day), "has_typed_day": True} if given_day else {}
    return scanned(on, header(**tags), **given)


@pytest.mark.parametrize(
    ("source", "first", "later", "holds"),
    [
        (Source.REVIEW, visit(140, False), visit(196, False), True),
        (Source.REVIEW, visit(140, False), visit(196, True), False),
        (Source.REVIEW, visit(140, True), visit(196, True), True),
        (Source.HEADER, visit(140, True), visit(196, True), True),
        (Source.HEADER, visit(140, True), visit(196, True, given_day=180), False),
        (Source.HEADER, visit(140, True), visit(196, True, given_day=196), True),
        (Source.HEADER, visit(140, False), visit(196, False, given_day=180), True),
        (Source.SHEET, visit(140, True), visit(196, True, given_day=180), True),
    ],
)
def test_one_visits_date_holds_at_another_only_in_the_same_calendar(source, first, later, holds):
    dates = SettledDates(claim(AGE, 0, 20, source))
    assert bool(in_calendar_of(later, dates, [first, later]).winner) == holds


def test_a_headers_date_holds_at_its_own_visit():
    own, dates = visit(141, True, given_day=140), SettledDates(in_header(0))
    assert in_calendar_of(own, dates, [own]) == dates
