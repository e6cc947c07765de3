"""Which flags an exam raises where several rules meet, and what each says."""

import math

import pytest
from msgspec.structs import replace

from fetometry import assess
from fetometry.exams.exam_json import exams_json
from fetometry.model.observations import StatedRange
from tests.exams.test_edges_of_choosing import AGE, SR, codes, exam_of, named
from tests.exams.test_limits_of_values import HEADS_AT_ODDS

NO_FLUID = StatedRange("DVP", 0, 19, "<2")


def test_limits_hold_for_an_exam_that_has_every_quantity_with_one():
    usual = {"UA_EDF": "present", "AFI": 120, "FHR": 140, "NT": 2, "ventricle": 7, "cervix": 35}
    exam = assess(values=usual | {"MCA_PS": 30, "DVP": 10}, age="22w")
    assert named(exam.flags) == {"DVP:oligohydramnios"}


def test_a_range_raises_its_flag_beside_any_other_but_not_twice():
    slow_heart = exam_of([], ("FHR", 90, SR), ranges=(NO_FLUID,))
    assert codes(slow_heart.flags) == ["bradycardia", "oligohydramnios"]
    assert codes(exam_of([], ("AFI", 30, SR), ranges=(NO_FLUID,)).flags) == ["oligohydramnios"]


@pytest.mark.parametrize(
    "stated",
    [
        StatedRange("DVP", 0, 50, "<5"),
        StatedRange("DVP", 50, 250, ">5"),
        StatedRange("DVP", 0, 250, "any"),
        StatedRange("UA_PI", 0.2, 1, "<1"),
    ],
)
def test_a_range_that_holds_usual_values_raises_nothing_and_hides_no_other(stated):
    exam = exam_of(ranges=(stated, StatedRange("FHR", 40, 100, "<100")))
    assert (codes(exam.flags), exam.possible_flags) == (["bradycardia"], ())


def test_a_range_says_whether_its_words_are_sure():
    (sure,) = exam_of(ranges=(NO_FLUID,)).warnings
    (unsure,) = exam_of(ranges=(replace(NO_FLUID, is_sure=False),)).warnings
    assert sure.endswith("<2: oligohydramnios.") and unsure.endswith("may mean oligohydramnios.")


def test_a_small_abdomen_comes_before_a_small_head_and_gives_its_z_score():
    exam = assess(hc_mm=270, ac_mm=235, age=AGE)
    assert [flag.measure for flag in exam.flags] == ["AC", "HC"]
    assert f"(z {exam.growth['AC'].z_score:+.1f})" in exam.flags[0].message


def test_a_doppler_index_is_spelled_out_in_its_flag():
    (flag,) = assess(values={"UA_PI": 2}, age=AGE).flags
    assert flag.message.startswith("Umbilical")


def test_a_size_at_the_charts_last_week_is_flagged_once():
    exam = assess(hc_mm=320, ac_mm=290, fl_mm=66, age="41w0d")
    assert [flag.measure for flag in exam.flags].count("EFW") == 1


def test_a_crl_is_not_judged_after_its_chart_ends():
    exam = exam_of([], ("CRL", 60, SR))
    assert (exam.flags, exam.notices) == ((), ())
    late = assess(crl_mm=60, edd="2026-06-08", scan_date="2026-06-15")
    assert (late.dating.age_days, late.flags) == (287, ())


def test_a_usual_pi_does_not_deny_absent_flow_where_the_flow_could_not_be_read():
    early = assess(values={"UA_PI": 1}, age="28w")
    assert "absent-flow" not in early.restriction.not_judged
    assert "absent-flow" in replace(early, has_unread_flow=True).restriction.not_judged


def test_the_warnings_hold_the_flags_the_possible_flags_and_the_conflicts():
    exam = exam_of(HEADS_AT_ODDS, ("FHR", 90, SR))
    assert exam.warnings[:3] == tuple(
        each.message for each in (*exam.flags, *exam.possible_flags, *exam.conflicts)
    )


def test_json_never_holds_nan():
    broken = replace(assess(fl_mm=33), ratios={"FL/AC": math.nan})
    with pytest.raises(ValueError, match="JSON"):
        broken.to_json()
    with pytest.raises(ValueError, match="JSON"):
        exams_json([broken])


def test_json_names_no_unit_for_an_index_and_says_whether_it_was_reported():
    index = exam_of([], ("UA_PI", 1, SR)).to_dict()["measurements"]["UA_PI"]
    assert {"value", "ci95", "repeats"} <= index.keys() and index["reported"]
