"""The start page and the page of tables and reports, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.review.start.support import SHEET, start_page, write_femur_exams


@pytest.fixture
def session(monkeypatch):
    with start_page(monkeypatch) as running:
        yield running


def click(page, name):
    page.get_by_text(name, exact=True).locator("visible=true").click()


def drop(page, *paths):
    """As from a file manager, which a script in the page cannot imitate for a folder."""
    tools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": step, "x": 30, "y": 300, "data": data})


def test_from_choosing_a_folder_to_its_cohort_and_back_to_quit(reader, session):
    page, folder = reader.page, write_femur_exams("Anna", "Berta", folder="<b>export")
    (folder / "visits.csv").write_text(SHEET)
    session.may_measure.clear()
    page.goto(session.link)
    click(page, "Choose…")
    page.fill("#path", str(folder.parent / "exprot"))
    click(page, "Open this folder")
    expect(page.locator("#chooser-problem")).to_contain_text("There is no")
    page.fill("#path", str(folder.parent))
    page.keyboard.press("Enter")
    click(page, "<b>export")
    expect(page.locator("#choices")).to_contain_text("Berta")
    click(page, "Open this folder")
    click(page, "Use visits.csv")
    click(page, "Tables and reports")

    with page.expect_download() as table:
        click(page, "Cohort table, CSV")
        expect(page.locator("#downloading")).to_contain_text("0 of 2 files")
        session.may_measure.set()
    assert table.value.suggested_filename == "cohort.csv"
    assert "id-Anna" in table.value.path().read_text()

    results = page.url
    page.check("#name-in-index")
    with page.expect_popup() as opened:
        click(page, "Open the pregnancies")
    cohort = opened.value
    expect(cohort.locator("table.index")).to_contain_text("Berta")
    for place, patient in enumerate(("Anna", "Berta")):
        cohort.get_by_role("link", name="Review").nth(place).click()
        expect(cohort.locator("#name")).to_contain_text(patient)
        cohort.go_back()
    cohort.close()

    click(page, "Start page")
    expect(page.locator("#open")).to_contain_text("<b>export, with visits.csv")
    click(page, "Close")
    expect(page.locator("#recent")).to_contain_text("<b>export, with visits.csv")
    page.goto(results)
    expect(page.locator("#problem")).to_contain_text("That export was closed")
    click(page, "Quit")
    expect(page.locator("#farewell")).to_be_visible()
    session.thread.join(20)
    assert not session.thread.is_alive()


def test_a_dropped_folder_opens_whole_and_takes_a_sheet_that_is_dropped_later(reader, session):
    page, folder = reader.page, write_femur_exams("Anna")
    for number in range(120):  # A browser lists a hundred at a time.
        (folder / f"note-{number}.txt").touch()
    Path("visits.csv").write_text(SHEET)
    page.goto(session.link)
    drop(page, folder)
    expect(page.locator("#name")).to_contain_text("Anna")
    assert len(session.copied_files()) == 121

    click(page, "Start page")
    expect(page.locator("#open")).to_contain_text("A private copy")
    drop(page, Path("visits.csv").absolute())
    click(page, "Use it for exams")
    expect(page.locator("body")).to_contain_text("24w0d")
    click(page, "Start page")
    click(page, "Close")
    expect(page.locator("#open")).to_be_hidden()
    assert session.copied_files() == []

    drop(page, folder / "note-1.txt")
    expect(page.locator("#problem")).to_contain_text("note-1.txt has no header row")
