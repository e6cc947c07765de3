"""Which views of an exam count, and when none may be pooled."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import Plane, Reason, Result, UsageError, assess, assess_all, measure
from fetometry.engines.resampling import rescaled
from fetometry.model.vocabulary import Criterion, Subplane, Verdict
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_rows
from fetometry.reports.exam_terminal import terminal_report
from fetometry.reports.html import html_report
from tests.support import dicom, finding, phantom, run, save_dicom

GOOD = [finding("HC", 300), finding("AC", 290), finding("FL", 62)]
WEAK = st.one_of(
    st.builds(finding, st.just("HC"), st.floats(100, 380), subplane=st.just(Subplane.CEREBELLAR)),
    st.builds(finding, st.just("FL"), st.floats(10, 66), quality=st.just({Criterion.LEVEL: False})),
    st.builds(
        finding, st.sampled_from(["HC", "AC", "FL"]), st.floats(40, 66), doubtful=st.just(True)
    ),
)


def values(exam):
    return {name: pooled.value for name, pooled in exam.measurements.items()}


@given(st.lists(WEAK, min_size=1, max_size=6), st.randoms())
def test_a_weak_view_is_listed_and_neither_averaged_nor_a_veto(weak, random):
    results = GOOD + weak
    random.shuffle(results)
    exam = assess(results)
    assert (values(exam), exam.weight) == (values(assess(GOOD)), assess(GOOD).weight)
    assert [view.left_out.code for view in exam.views if view.left_out] == ["weaker-view"] * len(
        weak
    )


def test_a_lone_doubtful_view_is_used_with_a_warning_and_unconfirmed_if_it_does_not_fit():
    fitting = assess([*GOOD[:2], finding("FL", 62, doubtful=True)])
    assert values(fitting)["FL"] == 62
    assert any(
        "femur view is used as there is no better, but it is doubtful" in w
        for w in fitting.warnings
    )
    misfit = assess([*GOOD[:2], finding("FL", 25, doubtful=True)], age="33w")
    assert (values(misfit)["FL"], misfit.unconfirmed, misfit.age) == (25, ("FL",), None)
    assert ("FL", "below-3rd") in [(flag.measure, flag.code) for flag in misfit.flags]


def test_review_lifts_a_doubt():
    exam = assess([finding("FL", 62), finding("FL", 60, doubtful=True, review=Verdict.ACCEPTED)])
    assert values(exam) == {"FL": 61}


def test_evidence_of_two_fetuses_stops_all_pooling_and_hides_neither():
    twins = [
        finding(n, mm)
        for n, pair in (("HC", (320, 308)), ("AC", (305, 290)), ("FL", (68, 60)))
        for mm in pair
    ]
    exam = assess(twins, age="35w")
    assert (values(exam), exam.weights, exam.age, exam.ratios) == ({}, (), None, {})
    assert [(c.code, set(c.withheld)) for c in exam.conflicts] == [
        ("mixed-fetuses", {"HC", "AC", "FL"})
    ]
    assert "FL 60.0 mm, centile 3.5, z -1.8" in terminal_report(exam)
    assert values(assess(twins, fl_mm=68)) == {"FL": 68}


def test_two_patients_abdomens_are_not_averaged_however_wide_their_intervals():
    exam = assess([finding("AC", 277, margin=0.08), finding("AC", 304, margin=0.08)])
    assert "10% apart: 277.0 mm in scan 1 and 304.0 mm in scan 2" in exam.conflicts[0].message


def test_weak_views_that_disagree_cost_only_their_own_value():
    exam = assess([*GOOD[1:], finding("HC", 300, doubtful=True), finding("HC", 250, doubtful=True)])
    assert (values(exam), exam.withheld) == ({"AC": 290, "FL": 62}, {"HC"})


def test_every_output_shows_what_was_pooled_and_how_far_apart():
    exam = assess([finding("AC", 277), finding("AC", 285)])
    assert "2 scans, 277.0 to 285.0" in terminal_report(exam)
    assert "2 scans, 277.0 to 285.0" in html_report(exam)
    assert json.loads(exam.to_json())["measurements"]["AC"]["repeats_mm"] == [277, 285]
    row = dict(zip(EXAM_COLUMNS, *exam_rows([exam]), strict=True))
    assert (row["AC_mm"], row["AC_scans"], row["AC_range_mm"]) == (281, 2, 8)
    assert exam.measurements["AC"].margin == pytest.approx(0.03)


def test_a_clip_with_two_sizes_is_treated_as_two_stills():
    head = phantom("head").frame
    smaller = np.pad(rescaled(head, 0.8, 0.8)[0], ((54, 54), (80, 80)))
    (exam,) = assess_all(measure(dicom(np.stack([head] * 4 + [smaller] * 6))))
    assert (values(exam), exam.conflicts[0].code, len(exam.views)) == ({}, "repeats-disagree", 2)


def test_a_refused_view_is_not_a_missing_one():
    exam = assess([GOOD[0], Result(source="a", plane=Plane.FEMUR, reason=Reason.POOR_FIT)])
    assert (exam.missing_views, exam.refused_views) == (("abdomen",), ("femur",))
    assert "Views seen, but refused: femur" in terminal_report(exam)


def test_assess_warns_of_what_it_could_not_use():
    results = [*measure(phantom("head").frame), *measure(b"rubbish"), finding("FL", 33)]
    warnings = " ".join(assess(results, fl_mm=34).warnings)
    for words in (
        "1 of the measured scans have no scale",
        "1 of the files could not be read",
        "typed FL replaces",
        "Centiles need",
    ):
        assert words in warnings


def test_two_patients_in_one_study_are_never_assessed_as_one():
    results = [
        r for name in ("A", "B") for r in measure(dicom(phantom("head").frame, PatientID=name))
    ]
    with pytest.raises(UsageError, match="more than one study or patient"):
        assess(results)
    assert len(assess_all(results)) == 2


def test_a_folder_of_dicom_and_plain_files_says_why_it_is_two_exams(scans):
    save_dicom(scans / "IM1", dicom(phantom("head").frame))
    run("exam", scans, "--csv", "exams.csv")
    assert list(pd.read_csv("exams.csv").warnings.str.contains("both DICOM and other")) == [
        True,
        True,
    ]


def test_an_unreadable_file_counts_with_its_folders_only_exam(scans):
    (scans / "broken.png").write_bytes(b"\x89PNG")
    run("exam", scans, "--json", "e.json", status=1)
    (exam,) = json.loads(Path("e.json").read_text())["exams"]
    assert "1 of the files could not be read." in exam["warnings"]
