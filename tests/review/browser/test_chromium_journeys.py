"""An exam from opening it to its report, as a sonographer goes through it."""

import csv
import re
from pathlib import Path

import numpy as np
import pydicom
import pytest
from playwright.sync_api import expect
from pypdfium2 import PdfDocument

from fetometry import measure
from fetometry.demo.simulated_cohort import write_simulated_cohort
from tests.review.scenes import with_operators_femur
from tests.review.serving import DECISIONS, as_candidate, reviewed_records, served
from tests.review.support import (
    call,
    finding_in,
    lines_of,
    reviewing,
    reviews,
    stored,
    write_patients,
)
from tests.support import dicom, phantom, run, save_dicom, save_png


def test_an_exam_is_corrected_dated_and_reported_as_by_the_command(reader):
    with reviewing(write_patients("Anna", "Berta")) as link:
        reader.open(link, "abdomen", "Berta")
        reader.sees("#progress", "2 of 2 exams left")
        before, weight = reader.value("AC"), reader.page.inner_text(".headlines")
        start = reader.handle(0)
        reader.drag(start, np.subtract(start, reader.handle(4)) * 0.2)
        assert reader.value("AC") == pytest.approx(before * 1.05, rel=0.01)
        assert reader.page.inner_text(".headlines") != weight
        reader.type("when", "03/02/2026")
        reader.sees("#dates-refusal", "ambiguous")
        reader.set_dates("26 Dec 2025")
        reader.sees(".headlines", "24w3d")
        expect(reader.page.locator("#growth")).to_be_visible()
        reader.press("a", "a", "a", "a", "a")
        reader.sees("#name", "Berta")
        reader.sees("#left", "This exam is done")
        assert reviews(link, "Anna") == [None] * 4
        _, report = reader.download()
        run("exam", "exams/Berta", "--reviewed", "--html", "command.html")
        assert report == Path("command.html").read_bytes()
        top = report.partition(b"<table")[0]
        assert b"LMP 26 Dec 2025" in top
        assert b"INTERGROWTH-21st" in top
        assert reader.download("[data-report=sr]")[1].startswith(b"\0" * 128 + b"DICM")
        reader.page.fill("#search", "ann")
        expect(reader.page.locator(".row")).to_have_count(1)
        reader.press("Enter")
        reader.sees("#name", "Anna")
        reader.press("Escape", "a", "a", "a", "a")
        reader.sees("#progress", "All done")


def test_the_pdf_buttons_give_the_exam_and_the_pregnancy_with_its_own_comment(reader):
    def text_of(button):
        _, pdf = reader.download(f"[data-report={button}]")
        return " ".join(page.get_textpage().get_text_range() for page in PdfDocument(pdf))

    link = served(write_patients("Anna", "Berta", has_lmp=True))
    reader.open(link, exam="Anna")
    reader.page.click("#comment")
    reader.page.keyboard.type("Rescan at 5 x 2 weeks.")
    assert reviews(link, "Anna") == [None] * 4
    may_reload = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert not reader.page.evaluate(may_reload)
    unnamed = text_of("pdf")
    assert reader.page.evaluate(may_reload)
    assert ("Rescan at 5 x 2 weeks." in unnamed, "Anna" in unnamed) == (True, False)
    reader.go(exam="Berta")
    assert "Rescan" not in text_of("pdf")
    reader.go(exam="Anna")
    reader.page.check("#identify")
    assert re.search(r"Anna.*Rescan at 5", text_of("pregnancy"), re.DOTALL)


def test_a_candidate_comes_first_and_one_key_confirms_it(reader):
    link = served(write_patients("Anna"), lmp="2025-11-28", altered=as_candidate("abdomen"))
    reader.open(link)
    reader.sees("#state", "candidate")
    reader.sees("#accept", "Confirm")
    reader.sees(
        "#fetuses", "Possible flag. By the unconfirmed values (AC), EFW would be below the 3rd"
    )
    reader.sees(".headlines", "withheld")
    offered = reader.value("AC")
    assert reader.handle(0) is not None
    reader.press("a")
    reader.sees("#fetuses", "EFW is below the 3rd centile")
    expect(reader.page.locator("#fetuses")).not_to_contain_text("unconfirmed")
    assert lines_of(stored(link))[0]["AC"] == f"{offered} mm"


def test_an_unusual_value_is_confirmed_on_the_page(reader):
    folder = write_patients("Anna")
    femur = pydicom.dcmread(path := Path(folder, "Anna/simulated-femur.dcm"))
    area = femur.SequenceOfUltrasoundRegions[0]
    area.PhysicalDeltaX = area.PhysicalDeltaY = area.PhysicalDeltaX * 0.55
    femur.save_as(path)
    link = served(folder)
    reader.open(link)
    reader.sees("#accept", "Confirm")
    assert finding_in(stored(link), "femur")["is_unconfirmed"]
    reader.sees(".headlines", "withheld")
    reader.press("a")
    reader.sees(".headlines", re.compile(r"\d g"))


def test_the_operators_calipers_and_value_show_and_one_key_takes_them(reader):
    path, printed_mm = with_operators_femur()
    reader.open(served(path))
    reader.sees("#values [data-name=FL] .theirs", f"{printed_mm:g} mm")
    reader.sees(".operators", "operator FL")
    reader.press("t")
    assert reader.value("FL") == pytest.approx(printed_mm, abs=0.3)


def test_an_exam_that_lacks_a_view_unfolds_its_scans_until_a_value_is_typed(reader):
    folder = write_patients("Anna", has_lmp=True)
    Path(folder, "Anna/simulated-abdomen.dcm").unlink()
    study = pydicom.dcmread(Path(folder, "Anna/simulated-head.dcm"))
    other = dicom(phantom("other").frame, study=study.StudyInstanceUID, PatientName="Anna")
    other.PatientID = study.PatientID
    save_dicom(Path(folder, "Anna/unknown.dcm"), other)
    reader.open(served(folder))
    reader.press("a", "a", "a")
    reader.sees("#left", "no weight")
    expect(reader.page.locator(".card[title*=unknown]")).to_be_visible()
    reader.click("#close")
    reader.sees("#progress", "All done")
    reader.press("u")
    reader.sees("#left", "no weight")
    for quantity, text in (("AC", "19,7 cm"), ("UA_EDF", "absent")):
        reader.page.select_option("#quantity", quantity)
        reader.page.fill("#value", text)
        reader.press("Enter")
    reader.sees("#left", "This exam is done")
    reader.sees("#views", "1 other scan")
    reader.sees("#fetuses .flag >> nth=-1", "absent")
    reader.click("#typed button >> nth=1")
    expect(reader.page.locator("#fetuses .flag", has_text="absent")).to_have_count(0)


def test_verdicts_keep_what_was_done_and_what_the_model_said(reader, scans):
    save_png(scans / "noise.png", np.random.default_rng(0).integers(0, 255, (400, 500), np.uint8))
    automatic = [result.to_dict() for path in sorted(scans.iterdir()) for result in measure(path)]
    link = served(scans)
    reader.open(link, "femur")
    reader.drag(reader.handle(0), (10, 10))
    for view, key in (("femur", "x"), ("femur", "a"), ("head", "a")):
        reader.go(view)
        reader.press(key)
    reader.go("noise")
    reader.press("a")
    _, femur, head, noise, _ = reviewed_records(scans)
    assert [record["review"] for record in (femur, head, noise)] == ["corrected", *["accepted"] * 2]
    assert head["confidence"] == automatic[2]["confidence"]
    assert noise["reason"] == automatic[3]["reason"] is not None
    run("review", scans, "--decisions", DECISIONS, "--export", "labels")
    rows = list(csv.DictReader(Path("labels/scans.csv").read_text("utf-8-sig").splitlines()))
    assert "corrected" in str(next(row for row in rows if row["plane"] == "femur"))


def test_an_lmp_alone_asks_for_the_scan_date_and_report_needs_no_enter(reader, scans):
    link = served(scans / "femur.png", mm_per_pixel=0.15)
    reader.open(link)
    reader.type("when", "2025-12-26")
    reader.sees("#fetuses", "Scan date")
    reader.page.fill("[name=scan_date]", "2026-06-15")
    assert b"24w3d" in reader.download()[1]


def test_a_phone_shows_whole_numbers_and_an_upright_tablet_a_wide_scan(reader):
    page = reader.page
    link = served(write_patients("Anna"))
    page.set_viewport_size({"width": 820, "height": 1180})
    reader.open(link)
    assert page.locator("#image").bounding_box()["width"] > 0.8 * 820
    page.set_viewport_size({"width": 390, "height": 800})
    for control in ("#image", "#accept", "[data-action=nextExam]"):
        expect(page.locator(control)).to_be_in_viewport(ratio=0.99)
    report = reader.download()[1]
    page.goto("about:blank")
    page.set_content(report.decode())
    broken = """() => {
      const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
      while (texts.nextNode()) for (const number of texts.currentNode.data.matchAll(/\\d+/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, number.index);
        range.setEnd(texts.currentNode, number.index + number[0].length);
        const isValue = texts.currentNode.length < 30;
        if (isValue && range.getClientRects().length > 1) broken.push(number[0]);
      }
      return broken;
    }"""
    assert page.evaluate(broken) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_with_a_sheet_the_only_weight_centile_is_the_open_visits(reader):
    Path("visits.csv").write_bytes(write_simulated_cohort(Path("cohort")))
    link = served(Path("cohort"), visits=Path("visits.csv"))
    for week, is_small in (("28", False), ("34", True)):
        (row,) = call(link, f"api/exams?search=falling+week-{week}")[1]["exams"]
        reader.page.goto("about:blank")
        reader.open(f"{link}#{row['id']}")
        weight = reader.page.inner_text("#fetuses tr:has-text('EFW')")
        assert ("<1" in weight) == is_small
        assert reader.page.inner_text("#growth-title") == "Estimated weight, g"
