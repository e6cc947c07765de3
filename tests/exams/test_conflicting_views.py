"""No odd view vetoes an exam, and no weak view hides a fetus."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import UsageError, assess, assess_all, obstetrics
from fetometry.exams.assessing import assess_each
from fetometry.exams.evidence import Evidence
from fetometry.model.errors import uncertain_view
from fetometry.model.observations import Observation, Source
from fetometry.model.vocabulary import ChartName, Subplane, Verdict
from fetometry.reports import capture
from fetometry.reports.exam_terminal import terminal_report
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.html import html_report
from fetometry.review import page_data
from tests.exams.made_up import csv_text, image, sr_text, study
from tests.support import finding

HEAD, ABDOMEN, FEMUR = GOOD = [finding("HC", 300), finding("AC", 285), finding("FL", 61)]
AGE = "32w4d"


def values(exam):
    return {name: round(pooled.value, 1) for name, pooled in exam.measurements.items()}


def named(flags):
    return {f"{flag.measure}:{flag.code}" for flag in flags}


def candidate(result):
    return result.as_candidate(uncertain_view(result.plane))


def with_sheet(results, **reported_mm):
    given = tuple(Observation(name, mm, Source.SHEET) for name, mm in reported_mm.items())
    case = Evidence(results=tuple(results), observations=given)
    return assess_each([case], ChartName.INTERGROWTH)[0]


@given(st.sampled_from(GOOD), st.sampled_from([0.6, 0.88, 0.92, 1.08, 1.5]), st.randoms())
def test_the_majority_counts_and_the_odd_view_is_listed(good, factor, random):
    ((name, length),) = good.measurements.items()
    more = [finding(name, length.mm * each) for each in (0.995, 1.005, factor)]
    exam = assess(random.sample(GOOD + more, 6), age=AGE)
    assert (values(exam), exam.conflicts, exam.unconfirmed) == (values(assess(GOOD)), (), ())
    assert [view.result for view in exam.views if view.left_out] == more[-1:]


def test_two_views_that_disagree_cost_only_their_own_value_and_both_are_tried():
    exam = assess([*GOOD, finding("AC", 235)], age=AGE)
    assert (values(exam), exam.weight) == ({"HC": 300, "FL": 61}, None)
    assert exam.conflicts[0].code == "repeats-disagree"
    assert {"AC:below-3rd", "EFW:below-3rd"} <= named(exam.possible_flags)


@pytest.mark.parametrize(
    "twin",
    [
        [finding("HC", 270), finding("AC", 240)],
        [finding("HC", 290), finding("AC", 240, doubtful=True), finding("FL", 59)],
        [finding("HC", 293), candidate(finding("AC", 240))],
        [finding("AC", 240, doubtful=True), finding("FL", 53, doubtful=True)],
        [candidate(finding("HC", 335)), candidate(finding("FL", 69))],
    ],
)
def test_a_second_set_of_sizes_is_a_second_fetus_however_weak_its_views(twin):
    exam = assess(GOOD + twin, age=AGE)
    assert (exam.conflicts[0].code, exam.measurements) == ("mixed-fetuses", {})
    assert "EFW" in {flag.measure for flag in exam.possible_flags}


def test_a_twin_is_not_outvoted():
    repeats = [finding("HC", 301), finding("AC", 286), finding("FL", 61.2)]
    exam = assess([*GOOD, *repeats, finding("HC", 270), finding("AC", 240)])
    assert exam.conflicts[0].code == "mixed-fetuses"


@pytest.mark.parametrize(
    "others",
    [
        [finding("HC", 270, doubtful=True), finding("AC", 320, doubtful=True)],
        [finding("HC", 270, subplane=Subplane.CEREBELLAR), finding("AC", 240, doubtful=True)],
        [finding("HC", 95, doubtful=True), finding("AC", 80, doubtful=True)],
        [finding("HC", 302), finding("AC", 240, doubtful=True)],
    ],
)
def test_odd_views_that_make_no_second_fetus_veto_nothing(others):
    assert assess(GOOD + others).weight


def test_sibling_folders_whose_every_size_differs_are_two_fetuses():
    left = study(folder="study/left")
    (exam,) = assess_all(left + study(175, 147, 30.4, "study/right"))
    assert exam.conflicts[0].code == "mixed-fetuses"
    assert assess_all(left + study(175, 156, 30.4, "study/again"))[0].weight


@pytest.mark.parametrize(
    "names", [("Twin I", "Twin II"), ("twin_one", "twin_two"), ("A twin", "Twin B (upper)")]
)
def test_folders_that_name_twins_are_two_fetuses(names):
    exams = assess_all([each for name in names for each in study(folder=f"study/{name}")])
    assert [(exam.fetus, exam.discordance_percent) for exam in exams] == [("A", 0), ("B", 0)]


@pytest.mark.parametrize("femur", [replace(FEMUR, doubtful=True), FEMUR, candidate(FEMUR)])
def test_a_humerus_does_not_flag_a_normal_fetus_and_the_bones_go_to_review(femur):
    exam = assess([HEAD, ABDOMEN, finding("FL", 54), femur], age=AGE)
    assert (values(exam)["FL"], exam.unconfirmed, exam.flags) == (61, ("FL",), ())
    assert exam.notices[0].code == "two-long-bones"
    assert "FL:below-3rd" in named(exam.possible_flags)


@pytest.mark.parametrize(("accepted", "other"), [(61, 54), (54, 61)])
def test_review_settles_which_bone_is_the_femur(accepted, other):
    bones = finding("FL", accepted, review=Verdict.ACCEPTED), finding("FL", other, doubtful=True)
    exam = assess([HEAD, ABDOMEN, *bones])
    assert (values(exam)["FL"], exam.unconfirmed) == (accepted, ())


def test_a_doubtful_femur_that_is_far_too_short_is_unconfirmed_and_flagged_and_blames_no_other():
    exam = assess([HEAD, finding("FL", 43, doubtful=True)], age=AGE)
    assert exam.unconfirmed == ("FL",)
    assert named(exam.flags) == {"FL:below-3rd", "FL:out-of-proportion"}


def test_a_candidate_is_shown_as_unconfirmed_with_what_it_would_raise():
    exam = assess([HEAD, candidate(finding("AC", 240)), FEMUR], age=AGE)
    assert (values(exam)["AC"], exam.unconfirmed, exam.weight) == (240, ("AC",), None)
    assert exam.flags[0].message.endswith("Its view is unconfirmed.")
    assert "EFW:below-3rd" in named(exam.possible_flags)
    assert (exam.refused_views, exam.age.inputs) == ((), ("HC", "FL"))
    assert "candidate, unconfirmed" in terminal_report(exam)


def test_a_candidate_never_counts_beside_a_better_view_nor_unsettles_good_ones():
    assert values(assess([*GOOD, candidate(finding("AC", 280))]))["AC"] == 285
    exam = assess([HEAD, candidate(finding("AC", 150)), candidate(finding("FL", 33))])
    assert exam.unconfirmed == ("AC", "FL")


def test_a_candidate_is_only_a_comment_in_the_sr():
    text = sr_text(assess_all([*study(fl=None), candidate(image("FL", 31.7))]))
    assert "11963-6" not in text and "FL 31.7 mm, a candidate" in text


def test_the_operators_value_confirms_a_view_or_takes_its_place():
    scans = [HEAD, ABDOMEN, candidate(FEMUR)]
    confirmed, replaced = with_sheet(scans, FL=62), with_sheet(scans, FL=68)
    assert (values(confirmed)["FL"], values(replaced)["FL"]) == (61, 68)
    assert confirmed.weight.formula == replaced.weight.formula == "Hadlock 1985 (HC, AC, FL)"
    assert replaced.notes[0].startswith("FL is 61.0 mm on the scans")
    short = with_sheet([HEAD, ABDOMEN, finding("FL", 40)], FL=41)
    assert (values(short)["FL"], short.unconfirmed) == (40, ())
    assert named(short.flags) == {"FL:out-of-proportion"}


def test_a_reported_value_that_stands_in_is_checked_too():
    assert values(with_sheet([HEAD, ABDOMEN, finding("FL", 6.1)], FL=61))["FL"] == 61
    assert with_sheet([HEAD, ABDOMEN, finding("FL", 6.1)], FL=610).withheld == {"FL"}


def test_every_output_says_what_a_losing_value_would_flag():
    tags = {"LastMenstrualDate": "20260122"}
    (exam,) = assess_all([*study(**tags), image("AC", 125, tags=tags, doubtful=True)])
    assert exam.flags == ()
    words = "the unused AC 125.0 mm of scan 4, EFW, AC would be below the 3rd centile"
    outputs = (
        *(write(exam) for write in (terminal_report, html_report, sr_text)),
        exam.to_json(),
        csv_text([exam]),
        json.dumps(page_data.assessment([exam], [exam])),
        " ".join(cells[0] for cells, _ in capture._summary(exam)),
    )
    assert [words in output for output in outputs] == [True] * len(outputs)


def test_a_value_in_centimetres_is_tried_in_millimetres():
    exam = assess(hc_mm=300, ac_mm=24, fl_mm=61, age=AGE)
    assert named(exam.possible_flags) == {"AC:below-3rd", "EFW:below-3rd"}


def twins(first, second, **options):
    results = study(*first, "study/fetus A") + study(*second, "study/fetus B")
    return assess_all(results, **options)


@pytest.mark.parametrize(("ac", "is_discordant"), [(228, False), (226, True)])
def test_twins_are_discordant_from_20_percent(ac, is_discordant):
    for exam in twins((285, 265, 57), (285, ac, 57)):
        assert (exam.discordance_percent >= 20) == is_discordant
        assert ("EFW:discordant" in named(exam.flags)) == is_discordant


def test_twins_are_compared_by_a_formula_that_both_allow_or_it_is_said_why_not():
    a, _ = twins((285, 265, 57), (None, 222, 52))
    grams = obstetrics.hadlock_weight_g(ac_mm=[265, 222], fl_mm=[57, 52])
    assert a.discordance_percent == pytest.approx(100 * (1 - grams[1] / grams[0]))
    assert "Hadlock 1985 (AC, FL)" in a.notes[-1]
    assert twins((285, 265, 57), (262, None, 52))[0].notices[-1].code == "no-discordance"


def test_an_unconfirmed_twin_may_be_discordant():
    small = [*study(280, None, 56, "study/fetus B"), candidate(image("AC", 215, "study/fetus B"))]
    a, _ = assess_all(study(285, 265, 57, "study/fetus A") + small)
    assert (a.discordance_percent, named(a.possible_flags)) == (None, {"EFW:discordant"})


@pytest.mark.parametrize("typed", [{"fl_mm": 57}, {"sex": "male"}])
def test_what_is_typed_never_goes_to_both_twins(typed):
    with pytest.raises(UsageError, match="one fetus"):
        twins((285, 265, 57), (262, 222, 52), **typed)


@pytest.mark.parametrize("chart", list(ChartName))
def test_past_a_charts_end_a_small_or_large_fetus_is_still_flagged(chart):
    small = assess(hc_mm=315, ac_mm=290, fl_mm=66, age="41w1d", chart=chart)
    assert ("AC" in small.growth, "AC:below-3rd" in named(small.flags)) == (False, True)
    assert "EFW" in {flag.measure for flag in small.flags}
    large = assess(hc_mm=360, ac_mm=410, fl_mm=78, age="41w1d", chart=chart)
    assert "AC:above-97th" in named(large.flags)
    assert assess(hc_mm=340, ac_mm=352, fl_mm=74, age="41w1d", chart=chart).flags == ()


def test_a_head_too_large_for_our_range_is_flagged_unless_the_scale_is_wrong():
    exam = assess([finding("HC", 440), ABDOMEN, FEMUR])
    assert (exam.withheld, named(exam.flags)) == ({"HC"}, {"HC:above-97th"})
    assert assess([finding("HC", 600), finding("AC", 570), finding("FL", 122)]).flags == ()


@pytest.mark.parametrize("chart", list(ChartName))
def test_a_wrong_date_is_noticed_on_every_chart(chart):
    exam = assess(hc_mm=175, ac_mm=150, fl_mm=33, age="30w", chart=chart)
    assert exam.notices[-1].code == "check-dates"


def test_a_charts_caption_is_of_this_visit_and_no_other_stands_in():
    early = assess(hc_mm=175, ac_mm=150, fl_mm=33, age="20w", scan_date="2026-03-02")
    late = assess(hc_mm=250, ac_mm=200, age="30w", scan_date="2026-05-11")

    def captions(**current):
        plots = growth_plots([early, late], ("EFW", "AC"), **current)
        return [plot.series[0].caption for plot in plots]

    assert captions() == ["no centile, 11 May 2026", "centile <1, 11 May 2026"]
    assert captions(current=[early])[1] == "centile 62, 2 Mar 2026"


def test_twins_that_pass_for_repeats_cannot_hide_the_smaller():
    def exam_of(*scans):
        (exam,) = assess_all(list(scans), age="20w4d")
        return exam

    exam = exam_of(*study(180, 151, 32.5), *study(174, 143, 32.4))
    assert not (exam.flags or exam.conflicts)
    assert ("AC", "below-10th") in {(flag.measure, flag.code) for flag in exam.possible_flags}
    assert not exam_of(*study(180, 151, 32.5), *study(179, 143, 32.4)).possible_flags


def test_unsorted_twins_that_would_be_discordant_say_so():
    (exam,) = assess_all([*study(182, 153, 32), *study(165, 132, 28)], age="20w4d")
    assert "discordant" in {flag.code for flag in exam.possible_flags}
