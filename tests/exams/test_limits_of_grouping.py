"""Whose scan a file is, and which files are one exam, from both sides of each rule."""

from datetime import timedelta

import pytest

from fetometry import Reason, Result, assess_all
from fetometry.exams.fetuses import above_fetus, by_fetus
from fetometry.exams.grouping import Grouper, grouped
from fetometry.scans.header import Header, Report
from fetometry.scans.origin import Origin
from tests.exams.test_edges_of_choosing import SR, candidate, codes, exam_of
from tests.exams.test_edges_of_dating import DAY
from tests.support import finding


def in_folder(folder, name="HC", mm=300, **fields):
    return finding(name, mm, source=f"{folder}/{name}{mm}.png", origin=Origin(folder), **fields)


def fetuses(*folders, is_multiple=False):
    found = by_fetus([in_folder(folder) for folder in folders], is_multiple)
    return {fetus: [each.origin.folder for each in own] for fetus, own in found.items()}


@pytest.mark.parametrize(
    ("folder", "is_multiple", "exam"),
    [
        ("visit/twin 2", False, "visit"),
        ("visit/b", True, "visit"),
        ("visit/b", False, "visit/b"),
        ("visit/head", True, "visit/head"),
    ],
)
def test_a_bare_letter_names_a_fetus_only_where_there_are_twins(folder, is_multiple, exam):
    assert above_fetus(folder, is_multiple) == exam


def test_a_lone_folder_is_a_fetuss_by_its_word_or_with_known_twins_by_its_letter():
    assert fetuses("v/fetus B") == {"B": ["v/fetus B"]}
    assert fetuses("v/b") == {None: ["v/b"]}
    assert fetuses("v/b", is_multiple=True) == {"B": ["v/b"]}


def test_letters_name_fetuses_side_by_side_and_one_among_other_folders_does_not():
    assert fetuses("v/a", "v/b") == {"A": ["v/a"], "B": ["v/b"]}
    assert fetuses("v/a", "v/head") == {None: ["v/a", "v/head"]}
    assert fetuses("v/a", "v/head", is_multiple=True) == {"A": ["v/a"], None: ["v/head"]}


def test_scans_beside_the_twins_folders_are_of_neither():
    assert fetuses("a", "a/a", "a/b") == {"A": ["a/a"], "B": ["a/b"], None: ["a"]}


def test_a_file_that_shows_no_view_makes_no_exam_of_unassigned_scans():
    other = Result(source="v/x.png", reason=Reason.OTHER_VIEW, origin=Origin("v"))
    found = by_fetus([in_folder("v/a"), in_folder("v/b"), other])
    assert list(found) == ["A", "B"] and found["A"][1] is other


def twins(first, second, *others):
    results = [in_folder("v/twin A", *each) for each in first.items()]
    results += [in_folder("v/twin B", *each) for each in second.items()]
    return assess_all([*results, *others], age="32w4d")


USUAL, SMALL = {"HC": 300, "AC": 285, "FL": 61}, {"HC": 280, "AC": 240, "FL": 56}


def test_twins_weighed_by_one_formula_are_compared_by_it_without_a_word():
    headless = [{"AC": each["AC"], "FL": each["FL"]} for each in (USUAL, SMALL)]
    first, second = twins(*headless)
    assert first.discordance_percent == pytest.approx(
        100 * (1 - second.weight.grams / first.weight.grams)
    )
    assert "discordance-formula" not in codes(first.notices)


def test_the_unassigned_scans_of_twins_are_not_discordant():
    *both, unassigned = twins(USUAL, SMALL, in_folder("v", "FL", 58))
    assert [exam.is_lightest for exam in both] == [False, True]
    assert (unassigned.discordance_percent, unassigned.flags) == (None, ())


def test_twins_with_too_few_lengths_to_weigh_raise_no_possible_discordance():
    doubted = candidate("AC", 240)
    doubted.origin.folder = "v/twin B"
    first, _ = twins(USUAL, {}, doubted)
    assert "discordant" not in codes(first.possible_flags)


def test_an_unconfirmed_head_of_one_twin_is_tried_for_discordance():
    doubted = candidate("HC", 200)
    doubted.origin.folder = "v/twin B"
    first, _ = twins({"HC": 300, "AC": 285, "FL": 61}, {"AC": 275, "FL": 60}, doubted)
    assert "discordant" in codes(first.possible_flags) and first.flags == ()


def file_of(patient="", name="", day=0, is_report=False, study="1.2.3", folder="study"):
    header = Header(
        {"StudyInstanceUID": study},
        patient_key=patient + name,
        id_key=patient,
        name_key=name,
        scan_date=None if day is None else DAY + timedelta(day),
        report=Report(()) if is_report else None,
    )
    origin = Origin(folder, header)
    if is_report:
        return Result(source="sr.dcm", reason=Reason.DICOM_REPORT, origin=origin)
    return finding("HC", 300, study_uid=study, origin=origin)


def exams(*results):
    """The files of each, by number."""
    groups, _ = grouped(results)
    numbers = {result.origin: number for number, result in enumerate(results)}
    return sorted([numbers[result.origin] for result in group.results] for group in groups)


def report_of(patient="", name="", **fields):
    return file_of(patient, name, is_report=True, **fields)


def test_a_file_with_no_day_joins_its_study_and_the_exam_keeps_the_day():
    (group,), _ = grouped([file_of("P", day=None), file_of("P")])
    assert group.key.scan_date == DAY


def test_the_order_of_a_report_and_its_images_makes_no_difference():
    late_report = report_of("P", day=5)
    assert exams(file_of("P"), report_of("P"), late_report) == [[0, 1, 2]]


def test_a_report_with_an_id_joins_no_images_without_it():
    assert exams(file_of(), report_of("P")) == [[0], [1]]


def test_of_two_patients_in_one_study_a_report_joins_the_one_whose_name_it_has():
    assert exams(file_of("P", "roe"), file_of("P", "poe"), report_of("P", "poe", day=3)) == [
        [0],
        [1, 2],
    ]


def test_a_report_with_a_name_and_no_id_joins_only_that_name():
    assert exams(file_of("P", "roe"), report_of("", "roe")) == [[0, 1]]
    assert exams(file_of("P", "roe"), report_of("", "poe")) == [[0], [1]]


def test_a_file_that_is_taken_away_leaves_its_exam_as_long_as_others_are_there():
    grouper = Grouper()
    key = grouper.add(0, file_of("P"))
    grouper.add(1, file_of("P"))
    grouper.remove(0, key)
    assert grouper.members(key) == [1]
    grouper.remove(1, key)
    assert grouper.keys() == [] and grouper.relatives(key) == set()


def test_another_patients_files_are_no_relatives():
    grouper = Grouper()
    own, _ = grouper.add(0, file_of("P")), grouper.add(1, file_of("Q"))
    assert grouper.relatives(own) == {own}


def test_an_unread_file_counts_only_with_the_exam_of_its_own_folder():
    unread = Result(source="b/x.png", reason=Reason.CORRUPT, origin=Origin("b"))
    assert exams(in_folder("a"), in_folder("b"), unread) == [[0], [1, 2]]


def test_both_exams_of_a_folder_with_dicom_and_other_files_say_so_and_no_other_does():
    results = [file_of("P"), file_of("P", folder="more"), in_folder("study"), in_folder("apart")]
    groups, _ = grouped(results)
    told = [codes(group.notices) for group in groups]
    assert told == [["dicom-and-other-files"], ["dicom-and-other-files"], []]


def test_two_studies_of_one_day_are_told_of_each_other_only_if_one_is_a_lone_report():
    def told(second):
        return [codes(group.notices) for group in grouped([file_of("P"), second])[0]]

    assert told(file_of("P", study="1.2.4")) == [[], []]
    assert told(report_of("P", study="1.2.4")) == [["report-of-other-study"]] * 2


# Scans that may be of two fetuses.


def is_mixed(lengths, *reported):
    results = [finding(name, mm) for name, values in lengths.items() for mm in values]
    return "mixed-fetuses" in codes(exam_of(results, *reported).conflicts)


def test_an_odd_view_is_compared_with_the_mean_of_those_that_agree():
    near_one_end = {"HC": (290, 300, 310, 288.5), "AC": (275, 285, 294, 273.5)}
    assert not is_mixed(near_one_end)
    near_the_other = {"HC": (290, 300, 310, 311.5), "AC": (275, 285, 294, 295.5)}
    assert not is_mixed(near_the_other)


def test_a_report_that_is_far_off_in_one_length_does_not_split_it():
    assert not is_mixed({"HC": (300, 308), "AC": (285,), "FL": (61, 63)}, ("AC", 240, SR))
