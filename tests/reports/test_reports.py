import io
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest

from fetometry import assess, measure, obstetrics
from fetometry.demo.phantom_dicom import region
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.model.geometry import Box, Scale
from fetometry.reports.html import html_report
from fetometry.reports.sr import structured_report
from tests.support import (
    dicom,
    needs_program,
    needs_shared,
    pasted,
    phantom,
    run,
    save_dicom,
)

SVG_NAMESPACE = 'xmlns="http://www.w3.org/2000/svg"'


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam")
    paths = list(write_simulated_exam(folder))
    repeat = pydicom.dcmread(paths[2])
    repeat.set_pixel_data(np.stack([repeat.pixel_array] * 3), "MONOCHROME2", 8)
    repeat.SOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    paths.append(save_dicom(folder / "<img src=x onerror=alert(1)>", repeat))
    return assess(
        [result for path in paths for result in measure(path)],
        lmp="2025-12-26",
        scan_date="2026-06-15",
    )


def children(item, code):
    return [
        child
        for child in item.ContentSequence
        if child.ConceptNameCodeSequence[0].CodeValue == code
    ]


def at(item, *codes):
    for code in codes:
        item = children(item, code)[0]
    return item


def number(item):
    value = item.MeasuredValueSequence[0]
    return float(value.NumericValue), value.MeasurementUnitsCodeSequence[0].CodeValue


def validator_errors(content):
    Path("sr.dcm").write_bytes(content)
    outputs = (
        subprocess.run([tool, "sr.dcm"], capture_output=True, text=True, errors="replace")
        for tool in ("dciodvfy", "dsrdump")
    )
    return re.findall(
        r"^(?:Error|[EF]:).*", "".join(done.stdout + done.stderr for done in outputs), re.MULTILINE
    )


def test_the_demo_measures_its_phantoms_within_three_percent():
    output = run("demo").stdout
    errors = dict(re.findall(r"^\w+ +(\w+) .* ([+-]\d+\.\d)%$", output, re.MULTILINE))
    assert "simulated" in output
    assert errors.keys() == {"HC", "BPD", "OFD", "AC", "FL", "CTR_diameter"}
    assert max(abs(float(error)) for error in errors.values()) < 3
    assert len(list(Path("fetometry-demo/overlays").iterdir())) == 4
    assert "simulated" in Path("fetometry-demo/report.html").read_text()
    assert "Late growth restriction" in output and "umbilical PI above" in output


def test_the_page_is_self_contained_and_names_stay_text(exam):
    page = html_report(exam)
    assert page.count('src="data:image/jpeg') == 5
    assert page.count("<svg") == 4
    assert "img src=x" not in page
    assert "&lt;img src=x" in html_report(exam, identify=True)
    assert not re.search(r"https?:|<script|Phantom\^", page.replace(SVG_NAMESPACE, ""))
    assert "not a medical device" in page


def test_the_sr_is_an_unverified_report_in_a_new_series_of_the_study(exam):
    report = pydicom.dcmread(io.BytesIO(structured_report(exam)))
    image = pydicom.dcmread(exam.results[0].source)
    assert (report.SOPClassUID, report.VerificationFlag) == (
        pydicom.uid.ComprehensiveSRStorage,
        "UNVERIFIED",
    )
    assert report.StudyInstanceUID == image.StudyInstanceUID
    assert report.SeriesInstanceUID != image.SeriesInstanceUID
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "5000"
    order = [item.ConceptNameCodeSequence[0].CodeValue for item in report.ContentSequence]
    assert order == ["121049", "121005", "121012", "111028", "121111", "125001", "125002"]


def test_the_srs_codes_units_and_calipers(exam):
    report = pydicom.dcmread(io.BytesIO(structured_report(exam)))
    fetus = at(report, "121111", "125008")
    assert number(at(fetus, "11727-5")) == (round(exam.weight.grams), "g")
    assert at(fetus, "11727-5", "121420").ConceptCodeSequence[0].CodeValue == "11746-5"
    assert number(at(fetus, "11888-5")) == (round(exam.age.days), "d")
    codes = {"HC": "11984-2", "BPD": "11820-8", "OFD": "11851-3", "AC": "11979-2", "FL": "11963-6"}
    groups = dict(zip(codes, children(at(report, "125002"), "125005"), strict=True))
    for name, code in codes.items():
        assert number(children(groups[name], code)[-1]) == (
            pytest.approx(exam.measurements[name].value, abs=0.001),
            "mm",
        )
    assert at(groups["HC"], "18185-9", "121420").ConceptCodeSequence[0].CodeValue == "11932-1"
    outline, skull = at(groups["HC"], codes["HC"], "121112"), exam.results[0].shapes["head"]
    points = np.reshape(outline.GraphicData, (4, 2))
    assert (outline.GraphicType, outline.RelationshipType) == ("ELLIPSE", "INFERRED FROM")
    assert points.mean(0) == pytest.approx(np.add(skull.centre, 0.5), abs=0.01)
    assert np.hypot(*(points[0] - points[1])) == pytest.approx(2 * skull.a, abs=0.01)
    _, from_clip, mean = children(groups["FL"], codes["FL"])
    source = at(from_clip, "121112", "121112").ReferencedSOPSequence[0]
    assert (source.ReferencedSOPInstanceUID, source.ReferencedFrameNumber) == (
        exam.results[-1].image_uid,
        exam.results[-1].frame + 1,
    )
    assert at(mean, "121401").ConceptCodeSequence[0].CodeMeaning == "Mean"


def test_a_caliper_on_pixels_that_are_not_square_has_the_reported_length():
    squashed = cv2.resize(phantom("head").frame, (800, 405))
    exam = assess(
        measure(
            save_dicom(Path("scan"), dicom(squashed, [region(Box.of(squashed), Scale(0.15, 0.2))]))
        )
    )
    report = pydicom.dcmread(io.BytesIO(structured_report(exam)))
    bpd = at(children(at(report, "125002"), "125005")[1], "11820-8")
    ends_mm = np.reshape(at(bpd, "121112").GraphicData, (2, 2)) * (0.15, 0.2)
    assert np.hypot(*(ends_mm[0] - ends_mm[1])) == pytest.approx(number(bpd)[0], abs=0.01)


@needs_program("dciodvfy")
@needs_program("dsrdump")
@needs_shared
def test_the_sr_passes_both_validators_with_real_headers_too(exam):
    assert validator_errors(structured_report(exam)) == []
    for screen in (
        "philips_cx50_ob_palette",
        "esaote_6100_ybr422_native",
        "acuson_sequoia_rle_ybrfull",
    ):
        path = save_dicom(Path(screen), pasted(phantom("head").frame, screen, 0.15)[0])
        assert (
            validator_errors(structured_report(assess(measure(path), age="20w", chart="who"))) == []
        )


def test_an_sr_needs_dicom_and_other_files_are_not_replaced(scans):
    assert "DICOM study" in run("exam", scans, "--sr", "sr.dcm", status=2).stderr
    Path("mine.html").write_text("precious")
    assert "--overwrite" in run("exam", scans, "--html", "mine.html", status=2).stderr
    assert not Path("sr.dcm").exists()


def test_the_sr_shows_the_bpd_that_its_age_follows_from_and_uses_standard_codes(exam):
    exam = assess(exam.results, lmp="2025-12-26", scan_date="2026-06-15", chart="hadlock")
    report = pydicom.dcmread(io.BytesIO(structured_report(exam)))
    hc, bpd, _, ac, fl = children(at(report, "125002"), "125005")
    converted_mm, _ = number(at(bpd, "18185-9", "11820-8"))
    assert converted_mm == pytest.approx(exam.measurements["BPD"].value - 2.2, abs=0.1)
    assert number(at(bpd, "18185-9"))[0] == round(
        7 * obstetrics.hadlock_age_weeks(bpd_outer_inner_mm=converted_mm)
    )
    ranks = [
        *(at(group, "125012") for group in (hc, bpd, ac, fl)),
        at(report, "121111", "125008", "11767-1"),
    ]
    charts = [at(rank, "121420").ConceptCodeSequence[0].CodeValue for rank in ranks]
    assert charts == ["33173-6", "33198-3", "33146-2", "33166-0", "128041"]
    assert at(report, "121111", "11781-2").Date == f"{exam.age.due_date:%Y%m%d}"


@needs_program("dciodvfy")
@needs_program("dsrdump")
def test_a_still_that_counts_its_one_frame_gives_a_valid_sr():
    results = measure(dicom(phantom("head").frame, NumberOfFrames=1))
    assert validator_errors(structured_report(assess(results, age="20w", chart="hadlock"))) == []
