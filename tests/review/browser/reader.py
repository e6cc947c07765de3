"""Using the review page through Playwright."""

import numpy as np
from playwright.sync_api import expect

from tests.review.support import SEEING_MS


class Reader:
    """Somebody at the page. Each step waits until the page has done what was asked."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false", timeout=20_000)

    def open(self, link, view=None, exam=None):
        self.page.goto(link)
        self.page.wait_for_selector("body[data-exam]")
        self.go(view, exam)

    def go(self, view=None, exam=None):
        if exam:
            self.click(f".row:has-text('{exam}')")
        if view:
            self.click(f".card[title*='{view}']")

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            if key in ("a", "x"):
                self.page.wait_for_timeout(SEEING_MS)
            self.page.keyboard.press(key)
            self.settle()

    def drag(self, start, by, lift=True):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*np.add(start, by).tolist(), steps=3)
        if lift:
            self.page.mouse.up()
            self.settle()

    def type(self, name, text):
        self.page.fill(f"[name={name}]", text)
        self.press("Enter")

    def handle(self, index):
        return self.page.evaluate(
            """n => { const box = document.querySelectorAll('.handle')[n].getBoundingClientRect();
                      return [box.x + box.width / 2, box.y + box.height / 2]; }""",
            index,
        )

    def on_image(self, across, down):
        box = self.page.locator("#image").bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def value(self, name):
        shown = self.page.locator(f"#values dt:text-is('{name}') + dd")
        return float(shown.inner_text().split()[0])

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def download(self, selector="#report"):
        with self.page.expect_download() as download:
            self.page.click(selector)
        return download.value.suggested_filename, download.value.path().read_bytes()
