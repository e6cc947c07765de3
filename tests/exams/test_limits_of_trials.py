"""What is tried for possible flags, and when a typed LMP is of another calendar."""

from datetime import date, timedelta

import pytest

from fetometry import assess_all
from tests.exams.made_up import study
from tests.exams.test_edges_of_choosing import (
    ABDOMEN,
    FEMUR,
    GOOD,
    HEAD,
    SCREEN,
    SR,
    codes,
    exam_of,
    named,
)
from tests.support import finding

SCAN_DATE = date(2026, 6, 15)


def causes(exam):
    return " ".join(exam.possible_flag_texts())


def test_a_withheld_value_is_tried_only_if_a_fetus_can_have_it():
    assert exam_of([HEAD, FEMUR], ("AC", 2000, SR)).possible_flags == ()
    in_centimetres = exam_of([HEAD, FEMUR], ("AC", 23, SR))
    assert "the withheld AC 230.0 mm" in causes(in_centimetres)


def test_both_extremes_of_repeats_that_disagree_are_tried():
    exam = exam_of([HEAD, FEMUR, finding("AC", 240), finding("AC", 330)])
    assert named(exam.possible_flags) >= {"AC:below-3rd", "AC:above-97th"}
    assert "discordant" not in codes(exam.possible_flags)


def test_withheld_scans_that_may_be_of_twins_are_tried_for_discordance():
    def is_discordant(*smaller):
        exam = exam_of([*GOOD, *(finding(name, mm) for name, mm in smaller)], is_unassigned=True)
        return "discordant" in codes(exam.possible_flags)

    assert is_discordant(("HC", 280), ("AC", 240), ("FL", 56))
    assert not is_discordant(("HC", 295), ("AC", 275), ("FL", 60))


def test_a_value_that_lost_is_tried_for_proportion_unless_that_is_flagged_already():
    assert "FL:out-of-proportion" in named(exam_of(GOOD, ("FL", 40, SR)).possible_flags)
    short = exam_of([HEAD, ABDOMEN, finding("FL", 40)], ("FL", 41, SCREEN))
    assert "out-of-proportion" in codes(short.flags)
    assert "out-of-proportion" not in codes(short.possible_flags)


def test_the_smallest_repeats_are_tried_only_if_several_lengths_scatter():
    abdomens = [finding("AC", 258), finding("AC", 274)]
    assert "smallest repeats" not in causes(exam_of([HEAD, FEMUR, *abdomens]))
    scattered = exam_of([HEAD, finding("HC", 290), FEMUR, *abdomens])
    assert "smallest repeats (HC 290.0 mm, AC 258.0 mm, FL 61.0 mm)" in causes(scattered)


def test_a_flag_that_the_operator_does_not_share_is_noted_beside_the_other_notices():
    heads = [HEAD, finding("HC", 301), finding("HC", 340)]
    exam = exam_of([*heads, FEMUR, finding("AC", 245)], ("AC", 285, SCREEN))
    assert {"odd-views", "flag-not-shared"} <= set(codes(exam.notices))


def test_a_longer_bone_challenges_the_mean_of_the_bones_that_agree():
    """It is over 7% longer than the shortest of them, but not than their mean."""
    bones = [finding("FL", mm) for mm in (57, 60, 61)]
    exam = exam_of([HEAD, ABDOMEN, *bones, finding("FL", 62, doubtful=True)])
    assert exam.unconfirmed == () and "two-long-bones" not in codes(exam.notices)


def test_a_femur_that_was_chosen_is_never_challenged():
    exam = exam_of([HEAD, ABDOMEN, finding("FL", 52, chosen=True), FEMUR])
    assert exam.measurements["FL"].value == 52 and exam.views[-1].left_out.code == "not-chosen"


def with_lmps(in_header_days, typed_days, **tags):
    """An exam whose size is that of 20w4d, with the ages that the two LMPs give."""
    in_header = f"{SCAN_DATE - timedelta(in_header_days):%Y%m%d}"
    results = study(LastMenstrualDate=in_header, **tags)
    (exam,) = assess_all(results, lmp=SCAN_DATE - timedelta(typed_days))
    return exam.dating and exam.dating.age_days, "header-scan-date" in codes(exam.notices)


@pytest.mark.parametrize(
    ("in_header_days", "typed_days", "expected"),
    [
        (144, 144, (144, False)),
        (144, 142, (142, False)),
        (144, 141, (None, False)),
        (144, 120, (None, False)),
        (144, 170, (None, False)),
        (170, 120, (None, False)),
        (700, 120, (120, False)),  # That header's LMP cannot be this pregnancy's.
    ],
)
def test_a_typed_lmp_is_not_counted_to_the_day_of_a_header_that_has_another(
    in_header_days, typed_days, expected
):
    assert with_lmps(in_header_days, typed_days) == expected
