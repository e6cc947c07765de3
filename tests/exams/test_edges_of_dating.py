"""Each rule of dating, from both sides of its limit."""

from datetime import timedelta

import pytest

from fetometry import Reason, Result, UsageError, assess, assess_all
from fetometry.exams.dating import needs_sizes, settle
from fetometry.exams.exam_reviews import identity_of
from fetometry.exams.grouping import Grouper, grouped
from fetometry.model.claims import Objection
from fetometry.model.observations import Source
from fetometry.scans.header import Header
from fetometry.scans.origin import Origin
from tests.exams.test_dating import CRL, DUE, LMP, SIZE, START, claim, outcome
from tests.support import finding

DAY = START + timedelta(weeks=20)
FEMUR = {"fl_mm": 31, "scan_date": DAY}


@pytest.mark.parametrize(("shift", "winner"), [(21, CRL), (22, SIZE)])
def test_a_crl_is_of_its_visit_within_three_weeks_of_the_size(shift, winner):
    assert outcome(claim(CRL, shift, week=14), claim(SIZE, week=14))[0][0] == winner


@pytest.mark.parametrize(("shift", "dates"), [(1, True), (0, False)])
def test_size_dates_only_before_22_weeks(shift, dates):
    assert (outcome(claim(SIZE, shift, week=22))[0] is not None) == dates


@pytest.mark.parametrize(("shifts", "winner"), [((0, 5), 0), ((0, 6), None), ((0, -5, 5), 0)])
def test_of_lmps_with_a_vote_each_the_first_stands_only_if_all_are_near_it(shifts, winner):
    found, _ = outcome(*(claim(LMP, shift, 24 + turn) for turn, shift in enumerate(shifts)))
    assert found == (None if winner is None else (LMP, winner))


def test_an_early_size_picks_among_the_lmps_of_several_visits_but_not_among_its_own():
    size = claim(SIZE, 20, week=16)
    assert outcome(claim(LMP, 0, 16), claim(LMP, 20, 24), size)[0] == (LMP, 20)
    assert outcome(claim(LMP, 0, 16), claim(LMP, 20, 16), size)[0] is None


def test_a_due_date_that_copies_the_size_counts_only_if_a_person_typed_it():
    by_size = claim(DUE, 9, objection=Objection.FROM_SIZE)
    assert outcome(claim(LMP), by_size, claim(DUE, 9))[0] == (LMP, 0)
    assert outcome(claim(LMP), by_size, claim(DUE, 9, source=Source.TYPED))[0] == (DUE, 9)
    later = settle([by_size, claim(DUE, 9, week=20)])
    assert later.on(START + timedelta(weeks=12)).is_from_this_scan
    assert not later.on(DAY).is_from_this_scan


@pytest.mark.parametrize(
    ("claims", "is_needed"),
    [
        ([], True),
        ([claim(LMP)], False),
        ([claim(LMP), claim(DUE, 3)], False),
        ([claim(LMP), claim(CRL)], True),
        ([claim(LMP), claim(LMP, 9)], True),
    ],
)
def test_sizes_are_worked_out_wherever_they_could_matter(claims, is_needed):
    assert needs_sizes(claims) == is_needed


@pytest.mark.parametrize(("days", "is_advised"), [(10, False), (11, True), (-11, True)])
def test_redating_is_advised_beyond_acogs_limit_and_at_a_first_scan_only(days, is_advised):
    lmp = DAY - timedelta(round(assess(**FEMUR).age.days) + days)
    redating = assess(**FEMUR, lmp=lmp, first_scan=True).redating
    assert (redating.gap_days, redating.is_advised) == (-days, is_advised)
    assert not assess(**FEMUR, lmp=lmp).redating.is_advised
    conception = lmp + timedelta(14)
    assert not assess(**FEMUR, conception=conception, first_scan=True).redating.is_advised


def test_a_losing_date_is_shown_with_its_age_and_tried_for_flags():
    exam = assess(**FEMUR, lmp=START - timedelta(21), edd=START + timedelta(280))
    assert any("23w0d" in notice.text() for notice in exam.notices)
    assert [(flag.measure, flag.code) for flag in exam.possible_flags] == [("FL", "below-3rd")]


@pytest.mark.parametrize(("embryo_days", "age_days"), [(1, 155), (5, 159), (7, 161)])
def test_a_transfer_counts_the_embryos_own_age(embryo_days, age_days):
    exam = assess(**FEMUR, transfer=START, embryo_days=embryo_days)
    assert exam.dating.age_days == age_days
    assert assess(**FEMUR, conception=START).dating.age_days == 154


@pytest.mark.parametrize(
    "wrong",
    [
        {"age": "20w", "lmp": START},
        {"age": "20w", "edd": DAY},
        {"conception": START, "transfer": START, "embryo_days": 5},
        {"transfer": START},
        {"embryo_days": 5},
        {"transfer": START, "embryo_days": 8},
        {"crl_date": START},
        {"lmp": DAY - timedelta(27)},
    ],
)
def test_typed_dates_that_do_not_go_together_are_a_wrong_call(wrong):
    with pytest.raises(UsageError):
        assess(**FEMUR, **wrong)


def test_an_earlier_crl_dates_the_exam_but_is_none_of_its_values():
    exam = assess(**FEMUR, crl_mm=60, crl_date=START + timedelta(87))
    assert (exam.dating.age_days, list(exam.measurements)) == (140, ["FL"])
    assert "CRL" in assess(crl_mm=60, scan_date=DAY, crl_date=DAY).measurements


def test_typed_exams_that_differ_in_their_crl_alone_have_ids_of_their_own():
    assert assess(crl_mm=50).id != assess(crl_mm=60).id


def scan(name, mm, days_later=0, lmp=None, patient="", **fields):
    header = Header(
        {"StudyInstanceUID": "1.2.3"},
        patient_key=patient,
        id_key=patient,
        scan_date=DAY + timedelta(days_later),
        lmp=lmp,
    )
    return finding(name, mm, study_uid="1.2.3", origin=Origin("study", header), **fields)


@pytest.mark.parametrize(("days_later", "exams"), [(1, 1), (2, 2)])
def test_a_scan_may_run_past_midnight_but_not_for_two_days(days_later, exams):
    found = assess_all([scan("FL", 31, days_later), scan("HC", 172)])
    assert (len(found), min(exam.scan_date for exam in found)) == (exams, DAY)


def test_two_patients_in_one_study_are_two_exams():
    assert len(assess_all([scan("FL", 31, patient="1"), scan("HC", 172, patient="2")])) == 2


@pytest.mark.parametrize(("days", "age_days"), [(-2, None), (-1, 139), (1, 141), (2, None)])
def test_a_headers_lmp_goes_with_no_scan_date_that_contradicts_its_own(days, age_days):
    (exam,) = assess_all([scan("FL", 31, lmp=START)], scan_date=DAY + timedelta(days))
    assert (exam.dating and exam.dating.age_days) == age_days
    assert "scan-date-replaced" in [notice.code for notice in exam.notices]


def test_a_folders_saved_dates_are_known_by_the_pictures_of_its_views():
    view = finding("FL", 31, origin=Origin("a/visit", fingerprint=1))
    logo = finding("FL", 31, plane="other", origin=Origin("a/visit", fingerprint=2))
    (group,), _ = grouped([view, logo])
    assert identity_of(group).images == {1}
    (study,), _ = grouped([scan("FL", 31)])
    assert identity_of(study) == (study.key.unkeyed_id, frozenset())


@pytest.mark.parametrize("is_first", [True, False])
def test_only_a_first_scan_is_told_to_redate(is_first):
    exam = assess(**FEMUR, lmp=START - timedelta(21), first_scan=is_first)
    codes = {notice.code for notice in exam.notices}
    assert ("redating-advised" in codes) == is_first != ("size-differs-from-dates" in codes)


def test_an_lmp_of_another_calendar_is_shown_with_the_age_that_it_gives_there():
    (exam,) = assess_all([scan("FL", 31, lmp=START)], scan_date=DAY + timedelta(30))
    assert any("20w0d" in notice.text() for notice in exam.notices)


def test_an_unread_file_counts_with_the_one_exam_of_its_folder():
    unread = Result(source="study/bad", reason=Reason.CORRUPT, origin=Origin("study"))
    (group,), strays = grouped([scan("FL", 31), unread])
    assert (len(group.results), strays) == (2, [])
    _, strays = grouped([scan("FL", 31, patient="1"), scan("FL", 31, patient="2"), unread])
    assert strays == [unread]


@pytest.mark.parametrize(
    ("people", "expected"), [("aaa", "aaa"), ("abc", "ab"), (("", "", ""), ("", ""))]
)
def test_exams_are_looked_through_until_they_are_known_to_be_of_several_people(people, expected):
    grouper = Grouper()
    for number, person in enumerate(people):
        header = Header({"StudyInstanceUID": f"1.{number}"}, patient_key=person)
        grouper.add(number, finding("FL", 31, origin=Origin("study", header), part="1"))
    assert grouper.people() == [person and f"{person}1" for person in expected]


def test_assess_reads_no_date_from_a_header():
    assert assess([scan("FL", 31, lmp=START)]).scan_date is None


def test_an_lmp_gives_centiles_even_where_the_size_gave_the_same_due_date():
    dates = settle([claim(LMP), claim(DUE, objection=Objection.FROM_SIZE)])
    assert not dates.on(START + timedelta(weeks=12)).is_from_this_scan
