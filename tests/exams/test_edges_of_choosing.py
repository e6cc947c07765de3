"""Each rule that chooses or checks a value, from both sides of its limit."""

import math

import pytest

from fetometry import Measurement, Result, assess, assess_all
from fetometry.exams.assessing import assess_each
from fetometry.exams.choice import gap
from fetometry.exams.dating import settle
from fetometry.exams.evidence import Evidence
from fetometry.exams.limits import LIMITS
from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.errors import uncertain_view
from fetometry.model.observations import Observation, Source
from fetometry.model.vocabulary import BpdConvention, Criterion, Verdict
from tests.support import finding

HEAD, ABDOMEN, FEMUR = GOOD = [finding("HC", 300), finding("AC", 285), finding("FL", 61)]
AGE, AGE_DAYS = "32w4d", 228
SHEET, SR, SCREEN = Source.SHEET, Source.SR, Source.SCREEN
ACCEPTED = {"review": Verdict.ACCEPTED}
DOUBTFUL = {"doubtful": True}


def exam_of(results=(), *reported, **fields):
    """Each reported value is a name, millimetres and a source."""
    claim = DatingClaim.of_age(DatingMethod.STATED_AGE, AGE_DAYS, Source.TYPED, None)
    given = tuple(Observation(*each) for each in reported)
    case = Evidence(results=tuple(results), observations=given, dates=settle([claim]), **fields)
    return assess_each([case], "intergrowth")[0]


def values(exam):
    return {name: round(pooled.value, 1) for name, pooled in exam.measurements.items()}


def codes(things):
    return [each.code for each in things]


def named(flags):
    return {f"{flag.measure}:{flag.code}" for flag in flags}


def candidate(name, mm):
    result = finding(name, mm)
    return result.as_candidate(uncertain_view(result.plane))


@pytest.mark.parametrize(("mm", "expected"), [(320, {"HC": 310}), (322, {})])
def test_repeats_agree_within_seven_percent(mm, expected):
    assert values(exam_of([HEAD, finding("HC", mm)])) == expected


def test_a_mean_has_an_interval_only_if_each_of_its_views_has():
    both = exam_of([HEAD, finding("HC", 302, margin=0.05)]).measurements["HC"]
    assert both.margin == pytest.approx(0.04)
    assert exam_of([HEAD, finding("HC", 302, margin=None)]).measurements["HC"].margin is None


@pytest.mark.parametrize(
    ("reported", "expected"),
    [
        ([(290, SCREEN), (295, SR), (300, SHEET)], {"HC": 300}),
        ([(290, SCREEN), (295, SR)], {"HC": 295}),
        ([(290, SR), (296, SR), (340, SR)], {"HC": 293}),
        ([(250, SR), (300, SR), (290, SCREEN)], {}),
    ],
)
def test_only_the_most_trusted_source_gives_a_reported_value(reported, expected):
    assert values(exam_of([], *(("HC", *each) for each in reported))) == expected


def test_a_bpd_counts_only_once_its_calipers_are_known():
    unknown = exam_of([FEMUR], ("BPD", 80, SR))
    assert "BPD" not in values(unknown)
    assert "bpd-calipers-unknown" in codes(unknown.notices)
    known = exam_of([FEMUR], ("BPD", 80, SR, None, BpdConvention.OUTER_INNER))
    assert values(known)["BPD"] == 82.8


@pytest.mark.parametrize(("reported_mm", "source"), [(63, "engine"), (67, "sheet")])
def test_the_operators_value_confirms_a_candidate_or_replaces_it(reported_mm, source):
    views = [candidate("HC", 300), ABDOMEN, candidate("FL", 61)]
    exam = exam_of(views, ("FL", reported_mm, SHEET))
    assert (exam.measurements["FL"].source, exam.unconfirmed) == (source, ("HC",))


def test_a_misfit_that_the_operator_bears_out_stays_flagged_and_is_weighed():
    views = [HEAD, ABDOMEN, finding("FL", 40)]
    alone, borne_out = exam_of(views), exam_of(views, ("FL", 41, SHEET))
    assert (alone.unconfirmed, "EFW" in alone.growth) == (("FL",), False)
    assert (borne_out.unconfirmed, "EFW" in borne_out.growth) == ((), True)
    for exam in (alone, borne_out):
        assert [f.measure for f in exam.flags if f.code == "out-of-proportion"] == ["FL"]
    overruled = exam_of(views, ("FL", 61, SHEET))
    assert (values(overruled)["FL"], overruled.flags) == (61, ())


@pytest.mark.parametrize(("source", "expected"), [(SHEET, {"FL": 61}), (SR, {})])
def test_of_mixed_scans_only_the_sheet_gives_values(source, expected):
    twins = [HEAD, ABDOMEN, finding("HC", 270), finding("AC", 240)]
    assert values(exam_of(twins, ("FL", 61, source))) == expected


@pytest.mark.parametrize(("mm", "is_told"), [(319, False), (323, True)])
def test_a_reported_value_that_differs_from_ours_is_told_of(mm, is_told):
    exam = exam_of(GOOD, ("HC", mm, SHEET))
    assert (values(exam)["HC"], "reported-differs" in codes(exam.notices)) == (300, is_told)


def test_preferred_reported_values_say_which_of_their_flags_ours_would_not_raise():
    exam = exam_of(GOOD, ("AC", 240, SHEET), prefers_reported=True)
    assert values(exam) == {"HC": 300, "AC": 240, "FL": 61}
    assert "AC:below-3rd" in named(exam.flags)
    assert "flag-not-shared" in codes(exam.notices)
    agreeing = exam_of(
        [HEAD, finding("AC", 240.1), FEMUR], ("AC", 240, SHEET), prefers_reported=True
    )
    assert "flag-not-shared" not in codes(agreeing.notices)


@pytest.mark.parametrize(
    ("bones", "femur_mm", "is_unconfirmed", "is_asked"),
    [
        ([finding("FL", 58), finding("FL", 61, **DOUBTFUL)], 58, False, False),
        ([finding("FL", 53), finding("FL", 61, **DOUBTFUL)], 61, True, True),
        ([finding("FL", 53), finding("FL", 61)], 61, True, True),
        ([finding("FL", 53), finding("FL", 61, **ACCEPTED)], 61, False, False),
        ([finding("FL", 53, **ACCEPTED), finding("FL", 61, **DOUBTFUL)], 53, False, False),
        ([finding("FL", 53, chosen=True), finding("FL", 61)], 53, False, False),
        ([FEMUR, finding("FL", 53, **DOUBTFUL)], 61, False, True),
        ([FEMUR, finding("FL", 53, quality={Criterion.LEVEL: False})], 61, False, False),
        ([finding("FL", 61, **ACCEPTED), finding("FL", 53, **DOUBTFUL)], 61, False, False),
        ([FEMUR, finding("FL", 40, **DOUBTFUL)], 61, False, False),
        ([FEMUR, finding("FL", 66, **DOUBTFUL)], 66, True, True),
        ([FEMUR, candidate("FL", 66)], 61, False, False),
        ([FEMUR, FEMUR, finding("FL", 66, **DOUBTFUL)], 61, False, False),
        ([FEMUR, finding("FL", 85, **DOUBTFUL)], 61, False, False),
        ([finding("FL", 53), finding("FL", 53), candidate("FL", 61)], 61, True, True),
    ],
)
def test_of_two_long_bones(bones, femur_mm, is_unconfirmed, is_asked):
    exam = exam_of([HEAD, ABDOMEN, *bones])
    assert (values(exam)["FL"], "FL" in exam.unconfirmed) == (femur_mm, is_unconfirmed)
    assert ("two-long-bones" in codes(exam.notices)) == is_asked


def test_two_bones_that_were_both_accepted_are_a_conflict():
    exam = exam_of([HEAD, finding("FL", 53, **ACCEPTED), finding("FL", 61, **ACCEPTED)])
    assert codes(exam.conflicts) == ["repeats-disagree"]


def second(hc=None, ac=None, fl=None, **fields):
    sizes = {"HC": hc, "AC": ac, "FL": fl}
    return [finding(name, mm, **fields) for name, mm in sizes.items() if mm]


@pytest.mark.parametrize(
    ("more", "is_mixed"),
    [
        (second(283, 269), False),
        (second(278, 264), True),
        (second(323, 307, **DOUBTFUL), True),
        (second(278, 307, **DOUBTFUL), False),
        (second(190, 175, **DOUBTFUL), True),
        (second(175, 160, **DOUBTFUL), False),
        (second(175, 160), True),
        (second(278, 178, **DOUBTFUL), True),
        (second(296, 240), False),
        (second(293, 240), True),
        (second(293, 240, 60.5), False),
        (second(270, fl=59), False),
        (second(270, 275, 59), True),
        (second(270, 278, 59), False),
        (second(270, subplane="trans-cerebellum") + second(ac=240), False),
        (second(ac=240) + second(fl=53, quality={Criterion.LEVEL: False}), False),
        (second(270, chosen=True) + second(ac=240), False),
        (second(301, 286) + second(302, 287) + second(293, 240), False),
    ],
)
def test_what_is_a_sign_of_two_fetuses(more, is_mixed):
    assert ("mixed-fetuses" in codes(exam_of(GOOD + more).conflicts)) == is_mixed


@pytest.mark.parametrize(
    ("share", "source", "is_mixed"),
    [
        (0.91, SR, False),
        (0.87, SR, True),
        (1.14, SR, True),
        (0.58, SR, False),
        (0.87, SHEET, False),
    ],
)
def test_a_report_of_another_size_is_a_sign_too(share, source, is_mixed):
    exam = exam_of(GOOD, ("HC", 300 * share, source), ("AC", 285 * share, source))
    assert ("mixed-fetuses" in codes(exam.conflicts)) == is_mixed


@pytest.mark.parametrize(
    ("shares", "is_mixed"),
    [
        ((0.97, 0.97, 0.97), True),
        ((1.03, 1.03, 1.03), True),
        ((0.98, 0.97, 0.97), False),
        ((1.03, 1.03, 1.02), False),
        ((0.97, 0.97, 0), False),
    ],
)
def test_so_is_a_second_folder_in_which_every_size_differs_alike(shares, is_mixed):
    sizes = [mm * share for mm, share in zip((300, 285, 61), shares, strict=True)]
    exam = exam_of(GOOD + second(*sizes, source="other/scan.png"))
    assert ("mixed-fetuses" in codes(exam.conflicts)) == is_mixed


@pytest.mark.parametrize(
    ("typed", "conflicts", "flags"),
    [
        ({"hc_mm": 420}, [], set()),
        ({"hc_mm": 421}, ["impossible-size"], {"HC:above-97th"}),
        ({"hc_mm": 630, "ac_mm": 460}, ["impossible-size"], {"HC:above-97th"}),
        ({"hc_mm": 631}, ["impossible-size"], set()),
        ({"hc_mm": 450, "ac_mm": 470}, ["impossible-size", "impossible-size"], set()),
        ({"fl_mm": 3}, [], set()),
        ({"fl_mm": 2.9}, ["impossible-size"], set()),
        ({"hc_mm": 200, "bpd_mm": 40}, [], set()),
        ({"hc_mm": 200, "bpd_mm": 39}, ["impossible-size"], set()),
        ({"hc_mm": 200, "bpd_mm": 67}, [], set()),
        ({"hc_mm": 200, "bpd_mm": 68}, ["impossible-size"], set()),
        ({"hc_mm": 300, "fl_mm": 6.1}, ["wrong-unit"], set()),
        ({"fl_mm": 6.1}, [], set()),
        ({"fl_mm": 6.1, "age": AGE}, ["wrong-unit"], set()),
    ],
)
def test_what_cannot_be_right(typed, conflicts, flags):
    exam = assess(**typed)
    assert (codes(exam.conflicts), named(exam.flags)) == (conflicts, flags)


def test_a_length_in_centimetres_is_shown_and_tried_in_millimetres():
    exam = assess(hc_mm=300, ac_mm=285, fl_mm=5.2, age=AGE)
    assert "give 52 or 5.2cm" in exam.conflicts[0].message
    assert "FL:below-3rd" in named(exam.possible_flags)
    assert assess(hc_mm=300, ac_mm=285, fl_mm=6.1, age=AGE).possible_flags == ()


@pytest.mark.parametrize(
    ("views", "unconfirmed"),
    [
        ([HEAD, finding("FL", 40)], ("HC", "FL")),
        ([HEAD, finding("FL", 40, **DOUBTFUL)], ("FL",)),
        ([HEAD, candidate("FL", 40)], ("FL",)),
        ([HEAD, finding("FL", 40, **ACCEPTED)], ("HC",)),
        ([finding("HC", 300, **DOUBTFUL), ABDOMEN, finding("FL", 40)], ("FL",)),
    ],
)
def test_which_of_two_lengths_that_do_not_fit_is_doubted(views, unconfirmed):
    assert exam_of(views).unconfirmed == unconfirmed


def test_only_a_candidates_flag_says_that_its_view_is_unconfirmed():
    def says_so(femur):
        flags = exam_of([HEAD, ABDOMEN, femur]).flags
        return any("view is unconfirmed" in flag.message for flag in flags)

    assert (says_so(candidate("FL", 40)), says_so(finding("FL", 40))) == (True, False)


def test_a_withheld_head_is_not_a_missing_one_but_a_candidate_is():
    assert exam_of([HEAD, finding("HC", 250), ABDOMEN, FEMUR]).weight is None
    without = exam_of([ABDOMEN, FEMUR])
    with_candidate = exam_of([candidate("HC", 300), ABDOMEN, FEMUR])
    assert (with_candidate.weight, with_candidate.age) == (without.weight, without.age)
    assert without.age.inputs == ("AC", "FL")


@pytest.mark.parametrize(
    ("other_mm", "expected"),
    [(288, set()), (258, {"AC:below-10th"}), (240, {"AC:below-3rd"}), (900, set())],
)
def test_a_losing_value_raises_the_flags_that_it_would(other_mm, expected):
    exam = exam_of([ABDOMEN], ("AC", other_mm, SHEET))
    assert named(exam.possible_flags) == expected


def test_a_possible_flag_repeats_none_that_is_raised_and_tries_both_extremes():
    assert exam_of([finding("AC", 245)], ("AC", 260, SHEET)).possible_flags == ()
    both = exam_of([finding("AC", 240), finding("AC", 330)])
    assert named(both.possible_flags) == {"AC:below-3rd", "AC:above-97th"}


@pytest.mark.parametrize(("ac_mm", "is_discordant"), [(255, False), (245, True)])
def test_twins_are_discordant_from_a_fifth_of_the_larger(ac_mm, is_discordant):
    twins = second(300, 285, 61, fetus="A") + second(295, ac_mm, 60, fetus="B")
    first, other = assess_all(twins, age=AGE)
    percent = 100 * (1 - other.weight.grams / first.weight.grams)
    assert first.discordance_percent == pytest.approx(percent)
    assert ("discordant" in codes(first.flags)) == is_discordant == (percent >= 20)


def test_twins_without_femurs_are_compared_by_the_formula_that_their_age_allows():
    twins = second(300, 285, fetus="A") + second(280, 240, fetus="B")
    assert "discordant" in codes(assess_all(twins, age=AGE)[0].flags)
    twins += second(fl=61, fetus="A")
    assert "discordance-formula" in codes(assess_all(twins, age=AGE)[0].notices)


def test_a_twins_unconfirmed_abdomen_makes_them_possibly_discordant():
    small = second(300, fl=61, fetus="B") + second(ac=190, fetus="B")
    first, _ = assess_all(second(300, 285, 61, fetus="A") + small, age=AGE)
    assert (first.discordance_percent, codes(first.possible_flags)) == (None, ["discordant"])


@pytest.mark.parametrize(("age", "is_offered"), [("13w6d", False), ("17w6d", True)])
def test_another_chart_is_offered_only_if_it_covers_that_age(age, is_offered):
    exam = assess(hc_mm=140, ac_mm=120, fl_mm=25, age=age)
    (notice,) = [n for n in exam.notices if n.code in ("outside-chart", "no-weight-centile")][:1]
    assert ("--chart" in notice.text()) == is_offered


def test_a_pocket_of_nothing_agrees_with_no_other_depth():
    assert values(exam_of([], ("DVP", 0, SHEET)))["DVP"] == 0
    assert (gap(0, 0), gap(0, 30), gap(30, 0)) == (0, math.inf, math.inf)


@pytest.mark.parametrize(("reported", "is_listed"), [(1.254, False), (1.4, True)])
def test_a_derived_ratio_replaces_a_reported_one_which_is_listed_if_it_differs(reported, is_listed):
    indices = ("MCA_PI", 1.5, SR), ("UA_PI", 1.2, SR), ("UA_RI", 0.7, SR)
    exam = exam_of([], *indices, ("CPR", reported, SR))
    assert (exam.measurements["CPR"].value, bool(exam.values_not_used)) == (1.25, is_listed)
    assert exam.measurements["UA_EDF"].is_derived


def test_a_limit_holds_from_its_first_day():
    first_week, _ = LIMITS["DVP"].weeks
    assert codes(assess(values={"DVP": 10}, age=f"{first_week:g}w0d").flags) == ["oligohydramnios"]


def test_a_flag_names_a_length_briefly_and_gives_its_true_ratio():
    messages = [flag.message for flag in exam_of([HEAD, ABDOMEN, finding("FL", 40)]).flags]
    assert any(message.startswith("FL is below") for message in messages)
    assert any("FL/HC 0.13" in message for message in messages)


def test_a_weight_that_has_its_centile_is_not_said_to_lack_one():
    exam = assess(hc_mm=370, ac_mm=370, fl_mm=76, age="40w3d")
    assert "EFW" in exam.growth
    assert "no-weight-centile" not in codes(exam.notices)


def test_a_chart_is_offered_up_to_its_last_day():
    exam = assess(hc_mm=345, ac_mm=355, fl_mm=75, age="41w0d", chart="who")
    assert any("--chart intergrowth" in notice.text() for notice in exam.notices)


def test_twins_that_are_discordant_are_not_also_possibly_so():
    big = second(300, 285, 61, fetus="A")
    small = second(280, 235, fetus="B") + second(fl=35, fetus="B")
    first, _ = assess_all(big + small, age=AGE)
    assert (codes(first.flags), first.possible_flags) == (["discordant"], ())


def test_ratios_and_ranges_follow_from_the_lengths():
    exam = assess(hc_mm=180, bpd_mm=50, ofd_mm=64, ac_mm=150, fl_mm=32)
    assert (exam.ratios["HC/AC"], exam.ratios["cephalic_index"]) == (1.2, 78.125)
    assert exam.age.two_sd_days == pytest.approx(7 * 1.4)
    grams = exam.weight.grams
    assert exam.weight.range_g == pytest.approx((0.854 * grams, 1.146 * grams))


def test_a_flag_gives_its_z_score():
    assert "(z -" in assess(ac_mm=240, age=AGE).flags[0].message


def test_an_odd_view_is_told_of():
    assert "odd-views" in codes(exam_of([HEAD, HEAD, finding("HC", 330)]).notices)


def test_the_ratios_of_a_beating_heart_may_differ_more_than_lengths():
    views = [
        Result(
            source=f"{ratio}",
            plane="thorax",
            measurements={"CTR_diameter": Measurement(value=ratio)},
        )
        for ratio in (0.45, 0.55)
    ]
    assert exam_of(views).ratios["CTR_diameter"] == pytest.approx(0.5)


def test_a_peak_velocity_is_read_at_the_dated_age():
    exam = assess(values={"MCA_PS": 40}, age="19w0d")
    assert exam.flags


def test_a_length_is_taken_for_centimetres_from_the_first_charted_week_on():
    assert codes(assess(fl_mm=1.7, age="15w3d").conflicts) == ["wrong-unit"]
