"""Which of the typed, printed and reported values each fetus gets."""

from dataclasses import replace

from fetometry import assess, assess_all
from tests.exams.made_up import image
from tests.exams.test_edges_of_choosing import values
from tests.exams.test_limits_of_grouping import in_folder
from tests.sources.reports import report, section
from tests.sources.test_screens import lengths


def test_the_convention_of_a_bpd_changes_no_other_typed_length():
    exam = assess(hc_mm=300, bpd_mm=82, bpd_convention="outer-inner")
    assert values(exam)["HC"] == 300 and values(exam)["BPD"] > 82


def test_one_fetus_gets_the_printed_and_the_reported_values_together():
    screen = replace(image("AC", 285), printed=lengths(HC=300))
    (exam,) = assess_all([screen, report(section("A", FL=61))])
    assert (exam.fetus, values(exam)) == (None, {"HC": 300, "AC": 285, "FL": 61})


def test_two_fetuses_folders_make_twins_even_if_one_fetus_was_stated():
    first, _ = assess_all([in_folder("v/twin A"), in_folder("v/twin B")], fetuses=1)
    assert "fetus-count" in [notice.code for notice in first.notices]


def test_an_exam_of_scans_keeps_its_id_whatever_is_typed_and_is_not_anothers():
    first, second = in_folder("first"), in_folder("second")
    assert assess([first]).id == assess([first], fl_mm=61).id != assess([second]).id


def test_exams_of_other_typed_values_have_other_ids():
    assert assess(fl_mm=61).id == assess(fl_mm=61).id != assess(fl_mm=62).id
