"""What follows from an exam's values, and what is said of them, from both sides of each rule."""

import json
from datetime import date

import pytest
from msgspec.structs import replace

from fetometry import Measurement, Reason, Result, assess
from fetometry.exams.assessing import assess_each
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Growth, Redating
from fetometry.exams.exam_json import exams_json
from fetometry.exams.flagging import bands
from fetometry.model.anatomy import Plane
from fetometry.model.observations import Observation
from fetometry.model.vocabulary import BpdConvention
from tests.exams.test_edges_of_choosing import (
    ABDOMEN,
    AGE,
    DOUBTFUL,
    FEMUR,
    GOOD,
    HEAD,
    SCREEN,
    SHEET,
    SR,
    candidate,
    codes,
    exam_of,
    named,
    values,
)
from tests.sources.reports import report, section
from tests.support import finding

HEADS_AT_ODDS = [HEAD, finding("HC", 340)]
FEMURS_AT_ODDS = [finding("FL", 30), FEMUR]
TYPED = {"hc_mm": 300, "ac_mm": 285, "fl_mm": 61}


def note(exam, code):
    (text,) = [notice.text() for notice in exam.notices if notice.code == code]
    return text


def intergrowth_inputs(exam):
    return [age.inputs for age in exam.ages if age.method.startswith("INTERGROWTH")]


def test_a_conflict_holds_back_only_what_it_withholds():
    exam = exam_of([ABDOMEN, FEMUR], ("NT", 500, SR))
    assert exam.withheld == {"NT"}
    assert (exam.age.inputs, exam.weight.formula) == (("AC", "FL"), "Hadlock 1985 (AC, FL)")


def test_the_weight_by_bpd_stands_in_only_for_a_missing_hc():
    def formulas(**lengths):
        return [weight.formula for weight in assess(ac_mm=285, fl_mm=61, **lengths).weights]

    assert formulas(bpd_mm=84) == ["Hadlock 1985 (BPD, AC, FL)"]
    assert "Hadlock 1985 (BPD, AC, FL)" not in formulas(bpd_mm=84, hc_mm=300)


def test_the_weight_shown_is_by_the_charts_own_formula():
    assert assess(**TYPED, age=AGE, chart="intergrowth-2017").weight.formula.startswith("INTERG")
    assert assess(**TYPED, age=AGE, chart="hadlock").weight.formula.startswith("Hadlock")


def test_an_age_by_the_head_alone_stands_in_for_a_missing_femur_and_not_for_a_withheld_one():
    assert intergrowth_inputs(exam_of([HEAD, FEMUR])) == [("HC", "FL")]
    assert intergrowth_inputs(exam_of([HEAD])) == [("HC",)]
    assert intergrowth_inputs(exam_of([HEAD, *FEMURS_AT_ODDS])) == []


def test_without_dates_the_age_by_size_decides_which_limits_hold():
    assert "cervix:short-cervix" in named(assess(hc_mm=175, values={"cervix": 20}).flags)
    assert "cervix:short-cervix" not in named(assess(hc_mm=300, values={"cervix": 20}).flags)


def test_a_chart_without_z_scores_gives_none_and_the_json_is_still_valid():
    exam = assess(**TYPED, age=AGE, chart="who", sex="female", values={"UA_PI": 1})
    assert exam.growth["HC"].z_score is None
    (written,) = json.loads(exams_json([exam]))["exams"]
    assert written["measurements"]["UA_PI"]["value"] == 1


def test_a_view_is_refused_only_if_a_scan_of_it_was():
    def views(reason):
        exam = exam_of([HEAD, ABDOMEN, Result(source="x", reason=reason, plane=Plane.FEMUR)])
        return exam.missing_views, exam.refused_views

    assert views(Reason.OUT_OF_FRAME) == ((), ("femur",))
    assert views(Reason.OTHER_VIEW) == (("femur",), ())


def test_only_a_refusal_with_neither_a_candidate_nor_a_report_is_unmeasured():
    results = [HEAD, candidate("AC", 285), report(section(FL=61))]
    exam = exam_of([*results, Result(source="x", reason=Reason.BLANK)])
    assert list(exam.unmeasured) == [3]


def test_a_dating_scan_has_a_crl_and_no_abdomen():
    assert assess(crl_mm=60).is_dating_scan
    assert not assess(crl_mm=60, ac_mm=60).is_dating_scan


@pytest.mark.parametrize(
    ("centile", "text"),
    [
        (0.99, "<1"),
        (1, "1.0"),
        (12, "12.0"),
        (12.4, "12"),
        (88, "88.0"),
        (99, "99.0"),
        (99.1, ">99"),
    ],
)
def test_a_centile_near_a_flags_limit_keeps_its_decimal(centile, text):
    assert Growth(100, centile, None, None).centile_text == text


@pytest.mark.parametrize(
    ("centile", "band"),
    [(2.9, "below-3rd"), (3, "below-10th"), (10, None), (90, "above-90th"), (97, "above-97th")],
)
def test_a_centile_on_a_limit_is_in_the_band_above(centile, band):
    assert bands({"AC": Growth(100, centile, None, None)}).get("AC") == band


def test_a_gap_that_acog_just_allows_is_within_the_limit():
    assert not Redating(-7, 7, False).is_beyond_limit
    assert Redating(-8, 7, False).is_beyond_limit


def test_the_weights_flag_comes_first_and_says_what_it_means():
    weight, abdomen, head = assess(hc_mm=250, ac_mm=215, fl_mm=54, age="30w").flags[:3]
    assert [flag.measure for flag in (weight, abdomen)] == ["EFW", "AC"]
    assert weight.message.endswith("the fetus is small for its age.")
    assert "fetus" not in head.message


@pytest.mark.parametrize("age", ["40w0d", "40w1d", "41w0d"])
def test_near_a_charts_end_a_small_size_is_flagged_once(age):
    flags = assess(ac_mm=280, age=age, values={"UA_PI": 2}).flags
    assert sorted(flag.measure for flag in flags) == ["AC", "UA_PI"]


def test_each_value_beyond_a_limit_has_its_flag():
    exam = assess(values={"FHR": 100, "ventricle": 12, "DVP": 50}, hc_mm=175, age="20w")
    assert named(exam.flags) == {"FHR:bradycardia", "ventricle:ventriculomegaly"}


@pytest.mark.parametrize(("speed", "possible"), [(50, set()), (90, {"MCA_PS:high-velocity"})])
def test_a_peak_velocity_that_lost_is_judged_too(speed, possible):
    exam = exam_of([], ("MCA_PS", 45, SHEET), ("MCA_PS", speed, SR))
    assert named(exam.possible_flags) == possible


@pytest.mark.parametrize(("rate", "is_tried"), [(39, False), (40, True), (320, True), (321, False)])
def test_a_value_that_lost_is_judged_only_if_a_fetus_can_have_it(rate, is_tried):
    assert bool(exam_of([], ("FHR", 140, SHEET), ("FHR", rate, SR)).possible_flags) == is_tried


# Reported and derived values.


def test_the_shortest_cervix_counts_and_the_other_is_listed():
    exam = exam_of([], ("cervix", 35, SR), ("cervix", 22, SR))
    assert values(exam) == {"cervix": 22}
    assert [each.value for each in exam.values_not_used] == [35]


def test_a_lone_bpd_with_unknown_calipers_is_not_used_and_says_so():
    exam = exam_of([], ("BPD", 84, SR))
    assert values(exam) == {} and "bpd-calipers-unknown" in codes(exam.notices)
    assert "bpd-calipers-unknown" not in codes(
        exam_of([HEAD], ("NT", 2, SR), ("NT", 9, SR)).notices
    )


def test_a_bpd_with_unknown_calipers_raises_a_possible_flag_only_without_an_hc():
    assert named(exam_of([ABDOMEN], ("BPD", 70, SR)).possible_flags) == {"BPD:below-3rd"}
    assert named(exam_of([HEAD], ("BPD", 70, SR)).possible_flags) == set()


def test_where_the_operators_value_is_preferred_ours_stays_on_record():
    exam = exam_of([HEAD], ("HC", 305, SR), prefers_reported=True)
    assert exam.views[0].left_out.code == "reported-preferred"

    head = finding("HC", 300)
    head.measurements.update(finding("BPD", 84).measurements)
    bpd = ("BPD", 86, SR, None, BpdConvention.OUTER_OUTER)
    (ours,) = exam_of([head], bpd, prefers_reported=True).values_not_used
    assert (ours.value, ours.calipers) == (84, BpdConvention.OUTER_OUTER)
    (ours,) = exam_of([head], ("HC", 305, SR), prefers_reported=True).values_not_used
    assert (ours.value, ours.calipers) == (300, None)


def test_the_operator_bears_out_each_of_two_unusual_candidates():
    views = [HEAD, candidate("AC", 285), candidate("FL", 40)]
    for reported in ([("AC", 286, SR), ("FL", 41, SR)], [("FL", 41, SR), ("AC", 286, SR)]):
        assert exam_of(views, *reported).unconfirmed == ()
    views = [HEAD, candidate("AC", 190), candidate("FL", 61)]
    exam = exam_of(views, ("AC", 191, SR), ("FL", 61, SR))
    assert exam.unconfirmed == () and "AC:out-of-proportion" in named(exam.flags)


def test_a_typed_ratio_stands_and_the_derived_one_is_listed():
    exam = assess(values={"UA_PI": 1, "MCA_PI": 2, "CPR": 1.5}, age=AGE)
    assert (exam.measurements["CPR"].value, exam.measurements["CPR"].is_derived) == (1.5, False)
    assert [(each.quantity, each.value) for each in exam.values_not_used] == [("CPR", 2)]


def test_a_reported_ratio_that_is_only_rounded_is_not_listed_as_another():
    exam = exam_of([], ("UA_PI", 1.1, SR), ("MCA_PI", 2, SR), ("CPR", 1.82, SR))
    assert exam.measurements["CPR"].is_derived and exam.values_not_used == ()


def test_a_stated_flow_that_the_ri_bears_out_has_no_rival():
    assert assess(values={"UA_RI": 1, "UA_EDF": "absent"}, age=AGE).values_not_used == ()


# What cannot be right.


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ({"ventricle": 0.7}, "mm. Is it in centimetres?"),
        ({"ventricle": 70}, "mm. Check the unit."),
        ({"FHR": 20}, "bpm. Check the unit."),
        ({"HC": 17.5}, "Check the scale. Is it in centimetres?"),
        ({"HC": 1750}, "Check the scale. Check the unit."),
        ({"HC": 450}, "beyond what the formulas cover. Check the value and its scale."),
    ],
)
def test_an_impossible_value_comes_with_the_likeliest_cause(typed, advice):
    assert assess(values=typed).conflicts[0].message.endswith(advice)


def test_a_measured_length_a_tenth_of_its_size_blames_the_scale():
    assert "The scale may be" in exam_of([HEAD, finding("FL", 6.1)]).conflicts[0].message


def test_centimetres_are_found_from_the_first_days_of_the_charts():
    assert codes(assess(fl_mm=1.4, age="14w1d").conflicts) == ["wrong-unit"]


def test_a_misfit_is_shown_by_its_own_ratios():
    exam = exam_of([HEAD, finding("AC", 190), candidate("FL", 85)])
    (femur,) = [f for f in exam.flags if f.code == "out-of-proportion" and f.measure == "FL"]
    assert "FL/HC" in femur.message and "HC/AC" not in femur.message


def test_the_operator_is_consulted_in_every_exam_of_a_batch():
    doubted = Evidence(results=(candidate("AC", 285),), observations=(Observation("AC", 286, SR),))
    _, exam = assess_each([Evidence(results=(HEAD,)), doubted], "intergrowth")
    assert exam.unconfirmed == ()


def test_a_reported_value_that_is_withheld_lets_no_weaker_one_stand_in():
    exam = exam_of([], ("HC", 3000, SHEET), ("HC", 300, SCREEN))
    assert values(exam) == {}


# What is said.


def test_a_weak_view_is_told_of_only_if_it_counts():
    assert "weak-view" in codes(exam_of([finding("HC", 300, **DOUBTFUL)]).notices)
    assert "weak-view" not in codes(exam_of([HEAD, finding("HC", 301, **DOUBTFUL)]).notices)
    assert "candidate-view" in codes(exam_of([candidate("HC", 300)]).notices)


def test_a_typed_value_is_said_to_replace_only_what_the_scans_show():
    assert "typed-replaces" in codes(assess([HEAD], hc_mm=305).notices)
    assert "typed-replaces" not in codes(assess([HEAD], fl_mm=61).notices)


def test_a_reported_length_is_told_of_with_why_it_is_used():
    reported = ("FL", 61, SR), ("NT", 2, SR)
    plain = "FL: as reported in the scanner's report"
    assert note(exam_of([HEAD], *reported), "reported-values").startswith(f"{plain}, since")
    assert note(exam_of([HEAD], *reported, prefers_reported=True), "reported-values") == f"{plain}."
    assert note(exam_of([report()], *reported), "reported-values") == f"{plain}."


def test_a_size_outside_the_age_formulas_is_told_of_unless_a_value_is_held_back():
    assert "outside-age-formula" in codes(assess(hc_mm=60).notices)
    assert "outside-age-formula" not in codes(exam_of([ABDOMEN, *HEADS_AT_ODDS]).notices)
    assert "outside-age-formula" not in codes(exam_of([candidate("HC", 300)]).notices)


@pytest.mark.parametrize(
    ("mm", "age", "may_be_centimetres"),
    [
        (35, None, True),
        (46, None, True),
        (47, None, False),
        (35, "13w6d", False),
        (45, "14w0d", True),
    ],
)
def test_a_small_abdomen_may_be_in_centimetres_unless_the_dates_are_early(
    mm, age, may_be_centimetres
):
    text = note(assess(ac_mm=mm, age=age), "outside-weight-formula")
    assert ("centimetres" in text) == may_be_centimetres


def test_a_size_off_the_chart_names_a_chart_that_covers_its_age():
    assert "No chart here can" in note(assess(ac_mm=340, age="44w0d"), "outside-chart")
    assert "UA" not in note(assess(ac_mm=340, age="44w0d"), "outside-chart")
    assert "outside-chart" in codes(assess(values={"UA_PI": 1}, age="16w0d").notices)
    assert "outside-chart" not in codes(assess(crl_mm=30, age="9w6d").notices)


def test_a_weight_without_a_centile_says_whether_the_age_or_the_formula_is_why():
    early = assess(hc_mm=120, ac_mm=100, fl_mm=20, age="16w0d")
    assert "does not cover 16w0d" in note(early, "no-weight-centile")
    headless = assess(ac_mm=285, fl_mm=61, age=AGE)
    assert "this chart needs" in note(headless, "no-weight-centile")


@pytest.mark.parametrize(
    ("age", "is_first", "side", "advice"),
    [
        ("40w0d", False, "behind", "Read that as growth"),
        ("28w0d", False, "ahead of", "Read that as growth"),
        ("22w0d", False, "ahead of", None),
        ("22w0d", True, "ahead of", "supports re-dating"),
    ],
)
def test_a_size_far_from_its_dates_is_read_as_growth_unless_no_growth_explains_it(
    age, is_first, side, advice
):
    exam = assess(
        hc_mm=320, ac_mm=310, fl_mm=57, age=age, first_scan=is_first, scan_date=date(2026, 6, 15)
    )
    (text,) = [each for each in exam.notes if each.startswith("The size is")]
    assert side in text
    assert advice in text if advice else text.endswith(("allows 14.", "allows 10."))


def test_a_small_fetus_is_flagged_though_an_unconfirmed_one_decides_no_restriction():
    exam = exam_of([candidate("AC", 230)], ("UA_PI", 1, SR))
    assert "AC:below-3rd" in named(exam.flags) and exam.restriction.verdict == "unknown"
    assert "size-below-3rd" in exam.restriction.not_judged
    assert exam_of([finding("AC", 230)]).restriction.verdict == "late"
    assert exam_of(GOOD).restriction.verdict == "no"
    assert exam_of([ABDOMEN]).restriction.verdict == "unknown"  # Its weight may be small.


def test_a_size_that_cannot_be_judged_never_denies_a_restriction():
    doppler = {"UA_PI": 1, "UtA_PI": 0.8}
    assert assess(ac_mm=235, values=doppler, age="28w").restriction.verdict == "unknown"
    whole = assess(hc_mm=262, ac_mm=235, fl_mm=52, values=doppler, age="28w")
    assert whole.restriction.verdict == "no"


@pytest.mark.parametrize(("percent", "is_met"), [(24.9, False), (25, True)])
def test_twins_are_discordant_for_restriction_from_25_percent(percent, is_met):
    twin = replace(exam_of(GOOD), is_multiple=True, is_lightest=True, discordance_percent=percent)
    assert ("discordant-25" in twin.restriction.met) == is_met


def test_each_view_that_gives_no_value_says_why():
    unscaled = Result(source="a", plane=Plane.FEMUR, measurements={"FL": Measurement(px=600)})
    heart = Result(source="b", plane=Plane.THORAX, measurements={"CC": Measurement(900, 90)})
    views = exam_of([HEAD, unscaled, heart]).views
    assert [view.left_out and view.left_out.code for view in views] == [
        None,
        "unscaled",
        "no-value",
    ]


def test_of_candidates_that_disagree_the_first_is_shown_and_those_that_agree_are_averaged():
    assert values(exam_of([candidate("AC", 285), candidate("AC", 230)])) == {"AC": 285}
    assert values(exam_of([candidate("AC", 285), candidate("AC", 281)])) == {"AC": 283}


def test_each_weight_is_read_on_the_curve_of_its_own_sex_and_the_lengths_on_a_common_one():
    dates = exam_of().dates
    cases = [
        Evidence(results=tuple(GOOD), dates=dates, sex=sex) for sex in ("male", None, "female")
    ]
    boy, unknown, girl = (exam.growth for exam in assess_each(cases, "who"))
    assert boy["EFW"].centile < unknown["EFW"].centile < girl["EFW"].centile
    assert boy["AC"] == unknown["AC"] == girl["AC"]
