"""Which visits are compared with which, and the doubts that are left on those that stay apart."""

import pytest
from msgspec.structs import replace

from fetometry.cohorts.identities import by_identity, has_sure_id, is_nobodys_id
from fetometry.cohorts.linking import Linking, linked
from tests.cohorts.rows import FORMULA, header, numbered, row, scanned
from tests.cohorts.support import cohort_of
from tests.cohorts.test_linking import MM_20, MM_28, study

JOINED, APART = [[0, 1]], [[0], [1]]


def pregnancies(*rows):
    return linked(numbered(*rows), Linking(FORMULA))


def numbers(matches):
    return [match.number for match in matches]


def groups(*rows):
    return sorted(numbers(each.matches) for each in pregnancies(*rows))


def doubts(*rows):
    return [bool(each.doubt) for each in pregnancies(*rows)]


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        ("1042", "001042", True),
        ("123 4567", "1234567", True),
        ("12-3456", "1-23456", False),
        ("Roe^" + "J" * 60, "Roe," + "J" * 60, True),
        ("A1 B2", "B2 A1", False),
    ],
)
def test_two_spellings_are_one_patient_only_if_they_can_mean_no_other(first, second, is_one):
    rows = numbered(row(140, patient_id=first), row(196, patient_id=second))
    assert (len(by_identity(rows)) == 1) == is_one


def test_a_row_goes_with_a_study_of_its_id_though_one_image_has_another_name():
    (match,) = cohort_of(study("a", PatientName="ROE^JANE")).matches
    headers = [*match.headers[:1], header(PatientID="A111", PatientName="DOE^MARY")]
    assert len(by_identity([replace(match, headers=headers), row(196, patient_id="A111")])) == 1


def test_an_id_is_judged_by_the_first_visit_and_its_first_header():
    names = header(PatientName="ANONYMOUS"), header(PatientName="ROE^JANE")
    assert not has_sure_id([scanned(140, *names)])
    assert is_nobodys_id([row(140, patient_id="pending"), scanned(196, header())])


def test_nobodys_id_links_visits_that_give_the_same_date():
    assert groups(*(row(on, on, lmp=0, patient_id="no MRN") for on in (140, 196))) == JOINED


def test_a_twin_is_compared_with_its_own_earlier_size():
    earlier = row(140, 140, fetus="B"), row(141, 141, fetus="A"), row(142, 142, fetus="A")
    assert groups(*earlier, row(143, 175, fetus="B")) == [[0, 1, 2], [3]]


def test_rows_with_no_day_are_compared_with_the_first():
    assert groups(*(row(None, lmp=lmp) for lmp in (0, 30, -30))) == [[0, 1, 2]]


def test_a_visit_whose_date_is_outvoted_is_compared_with_the_latest_size():
    assert groups(row(140, 140, lmp=0), row(196, 160, lmp=0), row(238, 178, lmp=60)) == [[0, 1, 2]]
    twins = row(140, 140, lmp=0, fetus="B"), row(147, 147, lmp=0, fetus="A")
    assert groups(*twins, row(238, 196, lmp=42, fetus="A")) == [[0, 1, 2]]


def test_a_row_of_the_same_day_has_no_vote_against_a_date():
    earlier = row(140, 140, lmp=0), row(238, 238, lmp=0, fetus="A")
    assert groups(*earlier, row(238, 196, lmp=42, fetus="B")) == [[0, 1], [2]]


def test_a_visit_that_gives_the_same_date_must_fit_both_of_the_latest():
    assert groups(row(140, 140, lmp=0), row(150, 170, lmp=0), row(160, 200, lmp=0)) == [[0, 1], [2]]


def test_a_clash_with_the_latest_pregnancy_counts_though_an_older_one_is_long_over():
    assert doubts(row(-600, 140), row(140, 140), row(141, 210)) == [True] * 3


@pytest.mark.parametrize(("on", "is_in_doubt"), [(315, True), (316, False)])
def test_an_undated_small_fetus_may_be_the_one_before_for_45_weeks(on, is_in_doubt):
    assert doubts(row(-600, 140), row(140, 140), row(on, 140)) == [False, False, is_in_doubt]


@pytest.mark.parametrize(("lmp", "has_others_date"), [(0, True), (-69, False)])
def test_a_visit_that_clashes_is_noted_if_it_gives_the_others_very_date(lmp, has_others_date):
    _, later = pregnancies(row(140, 140, lmp=0), row(141, 210, lmp=lmp))
    assert later.has_others_date == has_others_date


def test_an_earlier_visit_cannot_have_grown_from_a_later_one():
    first, _ = pregnancies(row(140, 140, lmp=0), row(141, 156, lmp=-15))
    assert not first.possible_relatives


@pytest.mark.parametrize(("size", "expected"), [(215, [1]), (216, [])])
def test_a_visit_that_clashes_is_tried_with_the_last_date_only_if_it_fell_behind(size, expected):
    _, later = pregnancies(row(140, 140, lmp=0), row(180, 196, edd=1), row(200, size, lmp=-16))
    assert numbers(later.possible_relatives) == expected


def with_same_lmp(*rows):
    """As the first has them, under an ID that three other women show to be shared."""
    others = (row(1000, size) for size in (100, 180, 260))
    return numbers(pregnancies(*rows, *others)[0].with_same_lmp)


@pytest.mark.parametrize(("count", "expected"), [(1, 0), (2, 2), (12, 12), (13, 0)])
def test_under_a_shared_id_a_dozen_visits_with_one_lmp_may_be_one_womans(count, expected):
    assert len(with_same_lmp(*(row(140 + n, lmp=0) for n in range(count)))) == expected


def test_visits_are_not_alike_without_an_lmp_or_if_they_cannot_be_one_pregnancy():
    assert with_same_lmp(row(140, 140), row(196, 196)) == []
    assert with_same_lmp(row(140, 140, lmp=0), row(141, 210, lmp=0)) == []
    assert with_same_lmp(row(140, 140, -900, edd=0), row(196, 216, -900, edd=-20)) == []


def test_under_a_shared_id_the_headers_lmp_makes_visits_alike():
    results = study("a", MM_20, "20260615", LastMenstrualDate="20260126")
    results += study("b", MM_28, "20260810", LastMenstrualDate="20260126")
    results += study("c", MM_28, "20260616") + study("d", MM_20, "20260811")
    assert numbers(cohort_of(results).entries[0].pregnancy.with_same_lmp) == [0, 1]
