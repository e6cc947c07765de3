"""The review page in a browser: its journeys, and clicks that must do no harm."""

import csv
import json
import re
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from playwright.sync_api import expect

from fetometry.demo.phantom_dicom import region
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Box, Scale
from tests.review.support import SEEING_MS, edit, finding_in, reviewing, stored, write_patients
from tests.support import ROOT, dicom, phantom, records, run, save_dicom, save_png

BLANK = np.zeros_like(phantom("head").frame)


def reviews(link, exam=""):
    return [finding["review"] for finding in stored(link, exam)["findings"]]


def test_an_exam_is_corrected_dated_and_reported_as_by_the_command(reader):
    with reviewing(write_patients("Anna", "Berta")) as link:
        reader.open(link, "abdomen", "Berta")
        reader.sees("#progress", "8 views left, in 2 of 2 exams")
        before, weight = reader.value("AC"), reader.page.inner_text(".headlines")
        start = reader.handle(0)
        reader.drag(start, np.subtract(start, reader.handle(4)) * 0.2)
        assert reader.value("AC") == pytest.approx(before * 1.05, rel=0.01)
        assert reader.page.inner_text(".headlines") != weight
        reader.type("when", "03/02/2026")
        reader.sees("#dates-problem", "ambiguous")
        reader.type("when", "26 Dec 2025")
        reader.sees(".headlines", "24w3d")
        expect(reader.page.locator("#growth")).to_be_visible()
        reader.press("a", "a", "a", "a", "a")
        reader.sees("#name", "Berta")
        reader.sees("#left", "This exam is done")
        assert reviews(link, "Anna") == [None] * 4
        name, report = reader.download()
        assert name.startswith("Berta-")
        run("exam", "exams/Berta", "--reviewed", "--html", "command.html")
        assert report == Path("command.html").read_bytes()
        top = report.partition(b"<table")[0]
        assert b"LMP 26 Dec 2025" in top
        assert b"INTERGROWTH-21st" in top
        assert reader.download("[data-report=sr]")[1].startswith(b"\0" * 128 + b"DICM")
        reader.page.fill("#search", "ann")
        expect(reader.page.locator(".row")).to_have_count(1)
        reader.go(exam="Anna")
        reader.press("a", "a", "a", "a")
        reader.sees("#progress", "All done")


def test_a_candidate_comes_first_and_one_key_confirms_it(reader):
    program = sys.executable, ROOT / "tests/review/with_candidates.py"
    with reviewing(write_patients("Anna"), "--lmp", "2025-11-28", program=program) as link:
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
    (exam,) = json.loads(run("exam", "exams", "--reviewed", "--json", "-").stdout)["exams"]
    assert exam["measurements"]["AC"]["source"] == "review"
    assert exam["measurements"]["AC"]["mm"] == pytest.approx(offered, abs=0.06)


def test_one_patients_date_never_reaches_another(reader):
    with reviewing(write_patients("Anna", "Berta")) as link:
        reader.open(link, exam="Berta")
        reader.page.fill("[name=when]", "26 Dec 2025")
        reader.go(exam="Anna")
        expect(reader.page.locator("[name=when]")).to_have_value("")
        anna = reader.download()[1]
        Path("exams/Berta/simulated-femur.dcm").unlink()
        reader.go("femur", "Berta")
        reader.sees("#message", "changed or moved")
        assert reader.download()[0].startswith("Berta-")
        reader.go(exam="Anna")
        assert reader.download()[1] == anna
        assert b"26 Dec" not in anna
        assert stored(link, "Berta")["dates"]["when"] == "2025-12-26"


def test_four_drags_and_four_undos_give_the_start(reader, scans):
    with reviewing(scans) as link:
        reader.open(link, "head")
        sizes = []
        for _ in range(4):
            sizes.append(reader.value("HC"))
            reader.drag(reader.handle(0), (-8, 0))
        assert len(set(sizes)) == 4
        for size in reversed(sizes):
            reader.press("u")
            assert reader.value("HC") == size
        expect(reader.page.locator("#warning")).to_be_hidden()
        assert reviews(link) == [None] * 4


def test_a_pinch_esc_a_drag_off_the_scan_and_a_drag_while_loading_save_nothing(reader, scans):
    with reviewing(scans) as link:
        reader.open(link, "head")
        page, before, size = reader.page, stored(link), reader.value("HC")
        width, (x, y) = page.locator("#image").bounding_box()["width"], reader.handle(0)
        touch = page.context.new_cdp_session(page)
        for kind, across in (
            ("Start", [0]), ("Move", [12]), ("Start", [12, -80]), ("Move", [60, -130]), ("End", [])
        ):  # fmt: skip
            points = [{"x": x + dx, "y": y, "id": n} for n, dx in enumerate(across)]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        reader.settle()
        assert page.locator("#image").bounding_box()["width"] > 1.5 * width

        reader.press("0", "d")
        reader.drag(reader.on_image(0.3, 0.5), (90, 0), lift=False)
        reader.sees("#state", "not saved")
        reader.press("Escape")
        page.mouse.up()
        assert reader.value("HC") == size

        reader.drag(reader.handle(4), (-400, 0))
        reader.sees("#message", "off the scan")
        assert reader.value("HC") == size

        held, start = [], reader.handle(0)
        page.route("**/frames/*", lambda route: held.append(route))
        page.keyboard.press("j")
        reader.drag(start, (30, 0), lift=False)
        held[0].continue_()
        reader.sees("#scan-name", "abdomen")
        page.mouse.move(start[0] + 50, start[1])
        page.mouse.up()
        reader.settle()
        assert stored(link) == before


def test_a_stale_tab_is_warned_for_good_and_shows_what_is_saved(reader, scans):
    with reviewing(scans / "femur.png") as link:
        reader.open(link)
        reader.page.route(re.compile(r"exams/\w+\?"), lambda route: route.abort())
        reader.press("h")
        shapes = {"femur": {"x1": 250, "y1": 250, "x2": 550, "y2": 250}}
        edit(link, "femur", "Draw", plane="femur", shapes=shapes)
        reader.press("ArrowLeft", "ArrowLeft")
        reader.page.unroute_all()
        reader.sees("#values", "300.0")
        reader.page.wait_for_timeout(1000)
        expect(reader.page.locator("#warning")).to_be_visible()
        assert stored(link)["findings"][0]["shapes"] == shapes


def test_each_pane_of_a_split_screen_keeps_its_own_finding(reader):
    height, width = BLANK.shape
    halves = [region(Box(n * width, 0, (n + 1) * width, height), Scale(0.15, 0.15)) for n in (0, 1)]
    save_dicom(Path("split.dcm"), dicom(np.hstack([phantom("abdomen").frame, BLANK + 30]), halves))
    with reviewing("split.dcm") as link:
        reader.open(link)
        lit_pane = "document.querySelector('.pane').getBoundingClientRect().x"
        left = reader.page.evaluate(lit_pane)
        reader.press("p", "3", "Enter")
        assert reader.page.evaluate(lit_pane) > left + 100
        reader.sees("#scan-name", "pane 2 of 2")
    found = [(r["pane"], r["plane"], r["status"]) for r in records("split.dcm", "--reviewed")]
    assert found == [(0, "abdomen", "measured"), (1, "femur", "measured")]


def test_work_on_another_frame_never_costs_a_clip_its_finding(reader):
    head, femur = phantom("head").frame, phantom("femur").frame
    save_dicom(Path("clip"), dicom(np.stack([head] * 12 + [BLANK, femur, BLANK]), []))
    with reviewing("clip") as link:
        reader.open(link)
        before = stored(link)["findings"]
        reader.page.locator("#frame").fill("12")
        reader.sees("#notes", f"belong to frame {before[0]['frame']}")
        reader.press("m")
        reader.sees("#message", "nothing has changed")
        assert stored(link)["findings"] == before
        reader.press("Escape", ".", "3", "s")
        reader.drag(reader.on_image(0.5, 0.3), (0, 100))
        reader.page.keyboard.type("15\n")
        reader.sees("#values", " mm")
        reader.click(".card")
        reader.sees("#values", " mm")
        moved_to = (before[0]["frame"] + 1) % 12
        reader.page.locator("#frame").fill(str(moved_to))
        reader.settle()
        reader.press("m")
    first, second = records("clip", "--reviewed")
    assert [(r["plane"], r["frame"]) for r in (first, second)] == [
        ("head", moved_to),
        ("femur", 13),
    ]
    assert first["measurements"]["HC"]["ci95_mm"]
    assert first["subplane"] == before[0]["subplane"]


def test_a_heart_drawn_on_a_close_up_has_no_chest_and_a_name_stays_text(reader):
    save_png(Path("<b onclick=x>blank.png"), BLANK + 30)
    with reviewing(".") as link:
        reader.open(link)
        reader.sees("#scan-name", "<b onclick=x>")
        reader.click("[data-plane=thorax]")
        reader.drag(reader.on_image(0.3, 0.5), (200, 0))
        (finding,) = stored(link)["findings"]
    assert list(finding["shapes"]) == ["heart"]
    assert not any("CTR" in value["name"] for value in finding["values"])


def test_keys_move_one_end_and_the_lit_plane_discards_nothing(reader, scans):
    with reviewing(scans) as link:
        reader.open(link, "femur")
        ends = np.array([reader.handle(0), reader.handle(1)])
        reader.press("h", *["Shift+ArrowUp"] * 4)
        moved = np.array([reader.handle(0), reader.handle(1)]) - ends
        assert moved[0, 1] < -25
        assert np.abs([moved[0, 0], *moved[1]]).max() < 0.1
        corrected = stored(link)
        reader.click("[data-plane=femur]")
        reader.press("m")
        assert stored(link) == corrected


def test_a_scale_outlasts_automatic_and_is_no_correction(reader, scans):
    with reviewing(scans) as link:
        reader.open(link, "femur")
        reader.press("s", "Enter")
        reader.page.keyboard.type("20\n")
        reader.sees("#values", " mm")
        size = reader.value("FL")
        reader.drag(reader.handle(0), (10, 10))
        reader.press("r")
        assert reader.value("FL") == size
        reader.go("head")
        reader.press("s", "Enter", "Enter")
        reader.sees("#values", " px")
    assert not any(record["corrected"] for record in records(scans, "--reviewed"))


def test_verdicts_keep_what_was_done_and_what_the_model_said(reader, scans):
    save_png(scans / "noise.png", np.random.default_rng(0).integers(0, 255, (400, 500), np.uint8))
    automatic = records(scans)
    with reviewing(scans) as link:
        reader.open(link, "femur")
        reader.drag(reader.handle(0), (10, 10))
        for view, key in (("femur", "x"), ("femur", "a"), ("head", "a")):
            reader.go(view)
            reader.press(key)
        reader.click("[data-action=others]")
        reader.go("noise")
        reader.press("a")
    _, femur, head, noise, _ = records(scans, "--reviewed")
    assert [record["review"] for record in (femur, head, noise)] == ["corrected", *["accepted"] * 2]
    assert head["confidence"] == automatic[2]["confidence"]
    assert noise["reason"] == automatic[3]["reason"] is not None
    run("review", scans, "--export", "labels")
    rows = list(csv.DictReader(Path("labels/scans.csv").read_text("utf-8-sig").splitlines()))
    assert "corrected" in str(next(row for row in rows if row["plane"] == "femur"))


def test_a_double_click_or_a_held_key_passes_one_scan(reader, scans):
    with reviewing(scans) as link:
        reader.open(link)
        page, places = reader.page, [reader.page.locator("#accept").bounding_box()]
        page.wait_for_timeout(SEEING_MS)
        page.dblclick("#accept")
        reader.settle()
        assert reviews(link).count("accepted") == 1
        for _ in range(3):
            page.wait_for_timeout(SEEING_MS)
            page.keyboard.down("a")
        page.keyboard.up("a")
        reader.settle()
        assert reviews(link).count("accepted") == 2
        reader.go("thorax")
        assert [page.locator("#accept").bounding_box()] == places


def test_calipers_on_non_square_pixels_are_the_axes_that_are_measured(reader):
    squashed = rescaled(phantom("head").frame, 1, 0.7)[0]
    regions = [region(Box.of(squashed), Scale(0.15, 0.15 * len(BLANK) / len(squashed)))]
    save_dicom(Path("head.dcm"), dicom(squashed, regions))
    with reviewing("head.dcm") as link:
        reader.open(link)
        reader.press("d")
        reader.drag(reader.on_image(0.35, 0.3), (200, 170))
        ends = np.array([reader.handle(n) for n in range(4)])
        mm_per_px = 0.15 * BLANK.shape[1] / reader.page.locator("#image").bounding_box()["width"]
        axes_mm = np.hypot(*(ends[::2] - ends[1::2]).T) * mm_per_px
        assert [reader.value("OFD"), reader.value("BPD")] == pytest.approx(axes_mm, abs=0.15)


def test_an_lmp_alone_asks_for_the_scan_date_and_report_needs_no_enter(reader, scans):
    with reviewing(scans / "femur.png", "--mm-per-pixel", 0.15) as link:
        reader.open(link)
        reader.type("when", "2025-12-26")
        reader.sees("#fetuses", "Scan date")
        reader.page.fill("[name=scan_date]", "2026-06-15")
        assert b"24w3d" in reader.download()[1]


def test_a_phone_shows_whole_numbers_and_an_upright_tablet_a_wide_scan(reader):
    page = reader.page
    with reviewing(write_patients("Anna")) as link:
        page.set_viewport_size({"width": 820, "height": 1180})
        reader.open(link)
        assert page.locator("#image").bounding_box()["width"] > 0.8 * 820
        page.set_viewport_size({"width": 390, "height": 800})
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


def test_an_unusual_value_is_confirmed_on_the_page(reader):
    folder = write_patients("Anna")
    femur = pydicom.dcmread(path := Path(folder, "Anna/simulated-femur.dcm"))
    area = femur.SequenceOfUltrasoundRegions[0]
    area.PhysicalDeltaX = area.PhysicalDeltaY = area.PhysicalDeltaX * 0.55
    femur.save_as(path)
    with reviewing(folder) as link:
        reader.open(link)
        reader.sees("#accept", "Confirm")
        assert finding_in(stored(link), "femur")["is_unconfirmed"]
        reader.sees(".headlines", "withheld")
        reader.press("a")
        reader.sees(".headlines", re.compile(r"\d g"))
