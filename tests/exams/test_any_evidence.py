"""Whatever else an exam holds, a sign of a small fetus is never lost, and no view goes unlisted."""

import random

import pytest

from fetometry import obstetrics
from fetometry.exams.assessing import assess_each
from fetometry.exams.dating import settle
from fetometry.exams.evidence import Evidence
from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.errors import uncertain_view
from fetometry.model.observations import REPORTED, Observation, Source
from fetometry.model.vocabulary import ChartName, Criterion, Subplane, Verdict
from fetometry.reports.exam_terminal import terminal_report
from tests.support import finding

AGE_DAYS = 210
MEDIANS = {name: float(obstetrics.size_at_centile(name, 50, 30)) for name in ("HC", "AC", "FL")}
SMALL_AC = 0.85 * MEDIANS["AC"]
KINDS = (
    *({}, {}, {}),
    {"doubtful": True},
    {"chosen": True},
    {"review": Verdict.ACCEPTED},
    {"subplane": Subplane.CEREBELLAR},
    {"quality": {Criterion.LEVEL: False}},
)


def evidence(seed):
    """One sign of a small abdomen, in any source, among other values of any kind."""
    chance = random.Random(seed)
    lengths = [("AC", SMALL_AC)]
    for name in chance.choices(list(MEDIANS), k=chance.randrange(9)):
        factor = chance.choice([1, 1, 1, 1, 0.97, 0.9, 0.8, 1.1, 1.3, 0.1, 2])
        lengths.append((name, MEDIANS[name] * factor * chance.gauss(1, 0.01)))
    results, given = [], []
    for name, mm in lengths:
        if chance.random() < 0.25:
            given.append(Observation(name, mm, chance.choice(REPORTED)))
            continue
        result = finding(name, mm, **chance.choice(KINDS))
        is_candidate = chance.random() < 0.15 and not result.is_confirmed
        results.append(
            result.as_candidate(uncertain_view(result.plane)) if is_candidate else result
        )
    if chance.random() < 0.15:
        name = chance.choice(list(MEDIANS))
        given.append(Observation(name, MEDIANS[name], Source.TYPED))
    claims = [DatingClaim.of_age(DatingMethod.LMP, AGE_DAYS, Source.HEADER, None)]
    if chance.random() < 0.3:
        method = chance.choice([DatingMethod.LMP, DatingMethod.STATED_AGE])
        claims.append(DatingClaim.of_age(method, AGE_DAYS - 28, Source.SR, None))
    chance.shuffle(results)
    return Evidence(
        results=tuple(results),
        observations=tuple(given),
        dates=settle(claims),
        is_unassigned=chance.random() < 0.05,
        prefers_reported=chance.random() < 0.1,
    )


def is_pooled(exam):
    """Whether the small abdomen is one of the repeats whose mean is the exam's."""
    used = exam.measurements.get("AC")
    return used is not None and abs(used.value / SMALL_AC - 1) < 0.07


@pytest.fixture(scope="module")
def exams():
    return assess_each([evidence(seed) for seed in range(600)], ChartName.INTERGROWTH)


def test_a_small_abdomen_is_flagged_or_possibly_flagged(exams):
    for seed, exam in enumerate(exams):
        codes = {flag.code for flag in exam.flags + exam.possible_flags if flag.measure == "AC"}
        assert "below-3rd" in codes or (is_pooled(exam) and "below-10th" in codes), seed


def test_every_view_counts_or_says_why_not_and_every_exam_can_be_written(exams):
    for seed, exam in enumerate(exams):
        used = {index for pooled in exam.measurements.values() for index in pooled.views}
        assert {view.index for view in exam.views if not view.left_out} == used, seed
        assert len(exam.views) == len(exam.results), seed
        assert set(exam.unconfirmed) <= exam.measurements.keys(), seed
        assert exam.withheld.isdisjoint(exam.measurements), seed
        assert exam.to_json() and terminal_report(exam)
