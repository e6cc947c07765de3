"""The review page in Chromium, while the scans are still being measured behind it."""

import shutil
import statistics
import subprocess
import time

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.common import resident_mb, show
from tests.review.support import call
from tests.support import COMMAND, running, wait_until

# From a key press until the frame after the given attribute has changed.
_AFTER_KEY = """([key, id, attribute]) => new Promise((done) => {
  const watch = attribute ? { attributeFilter: [attribute] } : { childList: true };
  const started = performance.now();
  new MutationObserver(() => requestAnimationFrame(() => done(performance.now() - started)))
    .observe(document.getElementById(id), watch);
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def _median_and_95th(page, count, *step):
    times = []
    for _ in range(count):
        page.wait_for_timeout(150)
        times.append(page.evaluate(_AFTER_KEY, step))
    return f"{statistics.median(times):.0f} ({statistics.quantiles(times, n=20)[-1]:.0f})"


def _row(tab, inputs, files):
    decisions = "--decisions", inputs.folder / f"{files}.sqlite"
    command = (
        *COMMAND,
        "review",
        inputs.archive(files, 10, are_distinct=True),
        "--no-browser",
        *decisions,
    )
    started = time.perf_counter()
    with running(*command, stdout=subprocess.PIPE) as server:
        tab.goto(link := server.stdout.readline().split()[-1])
        tab.wait_for_selector("body[data-exam]")
        first_s = time.perf_counter() - started

        def measured():
            time.sleep(1)
            return call(link, "api/exams?search=none")[1]["files"]

        wait_until(lambda: measured() >= 0.9 * files, 3600)  # The list is near its longest.
        tab.goto("about:blank")
        tab.goto(link)
        tab.wait_for_selector(".handle")
        editing = _median_and_95th(tab, 20, "c", "views", None)
        turning = _median_and_95th(tab, min(60, files // 10 - 1), "n", "image", "href")
        server_mb = resident_mb(psutil.Process(server.pid))
    return f"{files:,} scans", f"{first_s:.2f}", turning, editing, f"{server_mb:.0f}"


def page(inputs, sizes=(300, 50_000)):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rows = [_row(browser.new_page(), inputs, files) for files in sizes]
    columns = "First exam, s", "Next exam, ms (95th)", "Saved edit, ms (95th)", "Server MB"
    show(("Review page", *columns), rows)
