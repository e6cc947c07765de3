"""A fetus that really is abnormal is shown and flagged, in every output."""

import io
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import assess, measure, obstetrics
from fetometry.model.vocabulary import Verdict
from fetometry.reports.html import html_report
from fetometry.reports.sr import structured_report
from tests.support import dicom, finding, phantom, run

RESTRICTED = {"hc_mm": 255, "bpd_mm": 73, "ac_mm": 175, "fl_mm": 46, "age": "29w0d"}
SHORT_FEMUR = {"hc_mm": 200, "bpd_mm": 57, "ac_mm": 170, "fl_mm": 20, "age": "22w0d"}
SMALL_HEAD = {"hc_mm": 235, "bpd_mm": 68, "ac_mm": 275, "fl_mm": 60, "age": "32w0d"}
SMALL_AT_35 = {
    "hc_mm": 290,
    "ac_mm": 255,
    "fl_mm": 59,
    "lmp": "2026-01-01",
    "scan_date": "2026-09-03",
}


def flags(exam):
    return {f"{flag.measure}:{flag.code}" for flag in exam.flags}


@pytest.mark.parametrize(
    ("typed", "name"), [(RESTRICTED, "AC"), (SHORT_FEMUR, "FL"), (SMALL_HEAD, "HC")]
)
def test_typed_values_are_all_shown_with_their_weight(typed, name):
    exam = assess(**typed)
    assert exam.measurements.keys() == {"HC", "BPD", "AC", "FL"}
    assert exam.growth[name].z_score < -4
    assert {f"{name}:below-3rd", f"{name}:out-of-proportion"} <= flags(exam)
    lengths = {key: typed[key] for key in ("hc_mm", "ac_mm", "fl_mm")}
    assert exam.weight.grams == pytest.approx(obstetrics.hadlock_weight_g(**lengths))
    assert (exam.conflicts, exam.unconfirmed) == ((), ())


def test_every_output_says_that_the_fetus_is_small():
    typed = [
        part
        for key, value in RESTRICTED.items()
        for part in (f"--{key.removesuffix('_mm')}", value)
    ]
    terminal = run("exam", *typed, "--json", "e.json", "--csv", "e.csv", "--html", "e.html").stdout
    in_json, row = json.loads(Path("e.json").read_text())["exams"][0], pd.read_csv("e.csv").iloc[0]
    report = structured_report(assess(measure(dicom(phantom("head").frame)), **RESTRICTED))
    page = Path("e.html").read_text()
    for text in (
        terminal,
        page,
        " ".join(in_json["warnings"]),
        row.warnings,
        report.decode("latin-1"),
    ):
        assert "AC is below the 3rd centile (z -5.8): the fetus is small" in text
    assert page.index("the fetus is small") < page.index("Estimated weight") < page.index("Age by")
    assert (row.AC_mm, round(row.AC_z, 1), in_json["flags"][0]["measure"]) == (175, -5.8, "EFW")
    assert "AC:below-3rd" in row["flags"]


def test_an_automatic_value_out_of_proportion_holds_back_only_what_is_derived_from_it():
    head, abdomen, femur = finding("HC", 200), finding("AC", 170), finding("FL", 20)
    exam = assess([head, abdomen, femur], age="22w0d")
    assert (exam.measurements["FL"].value, exam.unconfirmed) == (20, ("FL",))
    assert {"FL:below-3rd", "FL:out-of-proportion"} <= flags(exam)
    assert (exam.age, set(exam.ratios)) == (None, {"HC/AC"})
    assert [weight.formula for weight in exam.weights] == ["INTERGROWTH-21st 2017 (HC, AC)"]
    assert any("until someone confirms" in warning for warning in exam.warnings)
    confirmed = assess([head, abdomen, replace(femur, review=Verdict.ACCEPTED)], age="22w0d")
    assert confirmed.weight.formula == "Hadlock 1985 (HC, AC, FL)"
    assert "FL:out-of-proportion" in flags(confirmed)


def test_no_formula_without_the_head_stands_in_for_an_unconfirmed_one():
    exam = assess([finding("HC", 235), finding("AC", 275), finding("FL", 60)], age="32w0d")
    assert (exam.unconfirmed, exam.weight, exam.age) == (("HC",), None, None)


@given(
    st.sampled_from(["HC", "BPD", "OFD", "AC", "FL"]), st.floats(0.01, 99.99), st.integers(16, 39)
)
def test_any_length_beyond_the_3rd_or_97th_is_flagged_and_the_ac_from_the_10th(
    name, centile, weeks
):
    mm = float(obstetrics.size_at_centile(name, centile, weeks))
    exam = assess(**{f"{name.lower()}_mm": mm}, age=f"{weeks}w")
    centile = exam.growth[name].centile
    bands = {"below-3rd": centile < 3, "above-97th": centile >= 97}
    if name == "AC":
        bands |= {"below-10th": 3 <= centile < 10, "above-90th": 90 <= centile < 97}
    assert flags(exam) == {f"{name}:{code}" for code, applies in bands.items() if applies}


def test_a_size_beyond_whos_outermost_curve_is_flagged_too():
    assert "AC:below-3rd" in flags(assess(**RESTRICTED, chart="who"))
    assert "AC:above-97th" in flags(assess(ac_mm=330, age="29w", chart="who"))


def test_a_weight_without_a_centile_names_the_chart_that_has_one():
    note = assess(ac_mm=300, fl_mm=62, age="37w0d").notes[0]
    assert "cannot tell whether 2217 g is small" in note
    assert "--chart hadlock" in note
    assert "EFW:below-3rd" in flags(assess(ac_mm=300, fl_mm=62, age="37w0d", chart="hadlock"))
    assert "cannot tell" in " ".join(assess(hc_mm=300, age="41w3d").warnings)


def test_redating_is_advised_only_at_a_scan_known_to_be_the_first():
    later, first = assess(**SMALL_AT_35), assess(**SMALL_AT_35, first_scan=True)
    assert later.redating.gap_days < -21
    assert (later.redating.is_advised, first.redating.is_advised) == (False, True)
    assert not assess(hc_mm=175, age="20w", first_scan=True).redating.is_advised
    assert (html_report(later).count("Due "), html_report(first).count("Due ")) == (1, 2)
    with_image = assess(measure(dicom(phantom("head").frame)), bpd_mm=81, ofd_mm=103, **SMALL_AT_35)
    assert "11781-2" not in str(pydicom.dcmread(io.BytesIO(structured_report(with_image))))


@pytest.mark.parametrize(
    ("typed", "slipped"),
    [
        ({"hc_mm": 33.1, "ac_mm": 34, "fl_mm": 7.2, "age": "38w0d"}, {"HC", "AC", "FL"}),
        ({"hc_mm": 331, "ac_mm": 340, "fl_mm": 7.2}, {"FL"}),
        ({"hc_mm": 331, "ac_mm": 34, "fl_mm": 72, "age": "38w0d"}, {"AC"}),
        ({"hc_mm": 33.1, "ac_mm": 34, "fl_mm": 7.2}, set()),
    ],
)
def test_centimetres_typed_as_millimetres_are_named_and_give_no_weight(typed, slipped):
    exam = assess(**typed)
    assert (exam.withheld, exam.weight) == (slipped, None)
    assert "centimetres" in " ".join([*exam.warnings, *(c.message for c in exam.conflicts)])


def test_no_weight_is_given_below_a_formulas_range():
    assert pd.isna(obstetrics.hadlock_weight_g(hc_mm=33.1, ac_mm=34, fl_mm=7.2))


def test_a_wrong_scale_is_noted_on_the_record_and_withheld_from_the_exam():
    results = measure(phantom("head").frame, mm_per_pixel=1.5)
    assert any(note.startswith("No fetus has HC") for note in results[0].notes)
    assert assess(results).withheld == {"HC", "BPD", "OFD"}


def test_lengths_that_are_all_far_out_point_to_the_dates_or_the_scale():
    exam = assess(hc_mm=175, ac_mm=150, fl_mm=33, age="30w")
    assert any("check the dates and the scale" in warning for warning in exam.warnings)
