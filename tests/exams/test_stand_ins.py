"""When one value stands in for another, and when repeats have a majority."""

import pytest

from fetometry import assess
from fetometry.exams.assessing import assess_each, size_claims
from fetometry.exams.choice import majority
from fetometry.exams.choosing import choose, consult_operator, fill_gaps
from fetometry.exams.evidence import Evidence
from fetometry.model.observations import Observation, Source
from tests.exams.made_up import image
from tests.exams.test_edges_of_choosing import (
    ABDOMEN,
    DOUBTFUL,
    FEMUR,
    GOOD,
    HEAD,
    SHEET,
    SR,
    candidate,
    codes,
    exam_of,
    values,
)
from tests.exams.test_limits_of_values import HEADS_AT_ODDS
from tests.support import finding


def test_no_evidence_gives_no_exam_and_no_claim():
    assert assess_each([], "intergrowth") == size_claims([]) == []


@pytest.mark.parametrize(
    ("repeats", "agreed"),
    [((4, 5), [4, 5]), ((4, 5, 9), [4, 5]), ((1, 4, 4.5, 5, 9), [4, 4.5, 5])],
)
def test_any_majority_counts_up_to_the_very_gap_that_is_allowed(repeats, agreed):
    found = majority([Observation("FL", value, SR) for value in repeats], max_gap=0.25)
    assert [each.value for each in found] == agreed


@pytest.mark.parametrize("source", [Source.TYPED, SR])
def test_a_value_that_stands_in_for_views_at_odds_is_not_withheld(source):
    exam = exam_of(HEADS_AT_ODDS, ("HC", 305, source))
    assert (values(exam), exam.withheld) == ({"HC": 305}, set())
    assert codes(exam.conflicts) == ["repeats-disagree"]


def test_the_operators_values_call_for_a_second_check_only_if_they_change_something():
    def choice_of(*results):
        return choose(Evidence(results=results, observations=(Observation("HC", 301, SR),)))

    assert not consult_operator(choice_of(HEAD)) and not fill_gaps(choice_of(HEAD))
    assert consult_operator(choice_of(candidate("HC", 300)))


def test_a_view_that_is_left_out_gives_none_of_its_lengths():
    exam = exam_of([image("HC", 300), image("HC", 302), image("HC", 340)])
    assert values(exam) == {"HC": 301, "BPD": 84.9, "OFD": 106.6}
    assert "odd-views" not in codes(exam_of(GOOD).notices)


def test_with_nothing_to_compare_them_with_two_bones_outvote_a_longer_one():
    assert values(exam_of([finding("FL", 50), finding("FL", 51), FEMUR])) == {"FL": 50.5}


def test_a_bone_is_longer_only_if_it_is_far_from_the_mean_of_those_that_agree():
    bones = [finding("FL", 56), finding("FL", 59), finding("FL", 61, **DOUBTFUL)]
    assert values(exam_of([HEAD, ABDOMEN, *bones]))["FL"] == 57.5


def test_a_bone_that_nobody_chose_does_not_settle_between_two_that_were_chosen():
    chosen = [finding("FL", mm, chosen=True) for mm in (40, 61)]
    assert exam_of([*chosen, finding("FL", 50)]).withheld == {"FL"}


def test_a_derived_index_takes_the_source_of_the_cerebral_artery():
    indices = ("MCA_PI", 1.8, SHEET), ("UA_PI", 0.9, SR)
    assert exam_of([], *indices).measurements["CPR"].source == SHEET
    (calculated,) = exam_of([], *indices, ("CPR", 1, Source.TYPED)).values_not_used
    assert (calculated.value, calculated.source) == (2, SHEET)


def test_an_impossible_head_in_one_exam_lets_no_impossible_bpd_pass_in_the_next():
    huge_head = Evidence(results=(image("HC", 700),))
    huge_bpd = Evidence(observations=(Observation("BPD", 200, SR, calipers="outer-outer"),))
    assert [exam.measurements for exam in assess_each([huge_head, huge_bpd], "who")] == [{}, {}]


def test_a_length_of_an_embryo_is_not_taken_for_centimetres():
    assert codes(assess(hc_mm=12).conflicts) == ["impossible-size"]
