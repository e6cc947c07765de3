"""What an exam says of a value that it does not use, or cannot place on a chart."""

import pytest

from fetometry import assess, assess_all
from fetometry.model.observations import Source
from tests.exams.made_up import image
from tests.exams.test_edges_of_choosing import GOOD, HEAD, SR, candidate, codes, exam_of
from tests.exams.test_limits_of_values import note
from tests.sources.reports import report, section


def test_an_exam_says_which_of_its_values_are_unconfirmed():
    assert "from AC until" in note(exam_of([HEAD, candidate("AC", 285)]), "unconfirmed")


def test_a_reported_zero_is_listed_but_is_not_called_another_length():
    exam = exam_of(GOOD, ("HC", 0, SR))
    assert (len(exam.values_not_used), exam.notices) == (1, ())


def test_a_reported_length_that_differs_is_not_said_to_be_calculated_or_to_lack_calipers():
    exam = exam_of([], ("HC", 300, Source.TYPED), ("HC", 260, SR))
    assert note(exam, "reported-differs") == (
        "HC is 260.0 mm in the scanner's report, but 300.0 mm is used."
    )
    head = image("HC", 300)
    assert "bpd-calipers-unknown" not in codes(exam_of([head], ("BPD", 85, SR)).notices)


def test_an_exam_with_no_length_has_nothing_to_say_of_formulas_or_of_uterine_arteries():
    assert exam_of([], ("FHR", 140, SR)).notices == ()


def test_a_length_is_too_small_to_weigh_only_below_its_limit_and_without_another_weight():
    def is_too_small(**typed):
        return "outside-weight-formula" in codes(assess(**typed).notices)

    assert is_too_small(ac_mm=59) and not is_too_small(ac_mm=60)
    assert not is_too_small(hc_mm=75, bpd_mm=19, ac_mm=60, fl_mm=7)


@pytest.mark.parametrize(
    ("typed", "chart", "code", "advice"),
    [
        ({"hc_mm": 340, "age": "41w0d"}, "who", "outside-chart", "No chart here can."),
        ({"hc_mm": 80, "age": "13w0d"}, "who", "outside-chart", "No chart here can."),
        ({"values": {"HL": 68}, "age": "42w1d"}, "who", "outside-chart", "No chart here can."),
        ({"hc_mm": 300, "ac_mm": 285, "age": "32w"}, "who", "no-weight-centile", "2017"),
        ({"hc_mm": 200, "ac_mm": 175, "age": "22w"}, "who", "no-weight-centile", "2017"),
    ],
)
def test_another_chart_is_offered_only_if_it_covers_that_size_at_that_age(
    typed, chart, code, advice
):
    assert advice in note(assess(**typed, chart=chart), code)


def test_an_ofd_needs_no_centile_from_a_chart_that_has_no_curve_for_it():
    assert "outside-chart" not in codes(assess(ofd_mm=105, age="32w", chart="who").notices)


@pytest.mark.parametrize(("model", "is_told"), [("net-adapted-1a2b", True), ("net-1a2b", False)])
def test_an_exam_says_when_an_adapted_model_measured_it(model, is_told):
    exam = exam_of([image("HC", 300, model=model)])
    assert ("adapted-model" in codes(exam.notices)) == is_told


def test_no_flag_is_put_down_to_repeats_that_do_not_scatter():
    with_a_slip = report(section(HC=3000, AC=220, FL=50))
    (exam,) = assess_all([with_a_slip], age="32w4d", chart="hadlock")
    assert exam.withheld == {"HC"}
    assert not any("repeats" in flag.notice.text() for flag in exam.possible_flags)
