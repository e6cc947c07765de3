"""Which lost values and dates are tried, and which cause each possible flag names."""

import pytest

from fetometry import Measurement, Result, assess
from fetometry.model.claims import Objection
from fetometry.model.errors import uncertain_view
from fetometry.model.observations import Observation, Source
from tests.exams import test_limits_of_claims as dated
from tests.exams.test_dating import CRL, DUE, LMP, claim
from tests.exams.test_edges_of_choosing import (
    ABDOMEN,
    FEMUR,
    GOOD,
    HEAD,
    SCREEN,
    SR,
    candidate,
    exam_of,
    named,
)
from tests.exams.test_limits_of_trials import causes
from tests.support import finding


def chest(ratio, **fields):
    measurements = {"CTR_diameter": Measurement(value=ratio)}
    return Result(source=f"{ratio}", plane="thorax", measurements=measurements, **fields)


def test_a_crl_is_not_judged_by_a_date_that_lost_to_it():
    crl = Observation("CRL", 55, Source.SHEET)
    exam = dated.exam_of(claim(CRL), claim(LMP, -14), day=claim(CRL).visit, values=(crl,))
    assert (exam.dating.method, exam.possible_flags) == (CRL, ())


@pytest.mark.parametrize(("weeks", "is_tried"), [(44, True), (45, False)])
def test_a_lost_date_is_tried_past_the_chart_if_a_pregnancy_can_last_so_long(weeks, is_tried):
    exam = dated.exam_of(claim(DUE), claim(LMP, 7 * (20 - weeks)))
    assert ("AC:below-3rd" in named(exam.possible_flags)) == is_tried


def test_a_date_of_another_calendar_is_tried_first_at_the_age_that_its_own_calendar_gives():
    shifted = claim(LMP, -70, week=15, objection=Objection.OTHER_CALENDAR)
    assert "(25w0d), AC would be below" in causes(dated.exam_of(shifted))


def test_a_lost_length_may_be_both_small_and_out_of_proportion_beside_any_flag():
    exam = exam_of([finding("HC", 270), ABDOMEN, FEMUR], ("FL", 38, SR))
    assert named(exam.flags) == {"HC:below-3rd"}
    assert {"FL:below-3rd", "FL:out-of-proportion"} <= named(exam.possible_flags)


def test_withheld_twins_differ_by_a_share_of_the_heavier():
    small = {"HC": 260, "AC": 200, "FL": 50}
    exam = exam_of([*GOOD, *map(finding, small, small.values())], is_unassigned=True)
    lighter_g = assess(values=small).weight.grams
    heavier_g = exam_of(GOOD).weight.grams
    assert f"by up to {1 - lighter_g / heavier_g:.0%}." in causes(exam)


def test_a_hearts_ratio_is_never_tried_as_a_size():
    unconfirmed = chest(0.5).as_candidate(uncertain_view("thorax"))
    exam = exam_of([HEAD, FEMUR, candidate("AC", 220), unconfirmed])
    assert causes(exam).startswith("By the unconfirmed values (AC),")
    assert exam_of([chest(0.5), chest(0.9, doubtful=True)]).possible_flags == ()


def test_a_lost_value_is_not_called_withheld_because_another_is():
    exam = exam_of(GOOD, ("NT", 500, SR), ("AC", 240, SR))
    assert causes(exam).startswith("By the unused AC 240.0 mm")


@pytest.mark.parametrize(("hc_mm", "tried_mm"), [(42, 420), (43, 43)])
def test_centimetres_are_tried_as_millimetres_if_a_fetus_can_be_that_large(hc_mm, tried_mm):
    assert f"withheld HC {tried_mm}.0 mm" in causes(exam_of([ABDOMEN], ("HC", hc_mm, SR)))


def test_repeats_at_odds_are_tried_as_they_are_down_to_the_least_that_a_fetus_can_have():
    assert "withheld FL 3.0 mm" in causes(exam_of([], ("FL", 3, SR), ("FL", 61, SR)))


@pytest.mark.parametrize(("fl_mm", "is_tried"), [(2.9, False), (3, True), (95, True), (96, False)])
def test_a_lost_value_is_tried_only_if_a_fetus_can_have_it(fl_mm, is_tried):
    exam = exam_of([FEMUR, ABDOMEN], ("FL", fl_mm, SR), ("AC", 240, SCREEN))
    assert ("unused FL" in causes(exam)) == is_tried
    assert "unused AC" in causes(exam)


def test_the_lengths_of_one_source_are_tried_together_and_its_repeats_apart():
    exam = exam_of(GOOD, ("HC", 300, SR), ("AC", 240, SR), ("AC", 330, SR))
    assert "HC 300.0 mm, AC 240.0 mm of" in causes(exam)
    assert "unused AC 330.0 mm of" in causes(exam)


def test_the_smallest_repeats_are_tried_beside_a_length_that_has_none():
    views = [HEAD, finding("HC", 290), finding("AC", 258), finding("AC", 274)]
    assert "repeats (HC 290.0 mm, AC 258.0 mm)" in causes(exam_of(views, ("FL", 61, SR)))


def test_no_repeats_are_named_where_none_scatter():
    exam = exam_of([finding("AC", 240), finding("FL", 55)], ("HC", 2000, SR))
    assert "repeats" not in causes(exam)
