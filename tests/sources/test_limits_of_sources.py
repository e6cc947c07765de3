"""What is typed, and what headers and reports claim, from both sides of each rule."""

from datetime import date, timedelta
from pathlib import Path

import pytest

from fetometry import Result, UsageError, assess, assess_all, measure
from fetometry.decisions.decision import ExamReview
from fetometry.decisions.store import DecisionStore
from fetometry.exams.exam_reviews import identity_of, load_exam_review
from fetometry.exams.grouping import grouped
from fetometry.model.claims import Objection
from fetometry.model.observations import Observation, Source
from fetometry.scans.header import Header, Report, ReportDates
from fetometry.services.exam import assess_groups
from fetometry.services.options import Options
from fetometry.sources import dicom
from fetometry.sources.records import file_numbers, observations_of
from fetometry.sources.typed import Stated
from tests.exams.made_up import FITS, image, study
from tests.exams.test_edges_of_choosing import codes
from tests.exams.test_limits_of_grouping import file_of
from tests.support import finding

DAY, LMP = date(2026, 6, 15), date(2026, 1, 26)
SHIFTED = {"LongitudinalTemporalInformationModified": "MODIFIED"}


def sr(*observations, days_later=0, lmp=None, dates=None, **fields):
    report = Report(observations, dates or ReportDates(), **fields)
    return Header({}, scan_date=DAY + timedelta(days_later), lmp=lmp, report=report)


def claims(*headers):
    found = dicom.header_claims(headers, DAY, "robinson")
    return [(claim.method, claim.age_on(claim.visit), claim.objection) for claim in found]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (ReportDates(conception=LMP + timedelta(14)), ("conception", 140, None)),
        (ReportDates(due_date_by_lmp=LMP + timedelta(280)), ("lmp", 140, None)),
        (ReportDates(age_by_lmp_days=140), ("lmp", 140, None)),
        (ReportDates(ages_by_size_days=(140,)), ("due-date", 140, Objection.FROM_SIZE)),
        (ReportDates(has_unreadable=True), ("due-date", None, Objection.UNREADABLE)),
    ],
)
def test_each_date_of_a_report_is_one_claim(dates, expected):
    assert claims(sr(dates=dates)) == [expected]


def test_a_due_date_that_only_repeats_the_one_by_lmp_is_no_claim_of_its_own():
    due = LMP + timedelta(280)
    assert claims(sr(dates=ReportDates(due_date=due, due_date_by_lmp=due))) == [("lmp", 140, None)]


@pytest.mark.parametrize(("days_later", "counts"), [(-2, False), (-1, True), (7, True), (8, False)])
def test_a_report_may_be_written_up_to_a_week_after_its_scan(days_later, counts):
    ((_, _, objection),) = claims(sr(lmp=LMP, days_later=days_later))
    assert objection == (None if counts else Objection.OTHER_CALENDAR)


def test_a_header_with_no_dates_hides_none_after_it_and_one_with_no_day_is_of_any():
    assert claims(Header({}), Header({}, lmp=LMP)) == [("lmp", 140, None)]


def test_only_an_amendment_that_stands_and_gives_an_lmp_replaces_the_images():
    image = Header({}, scan_date=DAY, lmp=LMP - timedelta(7))
    with_lmp = sr(lmp=LMP, uid="2", predecessors=("1",))
    assert claims(image, with_lmp)[0][2] == Objection.SUPERSEDED
    assert claims(image, sr(lmp=LMP, uid="1"))[0][2] is None
    assert claims(image, with_lmp, sr(uid="3", predecessors=("2",)))[0][2] is None


def test_a_date_from_size_stays_so_in_a_report_that_is_amended_or_of_another_day():
    by_size = ReportDates(ages_by_size_days=(140,))
    amended = sr(dates=by_size, uid="1"), sr(uid="2", predecessors=("1",))
    assert claims(*amended)[0][2] == Objection.FROM_SIZE
    assert claims(sr(dates=by_size, days_later=40))[0][2] == Objection.FROM_SIZE


def test_an_amended_report_gives_no_values_and_that_is_noted():
    old = sr(Observation("FL", 30, Source.SR), uid="1")
    new = sr(Observation("FL", 33, Source.SR), uid="2", predecessors=("1",))
    assert [each.value for each in dicom.reported_values([old, new])] == [33]
    assert codes(dicom.report_notices([old, new], "robinson")) == ["amended-report"]


def test_a_reports_crl_is_a_claim():
    assert claims(sr(Observation("CRL", 60, Source.SR))) == [("crl", 87, None)]


def test_of_an_images_values_only_the_bpd_has_calipers_and_a_missing_one_hides_no_other():
    head = image("HC", 182)
    assert [each.calipers for each in observations_of(head, 0)] == [None, "outer-outer", None]
    del head.measurements["BPD"]
    assert [each.quantity for each in observations_of(head, 0)] == ["HC", "OFD"]


def test_a_report_that_names_itself_as_its_predecessor_still_counts():
    assert len(dicom.current_reports([sr(uid="1", predecessors=("1",))])) == 1


@pytest.mark.parametrize(
    ("names", "count", "is_multiple"),
    [(("A",), None, False), (("B",), None, True), (("B",), 1, False), ((), 2, True)],
)
def test_a_later_letter_tells_of_twins_unless_the_report_counts_one(names, count, is_multiple):
    assert dicom.reports_several([sr(fetus_names=names, fetuses=count)]) == is_multiple


def test_the_mothers_values_are_of_no_fetus_and_a_bpd_keeps_its_own_calipers():
    header = sr(
        Observation("cervix", 30, Source.SR, "A"),
        Observation("BPD", 50, Source.SR, "left", "outer-inner"),
        Observation("FL", 33, Source.SR),
    )
    values = dicom.reported_values([header], "outer-outer")
    assert [(each.fetus, each.calipers) for each in values] == [
        (None, None),
        ("LEFT", "outer-inner"),
        (None, None),
    ]


def test_a_report_is_noted_for_what_it_holds_in_vain_and_for_nothing_else():
    def noted(*observations, is_multiple=False):
        return codes(dicom.report_notices([sr(*observations)], "robinson", is_multiple))

    femur, cervix = Observation("FL", 3, Source.SR), Observation("cervix", 30, Source.SR)
    assert noted(femur) == noted(cervix, is_multiple=True) == []
    assert noted(femur, is_multiple=True) == ["unnamed-values"]
    assert noted(Observation("CRL", 119, Source.SR)) == ["crl-out-of-range"]
    assert claims(sr(Observation("CRL", 119, Source.SR), Observation("FL", 60, Source.SR))) == []


@pytest.mark.parametrize("name", [None, "scan"])
def test_scans_in_memory_with_one_name_are_scans_of_their_own(name):
    results = [result for _ in range(2) for result in measure(b"no scan", name=name)]
    assert file_numbers(results) == [1, 2]


def test_a_files_findings_have_one_number_whatever_its_name():
    sources = ["<1>.avi", "<1>.avi", "clip.avi", "clip.avi"]
    assert file_numbers([Result(source=source) for source in sources]) == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"values": {"HD": 175}}, "no quantity HD"),
        ({"values": {"UA_EDF": "gone"}}, "one of present"),
        ({"values": {"HC": 0}}, "positive"),
        ({"values": {"DVP": False}}, "positive"),
        ({"chorionicity": "both"}, "monochorionic or dichorionic"),
        ({"age": "20w", "edd": "2026-11-02"}, "only one"),
    ],
)
def test_a_typed_value_that_means_nothing_is_a_wrong_call(wrong, words):
    with pytest.raises(UsageError, match=words):
        Stated.of(**wrong)


def test_what_is_left_blank_is_not_known_and_a_pocket_may_be_empty():
    blank = {"values": {"HC": " ", "AC": float("nan")}, "lmp": "", "sex": "", "first_scan": None}
    assert Stated.of(**blank) == Stated()
    assert Stated.of(values={"DVP": 0}).values == {"DVP": 0}


@pytest.mark.parametrize(
    ("stated", "is_multiple"),
    [({"fetuses": 1}, False), ({"fetuses": 2}, True), ({"chorionicity": "MCDA"}, True)],
)
def test_a_count_or_a_chorionicity_tells_of_twins(stated, is_multiple):
    assert Stated.of(**stated).is_multiple == is_multiple


@pytest.mark.parametrize(
    ("stated", "has_dating", "is_of_one_day"),
    [
        ({}, False, False),
        ({"lmp": LMP}, True, False),
        ({"edd": LMP}, True, False),
        ({"conception": LMP}, True, False),
        ({"age": "20w"}, True, True),
        ({"values": {"CRL": 60}}, True, True),
        ({"values": {"CRL": 60}, "crl_date": DAY}, True, False),
        ({"values": {"FL": 33}}, False, True),
        ({"first_scan": True}, False, True),
    ],
)
def test_a_pregnancys_dates_hold_for_every_visit_and_the_rest_for_one(
    stated, has_dating, is_of_one_day
):
    stated = Stated.of(**stated)
    assert (stated.has_dating, stated.is_of_one_day) == (has_dating, is_of_one_day)


def test_a_typed_bpd_is_converted_only_if_it_is_said_to_be_outer_to_inner():
    assert assess(bpd_mm=50, fl_mm=33).measurements["BPD"].value == 50
    converted = assess(bpd_mm=50, fl_mm=33, bpd_convention="outer-inner").measurements
    assert converted["BPD"].value > 50.5 and converted["FL"].value == 33


def test_a_crl_of_another_day_hides_no_value_after_it():
    values = {"CRL": 60, "FL": 33}
    exam = assess(values=values, crl_date=DAY - timedelta(53), scan_date=DAY)
    assert list(exam.measurements) == ["FL"]


# What is typed, with the scans.

TWINS = [*study(folder="study/fetus A"), *study(175, 145, 30, folder="study/fetus B")]


@pytest.mark.parametrize("typed", [{"fl_mm": 33}, {"sex": "male"}])
def test_a_typed_value_or_a_sex_never_goes_to_both_twins(typed):
    with pytest.raises(UsageError, match="hold for one fetus"):
        assess_all(TWINS, **typed)


def test_the_mothers_value_goes_to_both_twins_and_a_crl_dates_them_but_is_neithers():
    earlier = {"crl_mm": 60, "crl_date": DAY - timedelta(57)}
    for exam in assess_all(TWINS, values={"cervix": 30}, **earlier):
        assert exam.measurements["cervix"].value == 30 and exam.dating.method == "crl"
    first_trimester = [*study(75, 60, 9, "study/fetus A"), *study(74, 59, 9, "study/fetus B")]
    assert all("CRL" not in exam.measurements for exam in assess_all(first_trimester, crl_mm=60))


def test_a_stated_number_of_fetuses_is_noted_only_where_the_scans_show_another():
    def noted(results, count):
        return "fetus-count" in codes(assess_all(results, fetuses=count)[0].notices)

    assert [noted(TWINS, count) for count in (1, 2, 3)] == [True, False, True]
    assert "One fetus was stated" in assess_all(TWINS, fetuses=1)[0].notes[0]
    assert not noted(study(), 1) and not noted(study(), 2)


def with_saved(saved, results, **stated):
    (group,), _ = grouped(results)
    group.saved = saved
    (exam,) = assess_groups([group], Stated.of(**stated), Options())
    return exam


def test_each_scan_date_that_is_replaced_is_listed():
    exam = with_saved(ExamReview(scan_date=DAY + timedelta(2)), study(), scan_date="2026-06-16")
    assert exam.scan_date == DAY + timedelta(2)
    assert [note[-11:] for note in exam.notes[:2]] == ["2026-06-16.", "2026-06-15."]
    assert "scan-date-replaced" not in codes(assess_all(study(), scan_date=DAY)[0].notices)


def test_a_shifted_header_takes_an_age_and_takes_a_date_only_with_a_scan_date():
    def age_days(**stated):
        (exam,) = assess_all(study(**SHIFTED), **stated)
        return exam.dating and exam.dating.age_days

    assert (age_days(lmp=LMP), age_days(lmp=LMP, scan_date=DAY)) == (None, 140)
    assert age_days(age="20w") == 140
    assert assess_all(study(75, 60, 9, **SHIFTED), crl_mm=60)[0].dating.age_days == 87
    assert age_days(crl_mm=60, crl_date=DAY - timedelta(53)) is None
    assert with_saved(ExamReview(DAY, LMP), study(**SHIFTED)).dating.age_days == 140
    assert assess_all(study(LastMenstrualDate=FITS, **SHIFTED))[0].dating.age_days == 144


def test_a_typed_date_needs_the_day_of_the_scan_and_a_saved_one_waits_for_it():
    with pytest.raises(UsageError, match="On what day"):
        assess(fl_mm=33, lmp=LMP)
    with pytest.raises(UsageError, match="cannot be"):
        assess(fl_mm=33, lmp=DAY, scan_date=DAY)
    exam = with_saved(ExamReview(lmp=LMP), [finding("FL", 33)])
    assert [lost.objection for lost in exam.dates.losers] == [Objection.NO_SCAN_DATE]


def test_dates_saved_for_a_study_follow_its_files_into_the_exam_that_they_join():
    store = DecisionStore(Path("decisions.sqlite"), create=True)
    (late,), _ = grouped([file_of("P", day=1)])
    (joined,), _ = grouped([file_of("P"), file_of("P", day=1), file_of("P", day=None)])
    assert load_exam_review(joined, store) == (0, None)
    store.save_exam(identity_of(late), ExamReview(lmp=LMP))
    assert load_exam_review(joined, store) == (0, ExamReview(lmp=LMP))
    store.save_exam(identity_of(joined), ExamReview(age_days=140))
    assert load_exam_review(joined, store) == (1, ExamReview(age_days=140))


def test_dates_saved_for_any_one_of_the_joined_files_are_found():
    for day in (1, None):
        store = DecisionStore(Path(f"decisions-{day}.sqlite"), create=True)
        (part,), _ = grouped([file_of("P", day=day)])
        (joined,), _ = grouped([file_of("P"), file_of("P", day=1), file_of("P", day=None)])
        store.save_exam(identity_of(part), ExamReview(lmp=LMP))
        assert load_exam_review(joined, store) == (0, ExamReview(lmp=LMP))
