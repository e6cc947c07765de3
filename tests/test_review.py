import http.client
import json
import os
import shutil
import subprocess
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.labels.format import read_labels
from tests.support import (
    COMMAND,
    dicom,
    needs_module,
    needs_program,
    phantom,
    records,
    run,
    running,
    save_dicom,
    save_png,
    wait_until,
)

FEMUR = {"x1": 100, "y1": 200, "x2": 400, "y2": 200}
CORRECTION = {
    "verdict": "corrected",
    "frame": 0,
    "pane": 0,
    "plane": "femur",
    "shapes": {"femur": FEMUR},
}
in_chromium = needs_program("chromium")


def call(link, path, method="GET", body=None, **headers):
    address = urlsplit(link)
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request(method, address.path + path, body and json.dumps(body), headers)
        response = connection.getresponse()
        content = response.read()
    return response.status, json.loads(content) if content.startswith(b"{") else content


@contextmanager
def reviewing(*arguments):
    """Yields the page's link once all is measured. The server is killed, not stopped."""
    with running(*COMMAND, "review", *arguments, "--no-browser", stdout=subprocess.PIPE) as server:
        link = server.stdout.readline().split()[-1]
        wait_until(lambda: call(link, "api/changes/0")[1]["is_done"])
        yield link


def save(link, number, *decisions, revision=0):
    return call(link, f"api/scans/{number}", "PUT", {"revision": revision, "decisions": decisions})


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield page
    assert faults == []


def value(page, name):
    return float(page.locator(f"#values dt:text-is('{name}') + dd").inner_text().split()[0])


def drag(page, start, by):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*np.add(start, by).tolist(), steps=4)
    page.mouse.up()


def handle(page, index):
    box = page.locator(".handle").nth(index).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def test_every_route_needs_the_token_the_host_and_the_origin(scans):
    with reviewing(scans) as link:
        assert urlsplit(link).hostname == "127.0.0.1"
        for path in ("", "main.js", "api/changes/0", "api/scans/0/frames/0", "api/table"):
            assert call(link, path)[0] == 200
            assert call(link[:-2] + "/", path)[0] == 403
            assert call(link, path, Host="example.test")[0] == 403
            assert call(link, path, Origin="http://example.test")[0] == 403
        for path in ("api/scans/4", "../routes.py", "%2e%2e/routes.py"):
            assert call(link, path)[0] == 404


def test_bad_decisions_and_stale_tabs_save_nothing(scans):
    with reviewing(scans) as link:
        for bad in (
            {"frame": 1},
            {"plane": "head"},
            {"verdict": "fine"},
            {"ruler_mm_per_pixel": 0},
            {"shapes": {"femur": FEMUR | {"x1": float("nan")}}},
        ):
            assert save(link, 1, CORRECTION | bad)[0] == 400
        assert save(link, 1, CORRECTION)[0] == 200
        assert save(link, 1, CORRECTION | {"verdict": "rejected"})[0] == 409
        assert call(link, "api/scans/1")[1]["findings"][0]["review"] == "corrected"


def test_a_decision_survives_a_kill_and_a_moved_folder_and_reaches_measure_and_exam(scans):
    before = (scans / "femur.png").read_bytes()
    with reviewing(scans) as link:
        save(link, 1, CORRECTION)
        save(link, 0, CORRECTION | {"verdict": "rejected", "plane": "abdomen", "shapes": {}})
    scans.rename("moved")
    abdomen, femur, head, _ = records("moved", "--reviewed", "--mm-per-pixel", 0.1)
    assert (femur["measurements"]["FL"]["mm"], femur["corrected"], head["corrected"]) == (
        30,
        True,
        False,
    )
    assert abdomen["reason"] == "rejected"
    assert "corrected" in run("exam", "moved/femur.png", "--reviewed", "--mm-per-pixel", 0.1).stdout
    assert Path("moved/femur.png").read_bytes() == before


@needs_module("timm")
def test_correct_export_train_measure(scans):
    truth = phantom("femur").shapes["femur"]
    shorter = {
        "x1": truth.x1,
        "y1": truth.y1,
        "x2": truth.outline(9)[7, 0],
        "y2": truth.outline(9)[7, 1],
    }
    with reviewing(scans) as link:
        save(link, 1, CORRECTION | {"shapes": {"femur": shorter}})
        Path("labels.zip").write_bytes(call(link, "api/labels")[1])
    assert "labels/calipers.csv" in zipfile.ZipFile("labels.zip").namelist()
    run("review", scans, "--export", "labels")
    (label,) = read_labels(Path("labels"), "train")
    assert label.shapes["femur"].length == pytest.approx(truth.length * 7 / 8, abs=0.05)
    run(
        "train",
        "labels",
        "--engine",
        "net",
        "--out",
        "mine.onnx",
        "--steps",
        30,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    (shipped,), (tuned,) = (
        records(scans / "femur.png"),
        records(scans / "femur.png", "--model", "mine.onnx"),
    )
    assert tuned["model"] != shipped["model"]
    assert tuned["measurements"]["FL"]["px"] < shipped["measurements"]["FL"]["px"]
    (corrected,) = records(scans / "femur.png", "--model", "mine.onnx", "--reviewed")
    assert corrected["measurements"]["FL"]["px"] == pytest.approx(truth.length * 7 / 8, abs=0.05)


@in_chromium
def test_a_drag_changes_the_values_and_the_weight_and_can_be_undone(page):
    write_simulated_exam(Path("exam"))
    with reviewing("exam") as link:
        page.goto(link)
        page.select_option("#filter-plane", "abdomen")
        shows(page, "#name", "abdomen")
        before, weight = value(page, "AC"), page.inner_text("#headlines")
        start = handle(page, 0)
        drag(page, start, np.subtract(start, handle(page, 4)) * 0.2)
        shows(page, "#saved", "Saved")
        assert value(page, "AC") == pytest.approx(before * 1.05, rel=0.01)
        assert page.inner_text("#headlines") != weight
        page.keyboard.press("u")
        shows(page, "#state", "measured")
        assert value(page, "AC") == before
        for label, start in (("Report", b"<!doctype"), ("DICOM SR", b"\0" * 128 + b"DICM")):
            with page.expect_download() as download:
                page.get_by_role("button", name=label, exact=True).click()
            assert download.value.path().read_bytes().startswith(start)


@in_chromium
def test_the_keyboard_alone_corrects_accepts_and_rejects(page, scans):
    with reviewing(scans) as link:
        page.goto(f"{link}#1")
        shows(page, "#name", "femur")
        before = value(page, "FL")
        for key in ("h", "Shift+ArrowLeft", "Shift+ArrowLeft", "Escape", "a", "a", "x"):
            page.keyboard.press(key)
        expect(page.locator(".row .corrected, .row .accepted, .row .rejected")).to_have_count(3)
        page.click(".row:has(.corrected)")
        shows(page, "#name", "femur")
        page.reload()
        shows(page, "#state", "corrected")
        assert abs(value(page, "FL") - before) == pytest.approx(19, abs=1.5)


@in_chromium
def test_drawing_on_a_refused_scan_and_marking_its_ruler(page):
    save_png(Path("<b onclick=x>blank.png"), np.zeros((500, 800), np.uint8))
    with reviewing(".") as link:
        page.goto(link)
        shows(page, "#name", "<b onclick=x>")
        page.keyboard.press("3")
        expect(page.locator("#viewer")).to_have_class("drawing")
        drag(page, (400, 300), (300, 0))
        shows(page, "#values", "px")
        page.keyboard.press("s")
        expect(page.locator("#ruler")).to_be_visible()
        drag(page, (400, 200), (0, 100))
        page.keyboard.type("10\n")
        shows(page, "#values", "30.0 mm")
        shows(page, "#state", "ruler")


@in_chromium
def test_a_second_tab_is_told_instead_of_overwriting(page, scans):
    with reviewing(scans / "femur.png") as link:
        page.goto(link)
        shows(page, "#state", "measured")
        save(link, 0, CORRECTION)
        page.keyboard.press("x")
        shows(page, "#alert", "another tab")
        assert value(page, "FL") == 300


@in_chromium
def test_a_clip_can_be_measured_on_another_frame_and_dates_give_centiles(page):
    save_dicom(Path("clip"), dicom(np.stack([phantom("head").frame] * 5)))
    with reviewing("clip") as link:
        page.goto(link)
        shows(page, "#state", "measured")
        page.locator("#frame").fill("3")
        expect(page.locator(".handle")).to_have_count(0)
        page.keyboard.press("m")
        shows(page, "#saved", "Saved")
        page.fill("[name=when]", "03/02/2026")
        page.keyboard.press("Tab")
        shows(page, "#flags", "ambiguous")
        page.fill("[name=when]", "26 Jan 2026")
        page.keyboard.press("Tab")
        shows(page, "#headlines", "20w0d")
    assert [(record["frame"], record["review"]) for record in records("clip", "--reviewed")] == [
        (3, "corrected")
    ]
