"""Clips, twins and mixed folders: nothing of one fetus or patient goes to another."""

import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from tests.review.scenes import BLANK, other_twins_frame, twins_clip
from tests.review.serving import reviewed_records, served
from tests.review.support import lines_of, reviews, stored, write_patients
from tests.support import dicom, phantom, save_dicom, save_png


def test_one_patients_date_never_reaches_another(reader):
    link = served(write_patients("Anna", "Berta"))
    reader.open(link, exam="Berta")
    reader.page.fill("[name=when]", "26 Dec 2025")
    reader.go(exam="Anna")
    expect(reader.page.locator("[name=when]")).to_have_value("")
    anna = reader.download()[1]
    Path("exams/Berta/simulated-femur.dcm").unlink()
    reader.go("femur", "Berta")
    reader.sees("#message", "changed or moved")
    assert b"26 Dec" in reader.download()[1]
    reader.go(exam="Anna")
    assert reader.download()[1] == anna
    assert b"26 Dec" not in anna
    assert stored(link, "Berta")["dates"]["when"] == "2025-12-26"


def test_a_refused_date_is_never_dropped_unasked(reader):
    link = served(write_patients("Anna", "Berta"))
    reader.open(link, exam="Anna")
    reader.press("a")
    reader.page.fill("[name=when]", "03/02/2026")
    reader.go(exam="Berta")
    reader.sees("#question", "Not saved for Anna: the dates")
    reader.answer("Stay")
    reader.sees("#saved", "Not saved")
    expect(reader.page.locator("[name=when]")).to_have_value("03/02/2026")
    reader.go(exam="Berta")
    reader.answer("Leave")
    reader.sees("#name", "Berta")
    expect(reader.page.locator("[name=when]")).to_have_value("")


def test_undo_takes_back_a_date_and_stays_in_its_exam(reader):
    link = served(write_patients("Anna", "Berta"))
    reader.open(link, "head", "Anna")
    reader.press("a")
    reader.go(exam="Berta")
    reader.set_dates("26 Dec 2025")
    reader.press("u", "u")
    reader.sees("#hint", "nothing to undo in this exam")
    expect(reader.page.locator("[name=when]")).to_have_value("")
    assert (stored(link, "Berta")["dates"]["when"], reviews(link, "Anna")[0]) == ("", "accepted")
    reader.go(exam="Anna")
    reader.press("u")
    assert reviews(link, "Anna") == [None] * 4


def test_a_split_asks_whose_the_dates_are_and_the_new_part_is_given_its_name(reader):
    reader.open(served(write_patients("Anna", has_lmp=True)), "femur")
    reader.click("[data-action=split]")
    reader.answer("A new exam")
    reader.sees("#question", "filed as Anna, LMP 26 Dec 2025")
    reader.answer("move this scan")
    reader.click("#other-parts button")
    reader.sees("#name", "No name")
    reader.sees(".headlines", "not given")
    reader.type("name", "Berg, Berta")
    reader.sees(".row[aria-current=true]", "Berg Berta")
    reader.page.check("#identify")
    name, report = reader.download()
    assert (b"Berg Berta" in report, b"Anna" in report, "Anna" in name) == (True, False, False)


def test_a_rejected_stray_copy_still_counts_for_its_true_patient(reader):
    for name in ("anna", "berta"):
        save_png(Path("export", name, "femur.png"), phantom("femur").frame)
    reader.open(served("export", mm_per_pixel=0.15), exam="anna")
    reader.press("x")
    reader.go(exam="berta")
    reader.sees("#state", "measured")
    reader.sees("#fetuses", "FL")


def test_the_other_twins_frame_is_added_beside_the_corrected_head(reader):
    link = served(twins_clip())
    reader.open(link)
    reader.click("[data-action=assign][data-fetus=A]")
    reader.drag(reader.handle(0), (8, 0))
    size = reader.value("HC")
    reader.page.locator("#frame").fill(str(other_twins_frame(stored(link))))
    reader.settle()
    reader.press("m")
    reader.answer("keep both")
    reader.click("[data-action=assign][data-fetus=B]")
    reader.sees("#discordance", "there is no weight for fetus A or B")
    first, second = lines_of(stored(link))
    assert first["HC"] == f"{size} mm" != second["HC"]
    reader.page.select_option("#quantity", "UA_EDF")
    reader.page.select_option("#value-fetus", "B")
    reader.page.fill("#value", "reversed")
    reader.press("Enter")
    reader.sees("#fetuses > :first-child", re.compile("^B: .*reversed"))


def test_work_on_another_frame_never_costs_a_clip_its_finding(reader):
    head, femur = phantom("head").frame, phantom("femur").frame
    save_dicom(Path("clip"), dicom(np.stack([head] * 12 + [BLANK, femur, BLANK]), []))
    link = served("clip")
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
    reader.sees("#values", " px")  # Nothing shows that its frame has the same zoom.
    moved_to = (before[0]["frame"] + 1) % 12
    reader.page.locator("#frame").fill(str(moved_to))
    reader.settle()
    reader.press("m")
    reader.answer("replace")
    first, second = reviewed_records("clip")
    assert [(r["plane"], r["frame"]) for r in (first, second)] == [
        ("head", moved_to),
        ("femur", 13),
    ]
    assert first["measurements"]["HC"]["ci95_px"]
    assert first["subplane"] == before[0]["subplane"]


def test_a_damaged_frame_does_not_strand_the_clip(reader):
    link = served(twins_clip())
    damaged = other_twins_frame(stored(link))
    reader.open(link)
    reader.page.route(
        f"**/frames/{damaged}", lambda route: route.fulfill(status=400, body="It is damaged.")
    )
    reader.page.locator("#frame").fill(str(damaged))
    reader.sees("#message", "damaged")
    expect(reader.page.locator("#frame")).to_be_visible()
    expect(reader.page.locator("[data-plane=head]")).to_be_disabled()
    reader.press(".")
    reader.sees("#frame-number", str(damaged + 1))
    expect(reader.page.locator("#image")).to_be_visible()
