"""The Delphi consensus, on fetuses that are made to lie on chosen centiles."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from fetometry.obstetrics import size_at_centile
from fetometry.reports.exam_terminal import terminal_report
from tests.cohorts.support import column, of_sheet
from tests.exams import made_up

TINY, SMALL, LOWISH, USUAL, BIG = (5, 1, 5), (50, 7, 50), (40, 25, 40), (60, 60, 60), (90, 88, 90)
"""The centiles of HC, AC and FL. A small fetus here is so by its AC alone."""
CALM = {"UA_PI": 0.9, "MCA_PI": 1.9, "UtA_PI": 0.7}


def lengths(centiles, weeks):
    named = zip(("HC", "AC", "FL"), centiles, strict=True)
    return {name: round(float(size_at_centile(name, each, weeks)), 1) for name, each in named}


def assessed(centiles, weeks, doppler):
    return fetometry.assess(values=lengths(centiles, weeks) | doppler, age=f"{weeks}w")


def cells(centiles, weeks):
    return ",".join(map(str, lengths(centiles, weeks).values()))


@pytest.mark.parametrize(
    ("size", "weeks", "doppler", "verdict"),
    [
        (TINY, 31, {}, "early"),
        (TINY, 32, CALM, "late"),
        (SMALL, 28, CALM, "no"),
        (SMALL, 28, {}, "unknown"),
        (SMALL, 28, {"UA_PI": 0.9}, "unknown"),
        (SMALL, 28, {"UA_PI": 1.5}, "early"),
        (SMALL, 28, CALM | {"UtA_PI": 1.5}, "early"),
        (SMALL, 28, CALM | {"MCA_PI": 1.0}, "no"),
        (USUAL, 28, {}, "unknown"),
        (USUAL, 28, {"UA_PI": 0.9}, "no"),
        (USUAL, 28, {"UA_PI": 1.9}, "unknown"),
        (USUAL, 28, {"UA_PI": 1.9, "UA_EDF": "present"}, "no"),
        (USUAL, 28, {"UA_EDF": "absent"}, "early"),
        (USUAL, 28, {"UA_EDF": "reversed"}, "early"),
        (SMALL, 35, {"UA_PI": 1.4}, "late"),
        (SMALL, 35, {"UA_PI": 1.0, "MCA_PI": 1.1}, "late"),
        (SMALL, 35, CALM, "unknown"),
        (LOWISH, 35, CALM, "no"),
        (LOWISH, 35, {"UA_PI": 0.9}, "unknown"),
        (BIG, 35, {}, "no"),
        (BIG, 35, {"UA_PI": 1.5, "MCA_PI": 1.0}, "no"),
    ],
)
def test_a_singleton(size, weeks, doppler, verdict):
    assert assessed(size, weeks, doppler).restriction.verdict == verdict


@given(
    st.sampled_from([TINY, SMALL, LOWISH, USUAL]),
    st.sampled_from([24, 31, 32, 38]),
    st.fixed_dictionaries({name: st.floats(0.5, 2.5) for name in CALM}),
    st.sets(st.sampled_from([*CALM, "HC", "AC"])),
)
def test_leaving_a_value_out_only_ever_makes_the_verdict_unknown(size, weeks, doppler, left_out):
    whole = lengths(size, weeks) | doppler
    part = {name: value for name, value in whole.items() if name not in left_out}
    verdicts = [
        fetometry.assess(values=v, age=f"{weeks}w").restriction.verdict for v in (whole, part)
    ]
    assert verdicts[1] in (verdicts[0], "unknown")


def test_the_criteria_are_named():
    exam = assessed(SMALL, 28, {"UA_PI": 1.5})
    assert exam.to_dict()["fgr"] == {
        "verdict": "early",
        "met": ["size-below-10th", "ua-pi-above-95th"],
        "not_judged": ["absent-flow", "uta-pi-above-95th"],
    }
    assert "whether these hold: absent or reversed umbilical flow; uterine PI" in terminal_report(
        exam
    )
    assert fetometry.assess(values=lengths(TINY, 28)).restriction.not_judged == ("age",)


@pytest.mark.parametrize(
    ("first", "last", "doppler", "verdict"),
    [
        (BIG, LOWISH, "1.5,1.9", "late"),
        (BIG, LOWISH, "0.9,1.9", "no"),
        (BIG, LOWISH, ",", "unknown"),
        (BIG, SMALL, ",", "late"),
        (LOWISH, SMALL, "0.9,1.9", "no"),
    ],
)
def test_a_fall_counts_from_an_earlier_visit(first, last, doppler, verdict):
    rows = of_sheet(
        "id,scan date,GA,HC,AC,FL,UA PI,MCA PI",
        f"1,2026-05-01,28+0,{cells(first, 28)},,",
        f"1,2026-06-19,35+0,{cells(last, 35)},{doppler}",
    )
    assert rows[-1]["fgr"] == verdict


@pytest.mark.parametrize(
    ("kind", "larger", "smaller", "ua_pi", "verdicts"),
    [
        ("DCDA", USUAL, TINY, "", ["no", "early"]),
        ("DCDA", LOWISH, (20, 7, 15), 0.9, ["no", "no"]),
        ("DCDA", LOWISH, (20, 7, 15), "", ["no", "unknown"]),
        ("DCDA", LOWISH, (20, 7, 15), 1.6, ["no", "early"]),
        ("MCDA", LOWISH, (20, 7, 15), 0.9, ["no", "early"]),
        ("", LOWISH, (20, 7, 15), 0.9, ["no", "unknown"]),
        ("dichorionic diamniotic", (97, 99, 97), (20, 7, 15), 0.9, ["no", "early"]),
    ],
)
def test_twins(kind, larger, smaller, ua_pi, verdicts):
    rows = of_sheet(
        "id,scan date,GA,fetus,Chorionicity,HC,AC,FL,UA PI",
        f"1,2026-05-01,28+0,A,{kind},{cells(larger, 28)},1.7",
        f"1,2026-05-01,28+0,B,{kind},{cells(smaller, 28)},{ua_pi}",
    )
    assert column(rows, "fgr") == verdicts


@pytest.mark.parametrize(
    ("heading", "cell", "verdict"),
    [
        ("EDF", "AREDF", "early"),
        ("EDF", "abs/rev?", "unknown"),
        ("EDF", "none", "unknown"),
        ("EDF", "not done", "no"),
        ("UA AEDF", "yes", "early"),
        ("AEDF", "no", "no"),
    ],
)
def test_a_usual_pi_never_stands_in_for_a_flow_that_was_written(heading, cell, verdict):
    (row,) = of_sheet(
        f"id,scan date,GA,HC,AC,FL,UA PI,{heading}",
        f"1,2026-05-01,28+0,{cells(USUAL, 28)},1.0,{cell}",
    )
    assert row["fgr"] == verdict


def test_a_flow_that_the_ri_contradicts_denies_nothing():
    assert assessed(USUAL, 28, {"UA_EDF": "present", "UA_RI": 1}).restriction.verdict == "unknown"


def test_an_exam_is_compared_with_the_earlier_visit_that_it_is_given_with():
    dated = {"LastMenstrualDate": "20251013"}
    earlier = made_up.study(
        285, 268, 57, "a", StudyInstanceUID="1.1", StudyDate="20260511", **dated
    )
    later = made_up.study(308, 283, 63, "b", StudyInstanceUID="1.2", StudyDate="20260608", **dated)
    exam, _ = fetometry.assess_all([*later, *earlier])
    assert "falling" in {flag.code for flag in exam.flags}
    assert "falling" not in exam.restriction.not_judged
