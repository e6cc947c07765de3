"""Which visits an ID or a label joins, from both sides of each rule."""

import pytest

from tests.cohorts.support import AT_20, AT_28, AT_30, LENGTHS, cohort_of, column, of_sheet
from tests.cohorts.test_edges_of_dating import day
from tests.cohorts.test_linking import MM_28, study


def pregnancies(cohort):
    """The rows of each, by number."""
    return sorted(sorted({entry.match.number for entry in own}) for own in cohort.pregnancies)


def linked(*lines):
    return pregnancies(cohort_of([], *lines))


def two_studies(first, second, *lines):
    results = study("a", StudyInstanceUID="1.1", **first)
    results += study("b", MM_28, "20260810", StudyInstanceUID="1.2", **second)
    return pregnancies(cohort_of(results, *lines))


JOINED, APART = [[0, 1]], [[0], [1]]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"PatientName": "ROE^JANE"}, {"PatientName": "ROE^JANE"}, JOINED),
        ({"PatientName": "ROE^JANE"}, {"PatientName": "POE^MARY"}, APART),
        ({"PatientName": "ROE^JANE", "PatientID": ""}, {"PatientID": ""}, APART),
    ],
)
def test_one_id_under_two_names_links_nothing(first, second, expected):
    assert two_studies(first, second) == expected


@pytest.mark.parametrize(("patients", "expected"), [("AA", JOINED), ("AB", APART)])
def test_a_label_that_two_patients_have_counts_each_ones_pregnancies(patients, expected):
    first, second = patients
    rows = f"{first},first,{day(140)},{AT_20}", f"{second},first,{day(196)},{AT_28}"
    assert linked(f"patient_id,pregnancy,scan_date,{LENGTHS}", *rows) == expected


def test_a_label_joins_a_row_without_an_id_to_its_one_patient():
    rows = f"A,first,{day(140)},{AT_20}", f",first,{day(196)},{AT_28}"
    assert linked(f"patient_id,pregnancy,scan_date,{LENGTHS}", *rows) == JOINED


def test_the_sheets_label_joins_studies_whose_headers_have_ids_of_their_own():
    lines = "folder,pregnancy", "a,P17", "b,P17"
    assert two_studies({"PatientID": "X1"}, {"PatientID": "X2"}, *lines) == JOINED


@pytest.mark.parametrize(("start", "expected"), [(0, [[0, 2], [1]]), (600, [[0], [1, 2]])])
def test_a_visit_without_a_label_takes_its_patients_nearest(start, expected):
    rows = [
        f"A,second,{day(140)},{AT_20}",
        f"A,first,{day(740)},{AT_20}",
        f"A,,{day(start + 196)},{AT_28}",
    ]
    assert linked(f"patient_id,pregnancy,scan_date,{LENGTHS}", *rows) == expected


def test_twins_folders_are_one_pregnancy_with_no_id_at_all():
    results = study("one/A", PatientID="") + study("one/B", PatientID="")
    assert pregnancies(cohort_of(results, "folder,fetus", "one/A,A", "one/B,B")) == JOINED


@pytest.mark.parametrize(
    ("heading", "name", "expected"),
    [
        ("patient_id", "H4711", JOINED),
        ("patient_id", "0000", APART),
        ("pregnancy", "H4711", JOINED),
        ("pregnancy", "7", APART),
        ("pregnancy", "test12", APART),
    ],
)
def test_lmps_three_weeks_apart_split_only_a_name_that_many_might_type(heading, name, expected):
    rows = f"{name},{day(140)},{day(0)}", f"{name},{day(196)},{day(21)}"
    assert linked(f"{heading},scan_date,lmp", *rows) == expected


def test_after_one_clash_an_id_is_no_longer_trusted_to_bridge_different_lmps():
    rows = [
        f"H4711,{day(140)},{day(0)},{AT_20}",
        f"H4711,{day(141)},{day(-69)},{AT_30}",
        f"H4711,{day(150)},{day(-48)},,,",
    ]
    assert linked(f"patient_id,scan_date,lmp,{LENGTHS}", *rows) == [[0], [1], [2]]


def test_a_row_with_no_day_and_no_dates_joins_its_patients_only_pregnancy():
    rows = f"A,{day(140)},{day(0)},{AT_20}", f"A,,,{AT_28}"
    assert linked(f"patient_id,scan_date,lmp,{LENGTHS}", *rows) == JOINED


def test_a_visit_is_compared_with_the_latest_that_tell_an_age():
    """The third fits the first, but is far smaller than the second."""
    rows = [
        f"A,{day(140)},{AT_20}",
        f"A,{day(196)},{AT_28}",
        f"A,{day(197)},,,",
        f"A,{day(198)},,,",
        f"A,{day(199)},200,175,38",
    ]
    assert linked(f"patient_id,scan_date,{LENGTHS}", *rows) == [[0, 1, 2, 3], [4]]


def test_a_fetus_that_falls_ever_further_behind_stays_in_its_pregnancy():
    sizes = {140: AT_20, 170: "185,160,34", 200: "198,172,37", 230: "210,184,40", 260: "222,196,43"}
    rows = [f"A,{day(number)},{lengths}" for number, lengths in sizes.items()]
    assert linked(f"patient_id,scan_date,{LENGTHS}", *rows) == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("lmps", "is_one_woman"),
    [((0, 1, 2), True), ((0, 1, 2, 3), False), ((0, 1, 2, 2), True), ((0, 1, 2, None), True)],
)
def test_one_woman_does_not_give_a_new_lmp_at_each_of_four_visits(lmps, is_one_woman):
    rows = [f"A,{day(140 + n)},{'' if lmp is None else day(lmp)}" for n, lmp in enumerate(lmps)]
    assert (len(linked("patient_id,scan_date,lmp", *rows)) == 1) == is_one_woman


@pytest.mark.parametrize(("visits", "count"), [(200, 1), (201, 201)])
def test_one_woman_does_not_come_hundreds_of_times(visits, count):
    rows = [f"A,{day(50 + number)},{day(0)}" for number in range(visits)]
    assert len(linked("patient_id,scan_date,lmp", *rows)) == count


@pytest.mark.parametrize(("count", "is_shared"), [(20, False), (21, True)])
def test_one_woman_does_not_have_dozens_of_pregnancies(count, is_shared):
    rows = [f"A,{day(140 - 400 * n)},{day(-400 * n)}" for n in range(count)]
    (entry, *_) = cohort_of([], "patient_id,scan_date,lmp", *rows).entries
    assert ("shared-id" in [notice.code for notice in entry.exam.notices]) == is_shared


@pytest.mark.parametrize(
    ("later_day", "lmp", "is_in_doubt"), [(300, "", True), (330, "", False), (300, day(160), False)]
)
def test_an_undated_small_fetus_within_an_earlier_pregnancys_term_may_be_that_one(
    later_day, lmp, is_in_doubt
):
    rows = f"A,{day(140)},{day(0)},{AT_20}", f"A,{day(later_day)},{lmp},{AT_20}"
    _, later = cohort_of([], f"patient_id,scan_date,lmp,{LENGTHS}", *rows).entries
    assert bool(later.pregnancy.doubt) == is_in_doubt
    assert (later.exam.dating is None) == is_in_doubt


def test_two_pregnancies_under_one_label_are_told_apart_by_a_number():
    rows = f"P7,{day(140)},{AT_20}", f"P7,{day(740)},{AT_20}"
    cohort = cohort_of([], f"pregnancy,scan_date,{LENGTHS}", *rows)
    assert [entry.pregnancy.name for entry in cohort.entries] == ["P7", "P7 (2)"]


# How a sheet's dates become claims.


def ages(*lines):
    return column(of_sheet(*lines), "dated_age_days")


def test_a_crl_is_of_its_own_date_even_beside_later_sizes():
    heading = f"scan_date,crl_date,CRL_mm,{LENGTHS}"
    assert ages(heading, f"{day(140)},{day(87)},60,{AT_20}") == [140]


def test_a_crl_that_no_fetus_has_does_not_hide_the_next():
    rows = f"A,{day(60)},160", f"A,{day(87)},60"
    assert ages("patient_id,scan_date,CRL_mm", *rows)[1] == 87


def test_a_crl_that_comes_once_is_of_its_visit_however_far_the_lmp_is():
    assert ages("scan_date,lmp,CRL_mm", f"{day(140)},{day(0)},60") == [87]


@pytest.mark.parametrize(("cells", "is_dated"), [("6o,", False), (",soon", True)])
def test_size_does_not_stand_in_for_a_crl_that_cannot_be_read(cells, is_dated):
    rows = f"A,{day(87)},{cells},,,", f"A,{day(140)},,,{AT_20}"
    _, age_days = ages(f"patient_id,scan_date,CRL_mm,BPD_mm,{LENGTHS}", *rows)
    assert (age_days is not None) == is_dated


def test_an_lmp_beside_a_mistyped_first_due_date_does_not_save_it():
    rows = f"P,{day(140)},{day(40)},{day(318)},{AT_20}", f"P,{day(196)},,{day(280)},{AT_28}"
    assert ages(f"patient_id,scan_date,lmp,edd,{LENGTHS}", *rows) == [140, 196]


@pytest.mark.parametrize(
    ("first", "later", "is_told"), [("20", "", True), ("20w0d", "28", False), ("", "28", True)]
)
def test_whole_weeks_are_told_of_only_if_they_date_the_pregnancy(first, later, is_told):
    rows = f"P,{day(140)},{first},{AT_20}", f"P,{day(196)},{later},{AT_28}"
    entry, _ = cohort_of([], f"patient_id,scan_date,GA,{LENGTHS}", *rows).entries
    assert any("whole weeks" in note for note in entry.exam.notes) == is_told
