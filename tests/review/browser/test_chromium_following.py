"""The page among other tabs, long lists, quick hands and a server that stops or starts anew."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.review.scenes import BLANK
from tests.review.serving import Served, served
from tests.review.support import edit, reviews, stored
from tests.support import save_png


def test_a_stale_tab_is_warned_for_good_and_shows_what_is_saved(reader, scans):
    link = served(scans / "femur.png")
    reader.open(link)
    reader.page.route(re.compile(r"exams/\w+\?"), lambda route: route.abort())
    reader.press("h")
    shapes = {"femur": {"x1": 250, "y1": 250, "x2": 550, "y2": 250}}
    edit(link, "femur", "Draw", plane="femur", shapes=shapes)
    reader.press("ArrowLeft", "ArrowLeft", "h")
    reader.page.unroute_all()
    reader.sees("#values", "300.0")
    reader.page.wait_for_timeout(1000)
    expect(reader.page.locator("#warning")).to_be_visible()
    assert stored(link)["findings"][0]["shapes"] == shapes


def test_a_double_click_or_a_held_key_passes_one_scan(reader, scans):
    link = served(scans)
    reader.open(link)
    page, places = reader.page, [reader.page.locator("#accept").bounding_box()]
    reader.look()
    page.dblclick("#accept")
    reader.settle()
    assert reviews(link).count("accepted") == 1
    for _ in range(3):
        reader.look()
        page.keyboard.down("a")
    page.keyboard.up("a")
    reader.settle()
    assert reviews(link).count("accepted") == 2
    reader.go("thorax")
    assert [page.locator("#accept").bounding_box()] == places


def test_a_key_that_comes_too_soon_says_so(reader, scans):
    link = served(scans)
    reader.open(link)
    reader.page.evaluate("performance.now = () => 0")
    reader.press("j", "a")
    reader.sees("#hint", "nothing was decided")
    assert reviews(link) == [None] * 4


def test_every_exam_of_a_long_list_stays_within_reach_of_scrolling(reader):
    for number in range(330):
        save_png(Path("export", f"visit-{number:03}", "tiny.png"), BLANK[:8, :8] + number % 256)
    review = Served("export").start()
    (last,) = review.rows("search=visit-329")
    reader.open(f"{review.link}#{last['id']}")
    reader.sees("#name", "visit-329")
    expect(reader.page.locator(".row[aria-current=true]")).to_be_in_viewport()
    reader.page.evaluate("document.getElementById('list').scrollTop = 0")
    expect(reader.page.locator(".row:has-text('visit-000')")).to_be_in_viewport()


def test_a_restart_is_no_other_tab_and_a_download_waits_for_it(reader, scans):
    review = Served(scans, mm_per_pixel=0.15).start()
    reader.open(review.link, "thorax")
    reader.press("x")
    with reader.page.expect_navigation(url=lambda url: True, wait_until="load"):
        review.start(held_after=1)
    reader.sees("#progress", "Measuring 1 of 4")
    reader.sees("#scan-name", "abdomen")
    with reader.page.expect_download() as download:
        reader.click("#report")
        reader.sees("#downloading", "will follow")
        review.finish()
    assert b"Femur length" in download.value.path().read_bytes()
    reader.sees("#views", "rejected")
    expect(reader.page.locator("#warning")).to_be_hidden()


def test_a_stopped_server_shows_with_nothing_pressed_until_it_answers_again(reader, scans):
    reader.open(served(scans / "femur.png"))
    reader.page.route("**/api/**", lambda route: route.abort())
    reader.sees("#outage", "has stopped")
    reader.sees("#saved", "Stopped")
    reader.page.unroute_all()
    expect(reader.page.locator("#outage")).to_be_hidden()
