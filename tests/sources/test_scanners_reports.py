"""A scanner's SR as a source of dates, fetuses and lengths."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import NoMeasurement, UsageError, assess, assess_all, read
from fetometry.reports.exam_terminal import terminal_report
from fetometry.reports.sr import structured_report
from tests.exams.made_up import FITS, SMALL, image, sr_text, study
from tests.sources.reports import (
    CODES,
    DUE,
    DUE_BY_LMP,
    DUE_BY_SIZE,
    LMP,
    code,
    item,
    number,
    report,
    report_dataset,
    section,
    summary,
)

SIZES = {"HC": 182, "AC": 153, "FL": 31.7}
TWINS = section("A", **SIZES), section("B", HC=170, AC=130, FL=29)


def only(*results, **options):
    (exam,) = assess_all(results, **options)
    return exam


def codes(exam):
    return [notice.code for notice in exam.notices]


@pytest.mark.parametrize(
    "content",
    [
        summary({LMP: SMALL, DUE: "20261101", DUE_BY_LMP: "20261005", DUE_BY_SIZE: "20261101"}),
        summary({LMP: SMALL, DUE: "20261101"}, number("11888-5", 141, "d")),
        summary({LMP: SMALL, DUE: "20261008", DUE_BY_LMP: "20261008"}),
        summary({DUE_BY_LMP: "20261005"}),
        summary({}, number("11885-1", 24, "wk")),
        summary({LMP: FITS, "33067-0": "20260112"}),
        summary({LMP: FITS, "11780-4": "20261005"}),
        summary({LMP: FITS, DUE: "20261005"}),
        summary({"33066-2": SMALL}),
    ],
)
def test_each_way_of_stating_24_weeks_shows_the_small_fetus(content):
    exam = only(*study(), report(content))
    assert (exam.dating.age_days, exam.flags[0].code) == (168, "below-3rd")


def test_a_due_date_from_this_scans_size_gives_no_centile():
    exam = only(*study(), report(summary({DUE: "20261101", DUE_BY_SIZE: "20261101"})))
    assert (exam.growth, codes(exam)) == ({}, ["date-from-size", "undated"])


def test_what_cannot_be_read_of_a_report_is_listed():
    odd = section(None, number(CODES["FL"], 1.2, "[in_i]"), CRL=3)
    exam = only(*study(), report(summary({LMP: "last spring"}), odd))
    assert {"date-unreadable", "unread-value", "crl-out-of-range"} <= set(codes(exam))


@given(st.permutations(range(3)))
def test_an_amended_report_replaces_its_predecessors_and_the_images_lmp(order):
    reports = [
        report(summary({LMP: FITS}), *TWINS, name="first"),
        report(summary({DUE: "20261020"}), name="second", amends="first"),
        report(summary({LMP: SMALL}), section(FL=30), name="third", amends="second"),
    ]
    exam = only(*study(fl=None, LastMenstrualDate=FITS), *(reports[place] for place in order))
    assert (exam.dating.age_days, exam.measurements["FL"].value) == (168, 30)
    assert {lost.objection for lost in exam.dates.losers} == {"superseded"}


def test_a_reports_dates_are_not_paired_with_images_of_another_calendar():
    assert only(*study(), report(summary({LMP: FITS}), StudyDate="20260617")).dating.age_days == 144
    assert only(*study(StudyDate="20260525"), report(summary({LMP: FITS}))).dating is None


def heart_rate(fetus):
    return section(fetus, number("11948-7", 140, "{H.B.}/min"), concept="125008")


@pytest.mark.parametrize(
    "reports",
    [
        lambda: [report(summary({}, heart_rate("A"), heart_rate("B")))],
        lambda: [report(summary({}, number("11878-6", 2, "1")))],
        lambda: [report(section(HC=182), section(HC=180))],
        lambda: [report(summary({}, heart_rate(None), heart_rate(None)))],
        lambda: [report(section("B", HC=182))],
        lambda: [report(section(fetus, HC=182), name=fetus) for fetus in "12"],
        lambda: [report(*TWINS, StudyDate="20260616")],
        lambda: [report(*TWINS, PatientName="roe^jane^m")],
        lambda: [report(*TWINS, PatientName="DOE^JANE")],
        lambda: [report(*TWINS, PatientName="", PatientID="")],
    ],
)
def test_each_way_of_saying_twins_withholds_unsorted_scans(reports):
    exams = assess_all([*reports(), *study()])
    assert len({exam.id for exam in exams}) == 1
    assert (exams[-1].conflicts[0].code, exams[-1].measurements) == ("unassigned-scans", {})


@pytest.mark.parametrize(
    "content",
    [
        [section("1", HC=182), section(FL=31.7)],
        [section("A", HC=182), section("A", AC=153)],
        [section(HC=182), section(AC=153)],
        [section(FL=31.7), section(FL=31.7, concept="125003")],
        [section("A", HC=182), section("Fetus 1", HC=182)],
        [summary({}, number("11878-6", 1, "1")), section("2", HC=182), section(HC=182)],
    ],
)
def test_one_fetus_in_several_sections_is_one(content):
    assert round(only(*study(), report(*content)).weight.grams) == 342


def test_each_twin_gets_its_own_reported_values_and_none_that_name_no_fetus():
    a, b, _ = assess_all([*study(), report(*TWINS, section(CRL=50))])
    assert (a.measurements["AC"].value, b.measurements["AC"].value) == (153, 130)
    assert "CRL" not in a.measurements and "unnamed-values" in codes(a)
    assert [flag.code for flag in b.flags] == ["discordant"]


def test_a_fetus_keeps_no_name_that_could_be_a_patients_or_a_path():
    names = "Left", "../BABY ROE 12345"
    exams = assess_all([report(*(section(name, **SIZES) for name in names))])
    assert [re.fullmatch("LEFT|X[0-9A-F]{4}", exam.fetus)[0][0] for exam in exams] == ["L", "X"]


def test_a_length_that_the_scans_do_not_give_is_taken_as_reported_and_marked():
    exam = only(*study(fl=None), report(section(HC=186, FL=31.7)))
    assert (exam.measurements["HC"].value, round(exam.weight.grams)) == (182, 342)
    assert exam.to_dict()["measurements"]["FL"]["source"] == "sr"
    assert "Not measured" not in terminal_report(exam)
    assert "reported (SR)" in terminal_report(exam)
    assert "FL: as reported in the scanner's report" in sr_text(exam)
    assert "Not used, from the scanner's report: HC 186.0 mm." in terminal_report(exam)


def test_reported_repeats_are_averaged_only_if_they_agree():
    def femurs(*lengths):
        return only(report(section(None, *(number(CODES["FL"], mm) for mm in lengths))))

    assert femurs(31, 32).measurements["FL"].value == 31.5
    assert femurs(31, 38).withheld == {"FL"}


def test_a_reported_bpd_counts_only_with_its_calipers():
    silent = report(section(BPD=77.31))
    assert (only(silent).measurements, codes(only(silent))[0]) == ({}, "bpd-calipers-unknown")
    assert only(silent, bpd_convention="outer-outer").measurements["BPD"].value == 77.31
    method = item("CODE", "370129005", ConceptCodeSequence=code("X", "Outer to inner"))
    stated = report(section(None, number(CODES["BPD"], 77.31, "mm", method)))
    converted = only(stated, bpd_convention="outer-outer").measurements["BPD"]
    assert converted.value == pytest.approx(80, abs=0.01)


def test_a_report_of_another_size_is_a_sign_of_a_second_fetus():
    exam = only(*study(), report(section(HC=158, AC=130, FL=27)))
    assert (exam.conflicts[0].code, exam.measurements) == ("mixed-fetuses", {})
    assert only(*study(), report(section(HC=196, AC=165, FL=34))).weight


@pytest.mark.parametrize(
    "name", ["ROE^JANE^M", "Roe^Jane", "ROE^JANE M^^^", "Roe, Jane", "ROE JANE M", "RÖE^JANE"]
)
def test_one_study_is_one_exam_however_the_name_is_written(name):
    results = [*study(fl=None), image("FL", 31.7, tags={"PatientName": name})]
    assert only(*results).weight
    assert only(*results).id == only(*reversed(results)).id


@pytest.mark.parametrize(
    "tags", [{"PatientID": "P2"}, {"PatientName": "ROE^JOAN"}, {"StudyDate": "20260701"}]
)
def test_another_patient_or_visit_in_one_study_is_another_exam_and_shares_no_sr(tags):
    exams = assess_all([*study(fl=None), image("FL", 31.7, tags=tags)])
    assert [exam.weight for exam in exams] == [None, None]
    with pytest.raises(UsageError, match="one exam"):
        structured_report(exams)


def test_another_patients_report_gives_nothing():
    ours, theirs = assess_all([*study(fl=None), report(section(FL=31.7), PatientID="P2")])
    assert ("FL" in ours.measurements, "FL" in theirs.measurements) == (False, True)


def test_a_report_of_the_same_visit_under_another_study_is_pointed_to():
    images, lone = assess_all([*study(), report(summary({LMP: SMALL}), StudyInstanceUID="9.9")])
    assert lone.id in images.notes[0] and images.id in lone.notes[0]


def test_assess_says_that_it_reads_no_report_and_still_heeds_its_twins():
    exam = assess([*study(), report(*TWINS)], age="20w")
    assert (codes(exam)[0], exam.conflicts[0].code) == ("report-not-read", "unassigned-scans")


@pytest.mark.parametrize("stated", [1, 3])
def test_a_number_of_fetuses_that_the_report_contradicts_is_noticed(stated):
    assert "fetus-count" in codes(assess_all([report(*TWINS)], fetuses=stated)[0])
    assert "fetus-count" not in codes(assess_all([report(*TWINS)], fetuses=2)[0])


def test_read_says_that_a_report_is_no_image():
    with pytest.raises(NoMeasurement, match="report, not an image"):
        read(report_dataset(section(HC=182)))


@pytest.mark.parametrize(("count", "index_mm"), [(4, 44), (3, None)])
def test_four_quadrants_give_the_fluid_index(count, index_mm):
    codes = ("11624-4", "11626-9", "11625-1", "11623-6")[:count]
    sac = section(None, *(number(code, 1.1, "cm") for code in codes), HC=182)
    index = only(report(sac)).measurements.get("AFI")
    assert (index and index.value) == index_mm
