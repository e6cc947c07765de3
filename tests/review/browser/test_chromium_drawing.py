"""Drawing, adjusting and scaling: what is saved is what was meant."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from fetometry.demo.phantom_dicom import region
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Scale
from fetometry.model.vocabulary import Reason
from tests.review.scenes import BLANK, split_screen
from tests.review.serving import reviewed_records, served
from tests.review.support import lines_of, reviews, stored
from tests.screens.ruled import with_ruler
from tests.support import dicom, phantom, save_dicom, save_png


def refused_as_head(result):
    return result.failed(NoMeasurement(Reason.POOR_FIT, "It is unclear.", Plane.HEAD))


def grey_scan(name="grey.dcm"):
    """The model finds nothing in it."""
    return save_dicom(Path(name), dicom(BLANK + 30))


def test_draw_draws_the_plane_that_was_asked_for_and_never_the_models_guess(reader):
    link = served(grey_scan(), altered=refused_as_head)
    reader.open(link)
    reader.press("d")
    reader.sees("#question", "What do you want to draw?")
    reader.answer("Cancel")
    reader.click("[data-plane=abdomen]")
    reader.press("Escape")
    reader.click("[data-action=draw]")
    reader.press("2", "d")
    reader.sees("#tool", "Drawing the abdomen")
    reader.draw(250)
    reader.sees("#calipers", "abdomen")
    assert list(lines_of(stored(link))[0]) == ["AC"]


def test_a_heart_and_a_chest_are_named_and_the_heart_must_lie_inside(reader):
    link = served(grey_scan("<b onclick=x>grey.dcm"))
    reader.open(link)
    reader.sees("#scan-name", "<b onclick=x>")
    reader.click("[data-plane=thorax]")
    reader.sees("#tool", "Drawing the heart")
    reader.draw(200, across=0.35)
    assert not any("CTR" in value["name"] for value in stored(link)["findings"][0]["values"])
    reader.press("o")
    reader.draw(90, across=0.4)
    reader.sees("#message", "inside the chest")
    reader.press("o")
    reader.draw(380, across=0.22)
    expect(reader.page.locator("#calipers text")).to_have_text(["chest", "heart"])
    assert reader.value("CTR_diameter") == pytest.approx(200 / 380, abs=0.01)


def test_a_crl_is_drawn_from_the_list_and_dates_its_exam(reader):
    reader.open(served(grey_scan()))
    reader.press("l")
    reader.answer("Crown-rump")
    reader.draw(380)
    reader.sees(".headlines", "Age by CRL")
    reader.sees("#left", "This exam is done")
    reader.click("#values .remove")
    reader.sees("#left", "no weight")


def test_a_shape_that_is_adjusted_before_its_save_returns_keeps_its_size(reader):
    link = served(grey_scan())
    reader.open(link)
    reader.click("[data-plane=femur]")
    release = reader.hold("**/edit?*")
    reader.drag(reader.on_image(0.3, 0.5), (200, 0), lift=False)
    reader.page.mouse.up()
    reader.drag(reader.handle(1), (20, 0), lift=False)
    reader.page.mouse.up()
    release()
    reader.settle()
    mm_per_px = 0.15 * BLANK.shape[1] / reader.page.locator("#image").bounding_box()["width"]
    assert reader.value("FL") == pytest.approx(220 * mm_per_px, abs=0.3)


def test_a_refused_shape_is_neither_accepted_nor_hidden_by_a_hurried_key(reader, scans):
    link = served(scans)
    reader.open(link, "head")
    reader.look()
    release = reader.hold("**/edit?*")
    reader.drag(reader.handle(4), (-400, 0), lift=False)
    reader.page.mouse.up()
    reader.page.keyboard.type("aj")
    release()
    reader.sees("#scan-name", "abdomen")
    reader.sees("#warning", "off the scan")
    assert reviews(link) == [None] * 4


def test_a_tool_is_cancelled_by_touch_and_the_next_drag_pans(reader):
    link = served(grey_scan())
    reader.open(link)
    reader.page.tap("[data-plane=femur]")
    reader.sees("#tool", "Drawing the femur")
    reader.page.tap("[data-action=cancel]")
    left, _ = reader.on_image(0, 0)
    reader.draw(60)
    assert reader.on_image(0, 0)[0] == pytest.approx(left + 60, abs=1)
    assert reviews(link) == [None]


def test_a_shape_that_the_keyboard_offers_is_saved_only_once_it_is_placed(reader):
    link = served(grey_scan())
    reader.open(link)
    reader.press("3", "Enter", "Enter", "Shift+ArrowLeft", "Enter")
    reader.sees("#message", "both ends")
    assert reviews(link) == [None]
    reader.press("h", "ArrowRight", "Enter")
    assert reader.value("FL") == pytest.approx(0.15 * (0.4 * len(BLANK) + 11), abs=0.1)


def test_four_drags_and_four_undos_give_the_start(reader, scans):
    link = served(scans)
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
    link = served(scans)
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

    release, start = reader.hold("**/frames/*"), reader.handle(0)
    page.keyboard.press("j")
    reader.drag(start, (30, 0), lift=False)
    release()
    reader.sees("#scan-name", "abdomen")
    page.mouse.move(start[0] + 50, start[1])
    page.mouse.up()
    reader.settle()
    assert stored(link) == before


def test_nudges_move_one_end_stay_in_sight_and_are_one_save_and_one_undo(reader, scans):
    link = served(scans / "femur.png")
    reader.open(link)
    (before,) = stored(link)["findings"]
    reader.press(*"++++++++", "h")
    expect(reader.page.locator(".handle.picked")).to_be_in_viewport()
    reader.page.evaluate(
        """() => { for (let count = 0; count < 8; count += 1) document.body.dispatchEvent(
             new KeyboardEvent("keydown", { key: "ArrowUp", shiftKey: true, bubbles: true })); }"""
    )
    x, y = reader.handle(0)
    box = reader.page.locator("#viewer").bounding_box()
    assert box["x"] < x < box["x"] + box["width"]
    assert box["y"] < y < box["y"] + box["height"]
    reader.sees("#saved", "Saved")
    (nudged,) = stored(link)["findings"]
    femur = before["shapes"]["femur"]
    assert nudged["shapes"]["femur"] == pytest.approx(femur | {"y1": femur["y1"] - 80})
    assert nudged["revision"] == 1

    reader.click("[data-plane=femur]")  # The lit plane discards nothing.
    assert stored(link)["findings"] == [nudged]
    reader.press("h", "ArrowLeft")
    reader.sees("#saved", "Saved")
    reader.press("ArrowLeft", "u")
    assert stored(link)["findings"][0]["shapes"] == nudged["shapes"]


def test_calipers_on_non_square_pixels_are_the_axes_that_are_measured(reader):
    squashed = rescaled(phantom("head").frame, 1, 0.7)[0]
    regions = [region(Box.of(squashed), Scale(0.15, 0.15 * len(BLANK) / len(squashed)))]
    save_dicom(Path("head.dcm"), dicom(squashed, regions))
    link = served("head.dcm")
    reader.open(link)
    reader.press("d")
    reader.drag(reader.on_image(0.35, 0.3), (200, 170))
    ends = np.array([reader.handle(n) for n in range(4)])
    mm_per_px = 0.15 * BLANK.shape[1] / reader.page.locator("#image").bounding_box()["width"]
    axes_mm = np.hypot(*(ends[::2] - ends[1::2]).T) * mm_per_px
    assert [reader.value("OFD"), reader.value("BPD")] == pytest.approx(axes_mm, abs=0.15)


def test_each_pane_of_a_split_screen_keeps_its_own_finding(reader):
    link = served(split_screen(phantom("abdomen").frame, BLANK + 30))
    reader.open(link)
    lit_pane = "document.querySelector('.pane').getBoundingClientRect().x"
    left = reader.page.evaluate(lit_pane)
    reader.press("p", "3")
    reader.draw(100, across=0.7)
    assert reader.page.evaluate(lit_pane) > left + 100
    reader.sees("#scan-name", "pane 2 of 2")
    found = [(r["pane"], r["plane"], r["status"]) for r in reviewed_records("split.dcm")]
    assert found == [(0, "abdomen", "measured"), (1, "femur", "measured")]


def test_a_refused_distance_is_retyped_and_no_digit_chooses_a_plane(reader, scans):
    link = served(scans / "femur.png")
    reader.open(link)
    reader.press("s", "Enter")
    reader.page.keyboard.type("20\n")
    reader.sees("#message", "both ends")
    reader.drag(reader.on_image(0.2, 0.2), (0, 200))
    reader.page.keyboard.type("99999\n")
    reader.sees("#message", "no possible scale")
    reader.settle()
    reader.page.keyboard.type("50\n")
    reader.sees("#values", " mm")
    reader.page.wait_for_function("() => document.activeElement === document.body")
    reader.press("5")
    reader.sees("#hint", "No field has the focus")
    assert reviews(link) == [None]

    size = reader.value("FL")
    reader.drag(reader.handle(0), (10, 10))
    reader.press("r")
    assert reader.value("FL") == size
    reader.page.reload()
    reader.click("#remove-scale")
    reader.sees("#values", " px")


def test_a_scale_far_off_the_ruler_is_asked_about_and_enter_does_not_answer(reader):
    link = served(save_png(Path("head.png"), with_ruler(phantom("head").frame, 30)))
    reader.open(link)
    size = reader.value("HC")
    reader.press("s")
    reader.drag(reader.on_image(0.05, 0.1), (0, 200))
    reader.page.keyboard.type("50\n")
    reader.sees("#question", "longer than the screen's own scale")
    reader.press("Enter")
    assert stored(link)["findings"][0]["scale_source"] == "screen-ruler"
    reader.answer("Use my scale")
    reader.sees("#notes", "longer than the screen's own scale")
    assert reader.value("HC") > 1.2 * size
