"""What a row's headers must show before they contradict it, or excuse it."""

import pytest
from msgspec.structs import replace

from fetometry.cohorts.contradictions import (
    OWN_NUMBERING,
    SHIFTED_HEADERS,
    day_as_witness,
    mark_contradictions,
    mark_other_calendars,
    rows_under_a_placeholder,
)
from fetometry.cohorts.study import Study
from fetometry.sources.sheets.sheet import Sheet
from tests.cohorts.rows import day, header, numbered, row, scanned


def with_scans(match, *headers, on=None):
    return replace(match, headers=headers, header_date=day(on) if on else match.scan_date)


def test_an_image_without_an_id_does_not_hide_the_other_patients_after_it():
    match = with_scans(row(140), header(), header(PatientID="B222"))
    mark_contradictions([match], Study(Sheet(), None))
    assert match.fault.code == "contradicts-headers"


def test_a_replaced_day_is_listed_beside_what_was_already_noted():
    match = replace(with_scans(row(140), header(), on=141), notices=(OWN_NUMBERING(),))
    mark_contradictions([match], Study(Sheet(), None))
    assert [notice.code for notice in match.notices] == ["own-numbering", "scan-date-replaced"]


def two_visits_each(sheet_id, *header_ids):
    return [
        with_scans(row(on, lmp=0, patient_id=sheet_id), header(PatientID=header_id))
        for header_id in header_ids
        for on in (140, 196)
    ]


@pytest.mark.parametrize(
    ("sheet_id", "header_ids", "excused"),
    [
        ("99999", ("A1", "B2", "C3"), {2, 3, 4, 5, 6, 7}),
        ("99999", ("A1", "B2"), set()),
        ("99999", ("A1", "B2", ""), set()),
        ("", ("A1", "B2", "C3"), set()),
    ],
)
def test_an_id_is_a_placeholder_once_the_headers_give_it_to_three_patients(
    sheet_id, header_ids, excused
):
    unlisted = [scanned(140, header(PatientID=each)) for each in ("X1", "X2", "X3")]
    rows = *two_visits_each("H1", "H1"), *two_visits_each(sheet_id, *header_ids)
    assert rows_under_a_placeholder(numbered(*rows, *unlisted)) == excused


@pytest.mark.parametrize(
    ("in_sheet", "in_header", "is_witness"),
    [
        ({"lmp": 0}, 0, True),
        ({"lmp": 0}, 30, False),
        ({"lmp": 0}, None, True),
        ({"edd": 0}, 30, True),
    ],
)
def test_a_headers_day_is_no_witness_beside_another_lmp_than_the_sheets(
    in_sheet, in_header, is_witness
):
    match = with_scans(row(140, **in_sheet), header(lmp=in_header))
    assert day_as_witness(match) == (day(140) if is_witness else None)


@pytest.mark.parametrize(("in_sheet", "is_withheld"), [({"lmp": 9}, True), ({"edd": 9}, False)])
def test_only_the_sheets_lmp_can_show_that_the_headers_is_of_another_calendar(
    in_sheet, is_withheld
):
    match = scanned(140, header(lmp=0), visit=row(None, **in_sheet).visit)
    mark_other_calendars([match])
    assert bool(match.fault) == is_withheld


def test_headers_that_agree_with_a_row_do_not_clear_its_earlier_fault():
    match = replace(with_scans(row(140), header()), fault=SHIFTED_HEADERS())
    mark_contradictions([match], Study(Sheet(), None))
    assert match.fault == SHIFTED_HEADERS()
