"""The whole of adapting, on a made-up site whose operators draw 7% wide."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

import fetometry
from fetometry import Plane, UsageError
from fetometry.adapting import procedure, trials
from fetometry.adapting.inputs import InputUse
from fetometry.adapting.page import _picture
from fetometry.adapting.sorting import input_of
from fetometry.decisions.decision import Decision, Review
from fetometry.decisions.store import Change, DecisionStore, content_key
from fetometry.engines.net.model import Model
from fetometry.model.geometry import enlarged
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_rows
from tests.adapting.sites import marked_phantom, write_site
from tests.support import ROOT, phantom, run, save_png, true_px

HABIT, WOMEN = 1.07, 15


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder = write_site(tmp_path_factory.mktemp("site") / "export", WOMEN, HABIT, ["femur"])
    save_png(folder / "Woman 0" / "slipped.png", marked_phantom("abdomen", 50, 0.6))
    save_png(folder / "Woman 1" / "other.png", phantom("other").frame)
    (folder / "Woman 2 - Copy").mkdir()
    with Image.open(folder / "Woman 2" / "femur.png") as image:
        image.resize((720, 486)).save(folder / "Woman 2 - Copy" / "twice.jpg", quality=85)
    save_png(folder / "Woman 2 - Copy" / "slipped.png", marked_phantom("head", 50, 0.6))
    (folder / "Woman 3" / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    return folder


@pytest.fixture(scope="module")
def report(export):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trials, "_MOST_PROBED", 3)
        patch.setattr(procedure, "LEAST_PATIENTS_TO_FINE_TUNE", WOMEN)
        patch.setattr(procedure, "LEAST_LABELS_TO_FINE_TUNE", WOMEN)
        patch.setitem(sys.modules, "fetometry.adapting.fine_tuning", None)
        out, html = export.with_name("site.onnx"), export.with_name("site.html")
        return fetometry.adapt(export, out, html=html, workers=1)


@pytest.fixture(autouse=True)
def few_probes(monkeypatch):
    monkeypatch.setattr(trials, "_MOST_PROBED", 0)


def figure(report, model, name):
    key = model, "FL", name
    return next(r for r in report.figures if (r["model"], r["measure"], r["figure"]) == key)


def test_the_model_takes_on_the_habit_with_no_pytorch(report):
    shipped = figure(report, "shipped", "bias")
    assert shipped["low"] < shipped["value"] < shipped["high"] < -3
    assert abs(figure(report, "calibrated", "bias")["value"]) < 1
    assert report.chosen == "calibrated"
    assert "'train' extra is not installed" in report.text
    (result,) = fetometry.measure(phantom("femur", 99).frame, model=report.model)
    assert result.measurements["FL"].px / true_px("femur", "FL", 99) == pytest.approx(HABIT, 0.03)


def test_a_view_with_no_labels_is_measured_as_before(report):
    before, after = (
        fetometry.measure(phantom("head").frame, model=model)[0] for model in (None, report.model)
    )
    assert after.measurements == before.measurements


def test_every_input_is_accounted_for_and_a_slipped_label_is_listed(report):
    uses = {Path(row["source"]).name: row["use"] for row in report.inputs}
    assert uses == {
        "femur.png": "calipers",
        "slipped.png": "far-from-anatomy",
        "other.png": "other-view",
        "twice.jpg": "duplicate",
        "cut.png": "not-a-scan",
    }
    assert "slipped.png: far-from-anatomy" in report.text
    assert "cut.png: " in report.text
    assert len({row["patient"] for row in report.inputs if "Woman 2" in row["source"]}) == 1


def test_a_sheet_that_names_no_scans_patient_is_a_mistake(export):
    Path("visits.csv").write_text("folder,patient_id\nnowhere,7\n")
    with pytest.raises(UsageError, match="gives no labelled scan a patient"):
        fetometry.adapt(export / "Woman 5", visits="visits.csv", workers=1)


def test_neither_the_model_nor_the_page_holds_a_name_or_a_path(report):
    page = report.model.with_suffix(".html").read_bytes()
    assert b"Calibrated" in page and b"data:image/jpeg" in page
    beside = [path for path in report.model.parent.iterdir() if path.name != "export"]
    for content in map(Path.read_bytes, beside):
        assert b"Woman " not in content and str(report.model.parent).encode() not in content
    assert Model(report.model).tuning.adaptation.patients == WOMEN


def test_a_case_that_a_model_refuses_is_shown_with_its_label(export):
    (result,) = fetometry.measure(export / "Woman 5" / "femur.png")
    assert _picture(input_of(result), ours={}).startswith(b"\xff\xd8")


def test_an_audit_says_what_an_adapted_model_cannot_see(report, export):
    def is_warned(model):
        notes = fetometry.audit(export / "Woman 5", model=model, workers=1).notes
        return any("whole department" in note for note in notes)

    assert is_warned(report.model)
    assert not is_warned(None)


def test_an_exam_says_that_an_adapted_model_measured_it(report, export):
    def row_of(model):
        results = fetometry.measure(export / "Woman 5" / "femur.png", model=model, mm_per_pixel=0.2)
        return dict(zip(EXAM_COLUMNS, *exam_rows(fetometry.assess_all(results)), strict=True))

    adapted, shipped = row_of(report.model), row_of(None)
    assert "adapted-model" in adapted["notices"]
    assert "adapted-model" not in shipped["notices"]
    assert adapted["model"] == Model(report.model).id != shipped["model"]


def test_a_model_is_not_replaced_unasked_or_adapted_twice(report, export):
    with pytest.raises(UsageError, match="--overwrite"):
        fetometry.adapt(export, report.model)
    with pytest.raises(UsageError, match="adapted already"):
        fetometry.adapt(export, "again.onnx", model=report.model)


def test_a_model_that_is_no_better_is_not_written(export, monkeypatch):
    monkeypatch.setattr(procedure, "site_tuning", lambda findings, usual: usual)
    report = fetometry.adapt(export, "site.onnx", workers=1)
    assert "is not better" in report.text and "No model was written" in report.text
    assert report.model is None and not Path("site.onnx").exists()


def test_no_woman_is_tested_with_offsets_that_were_set_on_her(export, monkeypatch):
    def naming_its_patients(findings, usual):
        return replace(usual, thresholds=usual.thresholds | {f.patient: 0 for f in findings})

    tested = []

    def checking(kind, scans, engine_for, progress):
        for scan in scans if kind == "calibrated" else ():
            known = engine_for(scan).model.tuning.thresholds
            tested.append(scan.patient not in known and len(known) > WOMEN / 2)
        return trials.ModelTrial(kind, [])

    monkeypatch.setattr(procedure, "site_tuning", naming_its_patients)
    monkeypatch.setattr(procedure, "trial_of", checking)
    fetometry.adapt(export, "site.onnx", workers=1)
    assert len(tested) >= WOMEN and all(tested)


def test_the_command_takes_corrections_from_review_and_never_an_accepted_shape():
    changes = []
    for seed, verdict in enumerate(("corrected", "accepted", "rejected")):
        path = save_png(Path(f"flat/p{seed}_femur.png"), phantom("femur", seed).frame)
        shapes = {"femur": enlarged(phantom("femur", seed).shapes["femur"], 1.1)}
        decision = Decision(verdict, 0, 0, Plane.FEMUR, shapes, is_redrawn=verdict == "corrected")
        changes.append(Change(content_key(str(path)), 0, Review((decision,)), []))
    DecisionStore(Path("config/fetometry/decisions.sqlite"), create=True).save(changes)
    arguments = "--out", "site.onnx", "--csv", "inputs.csv", "--patient-pattern", r"p\d"
    timing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run("adapt", "flat", *arguments, "--workers", 1, env=timing_imports)
    assert not re.search(r"\| +(torch|onnx)$", done.stderr, re.MULTILINE)
    assert "Testing the shipped model: 0 of 2" in done.stderr
    assert "15 patients, and this export has 1" in done.stdout
    assert "No model was written" in done.stdout
    uses = [line.split(",")[5] for line in Path("inputs.csv").read_text().splitlines()[1:]]
    assert uses == ["corrected", "unlabelled-view", "rejected"]


def test_folders_of_views_are_not_taken_for_women():
    for seed in range(3):
        for plane in ("head", "femur"):
            save_png(Path(f"sorted/{plane}s/{seed}.png"), marked_phantom(plane, seed, 1))
    report = fetometry.adapt("sorted", workers=1)
    assert {row["patient"] for row in report.inputs} == {1}
    assert "by view, and not by woman" in report.text and "--patient-pattern" in report.text


def test_a_run_that_resumes_says_so(export, report):
    def killed_when_erasing(task, done, total):
        if task.startswith("Erasing"):
            raise KeyboardInterrupt

    tasks, folder = [], export / "Woman 5"
    with pytest.raises(KeyboardInterrupt):
        fetometry.adapt(folder, csv="inputs.csv", workers=1, progress=killed_when_erasing)
    resumed = fetometry.adapt(
        folder, csv="inputs.csv", workers=1, progress=lambda task, *_: tasks.append(task)
    )
    assert tasks[0].startswith("Resuming") and "resumed" in resumed.text
    assert "resumed" not in report.text


def test_with_no_label_at_all_it_says_what_is_needed(scans):
    with pytest.raises(UsageError, match="No scan has calipers"):
        fetometry.adapt(scans, workers=1)


def test_the_manual_explains_every_use():
    page = (ROOT / "docs/adapting.md").read_text()
    assert [use for use in InputUse if f"`{use}`" not in page] == []
