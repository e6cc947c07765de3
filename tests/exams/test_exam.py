import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import Measurement, Plane, Result, Scale, UsageError, assess, assess_all, obstetrics
from fetometry.cli.quantities import typed_values
from fetometry.model.vocabulary import Subplane
from tests.support import dicom, phantom, run, save_dicom

TYPED = {"hc_mm": 175, "bpd_mm": 49, "ac_mm": 150, "fl_mm": 33}


def head(mm, **fields):
    measurements = {"HC": Measurement(mm * 10, mm, margin=0.03)}
    return Result(
        source=f"{mm}.png",
        plane=Plane.HEAD,
        mm_per_pixel=Scale(0.1, 0.1),
        measurements=measurements,
        **fields,
    )


def test_the_age_is_counted_to_the_scan_date():
    by_lmp = assess(**TYPED, lmp="2020-01-01", scan_date="2020-05-20")
    assert (by_lmp.dating.age_days, by_lmp.dating.due_date) == (140, date(2020, 10, 7))
    assert assess(**TYPED, edd="7 Oct 2020", scan_date="2020-05-20").growth == by_lmp.growth
    assert assess(**TYPED, age="20w").growth == by_lmp.growth
    assert by_lmp.growth["HC"].z_score == pytest.approx((175 - 172.480) / 7.440, abs=0.001)


def test_there_is_no_centile_without_an_independent_age():
    exam = assess(**TYPED)
    assert exam.growth == {}
    assert exam.weight.grams == pytest.approx(339.1, abs=0.06)


@pytest.mark.parametrize(
    ("dates", "complaint"),
    [
        ({"lmp": "2020-01-01"}, "--scan-date"),
        ({"lmp": "2020-06-01", "scan_date": "2020-05-20"}, "cannot be"),
        ({"lmp": "2020-01-01", "age": "20"}, "only one"),
    ],
)
def test_dates_that_give_no_age_are_a_wrong_call(dates, complaint):
    with pytest.raises(UsageError, match=complaint):
        assess(**TYPED, **dates)


def test_each_chart_gets_its_own_weight_formula_and_bpd_convention():
    fetus = {"hc_mm": 290, "bpd_mm": 80, "ac_mm": 260, "fl_mm": 58, "age": "30w"}
    assert assess(**fetus, chart="intergrowth-2017").growth["EFW"].centile == pytest.approx(
        71.1, abs=0.1
    )
    assert assess(**fetus).growth["BPD"].size == 80
    for chart in ("who", "hadlock"):
        assert assess(**fetus, chart=chart).growth["BPD"].size == pytest.approx(77.31, abs=0.01)
    headless = assess(ac_mm=260, fl_mm=58, age="30w")
    assert (headless.weight.formula, headless.missing_views) == ("Hadlock 1985 (AC, FL)", ("head",))
    assert "EFW" not in headless.growth


def test_repeats_are_pooled_from_the_proper_plane():
    exam = assess([head(174), head(176), head(190, subplane=Subplane.CEREBELLAR)])
    assert exam.measurements["HC"].value == 175


def test_repeats_that_disagree_withhold_what_depends_on_them():
    exam = assess([head(175), head(200)], ac_mm=150, fl_mm=33, age="20w")
    assert "twins" in exam.conflicts[0].message
    assert (exam.age, exam.weight, set(exam.growth)) == (None, None, {"AC", "FL"})


@pytest.mark.parametrize(
    ("wrong", "withheld"), [({"fl_mm": 330}, "FL"), ({"ac_mm": 15}, "AC"), ({"bpd_mm": 80}, "BPD")]
)
def test_impossible_values_are_withheld(wrong, withheld):
    exam = assess(**TYPED | wrong)
    assert withheld in exam.conflicts[0].withheld
    assert (exam.age, exam.weight) == (None, None)


@given(st.floats(15, 40), st.lists(st.floats(3, 97), min_size=3, max_size=3))
def test_no_ordinary_fetus_is_called_impossible(weeks, centiles):
    sizes = {
        f"{m.lower()}_mm": obstetrics.size_at_centile(m, c, weeks)
        for m, c in zip(("HC", "AC", "FL"), centiles, strict=True)
    }
    exam = assess(**sizes)
    assert (exam.conflicts, exam.flags) == ((), ())


def test_two_studies_are_never_assessed_as_one():
    with pytest.raises(UsageError, match="more than one study"):
        assess([head(175, study_uid="1"), head(175, study_uid="2")])


def test_typed_measurements_need_no_images():
    output = run(
        "exam", "--hc", "17,5cm", "--ac", 150, "--fl", "33 mm", "--age", "20+0", "--json", "e.json"
    ).stdout
    assert "339 g" in output
    assert json.loads(Path("e.json").read_text())["exams"][0]["measurements"]["HC"]["mm"] == 175


def test_each_study_and_patient_gets_its_own_row(scans):
    frame = phantom("head").frame
    save_dicom(scans / "a", dicom(frame, study="1.1", LastMenstrualDate="20260126"))
    save_dicom(scans / "deeper/a", dicom(frame, study="1.1"))
    save_dicom(scans / "b", dicom(frame, study="1.2"))
    save_dicom(scans / "c", dicom(frame, study="1.2", PatientID="another"))
    run("exam", scans, "--csv", "exams.csv", "--html", "report.html")
    table = pd.read_csv("exams.csv", dtype={"exam": str})
    assert list(zip(table.exam, table.scans, strict=True)) == [
        ("1.1", 2),
        (str(scans), 4),
        ("1.2", 1),
        ("1.2", 1),
    ]
    assert table.dated_age_days[0] == 140
    assert len(list(Path().glob("report-??????????.html"))) == 4
    assert "one exam at a time" in run("exam", scans, "--lmp", "2026-01-26", status=2).stderr


def test_typed_values_alone_are_an_exam_and_one_typed_twice_is_refused():
    assert assess_all([], **TYPED)[0].weight == assess(**TYPED).weight
    with pytest.raises(UsageError, match="--fl is given twice"):
        typed_values({"fl_mm": ["59", "45"]})


def test_head_values_that_fit_no_skull_are_all_withheld():
    assert assess(hc_mm=294, bpd_mm=70, ofd_mm=85).withheld == {"HC", "BPD", "OFD"}


def test_centimetres_are_not_suggested_for_a_fetus_that_is_young():
    early = assess(hc_mm=70, ac_mm=50, fl_mm=5.5, age="13w5d")
    assert "centimetres" not in " ".join(early.warnings)
