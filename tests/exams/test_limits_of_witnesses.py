"""What a size, a drawn length or a range in words can settle, from both sides of each rule."""

import pytest

from fetometry import assess_all
from fetometry.model.observations import Source, StatedRange
from tests.exams.made_up import study
from tests.exams.test_dating import LMP, SIZE, claim, outcome
from tests.exams.test_edges_of_choosing import codes, exam_of, named, values

DRAWN, TYPED = Source.REVIEW, Source.TYPED


def test_drawn_lengths_count_each_for_itself_and_yield_only_to_a_typed_one():
    drawn = ("NT", 2, DRAWN), ("cervix", 30, DRAWN), ("cervix", 20, Source.SR)
    assert values(exam_of([], *drawn)) == {"NT": 2, "cervix": 30}
    exam = exam_of([], *drawn, ("NT", 3, TYPED))
    assert values(exam) == {"NT": 3, "cervix": 30}
    assert sorted(each.value for each in exam.values_not_used) == [2, 20]


@pytest.mark.parametrize("is_sure", [True, False])
def test_a_range_beyond_a_limit_is_a_flag_only_if_it_is_sure(is_sure):
    exam = exam_of(ranges=(StatedRange("DVP", 0, 19, "<2", is_sure),))
    raised = named(exam.flags), named(exam.possible_flags)
    assert raised.index({"DVP:oligohydramnios"}) == (0 if is_sure else 1) and set() in raised


@pytest.mark.parametrize(
    ("shifts", "winner"),
    [((0, -15), None), ((0, -60), (LMP, 0)), ((0, 15), (LMP, 0)), ((-15, 30), None)],
)
def test_an_early_size_rules_out_an_lmp_only_if_no_small_fetus_could_have_it(shifts, winner):
    lmps = [claim(LMP, shift, week) for shift, week in zip(shifts, (20, 24), strict=True)]
    assert outcome(*lmps, claim(SIZE, week=20))[0] == winner


def test_without_a_size_a_typed_lmp_may_still_be_of_another_calendar():
    results = study(hc=None, ac=None, fl=3.5, LastMenstrualDate="20260122")
    assert assess_all(results, lmp="2026-02-15")[0].dating is None
    assert assess_all(results, lmp="2026-02-15", scan_date="2026-06-15")[0].dating.age_days == 120


@pytest.mark.parametrize(
    ("edd", "age_days"), [("2026-11-22", None), ("2026-11-03", 139), ("2026-10-05", 168)]
)
def test_a_typed_due_date_falls_only_if_the_fetus_has_outgrown_it_and_fits_the_header(
    edd, age_days
):
    (exam,) = assess_all(study(LastMenstrualDate="20260122"), edd=edd)
    assert (exam.dating and exam.dating.age_days) == age_days


@pytest.mark.parametrize(("lmp", "age_days"), [("2026-01-22", 144), ("2025-12-29", None)])
def test_an_anonymised_header_with_no_lmp_gives_its_day_only_if_the_size_bears_it_out(
    lmp, age_days
):
    (exam,) = assess_all(study(PatientIdentityRemoved="YES"), lmp=lmp)
    assert (exam.dating and exam.dating.age_days) == age_days
    assert ("header-scan-date" in codes(exam.notices)) == bool(age_days)
    assert ("EFW:below-3rd" in named(exam.possible_flags)) == (age_days is None)
