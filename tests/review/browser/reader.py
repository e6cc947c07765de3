"""Using the review page through Playwright."""

import numpy as np
from playwright.sync_api import expect

CLOCK = """
const plainNow = performance.now.bind(performance);
window.skippedMs = 0;
performance.now = () => plainNow() + skippedMs;
"""
"""Lets a test look at a scan for a second without waiting."""


class Reader:
    """Somebody at the page. Each step waits until the page has done what was asked."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        """Until the page is idle, or waits for an answer."""
        self.page.wait_for_function(
            "() => document.querySelector('body[aria-busy=false], #question[open]')", polling=10
        )

    def look(self):
        self.page.evaluate("skippedMs += 1000")

    def answer(self, text):
        self.page.locator("#question button", has_text=text).first.click()
        self.page.wait_for_timeout(20)  # A dialog tells of its closing in a later task.
        self.settle()

    def hold(self, pattern):
        """Holds up such requests. Gives the function that lets them all go."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))

        def release():
            while not held:
                self.page.wait_for_timeout(10)
            for route in held:
                route.continue_()
            self.page.unroute(pattern)

        return release

    def open(self, link, view=None, exam=None):
        self.page.goto(link)
        self.page.wait_for_selector("body[data-exam]")
        self.settle()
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
                self.look()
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

    def set_dates(self, when):
        self.type("when", when)
        self.press("Escape")

    def draw(self, length_px, across=0.3):
        self.drag(self.on_image(across, 0.5), (length_px, 0))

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
        shown = self.page.locator(f"#values [data-name={name}] .ours")
        return float(shown.inner_text().split()[0])

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def download(self, selector="#report"):
        with self.page.expect_download() as download:
            self.page.click(selector)
        return download.value.suggested_filename, download.value.path().read_bytes()
