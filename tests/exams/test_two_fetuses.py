"""How twins are compared, and what counts as a sign that an exam holds two."""

import pytest
from msgspec.structs import replace

from fetometry import assess
from fetometry.exams.fetuses import with_discordance
from tests.exams.test_edges_of_choosing import DOUBTFUL, FEMUR, candidate, codes, exam_of
from tests.exams.test_limits_of_grouping import SMALL, USUAL
from tests.exams.test_limits_of_values import HEADS_AT_ODDS, note
from tests.support import finding


def compared(*exams):
    return with_discordance([replace(each, fetus="AB"[n]) for n, each in enumerate(exams)])


def views(name, *lengths_mm, **fields):
    return [finding(name, mm, **fields) for mm in lengths_mm]


def test_twins_are_compared_by_the_weights_that_they_are_shown_with():
    exams = [assess(values=mm, age="32w", chart="intergrowth-2017") for mm in (USUAL, SMALL)]
    heavier, lighter = compared(*exams)
    expected = 100 * (1 - lighter.weight.grams / heavier.weight.grams)
    assert lighter.discordance_percent == pytest.approx(expected)
    assert heavier.is_multiple and lighter.is_multiple


def test_a_twin_alone_is_compared_with_nobody():
    (alone,) = compared(assess(values=USUAL))
    assert alone.discordance_percent is None


def test_a_twin_whose_head_is_withheld_is_compared_without_the_heads():
    headless = exam_of([*HEADS_AT_ODDS, finding("AC", 285), FEMUR])
    first, _ = compared(headless, assess(values=USUAL))
    assert (first.weight, first.discordance_percent) == (None, 0)
    assert "(AC, FL)" in note(first, "discordance-formula")


def test_unconfirmed_heads_are_tried_though_both_twins_are_weighed_without():
    body = [finding("AC", 285), FEMUR]
    large, small = exam_of([*body, candidate("HC", 335)]), exam_of([*body, candidate("HC", 200)])
    first, _ = compared(large, small)
    assert first.discordance_percent == 0 and "discordant" in codes(first.possible_flags)


@pytest.mark.parametrize(("hc_mm", "ac_mm"), [(312, 297), (282, 267)])
def test_weak_views_near_the_mean_of_the_good_ones_are_no_second_fetus(hc_mm, ac_mm):
    good = [*views("HC", 290, 304), *views("AC", 276, 288)]
    weak = [finding("HC", hc_mm, **DOUBTFUL), finding("AC", ac_mm, **DOUBTFUL)]
    assert exam_of([*good, *weak]).conflicts == ()


def test_two_abdomens_are_a_sign_though_the_odd_head_and_femur_pull_apart():
    good = [finding("HC", 300), *views("AC", 250, 285), finding("FL", 55)]
    weak = [finding("HC", 200, **DOUBTFUL), finding("FL", 88, **DOUBTFUL)]
    assert codes(exam_of([*good, *weak]).conflicts) == ["mixed-fetuses"]


def test_a_length_with_one_view_is_not_named_among_the_signs():
    (mixed,) = exam_of([*views("HC", 290, 300), *views("AC", 240, 285), FEMUR]).conflicts
    assert "Repeats of HC" in mixed.message and "FL" not in mixed.message
